//! Checks every release at once.

use patchsleuth_domain::{Invalid, ReleaseStatus, Sought, Versions};
use patchsleuth_index::Release;

use super::{
    answer::{Detail, check_revision},
    grown::GrownFix,
    revision::released,
};
use crate::{
    context::FixContext,
    grow::grow,
    holders::holders_of,
    origin::describe_origin,
    trail::{Trail, flaw_trail},
};

/// Returns the status that `check` gives to each release of the package, lowest version first.
pub fn versions(context: &FixContext, sought: &Sought) -> Result<Versions, Invalid> {
    let grown = GrownFix::of(context, sought)?;
    let known = grown.as_ref();
    let status = |release: &Release| {
        let check =
            check_revision(context, sought, known, &release.tag, released(context, release.clone()), Detail::Status);
        ReleaseStatus {
            tag: release.tag.clone(),
            version: release.version.to_string(),
            status: check.status,
            likely: check.likely,
            basis: check.basis,
            proved: check.clearance.is_some(),
            stated: context.claims.stated(release),
        }
    };
    let origin = known.and_then(|grown| grown.trail(context).origin);
    Ok(Versions {
        releases: context.claims.releases.all().iter().map(status).collect(),
        introduced_by: origin.map(|origin| describe_origin(context, origin)),
    })
}

/// Returns the history of the flawed lines that the sought commits fix. It is used to export training data.
pub fn trail_of(context: &FixContext, sought: &Sought) -> Result<Trail, Invalid> {
    let fix = grow(context, &sought.commits)?;
    Ok(flaw_trail(context, &fix, &holders_of(context, &fix)))
}
