//! SARIF 2.1.0, for code scanning in CI.

use std::collections::HashSet;

use patchsleuth_domain::{Check, Finding, Status, Verdict};
use serde_json::{Value, json};

use crate::{Row, TOOL, TOOL_VERSION, link::encoded, present};

/// A rule for each advisory, and a result for each row that git did not clear. Viewers raise an alert for every
/// result, so cleared rows have none.
pub fn sarif(rows: &[Row]) -> Value {
    let mut seen = HashSet::new();
    let rules = rows.iter().filter(|row| seen.insert(row.id())).map(|row| {
        let mut tags = vec!["security".to_owned()];
        tags.extend(row.advisory.cwes.iter().map(|cwe| format!("external/cwe/cwe-{cwe}")));
        tags.sort();
        tags.dedup();
        json!({
            "id": row.id(),
            "shortDescription": message(row.summary().unwrap_or(row.id())),
            "properties": {"tags": tags, "aliases": row.aliases()},
        })
    });
    log(rules.collect(), rows.iter().filter_map(result).collect())
}

fn result(row: &Row) -> Option<Value> {
    let (product, id, reasons) = (row.product.label(), row.id(), row.reasons());
    let (level, text) = match (row.check.assured_status(), row.check.status) {
        (Status::Fixed | Status::NotAffected, _) => return None,
        (Status::Affected, _) => ("error", format!("{product} is affected by {id}. {reasons} {}", row.remedy())),
        (_, Status::Unknown) => {
            ("warning", format!("It is not known whether {product} is affected by {id}. {reasons}"))
        }
        _ => ("note", format!("{product} is probably not affected by {id}. {reasons}")),
    };
    let mut places: Vec<Value> =
        row.check.locations.iter().map(|at| place(&in_folder(row.check, &at.path), at.line)).collect();
    let mut seen = HashSet::new();
    places.retain(|place| seen.insert(place.to_string()));
    if places.is_empty() {
        places.push(place(row.product.declared_in.as_deref().unwrap_or(&row.product.name), 1));
    }
    let related = places.split_off(1);
    Some(present(json!({
        "ruleId": id,
        "level": level,
        "message": message(&text),
        "locations": places,
        "relatedLocations": related,
        "partialFingerprints": {"advisoryAndProduct/v1": format!("{id} {}", row.product.iri())},
        "properties": present(json!({"status": row.check.status, "basis": row.check.basis, "purl": row.product.purl})),
    })))
}

/// The outcome of a search as a note, and each of its warnings as a result under its code.
pub fn sarif_of_finding(finding: &Finding) -> Value {
    let id = finding.advisory.as_deref().unwrap_or("the advisory");
    let outcome = match (finding.verdict, finding.candidates.first()) {
        (Verdict::Found, Some(pick)) => format!("{id} is fixed by {} ({}).", pick.commit, pick.subject),
        (Verdict::Uncertain, Some(pick)) => format!("{id} may be fixed by {} ({}).", pick.commit, pick.subject),
        _ => format!("No fix for {id} was found."),
    };
    let path = finding.fix.functions.first().map_or(".", |function| &function.path);
    let warnings = finding.warnings.iter().map(|warning| (warning.code.as_str(), "warning", &warning.message));
    let entries: Vec<_> = [(finding.verdict.as_str(), "note", &outcome)].into_iter().chain(warnings).collect();
    let mut seen = HashSet::new();
    let rules = entries.iter().filter(|(code, ..)| seen.insert(*code)).map(|(code, ..)| json!({"id": code}));
    let results = entries.iter().map(|(code, level, text)| {
        json!({"ruleId": code, "level": level, "message": message(text), "locations": [place(path, 1)]})
    });
    log(rules.collect(), results.collect())
}

/// A checked folder's files are named from where the command ran, which in CI is the root of the project.
fn in_folder(check: &Check, path: &str) -> String {
    let folder = check.at.trim_start_matches("./").trim_end_matches('/');
    let plain = check.commit.is_some() || matches!(folder, "" | ".") || folder.starts_with('/');
    if plain { path.into() } else { format!("{folder}/{path}") }
}

fn log(rules: Value, results: Value) -> Value {
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": TOOL, "version": TOOL_VERSION, "rules": rules}}, "results": results}],
    })
}

fn place(path: &str, line: u32) -> Value {
    json!({"physicalLocation": {"artifactLocation": {"uri": encoded(path)}, "region": {"startLine": line.max(1)}}})
}

/// Even in plain text, SARIF reads brackets as links and braces as placeholders.
pub(crate) fn message(text: &str) -> Value {
    let literal = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": literal.replace('{', "{{").replace('}', "}}")})
}
