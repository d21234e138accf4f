//! CycloneDX 1.6, as a VEX document.

use std::collections::HashSet;

use jiff::Timestamp;
use patchsleuth_domain::Status;
use serde_json::{Value, json};

use crate::{Product, Row, TOOL, TOOL_VERSION, link::content_uuid, present, stamp};

/// One vulnerability for each row. A product whose reference is a BOM-Link is described in the user's SBOM, and is
/// not repeated among the components.
pub fn cyclonedx(rows: &[Row], now: Timestamp) -> Value {
    let (mut described, mut stated) = (HashSet::new(), HashSet::new());
    let products = rows.iter().map(|row| &row.product).filter(|product| !reference(product).starts_with("urn:cdx:"));
    let components: Value = products.filter(|product| described.insert(reference(product))).map(component).collect();
    let vulnerabilities: Value = rows.iter().map(vulnerability).filter(|one| stated.insert(one.to_string())).collect();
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

fn vulnerability(row: &Row) -> Value {
    let status = row.check.assured_status();
    let state = match status {
        Status::Fixed => "resolved",
        Status::Affected => "exploitable",
        Status::NotAffected => "not_affected",
        Status::Unknown => "in_triage",
    };
    let alias = |id: &str| json!({"id": id, "source": {"name": id.split('-').next()}});
    present(json!({
        "id": row.id(),
        "references": row.aliases().into_iter().map(alias).collect::<Value>(),
        "cwes": row.advisory.cwes.iter().filter(|cwe| **cwe > 0).collect::<Vec<_>>(),
        "description": row.summary(),
        "recommendation": (status == Status::Affected).then(|| row.remedy()),
        "analysis": present(json!({
            "state": state,
            "justification": (status == Status::NotAffected).then_some("code_not_present"),
            "detail": row.reasons(),
        })),
        "affects": [{"ref": reference(&row.product)}],
    }))
}
