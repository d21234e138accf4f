//! OpenVEX 0.2.0.

use std::collections::HashSet;

use jiff::Timestamp;
use patchsleuth_domain::Status;
use serde_json::{Value, json};

use crate::{Row, TOOL, TOOL_VERSION, link::content_uuid, stamp, without_empty};

/// Writes one statement for each row. The schema requires at least one, so with no rows the document does not validate.
pub fn openvex(rows: &[Row], now: Timestamp) -> Value {
    let mut seen = HashSet::new();
    // Two builds may share a purl. If either is still open, neither is cleared: a consumer could not tell them apart.
    let is_open = |row: &&Row| matches!(row.status(), Status::Affected | Status::Unknown);
    let open: HashSet<_> = rows.iter().filter(is_open).map(|row| (row.id(), row.product.iri())).collect();
    let stated = rows.iter().filter(|row| is_open(row) || !open.contains(&(row.id(), row.product.iri())));
    let statements: Value = stated.map(statement).filter(|statement| seen.insert(statement.to_string())).collect();
    json!({
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": content_uuid(&statements),
        "author": TOOL,
        "timestamp": stamp(now),
        "version": 1,
        "tooling": format!("{TOOL} {TOOL_VERSION}"),
        "statements": statements,
    })
}

fn statement(row: &Row) -> Value {
    let status = row.status();
    let identifiers = row.product.purl.as_ref().map(|purl| json!({"purl": purl}));
    let mut product = without_empty(json!({"@id": row.product.iri(), "identifiers": identifiers}));
    // Without subcomponents, trivy applies a statement to every dependency of the product.
    product["subcomponents"] = json!([product]);
    let severity = row.advisory.rating.map(|rating| format!(" Severity: {rating}.")).unwrap_or_default();
    without_empty(json!({
        "vulnerability": without_empty(json!({"name": row.id(), "aliases": row.aliases(), "description": row.summary()})),
        "products": [product],
        "status": if status == Status::Unknown { "under_investigation" } else { status.as_str() },
        "status_notes": row.reasons() + &severity,
        "justification": (status == Status::NotAffected && row.decision.is_none()).then_some("vulnerable_code_not_present"),
        "impact_statement": row.decision.filter(|_| status == Status::NotAffected).map(|decision| &decision.message),
        "action_statement": (status == Status::Affected).then(|| row.remedy()),
    }))
}
