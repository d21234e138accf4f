//! The JSON reports of grype, trivy and osv-scanner.

pub(super) mod grype;
pub(super) mod osv_scanner;
pub(super) mod trivy;

use std::collections::{HashMap, HashSet};

use patchsleuth_domain::{Advisory, Affected, EventKind, Invalid};

use super::{Component, Ignored, Inventory, InventoryKind, Reported};
use crate::{
    advisory::spans,
    purl::{Ecosystem, Purl},
};

/// Builds an inventory from a report. Reports repeat a package for each finding and lock file; here it is one
/// component.
#[derive(Default)]
struct Report {
    inventory: Inventory,
    places: HashMap<Component, usize>,
}

impl Report {
    fn add(
        &mut self,
        name: &str,
        version: Option<String>,
        purl: Option<String>,
        ecosystem: &str,
        from_distribution: bool,
    ) -> usize {
        let purl = purl.or_else(|| made_purl(ecosystem, name, version.as_deref()));
        self.place(Component { name: name.into(), version, purl, from_distribution, ..Component::default() })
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

    /// A finding that is ignored in one place, but reported for the same package in another, stays reported.
    ///
    /// A report with no findings passes every gate, so it is accepted only if its format was `recognised` by more than
    /// one JSON member.
    fn finish(mut self, recognised: bool) -> Result<Inventory, Invalid> {
        if self.inventory.components.is_empty() && !recognised {
            return Err(Invalid("it has no findings, and members that no such report has".into()));
        }
        let keys = |at, advisory: &Advisory| Vec::from_iter(advisory.ids().map(|id| (at, id.to_ascii_uppercase())));
        let Inventory { findings, ignored, .. } = &mut self.inventory;
        let mut seen: HashSet<_> = findings.iter().flat_map(|found| keys(found.component, &found.advisory)).collect();
        ignored.retain(|one| {
            let own = keys(Some(one.component), &one.advisory);
            let is_new = !own.iter().any(|key| seen.contains(key));
            seen.extend(own);
            is_new
        });
        Ok(Inventory { kind: InventoryKind::Report, ..self.inventory })
    }
}

/// Builds a purl for scanners that give none: osv-scanner, and old releases of the others.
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

fn require_id(advisory: Advisory) -> Result<Advisory, Invalid> {
    if advisory.id.is_none() { Err(Invalid("a finding has no id".into())) } else { Ok(advisory) }
}
