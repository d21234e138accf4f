//! Adds the records in folders, zip archives and files. Every file is either read or listed as skipped.

use std::{
    fs::File,
    io::Read,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use patchsleuth_formats::{MAX_ADVISORY_BYTES, Record, purl::Ecosystem, read_records};

use super::{
    Coverage, Summary,
    archive::{self, EcosystemCounts},
    replacement::{Origin, Stored},
    version_1,
    writer::Writer,
};
use crate::Error;

#[derive(Debug, Default, serde::Serialize)]
pub struct Imported {
    /// Records that were added or replaced.
    pub imported: u64,
    /// Each file or record that was skipped, with the reason.
    pub skipped: Vec<String>,
    pub database: Summary,
}

/// Imports the sources in one transaction. With `covers`, the user states that they hold every advisory of those
/// ecosystems.
pub fn import(home: &Path, sources: &[PathBuf], covers: &[String]) -> Result<Imported, Error> {
    let named = |name: &String| {
        Ecosystem::named(name)
            .ok_or_else(|| Error::Input(format!("{name:?} is no ecosystem whose packages are matched")))
    };
    let covers: Vec<&Ecosystem> = covers.iter().map(named).collect::<Result<_, _>>()?;
    let mut import = Import::start(home, Origin::File)?;
    for source in sources {
        let before = import.records_seen;
        import.add_path(source)?;
        if import.records_seen == before {
            let last = import.skipped.last().map(|cause| format!(" ({cause})")).unwrap_or_default();
            return Err(Error::input(source, format!("it holds no advisory with an id{last}")));
        }
    }
    for Ecosystem { osv, .. } in covers {
        if !import.writer.summary.ecosystems.contains_key(*osv) {
            return Err(Error::Input(format!("no record names a package of {osv}, so that cannot be covered")));
        }
        import.writer.cover(osv, Coverage::Declared);
    }
    import.finish()
}

pub(super) struct Import {
    pub writer: Writer,
    pub skipped: Vec<String>,
    /// The time of the newest record that was read.
    pub newest: Option<Timestamp>,
    pub records_seen: u64,
    imported: u64,
    origin: Origin,
    counts: EcosystemCounts,
}

impl Import {
    pub fn start(home: &Path, origin: Origin) -> Result<Self, Error> {
        version_1::migrate(home)?;
        let (writer, counts) = (Writer::start(home)?, EcosystemCounts::default());
        Ok(Self { writer, skipped: Vec::new(), newest: None, records_seen: 0, imported: 0, origin, counts })
    }

    pub fn add_path(&mut self, source: &Path) -> Result<(), Error> {
        for file in files_under(source)? {
            match file {
                Ok(path) => self.add_file(&path)?,
                Err(skipped) => self.skipped.push(skipped),
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Imported, Error> {
        let (database, _) = self.writer.commit(Some(Timestamp::now()))?;
        Ok(Imported { imported: self.imported, skipped: self.skipped, database })
    }

    fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let mut file = File::open(path).map_err(|error| Error::input(path, error))?;
        let mut opening = [0; 3];
        if file.read_exact_at(&mut opening, 0).is_err() || !matches!(opening, [b'P', b'K', 3 | 5]) {
            return self.add_content(&path.to_string_lossy(), &mut file).map(drop);
        }
        self.counts = EcosystemCounts::default();
        archive::for_each_entry(file, path, |name, content| {
            if name.split('/').any(is_hidden) {
                self.skip(name, HIDDEN);
                return Ok(0);
            }
            self.add_content(name, content)
        })?;
        if self.origin == Origin::File && archive::is_named_as_osv_does(path) {
            self.counts.covered().into_iter().for_each(|ecosystem| self.writer.cover(ecosystem, Coverage::Archive));
        }
        Ok(())
    }

    /// Returns the bytes read.
    fn add_content(&mut self, name: &str, content: &mut dyn Read) -> Result<u64, Error> {
        let mut bytes = Vec::new();
        let read = content.take(MAX_ADVISORY_BYTES as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|error| Error::input(Path::new(name), error))?;
        match read_records(&bytes) {
            Ok(records) => records.into_iter().try_for_each(|record| self.add_record(name, record))?,
            Err(error) => self.skip(name, error),
        }
        Ok(bytes.len() as u64)
    }

    fn add_record(&mut self, file: &str, Record { advisory, modified }: Record) -> Result<(), Error> {
        let Some(id) = advisory.id.clone() else {
            self.skip(file, "it has no advisory id");
            return Ok(());
        };
        self.records_seen += 1;
        self.newest = self.newest.max(modified);
        self.counts.add(&advisory);
        match self.writer.put(Stored { advisory, modified, origin: self.origin })? {
            Ok(()) => self.imported += 1,
            Err(refusal) => self.skip(file, format!("{id}: {refusal}")),
        }
        Ok(())
    }

    fn skip(&mut self, file: impl std::fmt::Display, cause: impl std::fmt::Display) {
        self.skipped.push(format!("{file}: {cause}"));
    }
}

/// Lists the files in a folder by name, or just `source` if it is a file. Each inner error names a skipped entry and
/// the reason.
pub fn files_under(source: &Path) -> Result<Vec<Result<PathBuf, String>>, Error> {
    let (mut files, skipped) = (Vec::new(), |path: &Path, cause: &str| Err(format!("{}: {cause}", path.display())));
    let mut entries = walkdir::WalkDir::new(source).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                if error.depth() == 0 {
                    return Err(Error::input(source, cause));
                }
                files.push(skipped(error.path().unwrap_or(source), &cause));
                continue;
            }
        };
        let (path, kind) = (entry.path(), entry.file_type());
        if entry.depth() > 0 && is_hidden(&entry.file_name().to_string_lossy()) {
            files.push(skipped(path, HIDDEN));
            if kind.is_dir() {
                entries.skip_current_dir();
            }
        } else if kind.is_file() || entry.depth() == 0 && !kind.is_dir() {
            files.push(Ok(path.to_owned()));
        } else if !kind.is_dir() {
            files.push(skipped(path, "it is no regular file"));
        }
    }
    Ok(files)
}

const HIDDEN: &str = "it is hidden";

pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') && !matches!(name, "." | "..")
}
