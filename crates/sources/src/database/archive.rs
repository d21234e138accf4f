//! Reads a zip archive within limits, and works out which ecosystems an archive from OSV covers.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use patchsleuth_domain::Advisory;
use patchsleuth_formats::purl::{ECOSYSTEMS, Ecosystem};

use crate::Error;

/// An archive may expand to this many times its size. OSV's expand about tenfold.
const MAX_EXPANSION: u64 = 200;
const MAX_ENTRIES: usize = 10_000_000;

/// Streams each entry to `visit`, which returns how many bytes it read. Nothing is extracted, so entry names cannot
/// escape a folder.
pub fn for_each_entry(
    mut file: impl Read + Seek,
    path: &Path,
    mut visit: impl FnMut(&str, &mut dyn Read) -> Result<u64, Error>,
) -> Result<(), Error> {
    let size = file.seek(SeekFrom::End(0)).map_err(|error| Error::input(path, error))?;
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
        if !entry.is_dir() {
            let name = entry.name().to_owned();
            // The sizes that an archive states may be false.
            expanded += visit(&name, &mut entry)?;
        }
        if expanded > allowed {
            return Err(too_large());
        }
    }
    Ok(())
}

/// Whether the file is named like OSV's `all.zip`, possibly renamed as in `all (1).zip` or `PyPI-all.zip`.
pub(super) fn is_named_as_osv_does(path: &Path) -> bool {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    name.split(|c: char| !c.is_alphanumeric()).any(|word| word == "all")
}

/// Counts how many of an archive's records name each ecosystem. Withdrawn records are not counted.
#[derive(Default)]
pub(super) struct EcosystemCounts {
    records: u64,
    naming: BTreeMap<&'static str, u64>,
}

impl EcosystemCounts {
    pub fn add(&mut self, record: &Advisory) {
        if !record.withdrawn {
            self.records += 1;
            let ecosystems = record.packages().filter_map(|package| Ecosystem::named(&package.ecosystem));
            for ecosystem in BTreeSet::from_iter(ecosystems.map(|known| known.osv)) {
                *self.naming.entry(ecosystem).or_default() += 1;
            }
        }
    }

    /// Returns the ecosystems that the archive has in full: all of them, or else those that every record names. An
    /// archive for one ecosystem also mentions others, but does not cover them.
    pub fn covered(&self) -> Vec<&'static str> {
        let fed = ECOSYSTEMS.iter().filter(|known| known.has_osv_feed()).map(|known| known.osv);
        if fed.clone().all(|ecosystem| self.naming.contains_key(ecosystem)) {
            return fed.collect();
        }
        fed.filter(|ecosystem| self.naming.get(ecosystem) == Some(&self.records)).collect()
    }
}
