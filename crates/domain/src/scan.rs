//! The result of a scan: one row for each advisory on each component, and one for each component without any.

use serde::{Deserialize, Serialize};

use crate::{Check, CommitId, Doubt, Status, Verdict, Warning};

named_enum! {
    /// In the order in which a reader should see them.
    Outcome {
        Affected = "affected",
        /// It was checked, and neither git nor the advisory tells.
        Unknown = "unknown",
        /// Nothing is known either way. The row's reason says why.
        NotChecked = "not_checked",
        /// An advisory with no version to check: only its fix was looked for.
        Searched = "searched",
        Fixed = "fixed",
        NotAffected = "not_affected",
        /// A source that covers the component lists no advisory for its version.
        NoAdvisories = "no_advisories",
    }
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        match status {
            Status::Fixed => Self::Fixed,
            Status::Affected => Self::Affected,
            Status::NotAffected => Self::NotAffected,
            Status::Unknown => Self::Unknown,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScanRow {
    /// Its place among the scan's rows, from 1. Rows are finished in another order.
    pub number: u32,
    pub name: Option<String>,
    pub version: Option<String>,
    pub purl: Option<String>,
    pub bom_ref: Option<String>,
    pub advisory: Option<String>,
    pub aliases: Vec<String>,
    pub summary: String,
    pub cwes: Vec<u32>,
    pub status: Outcome,
    /// The best guess, and what stands between it and `status`, as in `check`.
    pub likely: Status,
    pub doubts: Vec<Doubt>,
    /// Why it was not checked, or which sources had no advisory.
    pub reason: Option<Warning>,
    pub repository: Option<String>,
    pub repository_reason: Option<String>,
    pub folder: Option<String>,
    pub tag_prefix: Option<String>,
    pub verdict: Option<Verdict>,
    /// The best candidate, which is the fix only if the verdict is `found`.
    pub commit: Option<CommitId>,
    pub confidence: Option<f64>,
    /// In a row that was not checked, what the advisory's own ranges say.
    pub check: Option<Check>,
}

impl Default for ScanRow {
    fn default() -> Self {
        Self {
            number: 0,
            name: None,
            version: None,
            purl: None,
            bom_ref: None,
            advisory: None,
            aliases: Vec::new(),
            summary: String::new(),
            cwes: Vec::new(),
            status: Outcome::NotChecked,
            likely: Status::Unknown,
            doubts: Vec::new(),
            reason: None,
            repository: None,
            repository_reason: None,
            folder: None,
            tag_prefix: None,
            verdict: None,
            commit: None,
            confidence: None,
            check: None,
        }
    }
}

impl ScanRow {
    pub fn not_checked(self, code: &str, why: impl Into<String>) -> Self {
        Self { status: Outcome::NotChecked, reason: Some(Warning::new(code, why)), ..self }
    }

    /// Whether git calls the version affected, or the advisory does and nothing has cleared it.
    pub fn is_affected(&self) -> bool {
        self.check.as_ref().is_some_and(Check::is_finding)
    }

    /// The reason and the evidence, in one line.
    pub fn explanation(&self) -> String {
        let evidence = self.check.iter().flat_map(|check| &check.evidence).map(|evidence| evidence.text.as_str());
        self.reason.iter().map(|reason| reason.message.as_str()).chain(evidence).collect::<Vec<_>>().join("; ")
    }
}
