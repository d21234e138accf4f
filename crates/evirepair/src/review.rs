//! The record that a patch's reviewer submits. The doc comments on its fields are sent to the model.

use patchsleuth_conversation::Tool;
use patchsleuth_domain::{DimensionReview, MatrixRow, ReviewDimension, ReviewVerdict, RowKind};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::records::{Record, submitted_by};

submitted_by!(PatchReview: "submit_patch_review");

#[derive(Deserialize, JsonSchema)]
pub(crate) struct PatchReview {
    /// Is each one removed?
    root_causes: Judgement,
    /// Is every way to the sink closed?
    attack_path: Judgement,
    /// Is the rule enforced on the input's final form, and not only on the probes' inputs?
    boundary: Judgement,
    /// Does legitimate use still work?
    compatibility: Judgement,
    /// Do the rows that ran bear this out?
    evidence: Judgement,
    /// Is nothing unrelated changed, nor how the probes are built or run?
    scope: Judgement,
    /// Did each changed test demand the flaw itself, and does each new one test the fix? Pass if there are none.
    tests: Judgement,
    /// Open claims that need not hold the patch back. Any other leaves it unverified.
    #[serde(default)]
    waivers: Vec<Waiver>,
}

#[derive(Deserialize, JsonSchema)]
struct Judgement {
    verdict: Verdict,
    grounds: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Pass,
    Refine,
    Fail,
}

#[derive(Deserialize, JsonSchema)]
struct Waiver {
    /// Its number in the list of open claims.
    claim: usize,
    /// Why the patch covers it, or why it is no matter for this code.
    rationale: String,
}

impl Record for PatchReview {
    fn fault(&self) -> Option<&'static str> {
        let grounds = self.dimensions().into_iter().map(|review| review.grounds);
        let mut reasons = grounds.chain(self.waivers.iter().map(|waiver| waiver.rationale.clone()));
        reasons.any(|reason| reason.trim().is_empty()).then_some("Give grounds for each verdict and each waiver.")
    }
}

impl PatchReview {
    pub fn dimensions(&self) -> Vec<DimensionReview> {
        let Self { root_causes, attack_path, boundary, compatibility, evidence, scope, tests, .. } = self;
        let review = |(&dimension, judgement): (&ReviewDimension, &Judgement)| {
            let verdict = match judgement.verdict {
                Verdict::Pass => ReviewVerdict::Pass,
                Verdict::Refine => ReviewVerdict::Refine,
                Verdict::Fail => ReviewVerdict::Fail,
            };
            DimensionReview { dimension, verdict, grounds: judgement.grounds.clone() }
        };
        let judgements = [root_causes, attack_path, boundary, compatibility, evidence, scope, tests];
        ReviewDimension::ALL.iter().zip(judgements).map(review).collect()
    }

    /// Applies the reviewer's waivers. Only claims can be waived this way, never a row that has a command.
    pub fn waive(&self, rows: &mut [MatrixRow]) {
        for (number, row) in (1..).zip(rows.iter_mut().filter(|row| row.kind == RowKind::Claim)) {
            row.waiver = self.waivers.iter().find(|waiver| waiver.claim == number).map(|it| it.rationale.clone());
        }
    }
}

/// Lists the open claims for the reviewer, with the numbers that its waivers refer to.
pub(crate) fn open_claims(rows: &[MatrixRow]) -> String {
    let claims = (1..).zip(rows.iter().filter(|row| row.kind == RowKind::Claim));
    claims.map(|(number, row)| format!("{number}. {}\n", row.probe.purpose)).collect()
}
