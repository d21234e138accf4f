//! Writes a new database from folders, zip archives and files, keeping the old records that they do not replace.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use patchsleuth_domain::Advisory;
use patchsleuth_formats::{
    MAX_ADVISORY_BYTES,
    purl::{Ecosystem, package_key},
    read_advisories,
};

use super::{Database, MAGIC, Summary, id_key, location, name_key};
use crate::Error;

/// An archive may expand to this many times its size. OSV's expand about tenfold.
const MAX_EXPANSION: u64 = 200;
const MAX_ENTRIES: usize = 10_000_000;

#[derive(Debug, Default, serde::Serialize)]
pub struct Imported {
    /// Records that were added or replaced.
    pub imported: u64,
    /// Files that look like records and could not be read, each with its cause.
    pub skipped: Vec<String>,
    pub database: Summary,
}

/// Nothing changes unless the whole import succeeds. A record replaces the stored one with its id.
pub fn import(home: &Path, sources: &[PathBuf]) -> Result<Imported, Error> {
    let mut writer = Writer::start(home)?;
    for source in sources {
        let before = writer.records_seen;
        writer.add_path(source)?;
        if writer.records_seen == before {
            let first = writer.outcome.skipped.last().map(|cause| format!(" ({cause})")).unwrap_or_default();
            return Err(Error::input(source, format!("it holds no advisory with an id{first}")));
        }
    }
    writer.finish()
}

pub(super) struct Writer {
    path: PathBuf,
    draft: PathBuf,
    file: BufWriter<File>,
    offset: u64,
    table: Vec<(u64, u64)>,
    written: HashSet<String>,
    records_seen: u64,
    old: Option<Database>,
    pub outcome: Imported,
    _lock: File,
}

