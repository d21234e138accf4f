//! What the advisory says about each release, in its fields and in its prose.

use std::cell::{OnceCell, RefCell};

use foldhash::HashMap;
use patchsleuth_domain::{
    Advisory, Check, EventKind, RangeKind, Status, Version,
    prose::{self, Bound},
};
use patchsleuth_index::{Graph, Release, Releases};

const MAX_FIXED_VERSIONS: usize = 32;

pub struct ReleaseClaims<'a> {
    advisory: &'a Advisory,
    pub releases: Releases<'a>,
    prose: OnceCell<Vec<Bound>>,
    prose_start: OnceCell<Option<Version>>,
    stated: RefCell<HashMap<String, Status>>,
}

impl<'a> ReleaseClaims<'a> {
    pub fn new(graph: &'a Graph, advisory: &'a Advisory) -> Self {
        let (prose, prose_start, stated) = Default::default();
        Self { advisory, releases: Releases::of(graph, advisory), prose, prose_start, stated }
    }

    /// Returns the release's status according to the advisory's version ranges.
    pub fn stated(&self, release: &Release) -> Status {
        let known = self.stated.borrow().get(&release.tag).copied();
        known.unwrap_or_else(|| {
            let status = Check::by_advisory(self.advisory, None, "", Some(&release.version.to_string())).status;
            self.stated.borrow_mut().insert(release.tag.clone(), status);
            status
        })
    }

    /// The releases that the advisory names as fixed.
    pub fn stated_fixes(&self) -> Vec<&Release> {
        self.advisory
            .versions(EventKind::Fixed)
            .into_iter()
            .take(MAX_FIXED_VERSIONS)
            .filter_map(|v| self.releases.named(v))
            .collect()
    }

    fn all_prose_bounds(&self) -> &[Bound] {
        self.prose.get_or_init(|| prose::bounds(&self.advisory.text(), self.releases.scheme()))
    }

    fn prose_bounds(&self, kind: EventKind) -> impl Iterator<Item = &Version> {
        self.all_prose_bounds()
            .iter()
            .filter(move |bound| bound.stated && bound.kind == kind)
            .map(|bound| &bound.version)
    }

    /// Returns the releases that the advisory's prose calls fixed. Prose also names other products' versions, so a
    /// version counts only if it has a tag and no structured field gives a fixed release.
    pub fn fixed_in_prose(&self) -> impl Iterator<Item = &Release> {
        let bounds = self.prose_bounds(EventKind::Fixed).filter(|_| self.stated_fixes().is_empty());
        bounds.filter_map(|version| self.tagged(version))
    }

    fn tagged(&self, version: &Version) -> Option<&Release> {
        self.releases.position(version).ok().map(|at| &self.releases.all()[at])
    }

    pub fn is_listed_in_prose(&self, version: &Version) -> bool {
        let mends = |fixed: &Version| fixed <= version && fixed.line() == version.line();
        let mut last = self.prose_bounds(EventKind::LastAffected).filter(|last| self.tagged(last).is_some());
        let reaches = last.any(|last| version <= last && version.line() == last.line())
            || self.fixed_in_prose().any(|fixed| *version < fixed.version && version.line() == fixed.version.line());
        reaches && !self.prose_bounds(EventKind::Fixed).any(mends) && !self.is_below_prose(version)
    }

    pub fn is_below_prose(&self, version: &Version) -> bool {
        let start = self.prose_start.get_or_init(|| prose::start(&self.advisory.text(), self.releases.scheme()));
        start.as_ref().is_some_and(|start| version < start)
    }

    /// Whether the advisory calls the release fixed. If it gives only fixed versions and no ranges, later releases
    /// count too.
    pub fn is_called_fixed(&self, release: &Release) -> bool {
        let is_later =
            || self.stated_fixes().iter().map(|own| &own.version).max().is_some_and(|last| release.version >= *last);
        match self.stated(release) {
            Status::Unknown => {
                is_later() || self.stated_fixes().contains(&release) || self.fixed_in_prose().any(|own| own == release)
            }
            stated => stated == Status::Fixed,
        }
    }

    /// Returns the last affected releases according to the prose. For a bound that has no tag, that is the release
    /// below it.
    ///
    /// A version that is merely mentioned is often the one under development when the flaw was seen, so it is ignored
    /// if the user has `given` the fix.
    pub fn last_in_prose(&self, given: bool) -> Vec<&Release> {
        let has_fields = !self.stated_fixes().is_empty();
        let last = |bound: &Bound| match (self.tagged(&bound.version), bound.kind) {
            (tagged, _) if !bound.stated => tagged.filter(|_| !given && !has_fields),
            (Some(tagged), kind) => (kind == EventKind::LastAffected).then_some(tagged),
            (None, _) => {
                let is_below =
                    |own: &&Release| own.version < bound.version && own.version.line() == bound.version.line();
                self.releases.all().iter().rfind(is_below).filter(|_| !has_fields)
            }
        };
        self.all_prose_bounds().iter().filter_map(last).collect()
    }

    pub fn is_listed(&self, release: &Release) -> bool {
        self.stated(release) == Status::Affected || self.is_listed_in_prose(&release.version)
    }

    /// Whether every range in the advisory starts above this version. A start of `0` is only a default, and does not
    /// count.
    pub fn is_below_lower_bound(&self, version: &Version) -> bool {
        let ranges = self.advisory.affected.iter().flat_map(|entry| &entry.ranges);
        let mut ranges = ranges.filter(|range| range.kind != RangeKind::Git).peekable();
        let is_above = |text: &str| text != "0" && self.releases.version(text).is_some_and(|start| *version < start);
        ranges.peek().is_some()
            && ranges.all(|range| range.events.iter().any(|event| event.kind == EventKind::Introduced))
            && self.advisory.versions(EventKind::Introduced).into_iter().all(is_above)
    }
}
