//! Answers "is this affected?": gathers from git and the advisory what the `check` crate needs to decide.

mod birth;
mod claims;
mod history;
mod manifest;
mod revision;
mod series;

use patchsleuth_check::{Facts, Leaning, Survey, Tree};
use patchsleuth_domain::{
    Check, CheckOutcome, Doubt, Evidence, Invalid, RightCode, Role, Sought, Source, Status, Target, Version, Warning,
};
use patchsleuth_index::Ordinal;

use history::{History, Subject};
use revision::Revision;

use crate::{
    Case,
    fix::{Fix, Part},
    prepare::Series,
    release_lines::Holders,
    trees::FolderTree,
};

impl Case<'_> {
    pub fn check(&self, sought: &Sought, target: &Target) -> Result<CheckOutcome, Invalid> {
        let (at, mut revision) = match target {
            Target::Revision(at) => (at, self.revision(at)?),
            Target::Folder(folder) => (&folder.name, Revision::default()),
        };
        let mut check = Check::by_advisory(self.advisory, None, at, revision.version.as_deref());
        (check.commit, check.warnings) = (revision.id, std::mem::take(&mut revision.warnings));
        let no_sure_fix = Evidence::new(Source::Git, "no_sure_fix", "no commit is known for sure to be the fix");
        if sought.commits.is_empty() {
            check.evidence.insert(0, no_sure_fix);
            check.doubts.push(Doubt::new("fix_not_found", "no commit was found that may be the fix"));
            return Ok(CheckOutcome::Answered(check.into()));
        }
        let fix = self.grow(&sought.commits)?;
        let holders = self.holders(&fix);
        if let Target::Folder(folder) = target {
            let tree = FolderTree::new(folder);
            check = self.judge(check, &fix, sought, &holders, &revision, &tree);
            let needed = tree.needed.into_inner();
            if !needed.is_empty() {
                return Ok(CheckOutcome::Needs(needed.into_iter().collect()));
            }
        } else if let Some(id) = revision.id {
            let (tree, change) = (self.tree_of(id), self.change(fix.primary().commit));
            let release = revision.release.as_ref().filter(|_| revision.doubt.is_none() || revision.stands_in);
            let file = change.paths().first().map_or(&b""[..], |path| path.as_slice());
            if let Some(doubt) = release.and_then(|release| self.other_line(&tree, file, &release.version)) {
                (revision.doubt, revision.stands_in) = (Some(doubt), false);
            }
            // Another release's code says nothing of this one, not even what is likely.
            if revision.doubt.is_none() || revision.stands_in {
                check = self.judge(check, &fix, sought, &holders, &revision, &tree);
            } else {
                check.commit = None;
            }
        }
        if check.commit.is_none() {
            check.doubts.extend(revision.doubt);
        }
        if sought.chance.is_some() {
            check.evidence.retain(|evidence| evidence.source != Source::Git);
            check.evidence.insert(0, no_sure_fix);
            return Ok(CheckOutcome::Answered(check.into()));
        }
        let standing = fix.parts_in_order().into_iter().filter(|part| part.role != Role::Reverted);
        check.fix_commits = standing.map(|part| self.graph.id(part.commit)).collect();
        if check.status != Status::Affected {
            check.upgrade_to = None;
        } else if check.commit.is_some() && !check.doubts.iter().any(|doubt| doubt.code == "fix_in_listed_release") {
            check.upgrade_to = self.upgrade(&fix, &holders, check.version.as_deref(), revision.commit);
        }
        Ok(CheckOutcome::Answered(check.into()))
    }

    fn judge(
        &self,
        mut check: Check,
        fix: &Fix,
        sought: &Sought,
        holders: &Holders,
        revision: &Revision,
        tree: &dyn Tree,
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
        if series.lead != fix.primary().commit && series.release.is_none() && survey.presence().is_ok() {
            let original = self.series(fix, fix.primary().commit, &|_| true);
            let own = self.survey(&original, tree);
            if own.lacked_part(true).is_some() && named != Some(series.lead) {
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
            explained: self.explained(fix, &series, sought, holders),
            listed_in_prose: version.as_ref().is_some_and(|version| self.is_listed_in_prose(version)),
            below_prose: version.as_ref().is_some_and(|version| self.is_below_prose(version)),
            below_lower_bound,
            stands_in: revision.stands_in,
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
        tree: &dyn Tree,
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

    fn missing_follow_up(&self, fix: &Fix, series: &Series, survey: &Survey, tree: &dyn Tree) -> Option<Warning> {
        let whole = self.series(fix, series.lead, &|_| true);
        let has_fix = whole.parts.iter().any(|part| !part.1) && survey.leaning(true) == Leaning::Fixed;
        let own = (has_fix && whole.parts != series.parts).then(|| self.survey(&whole, tree));
        let (commit, _) = whole.parts[own.as_ref().unwrap_or(survey).lacked_part(false).filter(|_| has_fix)?];
        let message = format!("it lacks {} ({}), which followed the fix", self.short(commit), self.subject(commit));
        Some(Warning::new("follow_up_missing", message))
    }

    /// The lowest final release above the checked one that has every required part.
    fn upgrade(&self, fix: &Fix, holders: &Holders, version: Option<&str>, commit: Option<Ordinal>) -> Option<String> {
        let history = self.graph.ancestors(commit);
        let releases = self.releases.all();
        let reached =
            releases.iter().rfind(|release| history.contains(release.commit)).map(|release| release.version.clone());
        let floor = version.and_then(|version| Version::parse(version, self.advisory.scheme())).or(reached);
        let undone = self.graph.descendants(fix.commits().filter_map(|own| self.graph.reverted_by(own)));
        let stated = self.stated_fixes();
        let mends = |tip: Ordinal| {
            let has = |part: &Part| part.sure_commits().any(|own| holders.holds(tip, own));
            let announced = holders.holds_any(tip) && stated.iter().any(|release| release.commit == tip);
            !undone.contains(tip) && (announced || fix.parts.iter().filter(|part| part.required).all(has))
        };
        let mut later = releases
            .iter()
            .filter(|r| !r.version.is_prerelease() && floor.as_ref().is_none_or(|floor| r.version > *floor));
        later.find(|release| mends(release.commit)).map(|release| release.tag.clone())
    }
}
