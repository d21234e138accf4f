//! The offline advisory database: one SQLite file, with its records keyed by id, alias, package and repository. Readers
//! never wait for an import, and see either all of it or none.

mod archive;
mod import;
mod replacement;
mod shared;
mod update;
mod upkeep;
mod version_1;
mod writer;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Mutex,
};

pub use archive::for_each_entry;
pub use import::{Imported, files_under, import, is_hidden};
use jiff::Timestamp;
use patchsleuth_domain::{Advisory, Code, Warning};
use rusqlite::{Connection, OpenFlags, OptionalExtension, types::Type};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub(crate) use shared::Replica;
pub use shared::Shelf;
pub use update::update;

use crate::{Error, repository::repository_key};

/// The format version, stored in SQLite's `user_version`.
const FORMAT_VERSION: u32 = 2;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub records: u64,
    /// The number of records for each supported ecosystem.
    pub ecosystems: BTreeMap<String, u64>,
    pub written: Option<Timestamp>,
    /// For each ecosystem downloaded from OSV's export, the time of its newest record.
    pub exports: BTreeMap<String, Timestamp>,
    /// The ecosystems for which the database has every advisory. Only their packages can be reported as having none.
    pub covered: BTreeMap<String, Coverage>,
}

/// Why an ecosystem counts as covered, from the weakest reason to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// A version 1 database had at least one record for it, but may not have had them all.
    Assumed,
    /// The user said so when importing.
    Declared,
    /// One of OSV's archives was imported.
    Archive,
    /// It was downloaded from OSV's export.
    Export,
}

impl Summary {
    pub fn warnings(&self) -> Vec<Warning> {
        let assumed = self.covered.iter().filter(|(_, coverage)| **coverage == Coverage::Assumed);
        assumed.map(|(ecosystem, _)| assumed_coverage(ecosystem)).collect()
    }
}

pub(crate) fn assumed_coverage(ecosystem: &str) -> Warning {
    let message = format!(
        "{ecosystem} counts as covered only because a database of version 1 had records of it; run `patchsleuth db update`, or import it again and declare that it covers {ecosystem}"
    );
    Warning::new(Code::AssumedCoverage, message)
}

/// The kinds of lookup key. The numbers are stored in the database, so they must not change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// Its id or an alias, in upper case.
    Id = 1,
    Package = 2,
    Repository = 3,
}

/// The database as it was when it was opened.
pub struct Database {
    path: PathBuf,
    connection: Mutex<Connection>,
    summary: Summary,
}

fn location(home: &Path) -> PathBuf {
    home.join("advisories/database.sqlite")
}

impl Database {
    /// `None` if nothing was ever imported. A database of version 1 is migrated first.
    pub fn open(home: &Path) -> Result<Option<Self>, Error> {
        let path = location(home);
        let connection = match version_1::migrate(home)? {
            Some(unsaved) => unsaved,
            None if path.exists() => connect(&path)?,
            None => return Ok(None),
        };
        connection.execute_batch("BEGIN").map_err(|error| failure(&path, error))?;
        let summary = stored_summary(&connection, &path)?;
        Ok(summary.map(|summary| Self { path, connection: connection.into(), summary }))
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The records whose GIT ranges, references or module paths lead to this repository, in any spelling of its URL.
    pub fn of_repository(&self, url: &str) -> Result<Vec<Advisory>, Error> {
        repository_key(url).map_or(Ok(Vec::new()), |key| self.under(Key::Repository, &key))
    }

    /// The records that have this id or alias, and those that the id's own record names as its aliases.
    pub(crate) fn with_aliases(&self, id: &str) -> Result<Vec<Advisory>, Error> {
        let has_id = |record: &Advisory, id: &str| record.id.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(id));
        let naming = |id: &str| self.under(Key::Id, &id.to_ascii_uppercase());
        let mut records = naming(id)?;
        let own = records.iter().find(|record| has_id(record, id));
        for alias in own.map(|own| own.aliases.clone()).unwrap_or_default() {
            if !records.iter().any(|record| has_id(record, &alias)) {
                records.extend(naming(&alias)?.into_iter().filter(|record| has_id(record, &alias)));
            }
        }
        records.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(records)
    }

    /// The records that name the package with this `package_key`.
    pub(crate) fn of_package(&self, key: &str) -> Result<Vec<Advisory>, Error> {
        self.under(Key::Package, key)
    }

    /// The records that name a package of the ecosystem, in order of id.
    pub(crate) fn of_ecosystem(&self, ecosystem: &str) -> Result<Vec<Advisory>, Error> {
        // A key starts with the ecosystem and `/`. The next character in ASCII is `0`, which ends the range.
        let [first, last] = ['/', '0'].map(|end| format!("{}{end}", ecosystem.to_lowercase()));
        self.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT advisory FROM records WHERE number IN \
                 (SELECT record FROM keys WHERE kind = ? AND key >= ? AND key < ?) ORDER BY id",
            )?;
            query.query_map((Key::Package as u8, first, last), |row| from_json(row, 0))?.collect()
        })
    }

    /// Whether the record with this id is missing, or older than `time` by a second or more.
    fn lacks(&self, id: &str, time: Timestamp) -> Result<bool, Error> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT modified FROM records WHERE id = ?")?;
            let stored: Option<Option<i64>> =
                query.query_row([id.to_ascii_uppercase()], |row| row.get(0)).optional()?;
            Ok(stored.flatten().is_none_or(|microseconds| microseconds / 1_000_000 < time.as_second()))
        })
    }

    fn under(&self, kind: Key, key: &str) -> Result<Vec<Advisory>, Error> {
        self.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT advisory FROM keys JOIN records ON number = record WHERE kind = ? AND key = ? ORDER BY id",
            )?;
            query.query_map((kind as u8, key), |row| from_json(row, 0))?.collect()
        })
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        let connection = self.connection.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        query(&connection).map_err(|error| failure(&self.path, error))
    }
}

/// Opens the file. In a read-only folder SQLite cannot create its write-ahead log, so the file is opened as immutable.
fn connect(path: &Path) -> Result<Connection, Error> {
    let folder = path.parent().unwrap_or(path);
    let is_fixed = !path.with_extension("sqlite-wal").exists() && tempfile::tempfile_in(folder).is_err();
    let url = std::path::absolute(path).ok().and_then(|path| url::Url::from_file_path(path).ok());
    let opened = match url.filter(|_| is_fixed) {
        Some(url) => Connection::open(format!("{url}?immutable=1")),
        None => Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX),
    };
    opened.map_err(|error| failure(path, error))
}

/// `None` if no import has been finished.
fn stored_summary(connection: &Connection, path: &Path) -> Result<Option<Summary>, Error> {
    let failed = |error| failure(path, error);
    match connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failed)? {
        0 => Ok(None),
        FORMAT_VERSION => {
            connection.query_row("SELECT json FROM summary", [], |row| from_json(row, 0)).map(Some).map_err(failed)
        }
        _ => Err(later_release(path)),
    }
}

fn from_json<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_slice(row.get_ref(column)?.as_bytes()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

fn later_release(path: &Path) -> Error {
    Error::input(path, "a later release wrote it; upgrade patchsleuth to read it")
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::storage(path, format!("the advisory database cannot be read ({cause}); delete it and import again"))
}

fn failure(path: &Path, error: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) | None => damaged(path, error),
        Some(_) => Error::storage(path, error),
    }
}
