//! Adds the fix that was found to the user's OSV record.

use jiff::Timestamp;
use patchsleuth_domain::{
    Advisory, Affected, CommitId, EventKind, Finding, FixSet, Range, RangeKind, ReleaseStatus, Role, Verdict, Versions,
    Warning,
};
use serde_json::{Value, json};

use crate::{TOOL, TOOL_VERSION, functions, link::commit_page, stamp, without_empty};

/// Builds an OSV record for an advisory that came in another format or as a description. One without an id gets the
/// prefix `x_`, which OSV reserves for local ids.
pub fn osv_record(advisory: &Advisory, now: Timestamp) -> Value {
    let range = |range: &Range| {
        let events: Value = range.events.iter().map(|event| json!({event.kind.as_str(): event.value})).collect();
        without_empty(json!({"type": range.kind.as_str().to_uppercase(), "repo": range.repo, "events": events}))
    };
    let entry = |entry: &Affected| {
        let package = entry.package.as_ref().filter(|package| !package.ecosystem.is_empty());
        // OSV requires every range to have a start, and a git range to name its repository.
        let ranges = entry.ranges.iter().filter(|range| {
            range.events.iter().any(|event| event.kind == EventKind::Introduced)
                && (range.kind != RangeKind::Git || range.repo.is_some())
        });
        without_empty(json!({
            "package": package.map(|package| without_empty(json!(package))),
            "ranges": ranges.map(range).collect::<Value>(),
            "versions": entry.versions,
        }))
    };
    let references = advisory.references.iter().map(|link| json!({"type": link.kind, "url": link.url}));
    let cwes: Vec<String> = advisory.cwes.iter().map(|cwe| format!("CWE-{cwe}")).collect();
    without_empty(json!({
        "id": advisory.id.as_deref().unwrap_or("x_DESCRIBED-1"),
        "modified": stamp(now),
        "published": advisory.published.map(|day| format!("{day}T00:00:00Z")),
        "withdrawn": advisory.withdrawn.then(|| stamp(now)),
        "aliases": advisory.aliases,
        "summary": Some(&advisory.summary).filter(|summary| !summary.is_empty()),
        "details": advisory.details,
        "affected": advisory.affected.iter().map(entry).filter(|entry| *entry != json!({})).collect::<Value>(),
        "references": references.collect::<Value>(),
        "database_specific": without_empty(json!({"cwe_ids": cwes})),
    }))
}

/// Adds a FIX reference for each commit and a GIT range, if the verdict is `found`. Nothing is removed. `repository` is
/// the URL to write, and `record` must be an object.
pub fn osv(record: Value, finding: &Finding, repository: &str, now: Timestamp) -> Value {
    let pick = finding.candidates.first().map(|pick| (pick.commit, pick.confidence));
    let Finding { verdict, fix, warnings, .. } = finding;
    with_fix(record, &FixSummary { verdict: *verdict, pick, fix, warnings }, repository, now)
}

/// The fields that a finding and a scan row have in common, so that either can be written to a record.
pub(crate) struct FixSummary<'a> {
    pub verdict: Verdict,
    /// The best candidate, and its confidence.
    pub pick: Option<(CommitId, f64)>,
    pub fix: &'a FixSet,
    pub warnings: &'a [Warning],
}

pub(crate) fn with_fix(mut record: Value, finding: &FixSummary, repository: &str, now: Timestamp) -> Value {
    if !record.is_object() {
        return record;
    }
    let before = record.clone();
    if finding.verdict == Verdict::Found {
        add_references(&mut record, finding, repository);
        add_range(&mut record, finding, repository);
        add_functions(&mut record, finding);
    }
    let pick = finding.pick.filter(|_| finding.verdict != Verdict::NotFound);
    let note = without_empty(json!({
        "version": TOOL_VERSION,
        "verdict": finding.verdict,
        "commit": pick.map(|(commit, _)| commit),
        "confidence": pick.map(|(_, confidence)| confidence),
        "introduced_estimate": finding.fix.introduced_by.as_ref().map(|origin| origin.commit),
        "warnings": finding.warnings,
    }));
    if record["database_specific"].is_null() || record["database_specific"].is_object() {
        record["database_specific"][TOOL] = note;
    }
    if record != before {
        record["modified"] = stamp(now).into();
    }
    record
}

