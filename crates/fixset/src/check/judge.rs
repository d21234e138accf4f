//! Looks for the fix in one tree, in each form in which it is known.

use patchsleuth_check::{Facts, Leaning, SourceTree, Survey};
use patchsleuth_domain::{Check, Code, Doubt, RightCode, Sought, Status, Warning};

use super::{
    history::{History, Subject},
    revision::Revision,
};
use crate::{Case, fix::Fix, prepare::Series, release_lines::Holders};

impl Case<'_> {
    pub(super) fn judge(
        &self,
        mut check: Check,
        fix: &Fix,
        sought: &Sought,
        holders: &Holders,
        revision: &Revision,
        tree: &dyn SourceTree,
    ) -> Check {
        let history = History::of(self, revision.commit);
        let version = revision.version.as_deref().and_then(|version| self.releases.version(version));
        let below_lower_bound = check.status == Status::NotAffected
            && revision.release.is_some()
            && version.as_ref().is_some_and(|version| self.is_below_lower_bound(version));
        let named = self.graph.find(sought.commits[0]).filter(|_| sought.given);
        let forms = self.known_forms(fix, holders, &history, named);
        let (mut series, mut survey) = self.closest_form(forms, revision, &history, tree);
        if below_lower_bound && survey.shows_no_flaw() {
            survey.sweep(tree, &self.memory.sources);
        }
        // A port that no fixed release bears out may have left some of the fix behind.
        if series.lead != fix.primary().commit
            && named != Some(series.lead)
            && series.release.is_none()
            && survey.presence().is_ok()
        {
            let original = self.series(fix, fix.primary().commit, &|_| true);
            let own = self.survey(&original, tree);
            if own.lacked_part(true).is_some() {
                (series, survey) = (original, own);
            }
        }
        check.warnings.extend(self.missing_follow_up(fix, &series, &survey, tree));
        let right_code = match &revision.doubt {
            _ if revision.id.is_none() => Ok(RightCode::Folder),
            Some(doubt) => Err(doubt.clone()),
            None if self.advisory.repository_guessed => Err(Doubt::new(
                "unsure_repository",
                "the repository is only a guess, and its versions may be another project's; name it to confirm it",
            )),
            None => Ok(RightCode::Revision),
        };
        let subject = Subject { case: self, fix, revision, history: &history, tree, series: &series, survey: &survey };
        let facts = Facts {
            right_code,
            whole_fix: self.whole_fix(fix, sought),
            vouched: sought.vouched,
            explained: self.explained(fix, &series, sought, holders),
            listed_in_prose: version.as_ref().is_some_and(|version| self.is_listed_in_prose(version)),
            below_prose: version.as_ref().is_some_and(|version| self.is_below_prose(version)),
            below_lower_bound,
            stands_in: revision.stands_in,
            is_release: revision.release.as_ref().is_some_and(|release| !release.tag.contains('+')),
            is_copy: revision.nearest.is_some(),
            lineage: &subject,
        };
        facts.answer(check, &survey)
    }

    /// The form of the fix that the tree is proved to have, or else the one that it is most like.
    fn closest_form(
        &self,
        forms: Vec<Series>,
        revision: &Revision,
        history: &History,
        tree: &dyn SourceTree,
    ) -> (Series, Survey) {
        let look = |series: Series| {
            let mut survey = self.survey(&series, tree);
            // A release is no partial copy: there, a file that is gone has been reworked.
            if survey.is_fixed_so_far()
                && (revision.release.is_none() || revision.commit == series.release.map(|own| own.0))
            {
                survey.sweep(tree, &self.memory.sources);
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

    fn missing_follow_up(&self, fix: &Fix, series: &Series, survey: &Survey, tree: &dyn SourceTree) -> Option<Warning> {
        let whole = self.series(fix, series.lead, &|_| true);
        let has_fix = whole.parts.iter().any(|part| !part.1) && survey.leaning(true) == Leaning::Fixed;
        let own = (has_fix && whole.parts != series.parts).then(|| self.survey(&whole, tree));
        let (commit, _) = whole.parts[own.as_ref().unwrap_or(survey).lacked_part(false).filter(|_| has_fix)?];
        let message = format!("it lacks {} ({}), which followed the fix", self.short(commit), self.subject(commit));
        Some(Warning::new(Code::FollowUpMissing, message))
    }
}
