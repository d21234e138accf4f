//! Decides whether an advisory's entry lists a version as affected.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
    sync::OnceLock,
};

use serde::{Deserialize, Serialize};

use crate::{Affected, EventKind, Order, Range, RangeKind, Rank, is_version_range};

impl Affected {
    pub fn order(&self) -> Order {
        self.package.as_ref().map_or(Order::Lenient, |package| Order::of_ecosystem(&package.ecosystem))
    }

    /// Whether the entry lists this version as affected, by OSV's rules. `None` if that cannot be determined.
    ///
    /// A vendor's rebuild is affected if the release that it was made from is.
    pub fn includes(&self, version: &str) -> Option<bool> {
        let (order, as_spelled) = (self.order(), self.includes_exactly(version));
        // If a bound is the same release with a suffix, like Guava's `-android`, the suffix is not a vendor's rebuild.
        let is_foreign = |release: &&str| self.bounds().all(|(_, bound)| order.rebuilt_from(bound) != Some(release));
        match order.rebuilt_from(version).filter(is_foreign) {
            Some(release) => any_of([as_spelled, self.includes_exactly(release)]),
            None => as_spelled,
        }
    }

    /// Whether a range ends with a fix in exactly this version.
    pub fn is_fixed_in(&self, version: &str) -> bool {
        let Some(version) = self.order().rank(version) else { return false };
        self.fixes().any(|fixed| self.order().rank(fixed).is_some_and(|fixed| fixed.is_same_release(&version)))
    }

    /// Returns the `fixed` versions of its ranges.
    pub fn fixes(&self) -> impl Iterator<Item = &str> {
        self.bounds().filter(|(kind, _)| *kind == EventKind::Fixed).map(|(_, version)| version)
    }

    fn version_ranges(&self) -> impl Iterator<Item = &Range> {
        self.ranges.iter().filter(|range| range.kind != RangeKind::Git)
    }

    fn bounds(&self) -> impl Iterator<Item = (EventKind, &str)> {
        self.version_ranges().flat_map(|range| &range.events).map(|event| (event.kind, event.value.as_str()))
    }

    fn includes_exactly(&self, version: &str) -> Option<bool> {
        let order = self.order();
        if self.versions.has(version, order) {
            return Some(true);
        }
        if self.version_ranges().next().is_none() {
            let understood = !self.versions.is_empty() && order.rank(version).is_some();
            return (understood && self.versions.index(order).all_understood).then_some(false);
        }
        let ranges = self.version_ranges().map(|range| match (range.kind, range.includes(version, order)) {
            // For a SEMVER range, also try SemVer order. The version is affected if either order says so.
            (RangeKind::Semver, answer) => answer.max(range.includes(version, Order::SemVer)),
            (_, answer) => answer,
        });
        any_of(ranges.chain(self.versions.index(order).has_range.then_some(None)))
    }
}

/// Three-valued OR: true if any answer is true, false if all are false, and otherwise unknown.
fn any_of(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let answers = Vec::from_iter(answers);
    if answers.contains(&Some(true)) { Some(true) } else { (!answers.contains(&None)).then_some(false) }
}

impl Range {
    fn includes(&self, version: &str, order: Order) -> Option<bool> {
        let version = order.rank(version)?;
        let comparable = |bound: &str| order.rank(bound).filter(|bound| bound.partial_cmp(&version).is_some());
        // `None` is the start of history.
        let mut starts: Vec<Option<Rank>> = Vec::new();
        let (mut ends, mut limits) = (Vec::new(), Vec::new());
        for event in &self.events {
            match (event.kind, event.value.as_str()) {
                (EventKind::Introduced, "0") => starts.push(None),
                (EventKind::Introduced, value) => starts.push(Some(comparable(value)?)),
                (EventKind::Limit, "*") => {}
                (EventKind::Limit, value) => limits.push(comparable(value)?),
                (kind, value) => ends.push((kind, Some(comparable(value)?))),
            }
        }
        if starts.is_empty() {
            return None;
        }
        let is_this = |bound: &Option<Rank>| bound.as_ref().is_some_and(|bound| bound.is_same_release(&version));
        let within_limits = limits.is_empty() || limits.iter().any(|limit| version < *limit);
        let place = Some(version.clone());
        let reached = starts.into_iter().filter(|start| *start <= place || is_this(start));
        let Some(start) = reached.reduce(|a, b| if a < b { b } else { a }) else { return Some(false) };
        // If one interval ends and the next starts at the same version, that version is affected.
        let ended = ends.iter().any(|(kind, end)| match kind {
            EventKind::Fixed => start < *end && *end <= place,
            _ => start <= *end && *end < place && !is_this(end),
        });
        Some(within_limits && !ended)
    }
}

/// The versions that a record lists individually. They are indexed on first use, because there may be thousands, and
/// every tag of a repository is looked up in them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ListedVersions {
    versions: Vec<String>,
    #[serde(skip)]
    index: OnceLock<Box<Index>>,
}

#[derive(Debug, Clone)]
struct Index {
    by_digits: HashMap<String, Vec<usize>>,
    has_range: bool,
    /// Whether every version parses in the [`Order`] of the entry that owns this list.
    all_understood: bool,
}

