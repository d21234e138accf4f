//! trivy's JSON reports: of one target, of a cluster, of a compliance check, and the bare list of old releases.

use std::collections::HashMap;

use patchsleuth_domain::{Advisory, Invalid};
use serde_json::Value;

use super::{Report, require_id};
use crate::{
    Inventory,
    advisory::{cwes, named, reference},
    document::Object,
    fields::{Fields, within},
    rating,
};

/// The only members that an empty report may have, unless it names its target.
const HEAD: &[&str] = &["SchemaVersion", "Results", "Resources", "Findings"];

pub(crate) fn read(document: &Object) -> Result<Inventory, Invalid> {
    let mut report = Report::default();
    add_level(document, &mut report)?;
    let names_its_target = ["ArtifactName", "ClusterName", "Target"].iter().any(|key| document.has(key));
    report.finish(names_its_target || document.has("SchemaVersion") && document.has_only(HEAD))
}

/// Walks a report recursively, because each kind of report nests its results at a different depth.
fn add_level(level: &Object, report: &mut Report) -> Result<(), Invalid> {
    // Old releases list a cluster's resources under `Vulnerabilities`.
    let is_cluster = level.has("ClusterName");
    if !is_cluster
        && ["Target", "Packages", "Vulnerabilities", "ExperimentalModifiedFindings"].iter().any(|key| level.has(key))
    {
        return add_result(level, report);
    }
    let head = level.pick(&["Kind", "Name", "Error"])?;
    if let Some(error) = head.given("Error")? {
        report.inventory.failures.push(format!(
            "trivy could not scan {} {}: {error}",
            head.text("Kind")?,
            head.text("Name")?
        ));
    }
    let mut lists = ["Results", "Resources", "Findings"].into_iter().chain(is_cluster.then_some("Vulnerabilities"));
    lists.try_for_each(|list| level.for_each_object(list, |inner| add_level(inner, report)))
}

fn add_result(result: &Object, report: &mut Report) -> Result<(), Invalid> {
    let head = result.pick(&["Type"])?;
    let ecosystem = head.text("Type")?;
    let mut listed = HashMap::new();
    result.for_each_object("Packages", |package| {
        let package = package.pick(&["Name", "Version", "Identifier"])?;
        let purl = package.given("Identifier.PURL")?;
        let at = report.add(package.text("Name")?, package.given("Version")?, purl.clone(), ecosystem, false);
        listed.extend(purl.map(|purl| (purl, at)));
        Ok(())
    })?;
    let place = |flaw: &Value, report: &mut Report| {
        let purl = flaw.given("PkgIdentifier.PURL")?;
        Ok::<_, Invalid>(match purl.as_ref().and_then(|purl| listed.get(purl)) {
            Some(&at) => at,
            None => report.add(flaw.text("PkgName")?, flaw.given("InstalledVersion")?, purl, ecosystem, false),
        })
    };
    result.for_each("Vulnerabilities", |flaw| {
        let at = place(flaw, report)?;
        report.report(at, advisory(flaw)?, flaw.given("FixedVersion")?.as_slice());
        Ok(())
    })?;
    // trivy includes these when it is run with `--show-suppressed`.
    result.for_each("ExperimentalModifiedFindings", |entry| {
        if entry["Type"] == "vulnerability" {
            let flaw = entry.at("Finding")?;
            let at = place(flaw, report)?;
            report.ignore(at, advisory(flaw)?, [entry.given("Statement")?, entry.given("Source")?]);
        }
        Ok(())
    })
}

fn advisory(flaw: &Value) -> Result<Advisory, Invalid> {
    let aliases = flaw.texts("VendorIDs")?.into_iter().filter(|id| id.starts_with("GHSA-"));
    let scores = within(flaw.at("CVSS")?).flat_map(|source| [&source["V40Score"], &source["V3Score"]]);
    require_id(Advisory {
        summary: flaw.text("Title")?.into(),
        details: flaw.text("Description")?.into(),
        published: flaw.day("PublishedDate")?,
        cwes: cwes(flaw.texts("CweIDs")?),
        rating: rating::by_scanner(flaw.at("Severity")?, scores),
        references: flaw.texts("References")?.into_iter().map(|url| reference("WEB", url)).collect(),
        ..named(flaw.given("VulnerabilityID")?.into_iter().chain(aliases))
    })
}
