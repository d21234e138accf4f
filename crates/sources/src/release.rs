//! One release of a package, and the spellings under which OSV may know it.

use std::collections::BTreeSet;

use patchsleuth_domain::{Advisory, Affected, Order, Package};
use patchsleuth_formats::purl::package_key;

#[derive(Debug, Clone)]
pub struct PackageRelease {
    pub package: Package,
    pub version: String,
}

impl PackageRelease {
    /// The record's entries for this package.
    pub fn entries<'a>(&self, record: &'a Advisory) -> Vec<&'a Affected> {
        let key = Some(package_key(&self.package));
        record.affected.iter().filter(|entry| entry.package.as_ref().map(package_key) == key).collect()
    }

    pub fn order(&self) -> Order {
        Order::of_ecosystem(&self.package.ecosystem)
    }

    /// Whether a tool may have changed the case of a NuGet name. NuGet ignores case, but OSV does not.
    pub(crate) fn has_lost_its_case(&self) -> bool {
        let name = &self.package.name;
        self.package.ecosystem == "NuGet" && !(name.contains(char::is_uppercase) && name.contains(char::is_lowercase))
    }

    /// Returns the (name, version) pairs to query: each spelling of the name, with the version and, for a vendor's
    /// rebuild, the original release.
    pub(crate) fn spellings(&self, stored: &[String]) -> BTreeSet<(String, String)> {
        let name = &self.package.name;
        let usual = match self.package.ecosystem.as_str() {
            "Packagist" | "Hex" | "Pub" => name.to_lowercase(),
            "SwiftURL" => name.trim_end_matches(".git").into(),
            _ if self.has_lost_its_case() => name.to_lowercase().split_inclusive('.').map(capitalised).collect(),
            _ => name.clone(),
        };
        let versions = [self.version.as_str()].into_iter().chain(self.order().rebuilt_from(&self.version));
        let names = [name, &usual].into_iter().chain(stored);
        names.flat_map(|name| versions.clone().map(|version| (name.clone(), version.to_owned()))).collect()
    }
}

fn capitalised(word: &str) -> String {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}
