//! Answers for a release without the fix from the trail of the flaw's lines, and for all releases at once.

use patchsleuth_domain::{
    Basis, Check, Code, Doubt, EventKind, Evidence, Invalid, ReleaseStatus, Sought, Source, Status, Versions,
};

use super::{Detail, revision::Revision};
use crate::{
    Case,
    fix::Fix,
    release_lines::Holders,
    trail::{Standing, Trail},
};

/// What the trail says of one release.
pub struct Estimate {
    standing: Standing,
    /// Whether the release cannot have the fix, so that its code need not be parsed.
    pub settles: bool,
}

impl Case<'_> {
    /// Every release of the package, lowest first, each as `check` answers for it.
    pub fn versions(&self, sought: &Sought) -> Result<Versions, Invalid> {
        let grown = self.sought_fix(sought)?;
        let known = grown.as_ref();
        let status = |release: &patchsleuth_index::Release| {
            let check =
                self.check_revision(sought, known, &release.tag, self.released(release.clone()), Detail::Status);
            ReleaseStatus {
                tag: release.tag.clone(),
                version: release.version.to_string(),
                status: check.status,
                likely: check.likely,
                basis: check.basis,
                proved: check.clearance.is_some(),
                stated: self.stated(release),
            }
        };
        let origin = known.and_then(|(fix, holders)| self.trail(fix, holders).origin);
        Ok(Versions {
            releases: self.releases.all().iter().map(status).collect(),
            introduced_by: origin.map(|origin| self.describe_origin(origin)),
        })
    }

    /// The trail of the flaw that these commits fix.
    pub fn trail_of(&self, sought: &Sought) -> Result<&Trail, Invalid> {
        let fix = self.grow(&sought.commits)?;
        Ok(self.trail(&fix, &self.holders(&fix)))
    }

    /// Where the advisory clears a release, only its code can contradict that.
    pub(super) fn estimate(
        &self,
        check: &Check,
        fix: &Fix,
        holders: &Holders,
        revision: &Revision,
    ) -> Option<Estimate> {
        let release =
            revision.release.as_ref().filter(|own| revision.doubt.is_none() && !holders.holds_any(own.commit))?;
        if matches!(check.status, Status::Fixed | Status::NotAffected) || self.is_below_prose(&release.version) {
            return None;
        }
        let standing = self.trail(fix, holders).standing_of(release)?;
        let settles =
            standing == Standing::Older || self.lineage(fix.primary().commit).earlier.contains(release.commit);
        Some(Estimate { standing, settles })
    }

    /// `stated` is the advisory's own answer. `check` has the code's, if that was read.
    pub(super) fn apply(&self, estimate: &Estimate, trail: &Trail, stated: Status, check: &mut Check) {
        let has_fix = check.clearance.is_some() || check.likely == Status::Fixed;
        let was_shown = check.status == Status::Affected && check.basis != Basis::Advisory;
        if !estimate.settles && (has_fix || was_shown) {
            return;
        }
        let origin = trail.origin.map(|origin| format!(", which {} wrote", self.short(origin))).unwrap_or_default();
        // An advisory that names a start has looked at the old code; `0` is only a default.
        let insists = stated == Status::Affected && !self.advisory.versions(EventKind::Introduced).contains(&"0");
        (check.clearance, check.doubts) = (None, Vec::new());
        check.warnings.retain(|warning| !warning.is(Code::AdvisoryDisagrees));
        check.evidence.retain(|evidence| !evidence.is(Code::BeforeFix) && !evidence.is(Code::CodeNotWrittenYet));
        if estimate.standing == Standing::Flawed {
            (check.status, check.likely, check.basis) = (Status::Affected, Status::Affected, Basis::Content);
            let text = format!("it has the flawed lines or their forerunners{origin}");
            check.evidence.extend((!was_shown).then(|| Evidence::new(Source::Git, Code::BeforeFix, text)));
            return;
        }
        let stands = insists || stated == Status::Affected && !trail.is_new_code;
        (check.status, check.basis) =
            if stands { (stated, Basis::Advisory) } else { (Status::Unknown, Basis::Content) };
        check.likely = if insists { stated } else { Status::NotAffected };
        check.evidence.push(Evidence::new(
            Source::Git,
            Code::CodeNotWrittenYet,
            format!("it lacks the flawed lines{origin}"),
        ));
        let message =
            "the flaw may be older in another shape, and the advisory's range does not start above this release";
        check.doubts.push(Doubt::new("code_not_found", message));
        (check.locations, check.differences) = (Vec::new(), Vec::new());
    }
}
