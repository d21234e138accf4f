//! Checks whether one version, commit or folder is affected.

use patchsleuth_domain::{
    Check, CheckOutcome, Code, Doubt, Evidence, Invalid, Role, Sought, Source, Status, Target, Version,
};
use patchsleuth_index::Ordinal;

use super::{
    estimate::{apply_estimate, estimate_release},
    grown::GrownFix,
    judge::judge,
    manifest::other_line,
    revision::{Revision, resolve_revision},
};
use crate::{
    context::FixContext,
    fix::{Fix, Part},
    holders::Holders,
    trees::FolderTree,
};

/// How much detail the caller needs. A check's `status` and `likely` are the same at both levels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Status,
    All,
}

pub fn check(context: &FixContext, sought: &Sought, target: &Target) -> Result<CheckOutcome, Invalid> {
    let grown = GrownFix::of(context, sought)?;
    let known = grown.as_ref();
    let check = match target {
        Target::Revision(at) => check_revision(context, sought, known, at, resolve_revision(context, at)?, Detail::All),
        Target::Folder(folder) => {
            let (mut check, tree) =
                (Check::by_advisory(context.advisory, None, &folder.name, None), FolderTree::new(folder));
            if let Some(grown) = known {
                check = judge(context, check, grown, sought, &Revision::default(), &tree);
            }
            let needed = tree.needed.into_inner();
            if !needed.is_empty() {
                return Ok(CheckOutcome::Needs(needed.into_iter().collect()));
            }
            check
        }
    };
    let (version, commit) = (check.version.clone(), check.commit.and_then(|id| context.graph.find(id)));
    Ok(CheckOutcome::Answered(completed(context, check, sought, known, version.as_deref(), commit).into()))
}

pub fn check_revision(
    context: &FixContext,
    sought: &Sought,
    known: Option<&GrownFix>,
    at: &str,
    mut revision: Revision,
    detail: Detail,
) -> Check {
    let mut check = Check::by_advisory(context.advisory, None, at, revision.version.as_deref());
    (check.commit, check.warnings) = (revision.id, std::mem::take(&mut revision.warnings));
    let Some((grown @ GrownFix { fix, .. }, id)) = known.zip(revision.id) else {
        check.doubts.extend(revision.doubt);
        return check;
    };
    let (stated, tree) = (check.status, context.commits.tree_of(id));
    let estimate = if sought.chance.is_none() { estimate_release(context, &check, grown, &revision) } else { None };
    let is_settled = estimate.as_ref().is_some_and(|estimate| estimate.settles);
    let change = context.commits.change(fix.primary().commit);
    let file = change.paths().first().map_or(&b""[..], |path| path.as_slice());
    let release = revision.release.as_ref().filter(|_| !is_settled && (revision.doubt.is_none() || revision.stands_in));
    if let Some(doubt) = release.and_then(|release| other_line(context, &tree, file, &release.version)) {
        (revision.doubt, revision.stands_in) = (Some(doubt), false);
    }
    // The code may belong to another release, so it cannot support even a guess about this one.
    if let Some(doubt) = revision.doubt.take_if(|_| !revision.stands_in) {
        return Check { commit: None, doubts: vec![doubt], ..check };
    }
    if !is_settled || detail == Detail::All {
        check = judge(context, check, grown, sought, &revision, &tree);
    }
    if let Some(estimate) = estimate {
        apply_estimate(context, &estimate, grown.trail(context), stated, &mut check);
    }
    check
}

/// Adds the fix's commits to the check, and the release to upgrade to.
pub fn completed(
    context: &FixContext,
    mut check: Check,
    sought: &Sought,
    known: Option<&GrownFix>,
    version: Option<&str>,
    commit: Option<Ordinal>,
) -> Check {
    let message = match context.generation.summary().boundaries {
        0 => "no commit was found that may be the fix",
        _ => "no commit was found that may be the fix, but the history is shallow; try `git fetch --unshallow`",
    };
    check.doubts.extend(known.is_none().then(|| Doubt::new("fix_not_found", message)));
    let Some(GrownFix { fix, holders, .. }) = known.filter(|_| sought.chance.is_none()) else {
        check.evidence.retain(|evidence| evidence.source != Source::Git);
        check
            .evidence
            .insert(0, Evidence::new(Source::Git, "no_sure_fix", "no commit is known for sure to be the fix"));
        return check;
    };
    let standing = fix.parts_in_order().into_iter().filter(|part| part.role != Role::Reverted);
    check.fix_commits = standing.map(|part| context.graph.id(part.commit)).collect();
    let is_whole = check.doubts.iter().all(|doubt| !doubt.is(Code::FixInListedRelease));
    if check.status != Status::Affected {
        check.upgrade_to = None;
    } else if is_whole && (check.commit.is_some() || commit.is_some()) {
        check.upgrade_to = upgrade(context, fix, holders, version, commit);
    }
    check
}

/// Returns the tag of the lowest final release above the checked one that contains every required commit of the fix.
fn upgrade(
    context: &FixContext,
    fix: &Fix,
    holders: &Holders,
    version: Option<&str>,
    commit: Option<Ordinal>,
) -> Option<String> {
    let history = context.graph.ancestors(commit);
    let releases = context.claims.releases.all();
    let reached =
        releases.iter().rfind(|release| history.contains(release.commit)).map(|release| release.version.clone());
    let floor = version.and_then(|version| Version::parse(version, context.advisory.scheme())).or(reached);
    let undone = context.graph.descendants(fix.commits().flat_map(|own| context.graph.all_reverts_of(own)));
    let stated = context.claims.stated_fixes();
    let mends = |tip: Ordinal| {
        let has = |part: &Part| part.sure_commits().any(|own| holders.holds(tip, own));
        let announced = holders.holds_any(tip) && stated.iter().any(|release| release.commit == tip);
        !undone.contains(tip) && (announced || fix.parts.iter().filter(|part| part.required).all(has))
    };
    let mut later =
        releases.iter().filter(|r| !r.version.is_prerelease() && floor.as_ref().is_none_or(|floor| r.version > *floor));
    later.find(|release| mends(release.commit)).map(|release| release.tag.clone())
}
