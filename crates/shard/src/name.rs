//! A shard's name. It is stored in the data folder, because repositories are routed by that name and stored there.

use std::{
    fs,
    io::{self, Write},
};

use patchsleuth_index::Home;

/// Returns the name, which the first process to ask chooses at random.
pub fn stored_name(home: &Home) -> io::Result<String> {
    let file = home.path().join("shard-name");
    if !file.exists() {
        fs::create_dir_all(home.path())?;
        let mut draft = tempfile::NamedTempFile::new_in(home.path())?;
        writeln!(draft, "{:016x}", fastrand::u64(..))?;
        draft.as_file().sync_all()?;
        // The indexer and the retriever may start together. Both then read the winner's.
        if let Err(lost) = draft.persist_noclobber(&file)
            && !file.exists()
        {
            return Err(lost.error);
        }
    }
    Ok(fs::read_to_string(file)?.trim().to_owned())
}
