//! One transaction that adds records, with their keys and the summary.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use patchsleuth_domain::Advisory;
use patchsleuth_formats::purl::{Ecosystem, package_key};
use rusqlite::{Connection, OptionalExtension};

use super::{
    Coverage, FORMAT_VERSION, Key, Summary, failure, from_json, location,
    replacement::{Origin, Refusal, Stored, replace},
    stored_summary,
};
use crate::{Error, repository::repository_keys};

const SCHEMA: &str = "
    CREATE TABLE records (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE, -- in upper case
        modified INTEGER,        -- microseconds since 1970
        origin INTEGER NOT NULL,
        advisory TEXT NOT NULL   -- JSON
    );
    CREATE TABLE keys (kind INTEGER, key TEXT, record INTEGER, PRIMARY KEY (kind, key, record)) WITHOUT ROWID;
    CREATE INDEX keys_of_record ON keys (record);
    CREATE TABLE summary (json TEXT NOT NULL);
";

/// Dropping a writer without a commit leaves the database unchanged.
pub(super) struct Writer {
    path: PathBuf,
    connection: Connection,
    pub summary: Summary,
    _lock: Option<File>,
}

/// Takes the writers' lock, waiting however long another import takes.
pub(super) fn lock(home: &Path) -> std::io::Result<File> {
    let path = location(home).with_extension("lock");
    fs::create_dir_all(path.parent().unwrap_or(home))?;
    let file = File::create(path)?;
    file.lock().map(|()| file)
}

impl Writer {
    pub fn start(home: &Path) -> Result<Self, Error> {
        let path = location(home);
        let lock = lock(home).map_err(|error| Error::storage(&path, error))?;
        Ok(Self { _lock: Some(lock), ..Self::at(&path)? })
    }

    /// Starts a transaction on a file. An empty path gives a temporary database that lasts as long as its connection.
    pub fn at(path: &Path) -> Result<Self, Error> {
        let failed = |error| failure(path, error);
        let connection = Connection::open(path).map_err(failed)?;
        let stored = stored_summary(&connection, path)?;
        let start =
            "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 0; PRAGMA cache_size = -32000; BEGIN IMMEDIATE";
        connection.execute_batch(start).map_err(failed)?;
        if stored.is_none() {
            connection.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {FORMAT_VERSION}")).map_err(failed)?;
        }
        Ok(Self { path: path.into(), connection, summary: stored.unwrap_or_default(), _lock: None })
    }

    /// Stores a record. The inner error says why an existing record with the same id was kept instead.
    pub fn put(&mut self, record: Stored) -> Result<Result<(), Refusal>, Error> {
        self.write(record).map_err(|error| failure(&self.path, error))
    }

    pub fn cover(&mut self, ecosystem: &str, coverage: Coverage) {
        let known = self.summary.covered.entry(ecosystem.into()).or_insert(coverage);
        *known = coverage.max(*known);
    }

    pub fn commit(self, written: Option<Timestamp>) -> Result<(Summary, Connection), Error> {
        let summary = Summary { written, ..self.summary };
        let store = || {
            self.connection.execute("DELETE FROM summary", [])?;
            self.connection.execute("INSERT INTO summary VALUES (?)", [to_json(&summary)?])?;
            self.connection.execute_batch("COMMIT")
        };
        store().map_err(|error| failure(&self.path, error))?;
        Ok((summary, self.connection))
    }

    fn write(&mut self, mut record: Stored) -> rusqlite::Result<Result<(), Refusal>> {
        let id = record.advisory.id.as_deref().unwrap_or_default().to_ascii_uppercase();
        if let Some((number, old)) = self.stored(&id)? {
            record = match replace(&old, record) {
                Ok(record) => record,
                Err(refusal) => return Ok(Err(refusal)),
            };
            self.connection.prepare_cached("DELETE FROM keys WHERE record = ?")?.execute([number])?;
            self.connection.prepare_cached("DELETE FROM records WHERE number = ?")?.execute([number])?;
            self.count(&old.advisory, -1);
        }
        let row = (id, record.modified.map(Timestamp::as_microsecond), record.origin as u8, to_json(&record.advisory)?);
        let number = self.connection.prepare_cached("INSERT INTO records VALUES (NULL, ?, ?, ?, ?)")?.insert(row)?;
        for (kind, key) in keys(&record.advisory) {
            self.connection.prepare_cached("INSERT INTO keys VALUES (?, ?, ?)")?.execute((kind as u8, key, number))?;
        }
        self.count(&record.advisory, 1);
        Ok(Ok(()))
    }

    fn stored(&self, id: &str) -> rusqlite::Result<Option<(i64, Stored)>> {
        let mut query =
            self.connection.prepare_cached("SELECT number, modified, origin, advisory FROM records WHERE id = ?")?;
        let read = |row: &rusqlite::Row| {
            let modified = row.get::<_, Option<i64>>(1)?.and_then(|time| Timestamp::from_microsecond(time).ok());
            Ok((row.get(0)?, Stored { modified, origin: Origin::numbered(row.get(2)?), advisory: from_json(row, 3)? }))
        };
        query.query_row([id], read).optional()
    }

    fn count(&mut self, record: &Advisory, change: i64) {
        self.summary.records = self.summary.records.saturating_add_signed(change);
        let ecosystems = record.packages().filter_map(|package| Ecosystem::named(&package.ecosystem));
        for ecosystem in BTreeSet::from_iter(ecosystems.map(|known| known.osv)) {
            let count = self.summary.ecosystems.entry(ecosystem.into()).or_default();
            *count = count.saturating_add_signed(change);
        }
        self.summary.ecosystems.retain(|_, count| *count > 0);
    }
}

fn keys(record: &Advisory) -> BTreeSet<(Key, String)> {
    let matched = record.packages().filter(|package| Ecosystem::named(&package.ecosystem).is_some());
    (record.ids().map(|id| (Key::Id, id.to_ascii_uppercase())))
        .chain(matched.map(|package| (Key::Package, package_key(package))))
        .chain(repository_keys(record).into_iter().map(|key| (Key::Repository, key)))
        .collect()
}

fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
