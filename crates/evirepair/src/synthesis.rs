//! The stages from a Vulnerability Model to a reviewed patch. None of them revises the model.

use patchsleuth_conversation::Model;
use patchsleuth_domain::{AttemptOutcome, MatrixRow, PatchAttempt, RowRun, VulnerabilityModel, shorten};

use crate::{
    diagnosis::diagnosis,
    guard,
    prompts::{self, Brief},
    records::{Directive, Patch, PatchReview},
    run::{Interruption, Run},
    state::{Stage, State},
    tools::Rights,
    tree::Tree,
};

const SUMMARY_CHARACTERS: usize = 1_000;

impl<M: Model> Run<'_, M> {
    pub(crate) async fn plan(&self, state: &mut State) -> Result<(), Interruption> {
        let (model, tree) = self.diagnosed(state)?;
        let brief = diagnosis(Brief::default(), model, &state.report.matrix);
        let directive: Option<Directive> =
            self.converse(prompts::PLANNER, brief, tree, &mut Rights::Read, self.tokens_left()).await?;
        let numbered = |fixes: Vec<String>| (1..=4).zip(fixes).map(|(at, fix)| format!("{at}. {fix}\n")).collect();
        state.report.directive = directive.map(|directive| numbered(directive.fixes));
        state.stage = Stage::Patch;
        Ok(())
    }

    /// A later attempt revises the one before it, in a new context.
    pub(crate) async fn synthesize(&self, state: &mut State) -> Result<(), Interruption> {
        let ((model, tree), report) = (self.diagnosed(state)?, &state.report);
        let findings = report.attempts.last().map(|attempt| attempt.findings.join("\n\n")).unwrap_or_default();
        let brief = diagnosis(Brief::default(), model, &report.matrix)
            .text("Ways to fix it, the preferred one first", report.directive.as_deref().unwrap_or_default())
            .text("A guide: the fix for another version, which does not apply to this one", &self.case.guide)
            .text("Your patch so far, which is applied", &self.diff(state)?)
            .text("Why it was rejected", &findings);
        let mut rights =
            Rights::Patch { model: Box::new(model.clone()), matrix: report.matrix.clone(), edits: state.edits.clone() };
        let patch: Option<Patch> =
            self.converse(prompts::SYNTHESIZER, brief, tree, &mut rights, self.tokens_left()).await?;
        if let Rights::Patch { edits, .. } = rights {
            state.edits = edits;
        }
        state.summary = patch.map(|patch| shorten(patch.summary.trim(), SUMMARY_CHARACTERS)).unwrap_or_default();
        state.stage = Stage::PatchReview;
        Ok(())
    }

    pub(crate) async fn review_patch(&self, state: &mut State) -> Result<(), Interruption> {
        let mut rows = state.report.matrix.clone();
        rows.iter_mut().for_each(|row| row.after = RowRun::NOT_RUN);
        let (outcome, findings) = self.verdict(state, &mut rows).await?;
        let report = &mut state.report;
        report.matrix = rows;
        report.attempts.push(PatchAttempt { summary: state.summary.clone(), outcome, findings });
        let again = outcome == AttemptOutcome::Rejected && report.attempts.len() < self.rounds() as usize;
        state.stage = if again { Stage::Patch } else { Stage::Done };
        Ok(())
    }

    /// The reviewer can refuse a patch that passes the matrix, but cannot save one that fails it. Nothing that the
    /// synthesizer said reaches it.
    async fn verdict(
        &self,
        state: &State,
        rows: &mut [MatrixRow],
    ) -> Result<(AttemptOutcome, Vec<String>), Interruption> {
        let ((model, tree), diff) = (self.diagnosed(state)?, self.diff(state)?);
        let rejected = |finding: &str| Ok((AttemptOutcome::Rejected, vec![finding.to_owned()]));
        if diff.is_empty() {
            return rejected("Nothing was changed with edit_file, so there is no patch.");
        }
        // A reviewer must see the whole of what it approves.
        if diff.len() > self.brief_bytes() / 2 {
            return rejected("The patch is too long to review. Make a smaller change.");
        }
        let findings = guard::findings(&tree, model, rows, &self.case.sandbox).await?;
        if !findings.is_empty() {
            return Ok((AttemptOutcome::Rejected, findings));
        }
        let brief = diagnosis(Brief::default(), model, rows).whole("The patch", &diff);
        Ok(match self.converse(prompts::PATCH_REVIEWER, brief, tree, &mut Rights::Read, self.tokens_left()).await? {
            Some(PatchReview { approved: true, findings }) => (AttemptOutcome::Approved, findings),
            Some(PatchReview { findings, .. }) => (AttemptOutcome::Rejected, findings),
            None => (AttemptOutcome::Unreviewed, Vec::new()),
        })
    }

    /// The model, and the tree with the patch so far and the probes.
    fn diagnosed<'s>(&self, state: &'s State) -> Result<(&'s VulnerabilityModel, Tree), Interruption> {
        let model = state.report.vulnerability.as_ref().ok_or_else(|| "it has no diagnosis".to_owned())?;
        Ok((model, self.tree().with_edits(&state.edits)?.with_probes(&model.files)?))
    }

    fn diff(&self, state: &State) -> Result<String, Interruption> {
        Ok(self.tree().with_edits(&state.edits)?.patch().iter().map(|file| file.unified().to_string()).collect())
    }
}
