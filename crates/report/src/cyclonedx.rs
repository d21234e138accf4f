//! CycloneDX 1.6, as a VEX document that trivy and Dependency-Track both act on.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use patchsleuth_domain::{Rating, Status};
use serde_json::{Value, json};

use crate::{Product, Row, TOOL, TOOL_VERSION, link::content_uuid, present, stamp};

/// One vulnerability for each id and state, since both consumers match on `id` alone. trivy keeps only the last entry of
/// an id, so all that is cleared of it comes last, in one entry.
///
/// Every product is among the components, even under a BOM-Link: Dependency-Track applies a link that it cannot resolve
/// to all the vulnerable components of a project.
pub fn cyclonedx(rows: &[Row], now: Timestamp) -> Value {
    let mut described = HashSet::new();
    let products = rows.iter().map(|row| &row.product);
    let components: Value = products.filter(|product| described.insert(reference(product))).map(component).collect();
    let (mut places, mut entries) = (HashMap::new(), BTreeMap::<_, Vec<&Row>>::new());
    for row in rows {
        let stage = match row.status() {
            Status::Affected => 0,
            Status::Unknown => 1,
            Status::Fixed | Status::NotAffected => 2,
        };
        for id in stated_ids(row) {
            let next = places.len();
            entries.entry((*places.entry(id).or_insert(next), stage, id)).or_default().push(row);
        }
    }
    let vulnerabilities: Value = entries.iter().map(|((.., id), rows)| vulnerability(id, rows)).collect();
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": content_uuid(&vulnerabilities),
        "version": 1,
        "metadata": {
            "timestamp": stamp(now),
            "tools": {"components": [{"type": "application", "name": TOOL, "version": TOOL_VERSION}]},
        },
        "components": components,
        "vulnerabilities": vulnerabilities,
    })
}

/// The ids by which a consumer may know the flaw: its own, its CVE, and those that the user's file has or else its GHSA.
fn stated_ids<'a>(row: &'a Row) -> Vec<&'a str> {
    let is_known = |id: &&str| match row.reported_as {
        [] => id.starts_with("GHSA-"),
        reported => reported.iter().any(|own| own == id),
    };
    [row.id()]
        .into_iter()
        .chain(row.aliases().into_iter().filter(|id| id.starts_with("CVE-") || is_known(id)))
        .collect()
}

/// As Dependency-Track names the databases. It skips an entry of any other source.
fn source(id: &str) -> Value {
    let name = match id.split('-').next() {
        Some("CVE") => "NVD",
        Some("GHSA") => "GITHUB",
        Some("SNYK") => "SNYK",
        _ => "OSV",
    };
    json!({"name": name})
}

fn reference(product: &Product) -> String {
    product.bom_ref.clone().filter(|given| !given.is_empty()).unwrap_or_else(|| product.iri())
}

fn component(product: &Product) -> Value {
    present(json!({
        "type": "library",
        "bom-ref": reference(product),
        "name": product.name,
        "version": product.version,
        "purl": product.purl,
    }))
}

/// The rows, of which there is at least one, are all affected, all unknown or all cleared.
fn vulnerability(id: &str, rows: &[&Row]) -> Value {
    let first = rows[0];
    // Code that was fixed is not present either, so that is true of them all.
    let is_mixed = rows.iter().any(|row| row.status() != first.status());
    let status = if is_mixed { Status::NotAffected } else { first.status() };
    let state = match status {
        Status::Fixed => "resolved",
        Status::Affected => "exploitable",
        Status::NotAffected => "not_affected",
        Status::Unknown => "in_triage",
    };
    let is_proved = rows.iter().all(|row| row.decision.is_none());
    let each = |text: fn(&Row) -> String| match rows {
        [only] => text(only),
        _ => distinct(rows.iter().map(|row| format!("{}: {}", row.product.label(), text(row)))).join("\n"),
    };
    let others = [first.id()].into_iter().chain(first.aliases()).filter(|other| *other != id);
    let rating = Rating::gravest(rows.iter().filter_map(|row| row.advisory.rating));
    let targets = distinct(rows.iter().map(|row| reference(&row.product)));
    present(json!({
        "id": id,
        "source": source(id),
        "references": others.map(|id| json!({"id": id, "source": source(id)})).collect::<Value>(),
        "ratings": Vec::from_iter(rating.map(|rating| present(json!(rating)))),
        "cwes": first.advisory.cwes.iter().filter(|cwe| **cwe > 0).collect::<Vec<_>>(),
        "description": first.summary(),
        "recommendation": (status == Status::Affected).then(|| each(|row| row.remedy())),
        "analysis": present(json!({
            "state": state,
            "justification": (status == Status::NotAffected && is_proved).then_some("code_not_present"),
            "detail": each(|row| row.reasons()),
        })),
        "affects": targets.into_iter().map(|target| json!({"ref": target})).collect::<Value>(),
    }))
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
