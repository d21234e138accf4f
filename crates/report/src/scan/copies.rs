//! The copies that a scan of source code found, and the CycloneDX SBOM of them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use patchsleuth_domain::{CopySummary, Outcome, ScanRow};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    TOOL, TOOL_VERSION,
    link::{commit_page, content_uuid},
    present, stamp,
};

#[derive(Debug, Serialize)]
pub struct CopyReport<'a> {
    pub path: &'a str,
    pub name: &'a str,
    pub repository: &'a str,
    /// The nearest release's tag, or a commit where upstream has none.
    pub release: &'a str,
    pub purl: Option<&'a str>,
    #[serde(flatten)]
    pub summary: &'a CopySummary,
    #[serde(skip)]
    pub rows: Vec<&'a ScanRow>,
}

/// In the order of their paths, each with its rows in the order given.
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

/// Each copy with the release that it descends from, and the fixes that it is proved to have beyond that release.
pub fn sbom(rows: &[ScanRow], product: &str, now: Timestamp) -> Value {
    let components: Value = copies(rows).iter().map(component).collect();
    let gaps = super::gaps(rows).map(|gap| json!({"name": format!("{TOOL}:not_checked"), "value": gap}));
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": content_uuid(&components),
        "version": 1,
        "metadata": present(json!({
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
        let issue = present(json!({"type": "security", "id": row.advisory, "references": Vec::from_iter(page)}));
        json!({"type": "backport", "resolves": [issue]})
    };
    let modified = &copy.summary.modified;
    // Only what has the `path` qualifier is about this copy.
    let released = copy.purl.filter(|purl| purl.starts_with("pkg:github/")).and_then(|purl| purl.split('?').next());
    let ancestor = json!({"type": "library", "name": copy.name, "version": copy.release, "purl": released});
    present(json!({
        "type": "library",
        "bom-ref": copy.rows[0].bom_ref,
        "name": copy.name,
        "version": copy.release,
        "purl": copy.purl,
        "externalReferences": Vec::from_iter(link),
        "evidence": {"occurrences": [{"location": copy.path}]},
        "pedigree": present(json!({
            "ancestors": [present(ancestor)],
            "patches": backports.map(patch).collect::<Value>(),
            "notes": (!modified.is_empty()).then(|| format!("These differ from {}: {}", copy.release, modified.join(", "))),
        })),
    }))
}
