//! Detects language packages that a distribution installed. It may have patched them, unlike upstream's own builds.

use std::collections::HashSet;

use super::Component;
use crate::purl::Purl;

/// syft's name for the relation between an OS package and a package found among its files.
pub(super) const BY_FILE_OVERLAP: &str = "ownership-by-file-overlap";
/// Only the system's package manager writes to these.
const SYSTEM_FOLDERS: &[&str] =
    &["usr/lib/python3/dist-packages/", "usr/share/nodejs/", "usr/share/rubygems-integration/"];

pub(super) fn is_system_path(path: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.trim_start_matches('/').starts_with(folder))
}

/// Marks the components that an OS package owns. `owned` has pairs of references: the owner, then what it owns.
pub(super) fn mark(components: &mut [Component], owned: &[(String, String)]) {
    if owned.is_empty() {
        return;
    }
    let is_os_package = |component: &&Component| {
        component
            .purl
            .as_deref()
            .and_then(|purl| Purl::parse(purl).ok())
            .is_some_and(|purl| purl.is_distribution_package())
    };
    let owners: HashSet<&String> = components.iter().filter(is_os_package).flat_map(|owner| &owner.bom_ref).collect();
    let owned: HashSet<&String> =
        owned.iter().filter(|(owner, _)| owners.contains(owner)).map(|(_, own)| own).collect();
    for component in components {
        component.from_distribution |= component.bom_ref.as_ref().is_some_and(|own| owned.contains(own));
    }
}
