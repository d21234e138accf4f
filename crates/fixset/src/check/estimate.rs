//! Estimates whether a release without the fix is affected, from the history of the flawed lines.

use patchsleuth_domain::{Basis, Check, Code, Doubt, EventKind, Evidence, Source, Status};

use super::{grown::GrownFix, revision::Revision};
use crate::{
    context::FixContext,
    trail::{Standing, Trail},
};

/// What the [`Trail`] of the flawed lines implies for one release.
pub struct Estimate {
    standing: Standing,
    /// Whether the release cannot contain the fix, so that its code need not be parsed.
    pub settles: bool,
}

/// Returns an estimate for a release that lacks the fix. There is none if the advisory calls the release fixed or not
/// affected, because only the release's code may contradict that.
pub fn estimate_release(
    context: &FixContext,
    check: &Check,
    grown: &GrownFix,
    revision: &Revision,
) -> Option<Estimate> {
    let GrownFix { fix, holders, .. } = grown;
    let release = revision.release.as_ref().filter(|own| revision.doubt.is_none() && !holders.holds_any(own.commit))?;
    if matches!(check.status, Status::Fixed | Status::NotAffected) || context.claims.is_below_prose(&release.version) {
        return None;
    }
    let standing = grown.trail(context).standing_of(release)?;
    let settles =
        standing == Standing::Older || context.commits.lineage(fix.primary().commit).earlier.contains(release.commit);
    Some(Estimate { standing, settles })
}

/// Updates `check` with the estimate. `stated` is the status according to the advisory, and `check` has the status
/// according to the code, if the code was read.
pub fn apply_estimate(context: &FixContext, estimate: &Estimate, trail: &Trail, stated: Status, check: &mut Check) {
    let has_fix = check.clearance.is_some() || check.likely == Status::Fixed;
    let was_shown = check.status == Status::Affected && check.basis != Basis::Advisory;
    if !estimate.settles && (has_fix || was_shown) {
        return;
    }
    let origin =
        trail.origin.map(|origin| format!(", which {} wrote", context.commits.short(origin))).unwrap_or_default();
    // A stated start version means that the advisory's author examined the old code. `0` is only a default.
    let insists = stated == Status::Affected && !context.advisory.versions(EventKind::Introduced).contains(&"0");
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
    (check.status, check.basis) = if stands { (stated, Basis::Advisory) } else { (Status::Unknown, Basis::Content) };
    check.likely = if insists { stated } else { Status::NotAffected };
    check.evidence.push(Evidence::new(
        Source::Git,
        Code::CodeNotWrittenYet,
        format!("it lacks the flawed lines{origin}"),
    ));
    let message = "the flaw may be older in another shape, and the advisory's range does not start above this release";
    check.doubts.push(Doubt::new("code_not_found", message));
    (check.locations, check.differences) = (Vec::new(), Vec::new());
}
