//! Warns where the advisory disagrees with git. The codes are stable.

use patchsleuth_check::{Leaning, Survey};
use patchsleuth_domain::{Code, EventKind, Role, Status, Warning};
use patchsleuth_index::{Ordinal, Release};

use crate::{
    context::FixContext,
    fix::{Fix, Series},
    holders::Holders,
    line_match::{LineMatch, match_lines},
    shipping::changes_what_runs,
};

/// The maximum number of releases whose code is read for each kind of warning.
const MAX_COMPARED: usize = 3;

pub fn audit(context: &FixContext, fix: &Fix, holders: &Holders, origin: Option<Ordinal>) -> Vec<Warning> {
    let primary = fix.primary().commit;
    let by_lines = |release: &Release| match_lines(&context.commits, primary, release.commit);
    let by_parsing = |release: &Release| {
        let prepared = context.preparer.prepared(&context.commits, &Series::of(primary, vec![(primary, true)]));
        let tree = context.commits.tree(release.commit).limited_to(prepared.paths());
        Survey::of(prepared, &tree, &context.preparer.memory.sources).leaning(false)
    };
    let mut warnings = link_warnings(context, fix);

    let stated = context.claims.stated_fixes();
    for release in stated.iter().filter(|release| !holders.holds_any(release.commit)).take(MAX_COMPARED) {
        let has_fix = match by_lines(release) {
            LineMatch::Unclear => by_parsing(release) == Leaning::Fixed,
            clear => clear == LineMatch::After,
        };
        if !has_fix {
            let first = context.claims.releases.first_with(primary);
            let first = first.map_or("in no release".into(), |first| format!("first in {}", first.tag));
            let (version, fix) = (&release.version, context.commits.short(primary));
            let message = format!("the advisory calls {version} fixed, but that release lacks {fix}, which is {first}");
            warnings.push(Warning::new(Code::FixedReleaseLacksFix, message));
        }
    }

    let flawed = origin.map(|origin| context.graph.descendants([origin]));
    let cleared = context.line_ends().into_iter().filter(|last| {
        !holders.holds_any(last.commit)
            && flawed.as_ref().is_some_and(|flawed| flawed.contains(last.commit))
            && matches!(context.claims.stated(last), Status::Fixed | Status::NotAffected)
            && stated.iter().all(|release| release.commit != last.commit)
    });
    let unfixed = |last: &&Release| by_lines(last) == LineMatch::Before;
    let omitted: Vec<&str> = cleared.take(MAX_COMPARED).filter(unfixed).map(|last| last.tag.as_str()).collect();
    if !omitted.is_empty() {
        let message = format!(
            "the advisory does not list {}, where the code that the fix changes is unfixed",
            omitted.join(", ")
        );
        warnings.push(Warning::new(Code::AffectedLineOmitted, message));
    }

    if let Some(revert) = context.graph.reverted_by(primary).filter(|revert| fix.undone.contains(revert)) {
        let when = if fix.primary().role == Role::Reverted { "before any release" } else { "later" };
        let message =
            format!("{} was reverted {when}, by {}", context.commits.short(primary), context.commits.short(revert));
        warnings.push(Warning::new(Code::FixReverted, message));
    }
    warnings
}

/// Returns a warning if the advisory's affected range starts before the flawed code was written.
pub fn early_start(context: &FixContext, origin: Ordinal) -> Option<Warning> {
    let starts = context.advisory.versions(EventKind::Introduced).into_iter().filter(|start| *start != "0");
    let start =
        starts.filter_map(|start| context.claims.releases.named(start)).min_by(|a, b| a.version.cmp(&b.version))?;
    let first = context.claims.releases.first_with(origin).filter(|first| start.version < first.version)?;
    let message = format!(
        "the advisory starts at {}, but the flawed code seems to appear first in {} ({})",
        start.version,
        first.tag,
        context.commits.short(origin),
    );
    (!context.graph.descendants([origin]).contains(start.commit)).then(|| Warning::new(Code::IntroducedLater, message))
}

fn link_warnings(context: &FixContext, fix: &Fix) -> Vec<Warning> {
    let warning = |commit: Ordinal| {
        let short = context.commits.short(commit);
        if fix.holds(commit) || context.graph.brought_by(commit).any(|inner| fix.holds(inner)) {
            let message = format!("the linked commit {short} is in no release");
            let unreleased = !context.claims.releases.all().is_empty()
                && !fix.undone.contains(&commit)
                && context.claims.releases.first_with(commit).is_none();
            return unreleased.then(|| Warning::new(Code::LinkedCommitUnreleased, message));
        }
        let message =
            format!("the linked commit {short} ({}) changes no code that ships", context.commits.subject(commit));
        (!changes_what_runs(&context.commits, commit)).then(|| Warning::new(Code::LinkedCommitNotAFix, message))
    };
    context.linked().into_iter().filter_map(warning).collect()
}
