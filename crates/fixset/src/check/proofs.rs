//! The second and third proofs of a clearance: the fix is complete, and it explains the advisory.

use patchsleuth_domain::{
    Code, Doubt, EventKind, Explained, Sought, Status, WholeFix,
    mention::{self, Mention},
};
use patchsleuth_index::{Key, Ordinal, Release};

use crate::{
    context::FixContext,
    fix::{Fix, Part, Series},
    holders::Holders,
};

pub fn whole_fix(context: &FixContext, fix: &Fix, sought: &Sought) -> Result<WholeFix, f64> {
    match sought.chance {
        Some(chance) => Err(chance),
        None if sought.confirmed => Ok(WholeFix::Confirmed),
        None if sought.given => Ok(WholeFix::Given),
        None if is_linked(context, fix) => Ok(WholeFix::Linked),
        None => Ok(WholeFix::Found),
    }
}

fn is_linked(context: &FixContext, fix: &Fix) -> bool {
    let brings = |link: Ordinal| fix.commits().any(|own| own == link || context.graph.brought_by(link).contains(&own));
    context.links().iter().copied().any(brings)
}

/// The third proof: returns why the fix is taken to explain the advisory, or a doubt if it may not.
pub fn explained(
    context: &FixContext,
    fix: &Fix,
    series: &Series,
    sought: &Sought,
    holders: &Holders,
) -> Result<Explained, Doubt> {
    if sought.confirmed {
        return Ok(Explained::Confirmed);
    }
    let by_commit = |kind| {
        let commits = context.advisory.commits(kind).into_iter().filter_map(|hex| context.graph.find_prefix(hex));
        commits.filter_map(|commit| context.claims.releases.all().iter().find(|release| release.commit == commit))
    };
    let mut fixed = context.claims.stated_fixes();
    fixed.extend(context.claims.fixed_in_prose().chain(by_commit(EventKind::Fixed)));
    let finals = || context.claims.releases.all().iter().rev().filter(|release| !release.version.is_prerelease());

    // Each release branch is judged by its own commits: one that the series takes from another branch may be backported
    // here.
    let has_all = |release: &Release| {
        let ports = |own: Ordinal| fix.parts.iter().filter(move |part| part.commit == own).flat_map(Part::sure_commits);
        let has =
            |&(own, _): &(Ordinal, bool)| [own].into_iter().chain(ports(own)).any(|c| holders.holds(release.commit, c));
        holders.holds(release.commit, series.lead) && series.parts.iter().all(has)
    };
    // A backport on an older branch does not count, because a range such as "before 2.0" often covers backported
    // releases too.
    let before_fixed = fixed.iter().filter_map(|fixed| {
        let last = finals().find(|release| release.version < fixed.version)?;
        let counts = last.version.line() == fixed.version.line() || series.lead == fix.primary().commit;
        let is_mended = |own: &Release| own.version <= last.version && own.version.line() == last.version.line();
        (counts && context.claims.stated(last) != Status::Fixed && !context.claims.fixed_in_prose().any(is_mended))
            .then_some(last)
    });
    let in_fields =
        context.advisory.versions(EventKind::LastAffected).into_iter().filter_map(|v| context.claims.releases.named(v));
    let in_prose = context.claims.last_in_prose(sought.given);
    let highest = finals().find(|release| context.claims.stated(release) == Status::Affected);
    let highest = highest.filter(|highest| fixed.iter().all(|fixed| fixed.version < highest.version));
    let ends = in_fields.chain(in_prose).chain(by_commit(EventKind::LastAffected)).chain(highest);
    if let Some(listed) = before_fixed.chain(ends).find(|release| has_all(release)) {
        let (lead, tag) = (context.commits.short(series.lead), &listed.tag);
        let message =
            format!("{lead} is already in {tag}, which the advisory calls affected, so it may not be the whole fix");
        return Err(Doubt::new(Code::FixInListedRelease, message));
    }

    let names_advisory = || {
        let ids = context.advisory.ids().map(|id| Mention::Advisory(mention::canonical_id(id)));
        ids.flat_map(|id| context.commits.lookup(Key::InMessage(&id)))
            .any(|commit| fix.commits().any(|own| own == commit))
    };
    if !fixed.is_empty() {
        Ok(Explained::FixedRelease)
    } else if sought.given || is_linked(context, fix) || names_advisory() {
        Ok(Explained::Named)
    } else {
        let message = format!(
            "the advisory names no tagged fixed release, so nothing bears out that {} is its fix",
            context.commits.short(series.lead)
        );
        Err(Doubt::new("fix_unchecked", message))
    }
}
