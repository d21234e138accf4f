//! A disk cache of API responses, one file each. It only saves requests, so failures to use it are ignored.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use xxhash_rust::xxh3::xxh3_128;

/// Responses are kept long after they go stale, because an old record is still useful offline or in an outage.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone)]
pub(crate) struct CachedResponse(PathBuf);

impl CachedResponse {
    pub fn new(home: &Path, request: &str) -> Self {
        let name = format!("{:032x}", xxh3_128(request.as_bytes()));
        Self(home.join("advisories/replies-v1").join(&name[..2]).join(name))
    }

    /// The reply and its age.
    pub async fn read(&self) -> Option<(serde_json::Value, Duration)> {
        let path = self.0.clone();
        let read = move || Some((serde_json::from_slice(&fs::read(&path).ok()?).ok()?, age(&path)?));
        tokio::task::spawn_blocking(read).await.ok()?
    }

    /// Stores the response, and deletes expired ones from the same folder, which is one of 256.
    pub async fn write(self, reply: Vec<u8>) {
        let write = move || {
            let folder = self.0.parent()?;
            fs::create_dir_all(folder).ok()?;
            let others = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
            others.filter(|path| age(path) > Some(KEPT)).for_each(|path| _ = fs::remove_file(path));
            let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
            file.write_all(&reply).ok()?;
            file.persist(&self.0).ok()
        };
        _ = tokio::task::spawn_blocking(write).await;
    }
}

fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[tokio::test]
    async fn old_replies_give_way_to_new_ones() {
        let folder = tempfile::tempdir().unwrap();
        let [old, recent, new] = ["old", "recent", "new"].map(|name| CachedResponse(folder.path().join(name)));
        for (entry, age) in [(&recent, KEPT / 2), (&old, KEPT * 2)] {
            entry.clone().write("1".into()).await;
            fs::File::open(&entry.0).unwrap().set_modified(SystemTime::now() - age).unwrap();
        }
        new.clone().write("1".into()).await;
        assert_eq!(
            [old.read().await, recent.read().await, new.read().await].map(|read| read.is_some()),
            [false, true, true]
        );
    }
}
