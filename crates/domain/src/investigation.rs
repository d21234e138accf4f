//! The report of a repair written by a model: the diagnosis, the checks that were run, and the conclusion.

use serde::{Deserialize, Serialize};

use crate::{AgentMode, Code, ModelUsage, RepairStatus};

/// `None` leaves a limit at its default.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct InvestigationOptions {
    /// `Auto` investigates where porting fails. `Always` does so without looking for a fix.
    pub mode: Option<AgentMode>,
    pub diagnose_only: bool,
    /// The most rounds of diagnosis, and also the most attempts at a patch.
    pub rounds: Option<u32>,
    /// The most turns in each conversation.
    pub turns: Option<u32>,
    pub tokens: Option<u64>,
    pub seconds: Option<u32>,
    /// The last checkpoint of an earlier run.
    pub checkpoint: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Investigation {
    pub model: String,
    /// Whether the run continued from a checkpoint.
    pub resumed: bool,
    /// Why the run stopped early. Such a run can be resumed.
    pub interruption: Option<String>,
    pub vulnerability: Option<VulnerabilityModel>,
    pub directive: Option<String>,
    /// The validation matrix. Each row's `after` is from the last patch attempt.
    pub matrix: Vec<MatrixRow>,
    pub attempts: Vec<PatchAttempt>,
    /// The total over this run and the runs that it resumes.
    pub usage: ModelUsage,
}

named_enum! {
    /// How far the evidence supports the vulnerability report.
    DiagnosisStatus {
        Confirmed = "confirmed",
        /// The flaw is confirmed, and some claims or entry points could not be tried.
        PartiallyConfirmed = "partially_confirmed",
        /// The flaw was reproduced, but objections to the diagnosis remain.
        Suspected = "suspected",
        NotReproduced = "not_reproduced",
        /// The reviewer finds that the code does not do what the report says.
        Contradicted = "contradicted",
    }
}

#[expect(clippy::derivable_impls, reason = "the macro takes no #[default]")]
impl Default for DiagnosisStatus {
    fn default() -> Self {
        Self::Suspected
    }
}

/// The result of diagnosis, from which the patch is written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VulnerabilityModel {
    /// Whether every claim cites real code, the probes behave as described, and the reviewer agrees.
    pub confirmed: bool,
    #[serde(default)]
    pub status: DiagnosisStatus,
    pub root_causes: Vec<Claim>,
    /// From the entry point to the sink.
    pub attack_path: Vec<Claim>,
    pub oracle: Option<Probe>,
    /// The condition that tells attacks from legitimate input.
    pub boundary: String,
    pub variants: Vec<Probe>,
    pub preserved: Vec<Probe>,
    /// The build command. It runs once in each copy of the tree, before the probes.
    pub build: Option<String>,
    pub files: Vec<ProbeFile>,
    /// Claims in the report that no evidence supports.
    pub open_claims: Vec<String>,
    /// Entry points, modes and platforms that no probe exercises.
    #[serde(default)]
    pub coverage_gaps: Vec<String>,
    /// The objections that the last review left unresolved.
    pub objections: Vec<Objection>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub statement: String,
    pub path: String,
    pub quote: String,
    /// The line at which the harness found the quote. `None` if it was not found in the program's code.
    pub line: Option<u32>,
}

/// A command, and the output that shows whether the code is safe.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    pub purpose: String,
    pub command: String,
    /// Printed when the code behaves correctly.
    pub safe_output: String,
    /// Printed when the flaw is triggered. Only attack probes have it.
    pub unsafe_output: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeFile {
    pub path: String,
    pub content: String,
}

