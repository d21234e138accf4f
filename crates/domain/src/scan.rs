//! The result of a scan: one row for each advisory on each component, and one for each component without any.

use serde::{Deserialize, Serialize};

use crate::{
    Check, Code, CommitId, Consultation, CopySummary, Doubt, FixSet, Picks, Rating, Severity, Status, Verdict, Warning,
};

named_enum! {
    /// The status of a scan row. The variants are in order of urgency.
    Outcome {
        Affected = "affected",
        /// It was checked, but neither git nor the advisory gives an answer.
        Unknown = "unknown",
        /// Nothing is known either way. The row's reason says why.
        NotChecked = "not_checked",
        /// An advisory with no version to check: only its fix was looked for.
        Searched = "searched",
        /// A VEX statement or the SBOM's own analysis has decided it. The row's reason quotes that decision.
        Decided = "decided",
        Fixed = "fixed",
        NotAffected = "not_affected",
        /// A source that covers the component lists no advisory for its version.
        NoAdvisories = "no_advisories",
    }
}

named_enum! {
    /// The threshold at which a scan fails. Each gate also catches everything that the one before it catches.
    Gate { Affected = "affected", Unknown = "unknown", NotChecked = "not_checked" }
}

impl Gate {
    pub fn catches(self, check: &Check) -> bool {
        check.is_finding() || check.status == Status::Unknown && self >= Self::Unknown
    }
}

/// The inputs of a row's search.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// Where the repository was read.
    pub source: String,
    /// The generation of its index.
    pub index: String,
    /// The version of the ranking model.
    pub model: String,
    pub embedder: Option<String>,
    /// A digest of the advisory as it was searched.
    pub advisory: String,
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
    /// The row's position in the scan, from 1. Rows may finish in any order.
    pub number: u32,
    pub name: Option<String>,
    pub version: Option<String>,
    pub purl: Option<String>,
    pub bom_ref: Option<String>,
    pub advisory: Option<String>,
    pub aliases: Vec<String>,
    pub summary: String,
    pub cwes: Vec<u32>,
    pub severity: Option<Severity>,
    /// The CVSS score.
    pub score: Option<f64>,
    /// Whether the advisory or a scanner lists the version as affected.
    pub listed: bool,
    /// The ids under which the scanned file itself reports it.
    pub reported_as: Vec<String>,
    pub status: Outcome,
    /// The best guess at the status, as in [`Check::likely`].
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
    pub subject: Option<String>,
    pub confidence: Option<f64>,
    /// The one release that fixes this advisory and the most others of this component, according to their ranges.
    pub package_upgrade: Option<String>,
    /// In a source scan, the path of the vendored copy or of the file that could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// A summary of the vendored copy. Set only in its first row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<Box<CopySummary>>,
    /// Whether the copy's nearest release has the fix already.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// The commits to cherry-pick, for a copy that is likely affected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picks: Option<Picks>,
    /// The repository's public address, where `repository` is a mirror of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository_url: Option<String>,
    /// The fix set of `commit`, unless the verdict is `not_found`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Box<FixSet>>,
    /// The warnings from the search for the fix.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Box<Provenance>>,
    /// What a model answered, if one was asked. Its calls are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Box<Consultation>>,
    /// The check's result. For an unchecked row, it holds what the advisory's ranges say. Boxed, since most rows have
    /// none.
    pub check: Option<Box<Check>>,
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
            severity: None,
            score: None,
            listed: false,
            reported_as: Vec::new(),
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
            subject: None,
            confidence: None,
            package_upgrade: None,
            path: None,
            copy: None,
            inherited: false,
            picks: None,
            repository_url: None,
            fix: None,
            warnings: Vec::new(),
            provenance: None,
            agent: None,
            check: None,
        }
    }
}

impl ScanRow {
    pub fn not_checked(self, code: impl AsRef<str>, why: impl Into<String>) -> Self {
        Self { status: Outcome::NotChecked, reason: Some(Warning::new(code, why)), ..self }
    }

