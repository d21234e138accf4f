//! Records in YAML: one, a list, several documents, or the front matter of a page.
//!
//! Many tickets and emails also parse as YAML. They must be treated as prose, so that none of their text is lost.

use std::collections::BTreeMap;

use patchsleuth_domain::Invalid;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Kind, json_kind};

const OSV_TEXTS: &[&str] = &["id", "schema_version", "modified", "published", "withdrawn", "summary", "details"];
const OSV_LISTS: &[&str] = &["aliases", "upstream", "related", "severity", "affected", "references", "credits"];

/// Converts YAML records to JSON. `None` if the text is prose.
pub(super) fn as_json(text: &str) -> Result<Option<String>, Invalid> {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    let text = fenced.unwrap_or(text);
    let whole = records(text);
    if let Ok(Some(records)) = &whole {
        return Ok(Some(if let [only] = &records[..] { only.to_string() } else { json!(records).to_string() }));
    }
    if let Some(record) = with_front_matter(text) {
        return Ok(Some(record.to_string()));
    }
    if is_meant_as_a_record(text) {
        whole?;
        return Err(Invalid("it looks like a record in YAML, but its keys cannot be read".into()));
    }
    Ok(None)
}

/// Whether the text looks like a damaged record. Reading that as prose would silently lose its ranges.
fn is_meant_as_a_record(text: &str) -> bool {
    let lines = || text.lines().map(|line| line.trim_start_matches(|c: char| c.is_whitespace() || c == '-'));
    let has = |key: &str| lines().any(|line| line.starts_with(key));
    let first = lines().find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let opens_with_a_key =
        first.split_once(':').is_some_and(|(key, _)| OSV_TEXTS.contains(&key) || OSV_LISTS.contains(&key));
    let has_entries =
        lines().any(|line| line.trim_end() == "affected:") && (has("ranges:") || has("package:") && has("versions:"));
    opens_with_a_key && (has_entries || has("schema_version:")) || has("spdxVersion:")
}

fn with_front_matter(text: &str) -> Option<Value> {
    let (front, body) = text.trim_start().strip_prefix("---")?.split_once("\n---")?;
    let [mut record] = records(front).ok()??.try_into().ok()?;
    let details =
        format!("{}\n\n{}", record["details"].as_str().unwrap_or_default(), body.replace("\r\n", "\n").trim());
    record["details"] = details.trim().into();
    Some(record)
}

fn records(text: &str) -> Result<Option<Vec<Value>>, Invalid> {
    let mut records: Vec<Value> = documents(text)?;
    let is_list = matches!(records[..], [Value::Array(_)]);
    if let [Value::Array(items)] = &mut records[..] {
        records = std::mem::take(items);
    }
    if records.is_empty() || !records.iter().any(is_record) || !is_list && !records.iter().all(is_record) {
        return Ok(None);
    }
    if records.iter().any(|record| holds_number(&record["affected"])) {
        let written: Vec<Written> = if is_list { documents(text)?.pop().unwrap_or_default() } else { documents(text)? };
        records.iter_mut().zip(written).for_each(|(record, written)| written.restore(record));
    }
    Ok(Some(records))
}

fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Invalid> {
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        Invalid(format!("the YAML is not valid: {}", error.to_string().lines().next().unwrap_or_default()))
    })
}

fn is_record(value: &Value) -> bool {
    let Some(members) = value.as_object() else { return false };
    let is_osv_field = |(key, value): (&String, &Value)| match key.as_str() {
        key if OSV_LISTS.contains(&key) => value.is_array() || value.is_null(),
        key => OSV_TEXTS.contains(&key) || key == "database_specific",
    };
    match json_kind(|key| members.contains_key(key)) {
        Kind::Osv => value["affected"][0].is_object() || value["id"].is_string() && members.iter().all(is_osv_field),
        Kind::CycloneDx | Kind::Spdx2 | Kind::Cve | Kind::OpenVex => true,
        Kind::GitHub => value["vulnerabilities"].is_array(),
        _ => false,
    }
}

fn holds_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_number),
        Value::Object(members) => members.values().any(holds_number),
        other => other.is_number(),
    }
}

/// An OSV record's versions, read as strings. Untyped YAML would read `1.10` as the number 1.1.
#[derive(Deserialize)]
struct Written {
    affected: Option<Vec<WrittenEntry>>,
}

#[derive(Deserialize)]
struct WrittenEntry {
    versions: Option<Vec<String>>,
    ranges: Option<Vec<WrittenRange>>,
}

#[derive(Deserialize)]
struct WrittenRange {
    events: Option<Vec<BTreeMap<String, Option<String>>>>,
}

impl Written {
    fn restore(self, record: &mut Value) {
        let mut put = |pointer: String, written: Value| {
            if let Some(place) = record.pointer_mut(&pointer) {
                *place = written;
            }
        };
        for (at, entry) in self.affected.into_iter().flatten().enumerate() {
            put(format!("/affected/{at}/versions"), json!(entry.versions));
            for (range_at, range) in entry.ranges.into_iter().flatten().enumerate() {
                put(format!("/affected/{at}/ranges/{range_at}/events"), json!(range.events));
            }
        }
    }
}
