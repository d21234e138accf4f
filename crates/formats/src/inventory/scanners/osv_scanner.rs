//! osv-scanner's JSON report.

use patchsleuth_domain::{Advisory, Invalid};

use super::Report;
use crate::{
    Component, Inventory,
    advisory::{named, osv},
    document::Object,
    fields::Fields,
    purl::Ecosystem,
    rating,
};

/// Many other tools also write a `results` member, so an empty report is accepted only if it has no members but these.
const MEMBERS: &[&str] =
    &["results", "experimental_config", "experimental_generic_findings", "image_metadata", "license_summary"];

pub(crate) fn read(document: &Object) -> Result<Inventory, Invalid> {
    let mut report = Report::default();
    document.for_each_object("results", |result| {
        if !result.has("packages") && !result.has("source") {
            return Err(Invalid("a result has neither a source nor packages".into()));
        }
        let head = result.pick(&["source"])?;
        result.for_each_object("packages", |entry| add_package(entry, head.text("source.path")?, &mut report))
    })?;
    report.finish(document.has("experimental_config") || document.has_only(MEMBERS))
}

fn add_package(entry: &Object, source: &str, report: &mut Report) -> Result<(), Invalid> {
    let package = entry.member("package")?;
    let (name, ecosystem) = (package.text("name")?, package.text("ecosystem")?);
    let at = match package.given("commit")? {
        Some(commit) if Ecosystem::named(ecosystem).is_none() => {
            let name = if name.is_empty() { source } else { name };
            report.place(Component { name: name.into(), commit: Some(commit), ..Component::default() })
        }
        _ => report.add(name, package.given("version")?, None, ecosystem, false),
    };
    let mut described = Vec::new();
    entry.for_each("vulnerabilities", |record| {
        let record = osv::read(record)?;
        described.extend(record.id.clone());
        report.report(at, record, &[]);
        Ok(())
    })?;
    // Add a record with just the group's ids, so that its records get merged, unless they are several CVEs.
    entry.for_each("groups", |group| {
        let (members, rating) = (group.texts("ids")?, rating::gravest([group.at("max_severity")?]));
        let whole = Advisory { rating, ..named(members.iter().cloned().chain(group.texts("aliases")?)) };
        if whole.cves().len() > 1 {
            for id in members.into_iter().filter(|id| !described.contains(id)) {
                report.report(at, Advisory { rating, ..named([id]) }, &[]);
            }
        } else {
            report.report(at, whole, &[]);
        }
        Ok(())
    })
}
