//! Chooses the one release that a component should upgrade to.

use std::collections::BTreeSet;

use patchsleuth_domain::{Advisory, Affected, Rank, Scheme, Version};
use patchsleuth_sources::PackageRelease;

/// Bounds the work. It is far more than any package has fixed releases.
const MAX_CANDIDATES: usize = 500;

/// Returns the lowest fixed release that closes the most advisories, and whether it closes each one.
///
/// Taking the highest of their fixed versions would be wrong: a later branch may still have a flaw that an earlier
/// branch has fixed.
pub(super) fn best(release: &PackageRelease, advisories: &[&Advisory]) -> Option<(String, Vec<bool>)> {
    let order = release.order();
    let current = order.rank(&release.version)?;
    let entries = Vec::from_iter(advisories.iter().map(|advisory| release.entries(advisory)));
    let fixes = |entries: &[&Affected]| -> Vec<(String, Rank)> {
        let fixes = entries.iter().flat_map(|entry| entry.fixes());
        fixes.filter_map(|fix| Some((fix.into(), order.rank(fix).filter(|rank| *rank > current)?))).collect()
    };
    let later_fixes = Vec::from_iter(entries.iter().map(|entries| fixes(entries)));
    let mut seen = BTreeSet::new();
    let candidates = later_fixes.iter().flatten().filter(|(text, _)| seen.insert(text)).take(MAX_CANDIDATES);
    let weighed = candidates.map(|candidate| {
        let closed =
            Vec::from_iter(entries.iter().zip(&later_fixes).map(|(entries, fixes)| closes(candidate, entries, fixes)));
        (closed.iter().filter(|closed| **closed).count(), candidate, closed)
    });
    let (_, (version, _), closed) =
        weighed.reduce(|a, b| if b.0 > a.0 || b.0 == a.0 && b.1.1 < a.1.1 { b } else { a })?;
    Some((version.clone(), closed))
}

fn closes((version, rank): &(String, Rank), entries: &[&Affected], fixes: &[(String, Rank)]) -> bool {
    let answers = Vec::from_iter(entries.iter().filter_map(|entry| entry.includes(version)));
    let mut reached = fixes.iter().filter(|(_, fix)| fix <= rank).peekable();
    if answers.contains(&true) || reached.peek().is_none() {
        return false;
    }
    // A scanner gives only fixed releases, not ranges. Each covers its own branch, and the last covers all later ones.
    let line = |version: &str| Version::parse(version, Scheme::Generic).map(|version| version.line());
    !answers.is_empty()
        || fixes.iter().all(|(_, fix)| fix <= rank)
        || reached.any(|(fix, _)| line(fix) == line(version))
}
