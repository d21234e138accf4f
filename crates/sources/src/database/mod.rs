//! The offline advisory database: one immutable file, replaced whole by each import.
//!
//! The file holds the records as length-prefixed JSON, then a table of (key hash, record offset) in sorted order, then
//! a [`Summary`] as length-prefixed JSON, then the offsets of the table and of the summary. Numbers are 64-bit little
//! endian. Opening reads only the summary, and a look-up is a binary search.

mod import;
mod update;

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

pub use import::{Imported, import};
use patchsleuth_domain::Advisory;
use patchsleuth_formats::purl::package_key;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use update::update;
use xxhash_rust::xxh3::xxh3_64;

use crate::Error;

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"psadvdb1";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub records: u64,
    /// Records for each ecosystem that is matched.
    pub ecosystems: BTreeMap<String, u64>,
    pub written: Option<jiff::Timestamp>,
    /// For each ecosystem that came from OSV's export, the time of the newest change that was taken.
    pub exports: BTreeMap<String, jiff::Timestamp>,
}

pub struct Database {
    path: PathBuf,
    file: File,
    length: u64,
    table: u64,
    entries: u64,
    summary: Summary,
}

fn location(home: &Path) -> PathBuf {
    home.join("advisories/database")
}

fn id_key(id: &str) -> u64 {
    xxh3_64(format!("id {}", id.to_ascii_uppercase()).as_bytes())
}

fn name_key(package_key: &str) -> u64 {
    xxh3_64(format!("package {package_key}").as_bytes())
}

impl Database {
    /// `None` if nothing was ever imported.
    pub fn open(home: &Path) -> Result<Option<Self>, Error> {
        let path = location(home);
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.map_err(|error| Error::storage(&path, error))?,
        };
        let length = file.metadata().map_err(|error| Error::storage(&path, error))?.len();
        let mut database = Self { path, file, length, table: 0, entries: 0, summary: Summary::default() };
        match database.number(0)?.to_le_bytes() {
            opening if opening == *MAGIC => {}
            [name @ .., _] if MAGIC.starts_with(&name) => {
                return Err(Error::input(&database.path, "a later release wrote it; upgrade patchsleuth to read it"));
            }
            _ => return Err(database.damaged("another format")),
        }
        database.table = database.number(length.saturating_sub(16))?;
        let summary = database.number(length - 8)?;
        database.entries = summary.saturating_sub(database.table) / 16;
        database.summary = database.json(summary)?.0;
        Ok(Some(database))
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The records that have this id or alias, and those that the id's own record names as its aliases.
    pub(crate) fn with_aliases(&self, id: &str) -> Result<Vec<Advisory>, Error> {
        let has_id = |record: &Advisory, id: &str| record.id.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(id));
        let mut records = self.under(id_key(id))?;
        records.retain(|record| record.ids().any(|known| known.eq_ignore_ascii_case(id)));
        let own = records.iter().find(|record| has_id(record, id));
        for alias in own.map(|own| own.aliases.clone()).unwrap_or_default() {
            if !records.iter().any(|record| has_id(record, &alias)) {
                records.extend(self.under(id_key(&alias))?.into_iter().filter(|record| has_id(record, &alias)));
            }
        }
        records.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(records)
    }

    /// The records that name the package with this [`package_key`].
    pub(crate) fn of_package(&self, key: &str) -> Result<Vec<Advisory>, Error> {
        let mut records = self.under(name_key(key))?;
        records.retain(|record| record.packages().any(|package| package_key(package) == key));
        Ok(records)
    }

    fn for_each(&self, mut visit: impl FnMut(Advisory) -> Result<(), Error>) -> Result<(), Error> {
        let mut offset = MAGIC.len() as u64;
        while offset < self.table {
            let (record, next) = self.json(offset)?;
            visit(record)?;
            offset = next;
        }
        Ok(())
    }

    fn under(&self, key: u64) -> Result<Vec<Advisory>, Error> {
        let (mut low, mut high) = (0, self.entries);
        while low < high {
            let middle = low.midpoint(high);
            if self.number(self.table + middle * 16)? < key { low = middle + 1 } else { high = middle }
        }
        let mut records = Vec::new();
        while low < self.entries && self.number(self.table + low * 16)? == key {
            records.push(self.json(self.number(self.table + low * 16 + 8)?)?.0);
            low += 1;
        }
        Ok(records)
    }

    fn number(&self, offset: u64) -> Result<u64, Error> {
        let mut bytes = [0; 8];
        self.file.read_exact_at(&mut bytes, offset).map_err(|error| self.damaged(error))?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// The value at an offset, and the offset after it.
    fn json<T: DeserializeOwned>(&self, offset: u64) -> Result<(T, u64), Error> {
        let size = self.number(offset)?;
        if size > self.length {
            return Err(self.damaged("a record runs past its end"));
        }
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, offset + 8).map_err(|error| self.damaged(error))?;
        Ok((serde_json::from_slice(&bytes).map_err(|error| self.damaged(error))?, offset + 8 + size))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::storage(
            &self.path,
            format!("the advisory database cannot be read ({cause}); delete it and import again"),
        )
    }
}