/// Adds the status of each range of releases under `database_specific`, which scanners ignore. Call it after [`osv`].
pub fn add_estimate(record: &mut Value, versions: &Versions) {
    let Some(note) = record.pointer_mut(&format!("/database_specific/{TOOL}")) else { return };
    let range = |range: &[ReleaseStatus]| {
        let ReleaseStatus { version, status, likely, proved, .. } = &range[0];
        json!({"first": version, "last": range[range.len() - 1].version, "status": status, "likely": likely, "proved": proved})
    };
    note["releases"] = versions.ranges().map(range).collect();
    if let Some(origin) = &versions.introduced_by {
        note["introduced_estimate"] = json!(origin.commit);
    }
}

/// Fills the field for vulnerable functions in Go and RustSec records, unless it is filled already.
fn add_functions(record: &mut Value, finding: &FixSummary) {
    for entry in record.get_mut("affected").and_then(Value::as_array_mut).into_iter().flatten() {
        let (Some(ecosystem), Some(name)) = (entry["package"]["ecosystem"].as_str(), entry["package"]["name"].as_str())
        else {
            continue;
        };
        let Some((key, value)) = functions::field(ecosystem, name, &finding.fix.functions) else { continue };
        let specific = &mut entry["ecosystem_specific"];
        if specific.is_null() || specific.is_object() && specific[key].is_null() {
            specific[key] = value;
        }
    }
}

/// Returns the list under a key, creating it if it is missing or null.
fn list<'a>(object: &'a mut Value, key: &str) -> Option<&'a mut Vec<Value>> {
    let value = object.as_object_mut()?.entry(key).or_insert(Value::Null);
    if value.is_null() {
        *value = json!([]);
    }
    value.as_array_mut()
}

fn add_references(record: &mut Value, finding: &FixSummary, repository: &str) {
    let Some(references) = list(record, "references") else { return };
    for member in finding.fix.members.iter().filter(|member| member.is_part() || member.role == Role::Backport) {
        let hash = member.commit.to_string();
        let names_it = |old: &Value| old["type"] == "FIX" && old["url"].as_str().is_some_and(|url| url.contains(&hash));
        if !references.iter().any(names_it) {
            let url = commit_page(repository, member.commit).unwrap_or_else(|| format!("{repository}#{hash}"));
            references.push(json!({"type": "FIX", "url": url}));
        }
    }
}

/// Adds a GIT range. It starts at `0`, because the introducing commit is only an estimate, and a start that is too late
/// would clear vulnerable commits.
fn add_range(record: &mut Value, finding: &FixSummary, repository: &str) {
    let mut events = vec![json!({"introduced": "0"})];
    for last in finding.fix.release_lines.iter().filter_map(|line| line.commits.last()) {
        let event = json!({"fixed": last});
        if !events.contains(&event) {
            events.push(event);
        }
    }
    let Some(entries) = list(record, "affected").filter(|_| events.len() > 1) else { return };
    let ranges = entries.iter().filter_map(|entry| entry["ranges"].as_array()).flatten();
    let known: Vec<&Value> = ranges.filter_map(|range| range["events"].as_array()).flatten().collect();
    if events[1..].iter().all(|event| known.contains(&event)) {
        return;
    }
    // Different packages may be in different repositories, so with several packages the range gets its own entry.
    if entries.is_empty() || entries.iter().any(|entry| entry["package"]["name"] != entries[0]["package"]["name"]) {
        entries.push(json!({"ranges": [{"type": "GIT", "repo": repository, "events": events}]}));
    } else if let Some(ranges) = list(&mut entries[0], "ranges") {
        ranges.push(json!({"type": "GIT", "repo": repository, "events": events}));
    }
}
