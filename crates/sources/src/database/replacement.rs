//! Decides what to store when an imported record's id already exists. An older or less detailed record never replaces a
//! better one.

use jiff::Timestamp;
use patchsleuth_domain::{Advisory, Affected};
use patchsleuth_formats::purl::package_key;

/// Where a record came from. The numbers are stored in the database, so they must not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    File = 0,
    Export = 1,
    /// Migrated from version 1, which kept no time for a record. Its `modified` is only an upper bound.
    Version1 = 2,
}

#[derive(Debug, Clone)]
pub(super) struct Stored {
    pub advisory: Advisory,
    pub modified: Option<Timestamp>,
    pub origin: Origin,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the stored record is newer")]
    Older,
    #[error("the stored record has a date, and this one has none")]
    Undated,
    #[error("the stored record says more about what is affected")]
    Poorer,
}

impl Origin {
    pub fn numbered(number: u8) -> Self {
        [Self::Export, Self::Version1].into_iter().find(|origin| *origin as u8 == number).unwrap_or(Self::File)
    }
}

pub(super) fn replace(old: &Stored, mut new: Stored) -> Result<Stored, Refusal> {
    let is_migrated = old.origin == Origin::Version1;
    let (ours, theirs) = (detail(&old.advisory), detail(&new.advisory));
    let is_older = new.modified < old.modified && !is_migrated;
    // OSV's export may correct its own records, even by removing a package.
    let is_correction = new.origin == Origin::Export && old.origin == Origin::Export;
    match () {
        _ if is_older && (theirs <= ours || old.advisory.withdrawn) => {
            return Err(if new.modified.is_some() { Refusal::Older } else { Refusal::Undated });
        }
        _ if is_correction => return Ok(new),
        _ if theirs < ours && !new.advisory.withdrawn => return Err(Refusal::Poorer),
        _ => {}
    }
    let may_be_older =
        is_migrated && new.origin == Origin::File && new.modified.is_some_and(|time| Some(time) < old.modified);
    let was_from_file = old.origin == Origin::File;
    let (old, record) = (old.advisory.clone(), &mut new.advisory);
    let package = |entry: &Affected| entry.package.as_ref().map(package_key);
    let restated = Vec::from_iter(record.affected.iter().filter(|entry| has_versions(entry)).map(package));
    let lacking =
        |entry: &Affected| (may_be_older || !restated.contains(&package(entry))) && !record.affected.contains(entry);
    let kept = Vec::from_iter(old.affected.into_iter().filter(lacking));
    if was_from_file && !kept.is_empty() {
        // OSV's next correction must not drop what the user added.
        new.origin = Origin::File;
    }
    record.affected.extend(kept);
    fill(&mut record.summary, old.summary);
    fill(&mut record.details, old.details);
    fill(&mut record.aliases, old.aliases);
    fill(&mut record.references, old.references);
    fill(&mut record.cwes, old.cwes);
    fill(&mut record.rating, old.rating);
    fill(&mut record.published, old.published);
    fill(&mut record.reserved, old.reserved);
    Ok(new)
}

/// Rates a record's detail: 2 if it has versions of a package in a known ecosystem, 1 if it has any versions, else 0.
fn detail(record: &Advisory) -> u8 {
    let is_matched = |entry: &Affected| entry.package.as_ref().is_some_and(|package| !package.ecosystem.is_empty());
    let entries = record.affected.iter().filter(|entry| has_versions(entry));
    entries.map(|entry| 1 + u8::from(is_matched(entry))).max().unwrap_or(0)
}

fn has_versions(entry: &Affected) -> bool {
    !entry.ranges.is_empty() || !entry.versions.is_empty()
}

fn fill<T: Default + PartialEq>(field: &mut T, earlier: T) {
    if *field == T::default() {
        *field = earlier;
    }
}
