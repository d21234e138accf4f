//! Reads advisories in each supported format into the domain's [`Advisory`].

mod csaf;
mod cve;
mod github;
mod merge;
mod nvd;
pub(crate) mod osv;
mod plain;
mod rustsec;
pub(crate) mod spans;

use jiff::Timestamp;
pub use merge::{merge_aliases, merge_records};
use patchsleuth_domain::{Advisory, Invalid, Reference};
use serde_json::{Value, value::RawValue};

use crate::{
    document::{self, Document, Kind, Object},
    fields::Fields,
    id,
};

/// The largest advisory file. Vendors' CSAF documents reach tens of megabytes.
pub const MAX_ADVISORY_BYTES: usize = 64 << 20;

/// An advisory as one source wrote it.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub advisory: Advisory,
    /// When its source last changed it.
    pub modified: Option<Timestamp>,
}

/// Reads the advisories in a file, merging records that are aliases of each other. Returns at least one.
pub fn read_advisories(bytes: &[u8]) -> Result<Vec<Advisory>, Invalid> {
    document::open(&document::decode(bytes, MAX_ADVISORY_BYTES)?, read)
}

/// Reads the records in a file without merging them. Returns at least one.
pub fn read_records(bytes: &[u8]) -> Result<Vec<Record>, Invalid> {
    document::open(&document::decode(bytes, MAX_ADVISORY_BYTES)?, records)
}

/// The input as a JSON value, if it is one OSV record in JSON or YAML.
pub fn osv_record(bytes: &[u8]) -> Option<Value> {
    let text = document::decode(bytes, MAX_ADVISORY_BYTES).ok()?;
    document::open(&text, |document| (document.kind == Kind::Osv).then(|| document.value()).transpose()).ok()?
}

/// Reads the advisories in a file without merging them. Also returns the JSON text of those that are OSV records.
pub fn read_with_originals(bytes: &[u8]) -> Result<(Vec<Advisory>, Vec<String>), Invalid> {
    document::open(&document::decode(bytes, MAX_ADVISORY_BYTES)?, |document| {
        let advisories = records(document)?.into_iter().map(|record| record.advisory).collect();
        let is_osv = |raw: &&RawValue| {
            Object::parse(raw).is_ok_and(|object| document::json_kind(|key| object.has(key)) == Kind::Osv)
        };
        let texts = |all: Vec<&RawValue>| all.into_iter().filter(is_osv).map(|raw| raw.get().to_owned()).collect();
        let originals = match (document.kind, document.top.raw("vulns")) {
            (Kind::Osv, _) => vec![document.text.to_owned()],
            (Kind::OsvList, Some(list)) => texts(document::parse(list)?),
            _ => texts(document.records.clone()),
        };
        Ok((advisories, originals))
    })
}

pub(crate) fn read(document: &Document) -> Result<Vec<Advisory>, Invalid> {
    Ok(merge_aliases(records(document)?.into_iter().map(|record| record.advisory).collect()))
}

fn records(document: &Document) -> Result<Vec<Record>, Invalid> {
    let (kind, mut records) = (document.kind, Vec::new());
    let undated = |advisory| Record { advisory, modified: None };
    match kind {
        Kind::Prose => records.push(undated(plain::read(document.text))),
        Kind::RustSec => records.push(undated(rustsec::read(document.text).map_err(|error| kind.blame(error))?)),
        Kind::Records => {
            for raw in &document.records {
                let object = Object::parse(raw).map_err(|error| kind.blame(error))?;
                add_json(document::json_kind(|key| object.has(key)), raw.get(), &object, &mut records)?;
            }
        }
        _ => add_json(kind, document.text, &document.top, &mut records)?,
    }
    if records.is_empty() {
        return Err(kind.blame(Invalid("it holds no advisory".into())));
    }
    records.iter().try_for_each(|record| record.advisory.validate())?;
    Ok(records)
}

type Reader = fn(&Value) -> Result<Advisory, Invalid>;

/// Adds the records in one JSON object. `object` is `text` split into its members.
fn add_json(kind: Kind, text: &str, object: &Object, records: &mut Vec<Record>) -> Result<(), Invalid> {
    let (read, modified, list): (Reader, _, _) = match kind {
        Kind::Osv => (osv::read, "modified", None),
        Kind::OsvList => (osv::read, "modified", Some("vulns")),
        Kind::Cve => (cve::read, "cveMetadata.dateUpdated", None),
        Kind::GitHub => (github::read, "updated_at", None),
        Kind::Nvd => (nvd::read, "lastModified", Some("vulnerabilities").filter(|list| object.has(list))),
        Kind::Csaf => return csaf::read(object, records).map_err(|error| kind.blame(error)),
        _ => return Err(no_advisory(kind)),
    };
    let mut add = |item: &Value| {
        let record = item.get("cve").filter(|_| kind == Kind::Nvd).unwrap_or(item);
        records.push(Record { advisory: read(record)?, modified: record.time(modified) });
        Ok(())
    };
    let added = match list {
        Some(list) => object.for_each(list, add),
        None => add(&document::tree(text)?),
    };
    added.map_err(|error| kind.blame(error))
}

fn no_advisory(kind: Kind) -> Invalid {
    let hint = if kind.is_for_scan() { "; give it to `patchsleuth scan`" } else { "" };
    Invalid(format!("it looks like {}, not an advisory{hint}", kind.description()))
}

/// Returns an empty advisory whose id is the first of these, with the rest as aliases.
pub(crate) fn named(ids: impl IntoIterator<Item = String>) -> Advisory {
    let mut ids = ids.into_iter().map(|id| id::spell(&id)).filter(|id| !id.is_empty());
    Advisory { id: ids.next(), aliases: ids.collect(), ..Advisory::default() }
}

/// Parses CWE names into numbers, skipping others such as NVD's `NVD-CWE-noinfo`.
pub(crate) fn cwes<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Vec<u32> {
    let number = |name: S| name.as_ref().trim().to_ascii_uppercase().trim_start_matches("CWE-").parse().ok();
    names.into_iter().filter_map(number).collect()
}

pub(crate) fn reference(kind: &str, url: impl Into<String>) -> Reference {
    Reference { kind: kind.into(), url: url.into() }
}

/// The English entry of a list of `{lang, value}`, or else the first.
fn english(entries: &[Value]) -> Result<String, Invalid> {
    let is_english = |entry: &&Value| entry.text("lang").is_ok_and(|lang| lang.to_lowercase().starts_with("en"));
    entries.iter().find(is_english).or(entries.first()).map_or(Ok(""), |entry| entry.text("value")).map(str::to_owned)
}

/// Reads references in CVE's and NVD's form, where the tag `patch` marks a fix.
fn tagged_references(entries: &[Value]) -> Result<Vec<Reference>, Invalid> {
    let read = |entry: &Value| {
        let patch = entry.texts("tags")?.iter().any(|tag| tag.eq_ignore_ascii_case("patch"));
        Ok(reference(if patch { "FIX" } else { "WEB" }, entry.text("url")?))
    };
    entries.iter().map(read).collect()
}
