//! Migrates the database that release 0.1 wrote. The old file is only read, so that release can still use it.
//!
//! It holds the records as length-prefixed JSON, then a table of keys, then a summary as length-prefixed JSON, then the
//! offsets of the table and of the summary. Numbers are 64-bit little endian.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use rusqlite::Connection;
use serde::de::DeserializeOwned;

use super::{
    Coverage, Summary, damaged, later_release, location,
    replacement::{Origin, Stored},
    writer::{Writer, lock},
};
use crate::Error;

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"psadvdb1";

/// Migrates if only a version 1 file exists. If the folder is read-only, it returns a temporary database instead.
pub(super) fn migrate(home: &Path) -> Result<Option<Connection>, Error> {
    let (old, new) = (home.join("advisories/database"), location(home));
    if new.exists() || !old.exists() {
        return Ok(None);
    }
    let old = OldFile::open(old)?;
    let Ok(_lock) = lock(home) else { return old.copy_to(Writer::at(Path::new(""))?).map(Some) };
    if !new.exists() {
        let draft = new.with_extension("draft");
        for leftover in ["draft", "draft-wal", "draft-shm"] {
            _ = fs::remove_file(new.with_extension(leftover));
        }
        old.copy_to(Writer::at(&draft)?)?.close().map_err(|(_, error)| Error::storage(&draft, error))?;
        fs::rename(&draft, &new).map_err(|error| Error::storage(&new, error))?;
    }
    Ok(None)
}

struct OldFile {
    path: PathBuf,
    file: File,
    length: u64,
}

impl OldFile {
    fn open(path: PathBuf) -> Result<Self, Error> {
        let opened = File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) = opened.map_err(|error| Error::storage(&path, error))?;
        let old = Self { path, file, length };
        match old.number(0)?.to_le_bytes() {
            opening if opening == *MAGIC => Ok(old),
            [name @ .., _] if MAGIC.starts_with(&name) => Err(later_release(&old.path)),
            _ => Err(damaged(&old.path, "another format")),
        }
    }

    fn copy_to(&self, mut writer: Writer) -> Result<Connection, Error> {
        let table = self.number(self.length.saturating_sub(16))?;
        let (summary, _): (Summary, _) = self.json(self.number(self.length - 8)?)?;
        let mut offset = MAGIC.len() as u64;
        while offset < table {
            let advisory;
            (advisory, offset) = self.json(offset)?;
            // Ids are unique in the old file, so no record is refused.
            _ = writer.put(Stored { advisory, modified: summary.written, origin: Origin::Version1 })?;
        }
        summary.ecosystems.keys().for_each(|ecosystem| writer.cover(ecosystem, Coverage::Assumed));
        writer.summary.exports = summary.exports;
        Ok(writer.commit(summary.written)?.1)
    }

    fn number(&self, offset: u64) -> Result<u64, Error> {
        let mut bytes = [0; 8];
        self.file.read_exact_at(&mut bytes, offset).map_err(|error| damaged(&self.path, error))?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// The value at an offset, and the offset after it.
    fn json<T: DeserializeOwned>(&self, offset: u64) -> Result<(T, u64), Error> {
        let size = self.number(offset)?;
        if size > self.length {
            return Err(damaged(&self.path, "a record runs past its end"));
        }
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, offset + 8).map_err(|error| damaged(&self.path, error))?;
        Ok((serde_json::from_slice(&bytes).map_err(|error| damaged(&self.path, error))?, offset + 8 + size))
    }
}