named_enum! {
    Investigator {
        Coordinator = "coordinator",
        Reachability = "reachability",
        Reproducer = "reproducer",
        Boundary = "boundary",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub investigator: Investigator,
    pub problem: String,
}

named_enum! {
    RowKind {
        Build = "build",
        Oracle = "oracle",
        Variant = "variant",
        Preserved = "preserved",
        /// The user's test command.
        Test = "test",
        /// A claim that nothing confirms. It has no command.
        Claim = "claim",
    }
}

named_enum! {
    RowOutcome {
        Passed = "passed",
        /// The flaw was triggered.
        Reproduced = "reproduced",
        Failed = "failed",
        /// The row gave no result, because of a limit, a missing program or a failed build.
        Blocked = "blocked",
        NotRun = "not_run",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixRow {
    pub kind: RowKind,
    #[serde(flatten)]
    pub probe: Probe,
    pub before: RowRun,
    pub after: RowRun,
    /// Why the row is allowed not to pass. A waived row is not evidence for the patch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
}

/// The result of running one row. Only the harness produces these, never a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowRun {
    pub outcome: RowOutcome,
    pub exit_status: Option<i32>,
    /// The start and the end of what it printed.
    pub output: String,
}

impl RowRun {
    pub const NOT_RUN: Self = Self { outcome: RowOutcome::NotRun, exit_status: None, output: String::new() };
}

impl MatrixRow {
    /// Whether the row behaved as expected on the unpatched code, so that it can validate a patch.
    pub fn is_sound(&self) -> bool {
        use RowOutcome::*;
        match self.kind {
            RowKind::Oracle => self.before.outcome == Reproduced,
            RowKind::Variant => matches!(self.before.outcome, Reproduced | Passed),
            RowKind::Build | RowKind::Preserved => self.before.outcome == Passed,
            RowKind::Test => matches!(self.before.outcome, Passed | Failed),
            RowKind::Claim => false,
        }
    }

    /// Whether the row is a claim that cannot be tested here, or a check that passed on the vulnerable code and so may
    /// depend on the flaw.
    pub fn can_be_waived(&self) -> bool {
        let may_encode_the_flaw = matches!(self.kind, RowKind::Preserved | RowKind::Test);
        self.kind == RowKind::Claim || may_encode_the_flaw && self.before.outcome == RowOutcome::Passed
    }

    fn has_passed(&self) -> bool {
        self.is_sound() && self.after.outcome == RowOutcome::Passed
    }
}

named_enum! {
    AttemptOutcome {
        Approved = "approved",
        Rejected = "rejected",
        /// No row failed, and the reviewer gave no verdict.
        Unreviewed = "unreviewed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PatchAttempt {
    /// The description by the agent that wrote the patch. It does not affect the outcome.
    pub summary: String,
    pub outcome: AttemptOutcome,
    /// What the harness or the reviewer found wrong.
    pub findings: Vec<String>,
    /// Empty unless the reviewer gave a verdict.
    #[serde(default)]
    pub review: Vec<DimensionReview>,
    #[serde(default)]
    pub test_changes: Vec<TestChange>,
}

named_enum! {
    ReviewDimension {
        RootCauses = "root_causes",
        AttackPath = "attack_path",
        Boundary = "boundary",
        Compatibility = "compatibility",
        Evidence = "evidence",
        Scope = "scope",
        Tests = "tests",
    }
}

named_enum! {
    ReviewVerdict {
        Pass = "pass",
        /// The patch needs revising.
        Refine = "refine",
        /// The approach is wrong, so the next patch starts from scratch.
        Fail = "fail",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DimensionReview {
    pub dimension: ReviewDimension,
    pub verdict: ReviewVerdict,
    pub grounds: String,
}

/// A test that the patch adds or changes. It is never evidence for the patch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestChange {
    pub path: String,
    pub is_new: bool,
    /// The reason given by the agent that wrote the patch.
    pub reason: String,
}

impl Investigation {
    /// The repair's status, with its code and reason.
    pub fn conclusion(&self) -> (RepairStatus, &'static str, String) {
        use RepairStatus::*;
        if let Some(cause) = &self.interruption {
            return (
                Failed,
                Code::Interrupted.as_str(),
                format!("{cause}; the same command resumes from the last finished stage"),
            );
        }
        let cited = |model: &&VulnerabilityModel| model.root_causes.iter().any(|cause| cause.line.is_some());
        let Some(vulnerability) = self.vulnerability.as_ref().filter(cited) else {
            return (Failed, "no_root_cause", "the diagnosis found no code behind the report".into());
        };
        if vulnerability.status == DiagnosisStatus::Contradicted {
            return (Failed, "no_root_cause", "the reviewer finds that the code contradicts the report".into());
        }
        let closed =
            |kind| self.matrix.iter().any(|row| row.kind == kind && row.before.outcome == RowOutcome::Reproduced);
        let unpassed = || self.matrix.iter().filter(|row| !row.has_passed());
        // Waivers count only if some legitimate use still works without any change to the tests.
        let keeps_a_use = self.matrix.iter().any(|row| row.kind == RowKind::Preserved && row.has_passed());
        let waived = unpassed().filter(|row| keeps_a_use && row.can_be_waived() && row.waiver.is_some()).count();
        let open = unpassed().count() - waived;
        let (status, code, reason) = match self.attempts.last().map(|attempt| attempt.outcome) {
            None => (Failed, Code::Diagnosed.as_str(), "the diagnosis is done, and no patch was asked for".into()),
            Some(AttemptOutcome::Rejected) => {
                (Failed, "patch_rejected", "every attempt at a patch was rejected".into())
            }
            Some(AttemptOutcome::Unreviewed) => {
                (Unverified, "not_reviewed", "the patch's reviewer gave no verdict".into())
            }
            _ if !(vulnerability.confirmed && closed(RowKind::Oracle) && closed(RowKind::Variant)) => {
                (Unverified, "not_confirmed", "the patch rests on a diagnosis that was not confirmed".into())
            }
            _ if open > 0 => (Unverified, "rows_not_run", format!("{open} of {} rows were not run", self.matrix.len())),
            _ if waived > 0 => {
                let reason = format!("the flaw reproduced, and with the patch every row passed but {waived} waived");
                (Verified, "matrix_passed", reason)
            }
            _ => (Verified, "matrix_passed", "the flaw reproduced, and with the patch every row passed".into()),
        };
        (status, code, reason)
    }
}

#[cfg(test)]
mod tests {
    use super::{RowOutcome::*, *};

    fn approved() -> Investigation {
        let run = |outcome| RowRun { outcome, ..RowRun::NOT_RUN };
        let row = |(kind, before)| MatrixRow {
            kind,
            probe: Probe::default(),
            before: run(before),
            after: run(Passed),
            waiver: None,
        };
        let (statement, path, quote) = Default::default();
        let root_causes = vec![Claim { statement, path, quote, line: Some(1) }];
        Investigation {
            vulnerability: Some(VulnerabilityModel { confirmed: true, root_causes, ..Default::default() }),
            matrix: [(RowKind::Oracle, Reproduced), (RowKind::Variant, Reproduced), (RowKind::Preserved, Passed)]
                .map(row)
                .into(),
            attempts: vec![PatchAttempt {
                summary: String::new(),
                outcome: AttemptOutcome::Approved,
                findings: vec![],
                review: vec![],
                test_changes: vec![],
            }],
            ..Default::default()
        }
    }

    #[test]
    fn a_waiver_excuses_a_claim_or_an_outdated_test_and_nothing_else() {
        use RowKind::*;
        for (kind, before, status) in [
            (Claim, NotRun, RepairStatus::Verified),
            (Test, Passed, RepairStatus::Verified),
            (Test, Failed, RepairStatus::Unverified),
            (Test, Blocked, RepairStatus::Unverified),
            (Variant, Reproduced, RepairStatus::Unverified),
        ] {
            let (mut report, before) = (approved(), RowRun { outcome: before, ..RowRun::NOT_RUN });
            let waiver = Some("why".into());
            report.matrix.push(MatrixRow { kind, probe: Probe::default(), before, after: RowRun::NOT_RUN, waiver });
            assert_eq!(report.conclusion().0, status, "{kind}");
        }
    }

    #[test]
    fn an_approval_is_verified_only_with_rows_that_ran_and_passed() {
        assert_eq!(approved().conclusion().0, RepairStatus::Verified);
        for (row, &outcome) in (0..3).flat_map(|row| RowOutcome::ALL.iter().map(move |outcome| (row, outcome))) {
            let (mut before, mut after) = (approved(), approved());
            (before.matrix[row].before.outcome, after.matrix[row].after.outcome) = (outcome, outcome);
            for changed in [before, after].into_iter().filter(|changed| *changed != approved()) {
                assert_eq!(changed.conclusion().0, RepairStatus::Unverified, "{row} {outcome}");
            }
        }
        assert_eq!(Investigation { matrix: Vec::new(), ..approved() }.conclusion().0, RepairStatus::Unverified);
    }
}
