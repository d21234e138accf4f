//! The data folder: one [`Store`] for each repository.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use patchsleuth_domain::RepoId;

use crate::{Store, Stored};

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn store(&self, repository: &RepoId) -> Store {
        let name = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&repository.0));
        Store::new(self.0.join("repositories").join(name), repository.clone())
    }

    /// Lists the stored repositories, sorted by name.
    pub fn stored(&self) -> io::Result<Vec<Stored>> {
        let folders = match self.0.join("repositories").read_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let mut stored: Vec<_> = folders.flatten().filter_map(|folder| Store::describe(&folder.path())).collect();
        stored.sort_by(|a, b| a.repository.cmp(&b.repository));
        Ok(stored)
    }

    /// Removes the least recently used repositories until the rest fit the quota. It skips those that are being read or
    /// written, or were used within `grace`. Returns the bytes still used, and the removed repositories.
    pub fn evict(&self, quota: u64, grace: Duration) -> io::Result<(u64, Vec<RepoId>)> {
        let mut stored = self.stored()?;
        stored.sort_by_key(|stored| stored.last_used);
        let bytes = |stored: &Stored| stored.index_bytes + stored.clone_bytes;
        let (mut used, mut evicted) = (stored.iter().map(bytes).sum(), Vec::new());
        for stored in stored {
            if used > quota && self.store(&stored.repository).remove_if_idle(grace)? {
                used -= bytes(&stored);
                evicted.push(stored.repository);
            }
        }
        Ok((used, evicted))
    }
}
