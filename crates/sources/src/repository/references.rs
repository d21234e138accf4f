//! Picks a repository from an advisory's references, which also point at exploits, forks and advisory databases.

use std::collections::BTreeMap;

use patchsleuth_domain::{Advisory, Package, RangeKind};
use patchsleuth_formats::purl::package_key;

use super::link;

/// Repositories that collect advisories about other projects.
const COLLECTIONS: &[&str] = &[
    "advisory-database",
    "advisory-db",
    "advisories",
    "security-advisories",
    "ruby-advisory-db",
    "cvelist",
    "cvelistv5",
    "vulndb",
    "oss-fuzz",
    "oss-fuzz-vulns",
    "security-research",
    "security-wg",
    "crates.io-index",
];

/// Returns the repository whose links have the most weight, and how many links it has. `None` on a tie.
pub(crate) fn best(advisory: &Advisory, package: Option<&Package>) -> Option<(String, usize)> {
    let text = advisory.text().to_lowercase();
    let package_name = package.map(|package| letters(&package.name)).unwrap_or_default();
    let is_library = package.is_some_and(|package| !package.ecosystem.is_empty());
    let mut tallies: Vec<(String, usize, usize)> = Vec::new();
    for reference in &advisory.references {
        let Some(link) = link::parse(&reference.url, false) else { continue };
        let name = link.repository.rsplit('/').next().unwrap_or_default().trim_end_matches(".git").to_lowercase();
        if COLLECTIONS.contains(&name.as_str()) || name.starts_with("cve-") {
            continue;
        }
        let namesake = letters(&name).len() > 2 && package_name.contains(&letters(&name))
            || package.is_some_and(|package| is_named_after(&link.repository, package));
        // A link to a repository or an issue may be about an exploit. Commits and releases are the project's own.
        let weight = match link.rest.first().map(String::as_str) {
            _ if reference.kind == "PACKAGE" => 8,
            Some("security") => 6,
            Some("commit" | "commits" | "pull" | "merge_requests" | "releases" | "compare" | "+") => 3,
            _ if namesake => 1,
            // A library's advisory often mentions, and links, the program in which its flaw showed.
            _ if !is_library && name.len() > 2 && text.contains(&name) => 1,
            _ => continue,
        };
        let at =
            tallies.iter().position(|(known, ..)| known.eq_ignore_ascii_case(&link.repository)).unwrap_or_else(|| {
                tallies.push((link.repository, if namesake { 10 } else { 0 }, 0));
                tallies.len() - 1
            });
        tallies[at].1 += weight;
        tallies[at].2 += 1;
        if tallies.len() > 1000 {
            return None;
        }
    }
    tallies.sort_by_key(|(_, weight, _)| *weight);
    let (repository, weight, links) = tallies.pop()?;
    tallies.last().is_none_or(|(_, rival, _)| *rival < weight).then_some((repository, links))
}

/// Returns the repository that a majority of the package's records name, and their number. Records that name none do
/// not count.
pub(crate) fn consensus(records: &[Advisory], package: &Package) -> Option<(String, usize)> {
    let key = package_key(package);
    let mut votes: BTreeMap<String, (String, usize)> = BTreeMap::new();
    for record in records.iter().filter(|record| !record.withdrawn) {
        let own = record.affected.iter().filter(|entry| entry.package.as_ref().is_some_and(|p| package_key(p) == key));
        let mut ranges = own.flat_map(|entry| &entry.ranges).filter(|range| range.kind == RangeKind::Git);
        let ranged = ranges.find_map(|range| Some(link::parse(range.repo.as_deref()?, true)?.repository));
        if let Some(repository) = ranged.or_else(|| Some(best(record, Some(package))?.0)) {
            votes.entry(repository.to_lowercase()).or_insert((repository, 0)).1 += 1;
        }
    }
    let all: usize = votes.values().map(|(_, count)| count).sum();
    votes.into_values().find(|(_, count)| 2 * count > all)
}

/// Whether the repository has the package's name, ignoring language words such as `py` or `js`.
pub(crate) fn is_named_after(repository: &str, package: &Package) -> bool {
    const LANGUAGES: [&str; 10] = ["rs", "rust", "py", "python", "js", "node", "go", "php", "ruby", "java"];
    let core = |path: &str| {
        let name = path.rsplit(['/', ':']).next().unwrap_or_default().trim_end_matches(".git").to_lowercase();
        name.split(['-', '_', '.']).filter(|word| !LANGUAGES.contains(word)).collect::<String>()
    };
    let name = core(repository);
    !name.is_empty() && name == core(&package.name)
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}
