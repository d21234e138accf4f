//! Keeps the last few repositories open. Mapping a large index and its packs again costs a quarter of a request.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::Opened;

/// The files of an open repository stay on disk even if it is removed, so only a few are kept.
const KEPT: usize = 4;

/// The store's folder, the generation, and the stamp of the packs.
pub type Key = (PathBuf, String, u64);

/// The most recent first. One list serves every service of the process.
static RECENT: Mutex<Vec<(Key, Arc<Opened>)>> = Mutex::new(Vec::new());

fn recent() -> MutexGuard<'static, Vec<(Key, Arc<Opened>)>> {
    RECENT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn get(key: &Key) -> Option<Arc<Opened>> {
    let mut recent = recent();
    let at = recent.iter().position(|entry| entry.0 == *key)?;
    recent[..=at].rotate_right(1);
    Some(recent[0].1.clone())
}

/// Caches an open repository, replacing any other state of the same repository.
pub fn keep(key: Key, opened: Opened) -> Arc<Opened> {
    let (mut recent, opened) = (recent(), Arc::new(opened));
    recent.retain(|entry| entry.0.0 != key.0);
    recent.insert(0, (key, opened.clone()));
    recent.truncate(KEPT);
    opened
}

/// Closes every cached repository. Open ones cannot be evicted, so a shard calls this when it is over its quota.
pub fn close_recent() {
    recent().clear();
}
