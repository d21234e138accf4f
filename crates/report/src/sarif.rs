//! SARIF 2.1.0, for code scanning in CI.

use std::collections::{BTreeSet, HashSet};

use patchsleuth_domain::{Check, Finding, Rating, Severity, Status, Verdict, shorten};
use serde_json::{Value, json};

use crate::{Row, TOOL, TOOL_VERSION, link::encoded, without_empty};

/// The most tags that GitHub accepts on a rule.
const MAX_TAGS: usize = 20;
/// GitHub allows 1,024 characters, and escaping may double them.
const MAX_DESCRIPTION: usize = 512;

/// Writes a rule for each advisory, and a result for each row that is not cleared. Cleared rows get no result, because
/// viewers raise an alert for every result.
pub fn sarif(rows: &[Row]) -> Value {
    let mut seen = HashSet::new();
    let rules = rows.iter().filter(|row| seen.insert(row.id())).map(rule);
    log(rules.collect(), rows.iter().filter_map(result).collect())
}

/// GitHub raises a security alert only if the rule has both descriptions, help text and a `security-severity`.
fn rule(row: &Row) -> Value {
    let (id, aliases) = (row.id(), row.aliases());
    let cwes = BTreeSet::from_iter(&row.advisory.cwes).into_iter().take(MAX_TAGS - 1);
    let tags = ["security".to_owned()].into_iter().chain(cwes.map(|cwe| format!("external/cwe/cwe-{cwe}")));
    let text = row.advisory.text();
    let description = shorten(if text.is_empty() { id } else { &text }, MAX_DESCRIPTION);
    let also = if aliases.is_empty() { String::new() } else { format!(" (also {})", aliases.join(", ")) };
    let help = format!("{id}{also}: {description}\n\nUpgrade to a release that has the fix, or apply the fix.");
    json!({
        "id": id,
        "shortDescription": message(&shorten(row.summary().unwrap_or(id), MAX_DESCRIPTION)),
        "fullDescription": message(&description),
        "help": message(&help),
        "properties": without_empty(json!({
            "tags": tags.collect::<Value>(),
            "aliases": aliases,
            "security-severity": row.advisory.rating.map(|rating| format!("{:.1}", score(rating))),
        })),
    })
}

/// GitHub accepts only a number, so a severity without a score gets one from the middle of its CVSS range.
fn score(rating: Rating) -> f64 {
    rating.score.unwrap_or(match rating.severity {
        Severity::None => 0.0,
        Severity::Low => 2.0,
        Severity::Medium => 5.5,
        Severity::High => 8.0,
        Severity::Critical => 9.5,
    })
}

/// The fingerprint by which GitHub tells alerts apart. Without it GitHub hashes the source line, which many results
/// share.
fn fingerprint(identity: &str) -> String {
    format!("{:016x}:1", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()))
}

fn result(row: &Row) -> Option<Value> {
    let (product, id, reasons) = (row.product.label(), row.id(), row.reasons());
    let (level, text) = match (row.status(), row.check.status) {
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
    let identity = format!("{id} {}", row.product.iri());
    Some(without_empty(json!({
        "ruleId": id,
        "level": level,
        "message": message(&text),
        "locations": places,
        "relatedLocations": related,
        "partialFingerprints": {"primaryLocationLineHash": fingerprint(&identity), "advisoryAndProduct/v1": identity},
        "properties": without_empty(json!({"status": row.check.status, "basis": row.check.basis, "purl": row.product.purl})),
    })))
}

/// Writes the verdict as a note, and each warning as a result whose rule is the warning's code.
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
    let rules = entries.iter().filter(|(code, ..)| seen.insert(*code)).map(|(code, _, text)| {
        let text = message(&shorten(text, MAX_DESCRIPTION));
        json!({"id": code, "shortDescription": message(&code.replace('_', " ")), "fullDescription": text, "help": text})
    });
    let results = entries.iter().map(|(code, level, text)| {
        let fingerprints = json!({"primaryLocationLineHash": fingerprint(&format!("{id} {text}"))});
        json!({"ruleId": code, "level": level, "message": message(text), "locations": [place(path, 1)], "partialFingerprints": fingerprints})
    });
    log(rules.collect(), results.collect())
}

/// Makes a path in a checked folder relative to the working directory, which in CI is the project's root.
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

/// Escapes brackets and braces, which SARIF reads as links and placeholders even in plain text.
pub(crate) fn message(text: &str) -> Value {
    let literal = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": literal.replace('{', "{{").replace('}', "}}")})
}
