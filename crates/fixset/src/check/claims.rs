//! What the advisory says of releases, in its fields and in its prose, and whether a fix accounts for that.

use patchsleuth_domain::{
    Doubt, EventKind, Explained, RangeKind, Sought, Status, Version, WholeFix,
    mention::{self, Mention},
    prose,
};
use patchsleuth_index::{Key, Ordinal};
use patchsleuth_ranking::Release;

use crate::{
    Case,
    fix::{Fix, Part},
    prepare::Series,
    release_lines::Holders,
};

impl Case<'_> {
    fn prose_bounds(&self, kind: EventKind) -> impl Iterator<Item = &Version> {
        let bounds = self.prose.get_or_init(|| prose::bounds(&self.advisory.text(), self.releases.scheme()));
        bounds.iter().filter(move |bound| bound.stated && bound.kind == kind).map(|bound| &bound.version)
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
        prose::start(&self.advisory.text(), self.releases.scheme()).is_some_and(|start| *version < start)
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

        let is_used = |part: &&Part| series.parts.iter().any(|own| part.sure_commits().any(|commit| commit == own.0));
        let has_all = |release: &Release, ported: bool| {
            let has = |part: &Part| {
                let mut commits = part.sure_commits().take(if ported { usize::MAX } else { 1 });
                commits.any(|commit| holders.holds(release.commit, commit))
            };
            fix.parts.iter().filter(is_used).all(has)
        };
        // A port on an older line does not count: a range such as "before 2.0" often lists its backports too.
        let before_fixed = fixed.iter().filter_map(|fixed| {
            let last = finals().find(|release| release.version < fixed.version)?;
            let is_own_line = last.version.line() == fixed.version.line();
            (self.stated(last) != Status::Fixed && !fixed_among(last, &self.fixed_in_prose().collect::<Vec<_>>()))
                .then_some((last, is_own_line))
        });
        let in_fields =
            self.advisory.versions(EventKind::LastAffected).into_iter().filter_map(|v| self.releases.named(v));
        let in_prose = self.prose_bounds(EventKind::LastAffected).filter_map(|version| self.tagged(version));
        let highest = finals().filter(|_| fixed.is_empty()).find(|release| self.stated(release) == Status::Affected);
        let ends = in_fields.chain(in_prose).chain(by_commit(EventKind::LastAffected)).chain(highest);
        if let Some((listed, _)) = before_fixed.chain(ends.map(|end| (end, true))).find(|own| has_all(own.0, own.1)) {
            let (lead, tag) = (self.short(series.lead), &listed.tag);
            let message = format!(
                "{lead} is already in {tag}, which the advisory calls affected, so it may not be the whole fix"
            );
            return Err(Doubt::new("fix_in_listed_release", message));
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

fn fixed_among(release: &Release, fixed: &[&Release]) -> bool {
    fixed.iter().any(|own| own.version <= release.version && own.version.line() == release.version.line())
}
