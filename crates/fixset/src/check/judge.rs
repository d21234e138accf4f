//! Looks for the fix in one tree, trying each known form of the fix.

use patchsleuth_check::{Leaning, SourceTree, StatusInputs, Survey};
use patchsleuth_domain::{Check, Code, Doubt, RightCode, Sought, Status, Warning};

use super::{
    ancestry::History,
    grown::GrownFix,
    history::Subject,
    proofs::{explained, whole_fix},
    revision::Revision,
    series::{known_forms, series_for},
};
use crate::{
    context::FixContext,
    fix::{Fix, Series},
};

pub fn judge(
    context: &FixContext,
    mut check: Check,
    grown: &GrownFix,
    sought: &Sought,
    revision: &Revision,
    tree: &dyn SourceTree,
) -> Check {
    let GrownFix { fix, holders, .. } = grown;
    let history = History::of(context, revision.commit);
    let version = revision.version.as_deref().and_then(|version| context.claims.releases.version(version));
    let below_lower_bound = check.status == Status::NotAffected
        && revision.release.is_some()
        && version.as_ref().is_some_and(|version| context.claims.is_below_lower_bound(version));
    let named = context.graph.find(sought.commits[0]).filter(|_| sought.given);
    let forms = known_forms(context, fix, holders, &history, named);
    let (mut series, mut survey) = closest_form(context, forms, revision, &history, tree);
    if below_lower_bound && survey.shows_no_flaw() {
        survey.sweep(tree, &context.preparer.memory.sources);
    }
    // A backport that no fixed release contains may be incomplete, so the tree is checked against the original fix too.
    if series.lead != fix.primary().commit
        && named != Some(series.lead)
        && series.release.is_none()
        && survey.presence().is_ok()
    {
        let original = series_for(context, fix, fix.primary().commit, &|_| true);
        let own = context.preparer.survey(&context.commits, &original, tree);
        if own.lacked_part(true).is_some() {
            (series, survey) = (original, own);
        }
    }
    check.warnings.extend(missing_follow_up(context, fix, &series, &survey, tree));
    let right_code = match &revision.doubt {
        _ if revision.id.is_none() => Ok(RightCode::Folder),
        Some(doubt) => Err(doubt.clone()),
        None if context.advisory.repository_guessed => Err(Doubt::new(
            "unsure_repository",
            "the repository is only a guess, and its versions may be another project's; name it to confirm it",
        )),
        None => Ok(RightCode::Revision),
    };
    let subject = Subject { context, fix, revision, history: &history, tree, series: &series, survey: &survey };
    let facts = StatusInputs {
        right_code,
        whole_fix: whole_fix(context, fix, sought),
        vouched: sought.vouched,
        explained: explained(context, fix, &series, sought, holders),
        listed_in_prose: version.as_ref().is_some_and(|version| context.claims.is_listed_in_prose(version)),
        below_prose: version.as_ref().is_some_and(|version| context.claims.is_below_prose(version)),
        below_lower_bound,
        stands_in: revision.stands_in,
        is_release: revision.release.as_ref().is_some_and(|release| !release.is_local_build()),
        is_copy: revision.nearest.is_some(),
        lineage: &subject,
    };
    facts.answer(check, &survey)
}

/// Returns the form of the fix that is proved to be in the tree, or else the most similar one, with its survey.
fn closest_form(
    context: &FixContext,
    forms: Vec<Series>,
    revision: &Revision,
    history: &History,
    tree: &dyn SourceTree,
) -> (Series, Survey) {
    let look = |series: Series| {
        let mut survey = context.preparer.survey(&context.commits, &series, tree);
        // Unlike a partial copy, a release is complete: a file that is missing from it has been reworked, not left out.
        if survey.is_fixed_so_far()
            && (revision.release.is_none() || revision.commit == series.release.map(|own| own.0))
        {
            survey.sweep(tree, &context.preparer.memory.sources);
        }
        (series, survey)
    };
    let mut forms = forms.into_iter();
    let first = look(forms.next().expect("the original is always a form"));
    let leaning = first.1.leaning(false);
    if first.1.presence().is_ok()
        || !first.1.was_all_read()
        || leaning == Leaning::Untouched && !history.holds(first.0.lead)
    {
        return first;
    }
    let mut alike = None;
    for (series, survey) in forms.map(look) {
        if series.lead != first.0.lead && !first.1.is_covered_by(&survey.fix) {
            continue;
        }
        if survey.presence().is_ok() {
            return (series, survey);
        }
        if alike.is_none() && leaning != Leaning::Fixed && survey.leaning(false) == Leaning::Fixed {
            alike = Some((series, survey));
        }
    }
    alike.unwrap_or(first)
}

fn missing_follow_up(
    context: &FixContext,
    fix: &Fix,
    series: &Series,
    survey: &Survey,
    tree: &dyn SourceTree,
) -> Option<Warning> {
    let whole = series_for(context, fix, series.lead, &|_| true);
    let has_fix = whole.parts.iter().any(|part| !part.1) && survey.leaning(true) == Leaning::Fixed;
    let own = (has_fix && whole.parts != series.parts).then(|| context.preparer.survey(&context.commits, &whole, tree));
    let (commit, _) = whole.parts[own.as_ref().unwrap_or(survey).lacked_part(false).filter(|_| has_fix)?];
    let message = format!(
        "it lacks {} ({}), which followed the fix",
        context.commits.short(commit),
        context.commits.subject(commit)
    );
    Some(Warning::new(Code::FollowUpMissing, message))
}
