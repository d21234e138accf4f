//! The result of one run on one case.

use std::{collections::BTreeSet, num::NonZeroU32};

use patchsleuth_domain::{Candidate, CommitId, Finding, ModelUsage, Verdict};
use serde::{Deserialize, Serialize};

use crate::LabelledCase;

/// When a candidate counts as correct.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Match {
    /// Its own commit is labelled.
    Commit,
    /// Its own commit is labelled, or one of its equivalent commits is.
    Equivalents,
}

/// One line of a run file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseOutcome {
    pub id: String,
    #[serde(default)]
    pub repo: String,
    /// The rank of the first correct candidate, or null for a miss. It is required, which tells run files from other
    /// JSON.
    #[serde(deserialize_with = "Option::deserialize")]
    pub rank: Option<NonZeroU32>,
    /// The first candidate.
    #[serde(default)]
    pub pick: Option<CommitId>,
    #[serde(default)]
    pub confidence: f64,
    /// Whether the verdict was `found`.
    #[serde(default)]
    pub found: bool,
    #[serde(default)]
    pub failed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The codes of the run's warnings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(default)]
    pub seconds: f64,
    /// What the language model used, if it was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUsage>,
}

impl CaseOutcome {
    pub fn of(case: &LabelledCase, finding: &Finding, by: Match) -> Self {
        let warnings: BTreeSet<_> = finding.warnings.iter().map(|warning| warning.code.clone()).collect();
        Self {
            warnings: warnings.into_iter().collect(),
            model: finding.agent.as_ref().map(|agent| agent.usage),
            ..Self::judged(case, finding.verdict, &finding.candidates, by)
        }
    }

    fn judged(case: &LabelledCase, verdict: Verdict, candidates: &[Candidate], by: Match) -> Self {
        let right = |candidate: &Candidate| {
            case.is_fix(candidate.commit)
                || by == Match::Equivalents
                    && candidate.equivalents.iter().any(|equivalent| case.is_fix(equivalent.commit))
        };
        Self {
            rank: candidates.iter().position(right).and_then(|at| NonZeroU32::new(at as u32 + 1)),
            pick: candidates.first().map(|first| first.commit),
            confidence: candidates.first().map_or(0.0, |first| first.confidence),
            found: verdict == Verdict::Found,
            ..Self::missed(case)
        }
    }

    /// Records an error as a miss, so that failing on hard cases cannot raise a score.
    pub fn failed(case: &LabelledCase, error: String) -> Self {
        Self { failed: true, error: Some(error), ..Self::missed(case) }
    }

    fn missed(case: &LabelledCase) -> Self {
        Self { id: case.id.clone(), repo: case.repo.clone(), ..Self::default() }
    }

    pub fn within(&self, cutoff: u32) -> bool {
        self.rank.is_some_and(|rank| rank.get() <= cutoff)
    }
}

#[cfg(test)]
mod tests {
    use patchsleuth_domain::{Day, Equivalent, Relation};

    use super::*;

    #[test]
    fn a_twin_counts_only_on_request() {
        let candidate = |commit, equivalent| Candidate {
            commit: CommitId([commit; 20]),
            confidence: 0.5,
            subject: String::new(),
            author: String::new(),
            date: Day::containing(0),
            evidence: Vec::new(),
            equivalents: vec![Equivalent { commit: CommitId([equivalent; 20]), relation: Relation::PatchId }],
            first_releases: Vec::new(),
        };
        let case = LabelledCase { fixes: vec!["0202020".to_owned().try_into().unwrap()], ..LabelledCase::default() };
        let rank = |by| CaseOutcome::judged(&case, Verdict::Uncertain, &[candidate(1, 2), candidate(2, 3)], by).rank;
        assert_eq!([rank(Match::Commit), rank(Match::Equivalents)], [NonZeroU32::new(2), NonZeroU32::new(1)]);
    }
}
