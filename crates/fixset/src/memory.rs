//! Caches results between requests for one state of a repository, in memory and on disk beside its index.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use patchsleuth_check::{ParseCache, PreparedFix, Recent};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_128;

use crate::fix::Series;

const MAX_FILES: usize = 2000;

/// The caches of parsed files and prepared fixes. `Memory::default()` writes nothing to disk.
#[derive(Default)]
pub struct Memory {
    pub(crate) sources: ParseCache,
    pub(crate) prepared: Recent<Series, PreparedFix, 64>,
    pub(crate) disk: Disk,
}

impl Memory {
    pub fn kept_in(folder: &Path) -> Self {
        // The key includes the executable's size and time, so that no build trusts what another build proved.
        let build = std::env::current_exe().and_then(fs::metadata).and_then(|file| Ok((file.len(), file.modified()?)));
        Self { disk: Disk(build.ok().map(|build| (folder.join("prepared"), format!("{build:?}")))), ..Self::default() }
    }
}

/// A cache of derived values in files. A value that cannot be read or written is computed again.
#[derive(Default)]
pub(crate) struct Disk(Option<(PathBuf, String)>);

impl Disk {
    fn path(&self, key: &str) -> Option<PathBuf> {
        let (folder, build) = self.0.as_ref()?;
        Some(folder.join(format!("{:032x}.json", xxh3_128(format!("{build}{key}").as_bytes()))))
    }

    pub fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(key)?).ok()?).ok()
    }

    pub fn write(&self, key: &str, value: &impl Serialize) {
        if let Some(((folder, _), path)) = self.0.as_ref().zip(self.path(key)) {
            _ = write(folder, &path, value);
        }
    }
}

fn write(folder: &Path, path: &Path, value: &impl Serialize) -> io::Result<()> {
    // Parent folders are not created, because the index may just have been removed.
    _ = fs::create_dir(folder);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.persist(path)?;
    let mut files: Vec<fs::DirEntry> = fs::read_dir(folder)?.flatten().collect();
    if files.len() > MAX_FILES {
        files.sort_by_cached_key(|file| {
            file.metadata().and_then(|own| own.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
        });
        files.iter().take(MAX_FILES / 2).for_each(|file| _ = fs::remove_file(file.path()));
    }
    Ok(())
}
