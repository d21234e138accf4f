//! Finds the repositories that an advisory record points to, from the record alone.

pub(crate) mod link;
pub(crate) mod references;

use patchsleuth_domain::{Advisory, Package};

use self::link::Place;

/// Returns a key that is equal for every spelling of a repository's URL.
pub(crate) fn repository_key(url: &str) -> Option<String> {
    let repository = link::parse(url, true)?.repository.to_lowercase();
    Some(repository.split_once("://")?.1.trim_start_matches("git@").trim_end_matches(".git").into())
}

/// Returns the keys of the repositories that the record itself points to.
pub(crate) fn repository_keys(record: &Advisory) -> Vec<String> {
    let ranges = record.affected.iter().flat_map(|entry| &entry.ranges);
    let mut urls = Vec::from_iter(ranges.filter_map(|range| range.repo.clone()));
    urls.extend(record.packages().filter_map(named_by_path).map(|place| place.repository));
    urls.extend(references::best(record, main_package(record)).map(|(repository, _)| repository));
    urls.extend(
        record
            .references
            .iter()
            .filter(|link| link.kind == "FIX")
            .filter_map(|link| Some(link::parse(&link.url, false)?.repository)),
    );
    urls.iter().filter_map(|url| repository_key(url)).collect()
}

/// Prefers any other package to `stdlib`. Go's database lists that before a module that it vendors, but the flaw is
/// fixed in the module first.
pub(crate) fn main_package(advisory: &Advisory) -> Option<&Package> {
    advisory.packages().min_by_key(|package| package.ecosystem.is_empty() || package.name == "stdlib")
}

pub(crate) fn named_by_path(package: &Package) -> Option<Place> {
    match package.ecosystem.as_str() {
        "Go" => link::go_module(&package.name),
        "SwiftURL" => {
            Some(link::parse(&format!("https://{}", package.name.trim_start_matches("https://")), true)?.place(None))
        }
        _ => None,
    }
}
