//! grype's JSON report.

use patchsleuth_domain::{Advisory, Invalid};
use serde_json::Value;

use super::{Report, require_id};
use crate::{
    Inventory,
    advisory::{named, reference},
    document::Object,
    fields::{Fields, within},
    inventory::ownership,
    rating,
};

pub(crate) fn read(document: &Object) -> Result<Inventory, Invalid> {
    let mut report = Report::default();
    document.for_each("matches", |found| {
        let (at, advisory) = read_match(found, &mut report)?;
        report.report(at, advisory, &found.texts("vulnerability.fix.versions")?);
        Ok(())
    })?;
    document.for_each("ignoredMatches", |found| {
        let (at, advisory) = read_match(found, &mut report)?;
        let stated = |field| found.each("appliedIgnoreRules", field).map(|values| values.into_iter().next());
        let vex = stated("vex-status")?.map(|status| format!("a VEX says {status}"));
        let fix = stated("fix-state")?.map(|state| format!("its fix state is {state}"));
        report.ignore(at, advisory, [stated("reason")?, vex, fix]);
        Ok(())
    })?;
    report.finish(document.has("descriptor") || document.has_only(&["matches", "ignoredMatches", "source", "distro"]))
}

/// Returns the index of the match's component, and its advisory.
fn read_match(found: &Value, report: &mut Report) -> Result<(usize, Advisory), Invalid> {
    let (artifact, flaw) = (found.at("artifact")?, found.at("vulnerability")?);
    let (name, ecosystem) = (artifact.text("name")?, artifact.text("type")?);
    let is_installed_by_system = |place: &Value| place["path"].as_str().is_some_and(ownership::is_system_path);
    let from_distribution = within(artifact.at("locations")?).any(is_installed_by_system);
    let at = report.add(name, artifact.given("version")?, artifact.given("purl")?, ecosystem, from_distribution);
    // A distribution's update lists every flaw that it fixes as related. Those are separate flaws, not aliases.
    let related = found.list("relatedVulnerabilities")?;
    let related = if related.len() > 1 && report.is_distribution_package(at) { &[] } else { related };
    let mut advisory = Advisory::default();
    let mut ids = Vec::new();
    for record in [flaw].into_iter().chain(related) {
        ids.extend(record.given("id")?);
        advisory.references.extend(record.texts("urls")?.into_iter().map(|url| reference("WEB", url)));
        if record.text("description")?.len() > advisory.details.len() {
            advisory.details = record.text("description")?.into();
        }
    }
    let scores = [flaw].into_iter().chain(related).flat_map(|record| within(&record["cvss"]));
    let rating = rating::by_scanner(flaw.at("severity")?, scores.map(|one| &one["metrics"]["baseScore"]));
    let Advisory { id, aliases, .. } = named(ids);
    Ok((at, require_id(Advisory { id, aliases, rating, ..advisory })?))
}
