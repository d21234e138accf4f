//! The JSON reports of grype, trivy and osv-scanner.

use std::collections::{HashMap, HashSet};

use patchsleuth_domain::{Advisory, Affected, EventKind, Invalid};
use serde_json::Value;

use super::{Component, Ignored, Inventory, InventoryKind, Reported};
use crate::{
    advisory::{cwes, named, osv, reference, spans},
    document::Document,
    fields::Fields,
    purl::{Ecosystem, Purl},
};

/// A report repeats a package for each finding and each lock file. Here it is one component.
#[derive(Default)]
struct Report {
    inventory: Inventory,
    places: HashMap<Component, usize>,
}

impl Report {
    fn add(&mut self, name: &str, version: Option<String>, purl: Option<String>, ecosystem: &str) -> usize {
        let purl = purl.or_else(|| made_purl(ecosystem, name, version.as_deref()));
        self.place(Component { name: name.into(), version, purl, ..Component::default() })
    }

    fn place(&mut self, component: Component) -> usize {
        *self.places.entry(component).or_insert_with_key(|component| {
            self.inventory.components.push(component.clone());
            self.inventory.components.len() - 1
        })
    }

    fn is_distribution_package(&self, at: usize) -> bool {
        let purl = self.inventory.components[at].purl.as_deref().and_then(|purl| Purl::parse(purl).ok());
        purl.is_some_and(|purl| purl.is_distribution_package())
    }

    fn report(&mut self, at: usize, mut advisory: Advisory, fixed_in: &[String]) {
        let fixed = fixed_in.iter().flat_map(|versions| versions.split([',', ' ', '>', '=']));
        let ranges: Vec<_> =
            fixed.filter(|word| spans::is_version(word)).map(|word| spans::range([(EventKind::Fixed, word)])).collect();
        if !ranges.is_empty() && !self.is_distribution_package(at) {
            let package = self.inventory.components[at].package();
            advisory.affected.push(Affected { package, ranges, ..Affected::default() });
        }
        self.inventory.findings.push(Reported { advisory, component: Some(at) });
    }

    fn ignore(&mut self, component: usize, advisory: Advisory, reasons: impl IntoIterator<Item = Option<String>>) {
        let reason = reasons.into_iter().flatten().next().unwrap_or_default();
        self.inventory.ignored.push(Ignored { advisory, component, reason });
    }

    /// A flaw that is ignored in one place, and reported for the same package in another, is reported.
    fn finish(mut self) -> Inventory {
        let keys = |at, advisory: &Advisory| Vec::from_iter(advisory.ids().map(|id| (at, id.to_ascii_uppercase())));
        let Inventory { findings, ignored, .. } = &mut self.inventory;
        let mut seen: HashSet<_> = findings.iter().flat_map(|found| keys(found.component, &found.advisory)).collect();
        ignored.retain(|one| {
            let own = keys(Some(one.component), &one.advisory);
            let is_new = !own.iter().any(|key| seen.contains(key));
            seen.extend(own);
            is_new
        });
        Inventory { kind: InventoryKind::Report, ..self.inventory }
    }
}

/// For osv-scanner, and for old releases of the others, which give no purl.
fn made_purl(ecosystem: &str, name: &str, version: Option<&str>) -> Option<String> {
    let family = ecosystem.split(':').next()?.to_lowercase().replace(' ', "");
    let purl_type = match family.as_str() {
        "debian" | "ubuntu" => "deb",
        "alpine" | "wolfi" | "chainguard" => "apk",
        "redhat" | "centos" | "rocky" | "rockylinux" | "almalinux" | "amazon" | "oracle" | "suse" | "opensuse" => "rpm",
        _ => return Ecosystem::named(ecosystem)?.purl(name, version),
    };
    let mut purl = packageurl::PackageUrl::new(purl_type, name).ok()?;
    purl.with_namespace(family).ok()?;
    if let Some(version) = version {
        purl.with_version(version).ok()?;
    }
    Some(purl.to_string())
}

pub(super) fn grype(document: &Document) -> Result<Inventory, Invalid> {
    let mut report = Report::default();
    document.for_each("matches", |found| {
        let (at, advisory) = grype_match(found, &mut report)?;
        report.report(at, advisory, &found.texts("vulnerability.fix.versions")?);
        Ok(())
    })?;
    document.for_each("ignoredMatches", |found| {
        let (at, advisory) = grype_match(found, &mut report)?;
        let stated = |field| found.each("appliedIgnoreRules", field).map(|values| values.into_iter().next());
        let vex = stated("vex-status")?.map(|status| format!("a VEX says {status}"));
        let fix = stated("fix-state")?.map(|state| format!("its fix state is {state}"));
        report.ignore(at, advisory, [stated("reason")?, vex, fix]);
        Ok(())
    })?;
    Ok(report.finish())
}