impl ListedVersions {
    fn has(&self, version: &str, order: Order) -> bool {
        let Some(places) = self.index(order).by_digits.get(&digits(version)) else { return false };
        let rank = order.rank(version);
        let is_same = |listed: &str| order.rank(listed).zip(rank.as_ref()).is_some_and(|(a, b)| a.is_same_release(b));
        places.iter().any(|&at| self[at] == version || is_same(&self[at]))
    }

    fn index(&self, order: Order) -> &Index {
        self.index.get_or_init(|| {
            let mut by_digits: HashMap<String, Vec<usize>> = HashMap::new();
            self.iter().enumerate().for_each(|(at, listed)| by_digits.entry(digits(listed)).or_default().push(at));
            Box::new(Index {
                by_digits,
                // Composer's branch names look like ranges, but do not stand for any release.
                has_range: self.iter().any(|listed| is_version_range(listed) && !listed.contains("dev")),
                all_understood: self.iter().all(|listed| order.rank(listed).is_some()),
            })
        })
    }
}

/// Returns the version's non-zero numbers. All spellings of one version share them, so they serve as an index key.
fn digits(version: &str) -> String {
    let numbers = version.split('+').next().unwrap_or_default().split(|c: char| !c.is_ascii_digit());
    Vec::from_iter(numbers.map(|number| number.trim_start_matches('0')).filter(|number| !number.is_empty())).join(".")
}

impl From<Vec<String>> for ListedVersions {
    fn from(versions: Vec<String>) -> Self {
        Self { versions, index: OnceLock::new() }
    }
}

impl PartialEq for ListedVersions {
    fn eq(&self, other: &Self) -> bool {
        self.versions == other.versions
    }
}

impl Deref for ListedVersions {
    type Target = Vec<String>;

    fn deref(&self) -> &Vec<String> {
        &self.versions
    }
}

impl DerefMut for ListedVersions {
    fn deref_mut(&mut self) -> &mut Vec<String> {
        self.index.take();
        &mut self.versions
    }
}

impl<'a> IntoIterator for &'a ListedVersions {
    type Item = &'a String;
    type IntoIter = std::slice::Iter<'a, String>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::{EventKind::*, *};
    use crate::{Event, Package};

    fn affected(ecosystem: &str, events: &[(EventKind, &str)]) -> Affected {
        let events = events.iter().map(|&(kind, value)| Event { kind, value: value.into() }).collect();
        let package = Some(Package { ecosystem: ecosystem.into(), ..Package::default() });
        let ranges = vec![Range { kind: RangeKind::Ecosystem, repo: None, events }];
        Affected { package, ranges, ..Affected::default() }
    }

    #[test]
    fn ranges_follow_the_osv_rules() {
        let record = affected("", &[(Introduced, "2.0"), (LastAffected, "2.4"), (Introduced, "0"), (Fixed, "1.10")]);
        for (version, inside) in [("0.0.0-rc1", true), ("1.9", true), ("1.10", false), ("2.4", true), ("2.4.1", false)]
        {
            assert_eq!(record.includes(version), Some(inside), "{version}");
        }
        assert_eq!(affected("", &[(Introduced, "0"), (Introduced, "2"), (Fixed, "2")]).includes("2"), Some(true));
    }

    #[test]
    fn what_cannot_be_read_never_clears_a_version() {
        for bound in ["forthcoming", "1c335944d6a8", "< 1.2", "1.x"] {
            assert_eq!(affected("Maven", &[(Introduced, "0"), (Fixed, bound)]).includes("9.0"), None, "{bound}");
            let listing = Affected { versions: vec![bound.to_owned()].into(), ..Affected::default() };
            assert_eq!(listing.includes("9.0"), None, "{bound}");
        }
        assert_eq!(affected("", &[(Fixed, "1.0")]).includes("0.9"), None);
        assert_eq!(Affected::default().includes("1.0"), None);
    }

    #[test]
    fn other_spellings_of_an_affected_release_are_affected() {
        for (ecosystem, end, version, inside) in [
            ("Maven", (LastAffected, "1.9"), "1.9.redhat-00007", true),
            ("Maven", (Fixed, "1.9.SP12"), "1.9.Final-redhat-00001", true),
            ("Maven", (Fixed, "1.9"), "1.9.redhat-00007", false),
            ("Maven", (Fixed, "1.9-android"), "1.9-jre", false),
            ("PyPI", (LastAffected, "1.9"), "1.9+acme1", true),
            ("npm", (Fixed, "2.0.0"), "1.0.0-vendor.1", true),
            ("RubyGems", (Fixed, "1.9"), "1.9-x86_64-linux", false),
            ("Packagist", (Fixed, "1.9"), "v1.0", true),
        ] {
            assert_eq!(affected(ecosystem, &[(Introduced, "1.0.0"), end]).includes(version), Some(inside), "{version}");
        }
    }

    #[test]
    fn a_list_is_searched_in_any_spelling_and_after_it_changed() {
        let mut record = Affected { versions: vec!["1.0".to_owned()].into(), ..Affected::default() };
        assert_eq!([record.includes("v1.0.0"), record.includes("0.1")], [Some(true), Some(false)]);
        record.versions.push("0.01".into());
        assert_eq!(record.includes("0.1"), Some(true));
    }
}