impl Writer {
    pub fn start(home: &Path) -> Result<Self, Error> {
        let path = location(home);
        let draft = path.with_extension("draft");
        let failed = |error: io::Error| Error::storage(&path, error);
        fs::create_dir_all(path.parent().unwrap_or(home)).map_err(failed)?;
        let lock = File::create(path.with_extension("lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let old = Database::open(home)?;
        let mut file = BufWriter::new(File::create(&draft).map_err(failed)?);
        file.write_all(MAGIC).map_err(failed)?;
        let mut outcome = Imported::default();
        outcome.database.exports = old.as_ref().map(|old| old.summary.exports.clone()).unwrap_or_default();
        let (offset, table, written) = (MAGIC.len() as u64, Vec::new(), HashSet::new());
        Ok(Self { path, draft, file, offset, table, written, records_seen: 0, old, outcome, _lock: lock })
    }

    pub fn add_path(&mut self, source: &Path) -> Result<(), Error> {
        let visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in walkdir::WalkDir::new(source).sort_by_file_name().into_iter().filter_entry(visible) {
            let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) => Error::input(path, cause),
                _ => Error::input(source, &error),
            })?;
            let name = entry.path().to_string_lossy();
            if !entry.path().is_file() || entry.depth() > 0 && !may_be_record(&name) && !name.ends_with(".zip") {
                continue;
            }
            let mut file = File::open(entry.path()).map_err(|error| Error::input(entry.path(), error))?;
            let mut opening = [0; 2];
            if std::os::unix::fs::FileExt::read_exact_at(&file, &mut opening, 0).is_ok() && &opening == b"PK" {
                self.add_archive(file, entry.path())?;
            } else {
                self.add_file(&name, &mut file)?;
            }
        }
        Ok(())
    }

    /// Entries are read into memory and never unpacked, so their names lead nowhere.
    fn add_archive(&mut self, file: File, path: &Path) -> Result<(), Error> {
        let size = file.metadata().map_err(|error| Error::input(path, error))?.len();
        let refuse = |error| Error::input(path, format!("the zip archive cannot be read: {error}"));
        let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(refuse)?;
        if archive.len() > MAX_ENTRIES {
            return Err(Error::input(path, format!("it has more than the limit of {MAX_ENTRIES} entries")));
        }
        let allowed = (size * MAX_EXPANSION).max(1 << 20);
        let too_large =
            || Error::input(path, format!("it expands to more than the limit of {MAX_EXPANSION} times its size"));
        if archive.decompressed_size().is_some_and(|stated| stated > u128::from(allowed)) {
            return Err(too_large());
        }
        let mut expanded = 0;
        for at in 0..archive.len() {
            let mut entry = archive.by_index(at).map_err(refuse)?;
            let name = entry.name().to_owned();
            if may_be_record(&name) && !name.split('/').any(|part| part.starts_with('.') && part != ".") {
                // The sizes that an archive states may be false.
                expanded += self.add_file(&name, &mut entry)?;
                if expanded > allowed {
                    return Err(too_large());
                }
            }
        }
        Ok(())
    }

    /// Returns the bytes read.
    fn add_file(&mut self, name: &str, content: &mut dyn Read) -> Result<u64, Error> {
        let mut bytes = Vec::new();
        let read = content.take(MAX_ADVISORY_BYTES as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|error| Error::input(Path::new(name), error))?;
        match read_advisories(&bytes) {
            // A README reads as a plain-text advisory, but it has no id.
            Ok(records) => {
                for record in records.into_iter().filter(|record| record.id.is_some()) {
                    self.records_seen += 1;
                    self.outcome.imported += u64::from(self.add_record(&record)?);
                }
            }
            Err(error) => self.outcome.skipped.push(format!("{name}: {error}")),
        }
        Ok(bytes.len() as u64)
    }

    /// False if this id is in the new file already.
    fn add_record(&mut self, record: &Advisory) -> Result<bool, Error> {
        if !self.written.insert(record.id.as_deref().unwrap_or_default().to_ascii_uppercase()) {
            return Ok(false);
        }
        let matched: Vec<_> =
            record.packages().filter(|package| Ecosystem::named(&package.ecosystem).is_some()).collect();
        let keys = record.ids().map(id_key).chain(matched.iter().map(|package| name_key(&package_key(package))));
        self.table.extend(keys.collect::<BTreeSet<_>>().into_iter().map(|key| (key, self.offset)));
        let summary = &mut self.outcome.database;
        summary.records += 1;
        for ecosystem in matched.iter().map(|package| &package.ecosystem).collect::<BTreeSet<_>>() {
            *summary.ecosystems.entry(ecosystem.clone()).or_default() += 1;
        }
        self.write_json(record).map_err(|error| Error::storage(&self.draft, error))?;
        Ok(true)
    }

    fn write_json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        let json = serde_json::to_vec(value)?;
        self.offset += 8 + json.len() as u64;
        self.file.write_all(&(json.len() as u64).to_le_bytes())?;
        self.file.write_all(&json)
    }

    pub fn finish(mut self) -> Result<Imported, Error> {
        if let Some(old) = self.old.take() {
            old.for_each(|record| self.add_record(&record).map(drop))?;
        }
        self.outcome.database.written = Some(jiff::Timestamp::now());
        self.publish().map_err(|error| Error::storage(&self.path, error))?;
        Ok(std::mem::take(&mut self.outcome))
    }

    fn publish(&mut self) -> io::Result<()> {
        self.table.sort_unstable();
        let (table, summary) = (self.offset, self.offset + self.table.len() as u64 * 16);
        for (key, offset) in &self.table {
            self.file.write_all([key.to_le_bytes(), offset.to_le_bytes()].as_flattened())?;
        }
        self.write_json(&self.outcome.database.clone())?;
        self.file.write_all([table.to_le_bytes(), summary.to_le_bytes()].as_flattened())?;
        self.file.flush()?;
        self.file.get_ref().sync_all()?;
        fs::rename(&self.draft, &self.path)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.draft);
    }
}

fn may_be_record(name: &str) -> bool {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    matches!(extension.as_deref(), Some("json" | "yaml" | "yml" | "md" | "toml"))
}