/// The place of the match's component, and its advisory.
fn grype_match(found: &Value, report: &mut Report) -> Result<(usize, Advisory), Invalid> {
    let (artifact, flaw) = (found.at("artifact")?, found.at("vulnerability")?);
    let (name, ecosystem) = (artifact.text("name")?, artifact.text("type")?);
    let at = report.add(name, artifact.given("version")?, artifact.given("purl")?, ecosystem);
    // A distribution's update is related to every flaw that it fixes, and those are not one flaw.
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
    let Advisory { id, aliases, .. } = named(ids);
    Ok((at, Advisory { id, aliases, ..advisory }))
}

pub(super) fn trivy(document: &Document) -> Result<Inventory, Invalid> {
    let mut report = Report::default();
    document.for_each("Results", |result| {
        let ecosystem = result.text("Type")?;
        let mut listed = HashMap::new();
        for package in result.list("Packages")? {
            let purl = package.given("Identifier.PURL")?;
            let at = report.add(package.text("Name")?, package.given("Version")?, purl.clone(), ecosystem);
            listed.extend(purl.map(|purl| (purl, at)));
        }
        let place = |flaw: &Value, report: &mut Report| {
            let purl = flaw.given("PkgIdentifier.PURL")?;
            Ok::<_, Invalid>(match purl.as_ref().and_then(|purl| listed.get(purl)) {
                Some(&at) => at,
                None => report.add(flaw.text("PkgName")?, flaw.given("InstalledVersion")?, purl, ecosystem),
            })
        };
        for flaw in result.list("Vulnerabilities")? {
            let at = place(flaw, &mut report)?;
            report.report(at, trivy_advisory(flaw)?, flaw.given("FixedVersion")?.as_slice());
        }
        // These are there with `--show-suppressed`.
        for entry in result.list("ExperimentalModifiedFindings")?.iter().filter(|one| one["Type"] == "vulnerability") {
            let flaw = entry.at("Finding")?;
            let at = place(flaw, &mut report)?;
            report.ignore(at, trivy_advisory(flaw)?, [entry.given("Statement")?, entry.given("Source")?]);
        }
        Ok(())
    })?;
    Ok(report.finish())
}

fn trivy_advisory(flaw: &Value) -> Result<Advisory, Invalid> {
    let aliases = flaw.texts("VendorIDs")?.into_iter().filter(|id| id.starts_with("GHSA-"));
    Ok(Advisory {
        summary: flaw.text("Title")?.into(),
        details: flaw.text("Description")?.into(),
        published: flaw.day("PublishedDate")?,
        cwes: cwes(flaw.texts("CweIDs")?),
        references: flaw.texts("References")?.into_iter().map(|url| reference("WEB", url)).collect(),
        ..named(flaw.given("VulnerabilityID")?.into_iter().chain(aliases))
    })
}

pub(super) fn osv_scanner(document: &Document) -> Result<Inventory, Invalid> {
    let mut report = Report::default();
    document.for_each("results", |result| {
        if result.get("packages").is_none() && result.get("source").is_none() {
            return Err(Invalid("a result has neither a source nor packages".into()));
        }
        for entry in result.list("packages")? {
            let (name, ecosystem) = (entry.text("package.name")?, entry.text("package.ecosystem")?);
            let at = match entry.given("package.commit")? {
                Some(commit) if Ecosystem::named(ecosystem).is_none() => {
                    let name = if name.is_empty() { result.text("source.path")? } else { name };
                    report.place(Component { name: name.into(), commit: Some(commit), ..Component::default() })
                }
                _ => report.add(name, entry.given("package.version")?, None, ecosystem),
            };
            for record in entry.list("vulnerabilities")? {
                report.report(at, osv::read(record)?, &[]);
            }
            for group in entry.list("groups")? {
                report.report(at, group_ids(group)?, &[]);
            }
        }
        Ok(())
    })?;
    Ok(report.finish())
}

/// A record with nothing but the group's ids, which ties the group's records together when they are folded.
fn group_ids(group: &Value) -> Result<Advisory, Invalid> {
    Ok(named(group.texts("ids")?.into_iter().chain(group.texts("aliases")?)))
}
