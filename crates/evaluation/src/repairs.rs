//! Repair cases, each with a test that is hidden from the repair, and the scoring of repairs by those tests.

use std::collections::BTreeMap;

use patchsleuth_domain::{Code, Repair, RepairStatus};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct RepairCase {
    pub id: String,
    /// `owner/name` on GitHub, a URL or a path.
    pub repo: String,
    /// The vulnerable version.
    pub at: String,
    pub description: String,
    /// A shell command that fails on the vulnerable version, and passes on a repaired one.
    pub hidden_test: String,
    /// What the hidden test needs: the text of each file, by its path in the tree.
    #[serde(default)]
    pub hidden_files: BTreeMap<String, String>,
    /// A test command that the repair is allowed to use.
    pub test: Option<String>,
    /// The fix on another branch, for runs that port.
    #[serde(default)]
    pub fixes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RepairOutcome {
    pub id: String,
    /// Whether the hidden test passed on the patch. `None` if the case could not be scored.
    pub resolved: Option<bool>,
    /// The status that the repair reported.
    pub status: Option<RepairStatus>,
    pub code: Option<String>,
    pub reason: String,
    pub tokens: u64,
    pub cost: Option<f64>,
}

impl RepairOutcome {
    pub fn of(case: &RepairCase, repair: &Repair) -> Self {
        let usage = repair.investigation.as_ref().map(|investigation| investigation.usage).unwrap_or_default();
        let resolved = match &repair.hidden_runs[..] {
            [before, after @ ..] if before.shows_a_flaw() => Some(after.iter().any(|run| run.exit_status == Some(0))),
            _ => None,
        };
        Self {
            id: case.id.clone(),
            resolved,
            status: Some(repair.status),
            code: Some(repair.code.clone()),
            reason: repair.reason.clone(),
            tokens: usage.input_tokens.saturating_add(usage.output_tokens),
            cost: usage.cost,
        }
    }

    pub fn unscored(case: &RepairCase, reason: String) -> Self {
        Self { id: case.id.clone(), resolved: None, status: None, code: None, reason, tokens: 0, cost: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RepairScores {
    pub scored: usize,
    pub resolved: usize,
    pub verified: usize,
    /// Repairs that were reported as verified, but fail the hidden test.
    pub falsely_verified: usize,
    /// Repairs that a budget or a server failure stopped. They count as not resolved.
    pub interrupted: usize,
    pub tokens: u64,
    pub cost: Option<f64>,
    pub cases: Vec<RepairOutcome>,
}

impl RepairScores {
    pub fn of(cases: Vec<RepairOutcome>) -> Self {
        let verified = || cases.iter().filter(|case| case.status == Some(RepairStatus::Verified));
        Self {
            scored: cases.iter().filter(|case| case.resolved.is_some()).count(),
            resolved: cases.iter().filter(|case| case.resolved == Some(true)).count(),
            verified: verified().count(),
            falsely_verified: verified().filter(|case| case.resolved == Some(false)).count(),
            interrupted: cases.iter().filter(|case| case.code.as_deref() == Some(Code::Interrupted.as_str())).count(),
            tokens: cases.iter().map(|case| case.tokens).fold(0, u64::saturating_add),
            cost: cases.iter().filter_map(|case| case.cost).reduce(|a, b| a + b),
            cases,
        }
    }
}
