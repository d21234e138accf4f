//! The stages that turn a [`VulnerabilityModel`] into a reviewed patch. None of them changes the model.

use patchsleuth_conversation::Model;
use patchsleuth_domain::{
    AttemptOutcome, MatrixRow, PatchAttempt, ReviewVerdict, RowRun, TestChange, VulnerabilityModel, shorten,
};

use crate::{
    diagnosis::diagnosis,
    guard,
    prompts::{self, Brief},
    records::{Directive, Patch},
    review::PatchReview,
    run::{Interruption, RepairRun},
    state::{Stage, State},
    tools::{Patching, Rights},
    tree::WorkTree,
};

const SUMMARY_CHARACTERS: usize = 1_000;

impl<M: Model> RepairRun<'_, M> {
    pub(crate) async fn plan(&self, state: &mut State) -> Result<(), Interruption> {
        let (model, tree) = self.diagnosed(state)?;
        let brief = diagnosis(Brief::default(), model, &state.report.matrix)
            .text("Why an earlier approach failed", &last_findings(state));
        let directive: Option<Directive> =
            self.converse(prompts::PLANNER, brief, tree, &mut Rights::Read, self.tokens_left()).await?;
        let numbered = |fixes: Vec<String>| (1..=4).zip(fixes).map(|(at, fix)| format!("{at}. {fix}\n")).collect();
        state.report.directive = directive.map(|directive| numbered(directive.fixes));
        state.stage = Stage::Patch;
        Ok(())
    }

    /// Writes a patch. A later attempt revises the previous patch in a new conversation.
    pub(crate) async fn synthesize(&self, state: &mut State) -> Result<(), Interruption> {
        let ((model, tree), report) = (self.diagnosed(state)?, &state.report);
        let brief = diagnosis(Brief::default(), model, &report.matrix)
            .text("Ways to fix it, the preferred one first", report.directive.as_deref().unwrap_or_default())
            .text("A guide: the fix for another version, which does not apply to this one", &self.case.guide)
            .text("Your patch so far, which is applied", &self.diff(state)?)
            .text("Why the last patch was rejected", &last_findings(state));
        let mut rights = Rights::Patch(Box::new(Patching {
            model: model.clone(),
            matrix: report.matrix.clone(),
            given_tests: self.case.given_tests.clone(),
            edits: state.edits.clone(),
            test_edits: state.test_edits.clone(),
        }));
        let patch: Option<Patch> =
            self.converse(prompts::SYNTHESIZER, brief, tree, &mut rights, self.tokens_left()).await?;
        if let Rights::Patch(patching) = rights {
            (state.edits, state.test_edits) = (patching.edits, patching.test_edits);
        }
        state.summary = patch.map(|patch| shorten(patch.summary.trim(), SUMMARY_CHARACTERS)).unwrap_or_default();
        state.stage = Stage::PatchReview;
        Ok(())
    }

    pub(crate) async fn review_patch(&self, state: &mut State) -> Result<(), Interruption> {
        let mut rows = state.report.matrix.clone();
        rows.iter_mut().for_each(|row| (row.after, row.waiver) = (RowRun::NOT_RUN, None));
        let attempt = self.judged(state, &mut rows).await?;
        let again =
            attempt.outcome == AttemptOutcome::Rejected && state.report.attempts.len() + 1 < self.rounds() as usize;
        state.stage = if again { Stage::Patch } else { Stage::Done };
        if again && attempt.review.iter().any(|review| review.verdict == ReviewVerdict::Fail) {
            state.stage = Stage::Directive;
            state.drop_patch();
        }
        state.report.matrix = rows;
        state.report.attempts.push(attempt);
        Ok(())
    }

    /// Runs the matrix and then the reviewer. The reviewer can reject a patch that passes the matrix, but cannot
    /// approve one that fails it. It sees the author's reasons for changing tests, but not the author's summary.
    async fn judged(&self, state: &State, rows: &mut [MatrixRow]) -> Result<PatchAttempt, Interruption> {
        let ((model, tree), diff) = (self.diagnosed(state)?, self.diff(state)?);
        let mut attempt = PatchAttempt {
            summary: state.summary.clone(),
            outcome: AttemptOutcome::Rejected,
            findings: Vec::new(),
            review: Vec::new(),
            test_changes: test_changes(state, &tree),
        };
        attempt.findings = if self.tree().with_edits(&state.edits)?.patch().is_empty() {
            vec!["Nothing was changed with edit_file, so there is no patch.".into()]
        } else if diff.len() > self.brief_bytes() / 2 {
            // A reviewer must see the whole of what it approves.
            vec!["The patch is too long to review. Make a smaller change.".into()]
        } else {
            guard::findings(&tree, model, rows, &self.workshop).await?
        };
        if !attempt.findings.is_empty() {
            return Ok(attempt);
        }
        let brief = diagnosis(Brief::default(), model, rows)
            .json("Changes to tests, with their author's reasons", &attempt.test_changes)
            .whole("The patch", &diff);
        let review: Option<PatchReview> =
            self.converse(prompts::PATCH_REVIEWER, brief, tree, &mut Rights::Read, self.tokens_left()).await?;
        let Some(review) = review else { return Ok(PatchAttempt { outcome: AttemptOutcome::Unreviewed, ..attempt }) };
        review.waive(rows);
        attempt.review = review.dimensions();
        let unmet = attempt.review.iter().filter(|review| review.verdict != ReviewVerdict::Pass);
        attempt.findings = unmet.map(|review| format!("{}: {}", review.dimension, review.grounds)).collect();
        if attempt.findings.is_empty() {
            attempt.outcome = AttemptOutcome::Approved;
        }
        Ok(attempt)
    }

    /// Returns the diagnosis, and the tree with the current patch and the probes.
    fn diagnosed<'s>(&self, state: &'s State) -> Result<(&'s VulnerabilityModel, WorkTree), Interruption> {
        let model = state.report.vulnerability.as_ref().ok_or_else(|| "it has no diagnosis".to_owned())?;
        Ok((model, state.patched(self.tree())?.with_probes(&model.files)?))
    }

    fn diff(&self, state: &State) -> Result<String, Interruption> {
        Ok(state.patched(self.tree())?.patch().iter().map(|file| file.unified().to_string()).collect())
    }
}

fn last_findings(state: &State) -> String {
    state.report.attempts.last().map(|attempt| attempt.findings.join("\n\n")).unwrap_or_default()
}

/// Returns one entry for each changed test file, with every reason that was given for changing it.
fn test_changes(state: &State, patched: &WorkTree) -> Vec<TestChange> {
    let changed = patched.patch().into_iter().filter(|file| guard::is_test(&file.path));
    let change = |file: patchsleuth_domain::FilePatch| {
        let edits = state.test_edits.iter().filter(|test| file.path == test.edit.path);
        let mut reasons: Vec<_> = edits.map(|test| test.reason.trim()).collect();
        reasons.dedup();
        let reason = shorten(&reasons.join(" "), SUMMARY_CHARACTERS);
        TestChange { path: file.path.to_string(), is_new: file.old_mode == 0, reason }
    };
    changed.map(change).collect()
}
