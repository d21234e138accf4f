//! What the advisory says of releases, in its fields and in its prose, and whether a fix accounts for that.

use patchsleuth_domain::{
    Code, Doubt, EventKind, Explained, RangeKind, Sought, Status, Version, WholeFix,
    mention::{self, Mention},
    prose::{self, Bound},
};
use patchsleuth_index::{Key, Ordinal, Release};

use crate::{
    Case,
    fix::{Fix, Part},
    prepare::Series,
    release_lines::Holders,
};

impl Case<'_> {
    fn all_prose_bounds(&self) -> &[Bound] {
        self.prose.get_or_init(|| prose::bounds(&self.advisory.text(), self.releases.scheme()))
    }

    fn prose_bounds(&self, kind: EventKind) -> impl Iterator<Item = &Version> {
        self.all_prose_bounds()
            .iter()
            .filter(move |bound| bound.stated && bound.kind == kind)
            .map(|bound| &bound.version)
    }

    /// Prose also names other products' versions, so a fixed one counts only if it is tagged and no field gives one.
    fn fixed_in_prose(&self) -> impl Iterator<Item = &Release> {
        let bounds = self.prose_bounds(EventKind::Fixed).filter(|_| self.stated_fixes().is_empty());
        bounds.filter_map(|version| self.tagged(version))
    }

    fn tagged(&self, version: &Version) -> Option<&Release> {
        self.releases.position(version).ok().map(|at| &self.releases.all()[at])
    }

    pub(super) fn is_listed_in_prose(&self, version: &Version) -> bool {
        let mends = |fixed: &Version| fixed <= version && fixed.line() == version.line();
        let mut last = self.prose_bounds(EventKind::LastAffected).filter(|last| self.tagged(last).is_some());
        let reaches = last.any(|last| version <= last && version.line() == last.line())
            || self.fixed_in_prose().any(|fixed| *version < fixed.version && version.line() == fixed.version.line());
        reaches && !self.prose_bounds(EventKind::Fixed).any(mends) && !self.is_below_prose(version)
    }

    pub(super) fn is_below_prose(&self, version: &Version) -> bool {
        let start = self.prose_start.get_or_init(|| prose::start(&self.advisory.text(), self.releases.scheme()));
        start.as_ref().is_some_and(|start| version < start)
    }

    /// An advisory that gives only fixed versions has no ranges, and still speaks for the releases after them.
    pub(super) fn is_called_fixed(&self, release: &Release) -> bool {
        let is_later =
            || self.stated_fixes().iter().map(|own| &own.version).max().is_some_and(|last| release.version >= *last);
        match self.stated(release) {
            Status::Unknown => {
                is_later() || self.stated_fixes().contains(&release) || self.fixed_in_prose().any(|own| own == release)
            }
            stated => stated == Status::Fixed,
        }
    }

    /// The last releases that the prose calls affected, where its bounds have no tag of their own too. A version that it
    /// merely names is often the one in which the flaw was seen while it was being made, so a user's word outweighs that.
    fn last_in_prose(&self, given: bool) -> Vec<&Release> {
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

    pub(super) fn is_listed(&self, release: &Release) -> bool {
        self.stated(release) == Status::Affected || self.is_listed_in_prose(&release.version)
    }

    /// Whether every range that the advisory gives starts above the version. `0` is only a default.
    pub(super) fn is_below_lower_bound(&self, version: &Version) -> bool {
        let ranges = self.advisory.affected.iter().flat_map(|entry| &entry.ranges);
        let mut ranges = ranges.filter(|range| range.kind != RangeKind::Git).peekable();
        let is_above = |text: &str| text != "0" && self.releases.version(text).is_some_and(|start| *version < start);
        ranges.peek().is_some()
            && ranges.all(|range| range.events.iter().any(|event| event.kind == EventKind::Introduced))
            && self.advisory.versions(EventKind::Introduced).into_iter().all(is_above)
    }

    pub(super) fn whole_fix(&self, fix: &Fix, sought: &Sought) -> Result<WholeFix, f64> {
        match sought.chance {
            Some(chance) => Err(chance),
            None if sought.confirmed => Ok(WholeFix::Confirmed),
            None if sought.given => Ok(WholeFix::Given),
            None if self.is_linked(fix) => Ok(WholeFix::Linked),
            None => Ok(WholeFix::Found),
        }
    }

    fn is_linked(&self, fix: &Fix) -> bool {
        let brings = |link: Ordinal| fix.commits().any(|own| own == link || self.graph.brought_by(link).contains(&own));
        self.links().iter().copied().any(brings)
    }

    /// The third proof.
    pub(super) fn explained(
        &self,
        fix: &Fix,
        series: &Series,
        sought: &Sought,
        holders: &Holders,
    ) -> Result<Explained, Doubt> {
        if sought.confirmed {
            return Ok(Explained::Confirmed);
        }
        let by_commit = |kind| {
            let commits = self.advisory.commits(kind).into_iter().filter_map(|hex| self.graph.find_prefix(hex));
            commits.filter_map(|commit| self.releases.all().iter().find(|release| release.commit == commit))
        };
        let mut fixed = self.stated_fixes();
        fixed.extend(self.fixed_in_prose().chain(by_commit(EventKind::Fixed)));
        let finals = || self.releases.all().iter().rev().filter(|release| !release.version.is_prerelease());

        // Each line is judged by its own commits. What the series takes from another line may be ported there.
        let has_all = |release: &Release| {
            let ports =
                |own: Ordinal| fix.parts.iter().filter(move |part| part.commit == own).flat_map(Part::sure_commits);
            let has = |&(own, _): &(Ordinal, bool)| {
                [own].into_iter().chain(ports(own)).any(|c| holders.holds(release.commit, c))
            };
            holders.holds(release.commit, series.lead) && series.parts.iter().all(has)
        };
        // A port on an older line does not count: a range such as "before 2.0" often lists its backports too.
        let before_fixed = fixed.iter().filter_map(|fixed| {
            let last = finals().find(|release| release.version < fixed.version)?;
            let counts = last.version.line() == fixed.version.line() || series.lead == fix.primary().commit;
            let is_mended = |own: &Release| own.version <= last.version && own.version.line() == last.version.line();
            (counts && self.stated(last) != Status::Fixed && !self.fixed_in_prose().any(is_mended)).then_some(last)
        });
        let in_fields =
            self.advisory.versions(EventKind::LastAffected).into_iter().filter_map(|v| self.releases.named(v));
        let in_prose = self.last_in_prose(sought.given);
        let highest = finals().find(|release| self.stated(release) == Status::Affected);
        let highest = highest.filter(|highest| fixed.iter().all(|fixed| fixed.version < highest.version));
        let ends = in_fields.chain(in_prose).chain(by_commit(EventKind::LastAffected)).chain(highest);
        if let Some(listed) = before_fixed.chain(ends).find(|release| has_all(release)) {
            let (lead, tag) = (self.short(series.lead), &listed.tag);
            let message = format!(
                "{lead} is already in {tag}, which the advisory calls affected, so it may not be the whole fix"
            );
            return Err(Doubt::new(Code::FixInListedRelease, message));
        }

        let names_advisory = || {
            let ids = self.advisory.ids().map(|id| Mention::Advisory(mention::canonical_id(id)));
            ids.flat_map(|id| self.lookup(Key::InMessage(&id))).any(|commit| fix.commits().any(|own| own == commit))
        };
        if !fixed.is_empty() {
            Ok(Explained::FixedRelease)
        } else if sought.given || self.is_linked(fix) || names_advisory() {
            Ok(Explained::Named)
        } else {
            let message = format!(
                "the advisory names no tagged fixed release, so nothing bears out that {} is its fix",
                self.short(series.lead)
            );
            Err(Doubt::new("fix_unchecked", message))
        }
    }
}
