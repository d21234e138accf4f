//! Links a CycloneDX VEX to the components of the user's SBOM. trivy needs these links.

use std::collections::{HashMap, HashSet};

use patchsleuth_domain::{Outcome, ScanRow};

use crate::link::encoded;

/// The SBOM that was scanned.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Sbom {
    /// `urn:cdx:SERIAL/VERSION`.
    pub link: String,
    /// The `bom-ref` of the product that the SBOM describes. Every component counts as its dependency.
    pub product: Option<String>,
    /// The direct dependencies of each `bom-ref`.
    pub dependencies: HashMap<String, Vec<String>>,
}

/// Turns each `bom-ref` into a BOM-Link. Returns the numbers of the cleared rows that could not safely be linked.
///
/// trivy also hides a flaw in every dependency of a linked component, and CycloneDX has no way to prevent that. So a
/// cleared component gets no link while one of its dependencies may have the flaw.
pub fn link_into(sbom: &Sbom, rows: &mut [ScanRow]) -> Vec<u32> {
    let mut by_reference: HashMap<&str, Vec<&ScanRow>> = HashMap::new();
    for row in rows.iter() {
        by_reference.entry(row.bom_ref.as_deref().unwrap_or_default()).or_default().push(row);
    }
    let hides_another = |cleared: &&ScanRow| {
        let dependencies = match cleared.bom_ref.as_deref() {
            Some(own) if Some(own) != sbom.product.as_deref() => sbom.transitive_dependencies(own),
            _ => by_reference.keys().copied().collect(),
        };
        dependencies.iter().filter_map(|reference| by_reference.get(reference)).any(|rows| may_have(rows, cleared))
    };
    let unlinked = Vec::from_iter(
        rows.iter()
            .filter(|row| row.is_cleared() || row.status == Outcome::Decided)
            .filter(hides_another)
            .map(|row| row.number),
    );
    for row in rows.iter_mut().filter(|row| !unlinked.contains(&row.number)) {
        if let Some(reference) = row.bom_ref.as_mut().filter(|own| !own.starts_with("urn:cdx:")) {
            *reference = format!("{}#{}", sbom.link, encoded(reference));
        }
    }
    unlinked
}

impl Sbom {
    fn transitive_dependencies<'a>(&'a self, top: &'a str) -> HashSet<&'a str> {
        let (mut found, mut open) = (HashSet::new(), vec![top]);
        while let Some(next) = open.pop() {
            let direct = self.dependencies.get(next).into_iter().flatten().map(String::as_str);
            open.extend(direct.filter(|reference| found.insert(*reference)));
        }
        found
    }
}

/// Whether the component with these rows may have the flaw of `cleared`. Another version of the same package counts
/// even without a row for it, because trivy's own ranges may match it.
fn may_have(rows: &[&ScanRow], cleared: &ScanRow) -> bool {
    let ids = |row: &ScanRow| Vec::from_iter(row.advisory.iter().chain(&row.aliases).cloned());
    let flaw = ids(cleared);
    match rows.iter().find(|row| ids(row).iter().any(|id| flaw.contains(id))) {
        Some(row) => !row.is_cleared() && !row.is_decided(),
        None => rows[0].name == cleared.name,
    }
}
