//! Lists the vendored copies that a source scan found, and writes them as a CycloneDX SBOM.

use std::collections::BTreeMap;

use jiff::Timestamp;
use patchsleuth_domain::{CopySummary, Outcome, ScanRow};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    TOOL, TOOL_VERSION,
    link::{commit_page, content_uuid},
    stamp, without_empty,
};

#[derive(Debug, Serialize)]
pub struct CopyReport<'a> {
    pub path: &'a str,
    pub name: &'a str,
    pub repository: &'a str,
    /// The tag of the nearest release, or a commit hash if upstream has no tags.
    pub release: &'a str,
    pub purl: Option<&'a str>,
    #[serde(flatten)]
    pub summary: &'a CopySummary,
    #[serde(skip)]
    pub rows: Vec<&'a ScanRow>,
}

/// Groups the rows by vendored copy. Copies are sorted by path, and rows keep their order.
pub fn copies(rows: &[ScanRow]) -> Vec<CopyReport<'_>> {
    let mut by_copy: BTreeMap<_, Vec<&ScanRow>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row.path.is_some() && row.repository.is_some()) {
        by_copy.entry((&row.path, &row.repository, &row.bom_ref)).or_default().push(row);
    }
    by_copy.into_values().filter_map(report).collect()
}

fn report(rows: Vec<&ScanRow>) -> Option<CopyReport<'_>> {
    let first = *rows.iter().find(|row| row.copy.is_some())?;
    Some(CopyReport {
        path: first.path.as_deref()?,
        name: first.name.as_deref()?,
        repository: first.repository.as_deref()?,
        release: first.version.as_deref()?,
        purl: first.purl.as_deref(),
        summary: first.copy.as_deref()?,
        rows,
    })
}

/// Writes an SBOM that lists each copy, the release that it is based on, and the later fixes that it is proved to have.
pub fn sbom(rows: &[ScanRow], product: &str, now: Timestamp) -> Value {
    let components: Value = copies(rows).iter().map(component).collect();
    let gaps = super::gaps(rows).map(|gap| json!({"name": format!("{TOOL}:not_checked"), "value": gap}));
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": content_uuid(&components),
        "version": 1,
        "metadata": without_empty(json!({
            "timestamp": stamp(now),
            "tools": {"components": [{"type": "application", "name": TOOL, "version": TOOL_VERSION}]},
            "component": {"type": "application", "name": product},
            "properties": gaps.collect::<Value>(),
        })),
        "components": components,
    })
}

fn component(copy: &CopyReport) -> Value {
    let link = copy.repository.contains("://").then(|| json!({"type": "vcs", "url": copy.repository}));
    let backports = copy.rows.iter().filter(|row| row.status == Outcome::Fixed && row.is_cleared() && !row.inherited);
    let patch = |row: &&ScanRow| {
        let page = row.commit.and_then(|commit| commit_page(copy.repository, commit));
        let issue = without_empty(json!({"type": "security", "id": row.advisory, "references": Vec::from_iter(page)}));
        json!({"type": "backport", "resolves": [issue]})
    };
    let modified = &copy.summary.modified;
    // The ancestor's purl has no `path` qualifier, since that would make it refer to this copy.
    let released = copy.purl.filter(|purl| purl.starts_with("pkg:github/")).and_then(|purl| purl.split('?').next());
    let ancestor = json!({"type": "library", "name": copy.name, "version": copy.release, "purl": released});
    without_empty(json!({
        "type": "library",
        "bom-ref": copy.rows[0].bom_ref,
        "name": copy.name,
        "version": copy.release,
        "purl": copy.purl,
        "externalReferences": Vec::from_iter(link),
        "evidence": {"occurrences": [{"location": copy.path}]},
        "pedigree": without_empty(json!({
            "ancestors": [without_empty(ancestor)],
            "patches": backports.map(patch).collect::<Value>(),
            "notes": (!modified.is_empty()).then(|| format!("These differ from {}: {}", copy.release, modified.join(", "))),
        })),
    }))
}
