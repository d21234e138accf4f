//! Writes a CycloneDX 1.6 VEX document that both trivy and Dependency-Track accept.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use patchsleuth_domain::{Rating, Status};
use serde_json::{Value, json};

use crate::{Product, Row, TOOL, TOOL_VERSION, link::content_uuid, stamp, without_empty};

/// Writes one vulnerability for each id and status, because both consumers match on `id` alone. trivy keeps only the
/// last entry for an id, so all cleared products go in one entry, which comes last.
///
/// Every product is listed as a component, even if it is referenced by a BOM-Link. Otherwise Dependency-Track applies a
/// link that it cannot resolve to every vulnerable component of a project.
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

/// Returns the ids to write entries for: the advisory's own id, its CVE, and the ids that the user's file reported. If
/// the file reported none, the GHSA ids are used instead.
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

/// Names the id's database as Dependency-Track does. It skips entries from any other source.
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
    without_empty(json!({
        "type": "library",
        "bom-ref": reference(product),
        "name": product.name,
        "version": product.version,
        "purl": product.purl,
    }))
}

/// `rows` must not be empty, and must be all affected, all unknown or all cleared.
fn vulnerability(id: &str, rows: &[&Row]) -> Value {
    let first = rows[0];
    // For a mix of fixed and not affected, `not_affected` is true of all: fixed code is not present either.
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
    without_empty(json!({
        "id": id,
        "source": source(id),
        "references": others.map(|id| json!({"id": id, "source": source(id)})).collect::<Value>(),
        "ratings": Vec::from_iter(rating.map(|rating| without_empty(json!(rating)))),
        "cwes": first.advisory.cwes.iter().filter(|cwe| **cwe > 0).collect::<Vec<_>>(),
        "description": first.summary(),
        "recommendation": (status == Status::Affected).then(|| each(|row| row.remedy())),
        "analysis": without_empty(json!({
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
