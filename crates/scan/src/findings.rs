//! A disk cache of findings from earlier scans. Each repository has a folder, which holds only its latest state.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::xxh3_64;

use crate::{FINDINGS_KEPT, FindingKey};

pub(crate) fn path(root: &Path, key: &FindingKey) -> PathBuf {
    root.join(&key.repository).join(&key.state).join(&key.question)
}

/// Writes with a checksum instead of syncing to disk, so that a torn write is detected on reading.
pub(crate) fn write(path: &Path, finding: &[u8]) -> io::Result<()> {
    let state = path.parent().unwrap_or(path);
    if !state.exists() {
        let others = state.with_file_name("").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        others.filter(|other| other != state).for_each(|other| _ = fs::remove_dir_all(other));
        fs::create_dir_all(state)?;
    }
    fs::File::create(path)?.write_all(&[&xxh3_64(finding).to_le_bytes(), finding].concat())
}

pub(crate) fn read(path: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(path).ok()?;
    let (sum, finding) = bytes.split_first_chunk()?;
    (u64::from_le_bytes(*sum) == xxh3_64(finding)).then(|| finding.to_vec())
}

pub(crate) fn expire(root: &Path) {
    for repository in root.read_dir().into_iter().flatten().flatten() {
        let age = repository.metadata().ok().and_then(|folder| folder.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > FINDINGS_KEPT) {
            _ = fs::remove_dir_all(repository.path());
        }
    }
}
