//! Shares one database among the gateways of a cluster. An import publishes a complete new edition on a [`Shelf`], and
//! each gateway downloads it before its next lookup.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{Database, Imported, failure, location};
use crate::{Error, blocking};

const PART_BYTES: u64 = 4 << 20;

#[async_trait]
pub trait Shelf: Send + Sync {
    /// Returns the current edition's name. `None` until one is published.
    async fn edition(&self, may_wait: bool) -> Result<Option<String>, String>;
    /// Returns one chunk of an edition. `None` after the last.
    async fn part(&self, edition: &str, number: usize) -> Result<Option<Vec<u8>>, String>;
    async fn stage(&self, edition: &str, number: usize, part: &[u8]) -> Result<(), String>;
    /// Makes a staged edition current. Returns false if the current one is no longer `replaced`, or if a chunk is
    /// missing.
    async fn publish(&self, edition: &str, parts: usize, replaced: Option<&str>) -> Result<bool, String>;
}

/// A gateway's local copy of the shared database. Each edition has its own folder, laid out like a data folder.
pub(crate) struct Replica {
    shelf: Box<dyn Shelf>,
    own_home: PathBuf,
    downloading: tokio::sync::Mutex<()>,
}

impl Replica {
    pub fn new(shelf: impl Shelf + 'static, home: &Path) -> Self {
        Self { shelf: Box::new(shelf), own_home: home.into(), downloading: Default::default() }
    }

    /// Returns the folder of the current edition. If the shelf is unreachable, the last one downloaded is used. If
    /// there is no edition, the gateway's own database is.
    pub async fn home(self: &Arc<Self>) -> Result<PathBuf, Error> {
        match self.shelf.edition(false).await {
            Ok(edition) => self.home_of(edition).await,
            Err(_) => Ok(self.held().next().unwrap_or_else(|| self.own_home.clone())),
        }
    }

    /// Runs the import on a copy of the current edition, and publishes the result.
    pub async fn change(
        self: &Arc<Self>,
        import: impl AsyncFnOnce(PathBuf) -> Result<Imported, Error>,
    ) -> Result<Imported, Error> {
        let replaced = self.shelf.edition(true).await.map_err(Error::Shared)?;
        let (current, draft) = (self.home_of(replaced.clone()).await?, self.scratch()?);
        let (home, failed) = (draft.path().to_owned(), |error| Error::storage(&self.own_home, error));
        let copy_home = home.clone();
        blocking(move || copy(&current, &copy_home)).await?;
        let imported = import(home.clone()).await?;
        let mut packed = blocking(move || pack(&home).map_err(|error| Error::storage(&home, error))).await?;

        let (edition, mut parts) = (format!("{:x}", jiff::Timestamp::now().as_nanosecond()), 0);
        loop {
            let mut part = Vec::new();
            if (&mut packed).take(PART_BYTES).read_to_end(&mut part).map_err(failed)? == 0 {
                break;
            }
            self.shelf.stage(&edition, parts, &part).await.map_err(Error::Shared)?;
            parts += 1;
        }
        match self.shelf.publish(&edition, parts, replaced.as_deref()).await.map_err(Error::Shared)? {
            true => Ok(imported),
            false => Err(Error::Shared("another import finished first, or Redis is short of memory; try again".into())),
        }
    }

    async fn home_of(self: &Arc<Self>, edition: Option<String>) -> Result<PathBuf, Error> {
        let Some(edition) = edition else { return Ok(self.own_home.clone()) };
        if !edition.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::Shared("the name of its edition is damaged".into()));
        }
        let (home, replica) = (self.editions().join(&edition), self.clone());
        if home.exists() {
            return Ok(home);
        }
        // Download in a separate task, so that a caller's short deadline does not restart it.
        let download = tokio::spawn(async move { replica.download(&edition, &home).await.map(|()| home) });
        download.await.map_err(|error| Error::Storage(error.to_string()))?
    }

    async fn download(&self, edition: &str, home: &Path) -> Result<(), Error> {
        let _alone = self.downloading.lock().await;
        if home.exists() {
            return Ok(());
        }
        let (draft, failed) = (self.scratch()?, |error| Error::storage(home, error));
        let (mut packed, mut number) = (tempfile::tempfile_in(draft.path()).map_err(failed)?, 0);
        while let Some(part) = self.shelf.part(edition, number).await.map_err(Error::Shared)? {
            packed.write_all(&part).map_err(failed)?;
            number += 1;
        }
        let (home, older) = (home.to_owned(), Vec::from_iter(self.held()));
        blocking(move || {
            let unpacked = unpack(packed, draft.path()).and_then(|()| fs::rename(draft.path(), &home));
            unpacked.map_err(|error| Error::storage(&home, error))?;
            // Keep the previous edition: a lookup may be about to open it.
            older.iter().skip(1).for_each(|older| _ = fs::remove_dir_all(older));
            Ok(())
        })
        .await
    }

    fn editions(&self) -> PathBuf {
        self.own_home.join("advisories/editions")
    }

    /// Returns the folders of the downloaded editions, newest first.
    fn held(&self) -> impl Iterator<Item = PathBuf> {
        let mut held =
            Vec::from_iter(self.editions().read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        held.sort();
        held.into_iter().rev()
    }

    fn scratch(&self) -> Result<tempfile::TempDir, Error> {
        let made =
            fs::create_dir_all(self.editions()).and_then(|()| tempfile::tempdir_in(self.own_home.join("advisories")));
        made.map_err(|error| Error::storage(&self.own_home, error))
    }
}

fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    let (Some(database), path) = (Database::open(from)?, location(to)) else { return Ok(()) };
    fs::create_dir_all(path.parent().unwrap_or(to)).map_err(|error| Error::storage(to, error))?;
    database.read(|connection| connection.execute_batch("COMMIT"))?;
    let connection = database.connection.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    connection.execute("VACUUM INTO ?", [path.to_string_lossy()]).map(drop).map_err(|error| failure(&path, error))
}

/// Zips the database. The import has closed it, so the write-ahead log is already merged into the file.
fn pack(home: &Path) -> io::Result<File> {
    let mut archive = ZipWriter::new(tempfile::tempfile_in(home)?);
    archive.start_file("database", SimpleFileOptions::default().large_file(true))?;
    io::copy(&mut File::open(location(home))?, &mut archive)?;
    let mut packed = archive.finish()?;
    packed.rewind().map(|()| packed)
}

fn unpack(packed: File, home: &Path) -> io::Result<()> {
    let path = location(home);
    fs::create_dir_all(path.parent().unwrap_or(home))?;
    let mut file = File::create(path)?;
    io::copy(&mut ZipArchive::new(io::BufReader::new(packed))?.by_index(0)?, &mut file)?;
    file.sync_data()
}
