//! The releases of the advisory's package: their tags, their order, and which one first contains a commit.

use std::{collections::BTreeMap, sync::OnceLock};

use crate::{Graph, Ordinal};
use patchsleuth_domain::{Advisory, EventKind, Scheme, Version, prose, tag};

/// With fewer tags than this, those without a prefix are taken for exceptions to the project's usual naming.
const MIN_PLAIN: usize = 5;
/// Added to the position of a pre-release, so that every final release sorts before it.
const PRERELEASE: u32 = 1 << 30;

#[derive(Debug, Clone, PartialEq)]
pub struct Release {
    pub tag: String,
    pub version: Version,
    pub commit: Ordinal,
}

impl Release {
    /// Whether the tag names a vendor's local build, such as `1.2+local`, whose code may differ from upstream's.
    pub fn is_local_build(&self) -> bool {
        self.tag.contains('+')
    }
}

pub struct Releases<'a> {
    graph: &'a Graph,
    scheme: Scheme,
    all: Vec<Release>,
    /// For each commit, the index of the lowest release that contains it.
    first: OnceLock<Vec<u32>>,
}

impl<'a> Releases<'a> {
    /// Reads the releases from the tags. In a monorepo, it takes only the tags of the advisory's package.
    pub fn of(graph: &'a Graph, advisory: &Advisory) -> Self {
        let scheme = advisory.scheme();
        let mut families: BTreeMap<String, Vec<Release>> = BTreeMap::new();
        for named in graph.tags() {
            if let Some(parsed) = tag::parse(&named.name, scheme) {
                let release = Release { tag: named.name.clone(), version: parsed.version, commit: named.commit };
                families.entry(parsed.family).or_default().push(release);
            }
        }
        families.values_mut().for_each(|family| family.sort_by(|a, b| a.version.cmp(&b.version)));
        let mut all = Vec::new();
        if let Some((name, own)) = own_family(&families, advisory).and_then(|name| families.remove_entry(&name)) {
            let others = families
                .into_iter()
                .filter(|(other, releases)| continues(graph, &own, releases, name.is_empty() || other.is_empty()));
            let others: Vec<_> = others.flat_map(|family| family.1).collect();
            all = own.into_iter().chain(others).collect();
        }
        // A vendor's `1.2+local` compares as equal to `1.2`. It sorts last, so that deduplication keeps `1.2`.
        all.sort_by(|a, b| a.version.cmp(&b.version).then(a.is_local_build().cmp(&b.is_local_build())));
        all.dedup_by(|later, earlier| later.version == earlier.version);
        Self { graph, scheme, all, first: OnceLock::new() }
    }

    /// Lowest version first, pre-releases included.
    pub fn all(&self) -> &[Release] {
        &self.all
    }

    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// Returns the release with this tag, or with this version in any spelling.
    pub fn named(&self, name: &str) -> Option<&Release> {
        let by_version = || self.position(&self.version(name)?).ok().map(|at| &self.all[at]);
        self.all.iter().find(|release| release.tag == name).or_else(by_version)
    }

    /// Reads a version as advisories write it, which is sometimes as a tag (`curl-7_30_0`).
    pub fn version(&self, text: &str) -> Option<Version> {
        Version::parse(text, self.scheme).or_else(|| Some(tag::parse(text.trim(), self.scheme)?.version))
    }

    /// Returns the version's position in [`all`](Self::all), or `Err` with the position at which it would be inserted.
    pub fn position(&self, version: &Version) -> Result<usize, usize> {
        self.all.binary_search_by(|release| release.version.cmp(version))
    }

    /// Returns the lowest release that contains the commit. A pre-release counts only if no final release does.
    pub fn first_with(&self, commit: Ordinal) -> Option<&Release> {
        self.first_position(commit).map(|at| &self.all[at])
    }

    /// Returns the position in [`all`](Self::all) of the lowest release that contains the commit and not its revert.
    pub fn first_shipping(&self, commit: Ordinal) -> Option<usize> {
        let reverts = self.graph.all_reverts_of(commit);
        if reverts.is_empty() {
            return self.first_position(commit);
        }
        let (with, undone) = (self.graph.descendants([commit]), self.graph.descendants(reverts));
        let ships = |&at: &usize| with.contains(self.all[at].commit) && !undone.contains(self.all[at].commit);
        (0..self.all.len()).filter(ships).min_by_key(|&at| self.all[at].version.is_prerelease())
    }