    pub fn rating(&self) -> Option<Rating> {
        Some(Rating { severity: self.severity?, score: self.score })
    }

    /// Returns the nearest release with the fix, or else `package_upgrade` if the row is affected.
    pub fn upgrade_to(&self) -> Option<&str> {
        let nearest = self.check.as_ref().and_then(|check| check.upgrade_to.as_deref());
        nearest.or(self.package_upgrade.as_deref().filter(|_| self.is_affected()))
    }

    /// Whether the version is proved safe. The advisory's ranges alone never clear a row.
    pub fn is_cleared(&self) -> bool {
        let is_proved = self.check.as_ref().is_some_and(|check| check.clearance.is_some());
        is_proved && matches!(self.status, Outcome::Fixed | Outcome::NotAffected)
    }

    /// Whether the user has decided it, in a VEX or with a scanner's ignore rule. Nothing overrides that.
    pub fn is_decided(&self) -> bool {
        self.status == Outcome::Decided || self.has_reason(Code::Ignored)
    }

    pub fn has_reason(&self, code: Code) -> bool {
        self.reason.as_ref().is_some_and(|reason| reason.is(code))
    }

    /// Whether git, the advisory or a scanner says that the version is affected, and it is neither cleared nor decided.
    pub fn is_affected(&self) -> bool {
        let by_check = self.check.as_ref().is_some_and(|check| check.is_finding());
        (by_check || self.listed && !self.is_cleared()) && !self.is_decided()
    }

    /// Whether the row fails the gate. Rows below the severity `least` pass, but rows of unknown severity are not
    /// exempt.
    pub fn fails(&self, gate: Gate, least: Option<Severity>) -> bool {
        let caught_from = match self.status {
            _ if self.is_decided() || self.severity.is_some() && self.severity < least => return false,
            _ if self.is_affected() => Gate::Affected,
            Outcome::Unknown => Gate::Unknown,
            Outcome::NotChecked if self.advisory.is_some() && self.name.is_some() => Gate::Unknown,
            Outcome::NotChecked => Gate::NotChecked,
            _ => return false,
        };
        gate >= caught_from
    }

    /// The reason and the evidence, in one line.
    pub fn explanation(&self) -> String {
        let evidence = self.check.iter().flat_map(|check| &check.evidence).map(|evidence| evidence.text.as_str());
        self.reason.iter().map(|reason| reason.message.as_str()).chain(evidence).collect::<Vec<_>>().join("; ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Advisory, Clearance, Explained, Presence, RightCode, WholeFix};

    #[test]
    fn what_is_listed_fails_every_gate_until_it_is_cleared_or_decided() {
        let proof =
            Clearance::of(Ok(RightCode::Revision), Ok(WholeFix::Found), Ok(Explained::Named), Ok(Presence::FixedState));
        let checked = |status: Status, clearance| ScanRow {
            status: status.into(),
            check: Some(Box::new(Check {
                status,
                clearance,
                ..Check::by_advisory(&Advisory::default(), None, "", None)
            })),
            ..ScanRow::default()
        };
        for (row, fails) in [
            (ScanRow::default().not_checked("no_repository", ""), true),
            (checked(Status::Unknown, None), true),
            (checked(Status::Fixed, None), true),
            (checked(Status::Fixed, proof.ok()), false),
            (ScanRow::default().not_checked("ignored", ""), false),
            (ScanRow { status: Outcome::Decided, ..ScanRow::default() }, false),
        ] {
            let row = ScanRow { listed: true, ..row };
            assert!(Gate::ALL.iter().all(|gate| row.fails(*gate, None) == fails), "{row:?}");
        }
    }

    #[test]
    fn only_a_known_lower_severity_passes() {
        let fails = |severity| {
            ScanRow { listed: true, severity, ..ScanRow::default() }.fails(Gate::Affected, Some(Severity::High))
        };
        assert_eq!([None, Some(Severity::Medium), Some(Severity::High)].map(fails), [true, false, true]);
    }
}