    pub fn first_position(&self, commit: Ordinal) -> Option<usize> {
        Some(self.marks()[commit as usize]).filter(|&mark| mark != u32::MAX).map(|mark| (mark & !PRERELEASE) as usize)
    }

    /// Returns, for each release, how many commits it is the first to contain.
    pub fn sizes(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.all.len()];
        for run in self.marks().chunk_by(|a, b| a == b).filter(|run| run[0] != u32::MAX) {
            sizes[(run[0] & !PRERELEASE) as usize] += run.len() as u32;
        }
        sizes
    }

    fn marks(&self) -> &[u32] {
        self.first.get_or_init(|| {
            let mut marks = vec![u32::MAX; self.graph.commits().len()];
            for (at, release) in self.all.iter().enumerate() {
                let mark = at as u32 | if release.version.is_prerelease() { PRERELEASE } else { 0 };
                marks[release.commit as usize] = marks[release.commit as usize].min(mark);
            }
            self.graph.spread_to_parents(&mut marks, u32::min);
            marks
        })
    }
}

/// Picks the package's family of tags (those with one prefix). In order of preference: the one with the known prefix,
/// the one named after the package, the one with most of the advisory's versions, the one without a prefix, the
/// largest.
fn own_family(families: &BTreeMap<String, Vec<Release>>, advisory: &Advisory) -> Option<String> {
    if let Some(known) = advisory.tag_prefix.as_deref().map(tag::family).filter(|name| families.contains_key(name)) {
        return Some(known);
    }
    let scheme = advisory.scheme();
    let stated = [EventKind::Fixed, EventKind::LastAffected].into_iter().flat_map(|kind| advisory.versions(kind));
    let mut versions: Vec<Version> = stated.filter_map(|text| Version::parse(text, scheme)).collect();
    if versions.is_empty() && families.len() > 1 {
        versions = prose::bounds(&advisory.text(), scheme).into_iter().map(|bound| bound.version).collect();
    }
    let packages: Vec<String> = advisory.packages().map(|package| tag::family(&package.name)).collect();
    let fit = |name: &str, releases: &[Release]| {
        let named = !name.is_empty()
            && packages.iter().any(|package| package == name || package.ends_with(&format!("-{name}")));
        let held = versions
            .iter()
            .filter(|version| releases.binary_search_by(|release| release.version.cmp(version)).is_ok())
            .count();
        let plain = name.is_empty() && releases.len() >= MIN_PLAIN;
        (held > 0 && named, held, named, plain, releases.len(), std::cmp::Reverse(name.len()))
    };
    families.iter().max_by_key(|(name, releases)| fit(name, releases)).map(|(name, _)| name.clone())
}

/// Whether `other` is the same package under another prefix, as when `log4j-2.12.1` is followed by `rel/2.12.2`. That
/// is so if the families rarely give one version to different commits, and `other`'s dates fit the version order.
fn continues(graph: &Graph, own: &[Release], other: &[Release], one_is_plain: bool) -> bool {
    const SLACK: u32 = 400 * 86_400;
    let time = |release: &Release| graph.times()[release.commit as usize];
    let (mut clashes, mut misfits, mut inside) = (0, 0, 0);
    for release in other {
        match own.binary_search_by(|known| known.version.cmp(&release.version)) {
            Ok(at) => clashes += usize::from(own[at].commit != release.commit),
            Err(at) => {
                // Compare with the first release of the branch below, because its last patch releases may come years
                // later.
                let below = at
                    .checked_sub(1)
                    .and_then(|at| own.iter().find(|first| first.version.line() == own[at].version.line()));
                let too_early = below.is_some_and(|below| time(release) < time(below));
                let too_late = own.get(at).is_some_and(|above| time(release) > time(above).saturating_add(SLACK));
                misfits += usize::from(too_early || too_late);
                inside += usize::from(at > 0 && at < own.len());
            }
        }
    }
    5 * (clashes + misfits) <= other.len() && (one_is_plain || 2 * inside <= other.len())
}
