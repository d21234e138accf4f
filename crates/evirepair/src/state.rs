//! The state of an investigation between two stages. A checkpoint is this state as JSON.

use patchsleuth_domain::{CommitId, Investigation, Investigator, Objection, ProbeFile};
use serde::{Deserialize, Serialize};

use crate::{
    guard::{is_test, judges_the_patch},
    probes::PROBES,
    records::{Boundary, Hypotheses, Reachability, Reproduction},
    tree::{Edit, TestEdit, WorkTree},
};

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    #[default]
    Hypotheses,
    Evidence,
    EvidenceReview,
    Directive,
    Patch,
    PatchReview,
    Done,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    format_version: u32,
    /// The [`case_key`], so that a checkpoint is never applied to a different case.
    case: String,
    /// The next stage to run.
    pub stage: Stage,
    /// How many times the evidence has been reviewed.
    pub rounds: u32,
    /// The investigators that still have work in this round.
    pub pending: Vec<Investigator>,
    pub objections: Vec<Objection>,
    pub hypotheses: Option<Hypotheses>,
    pub reachability: Option<Reachability>,
    pub reproduction: Option<Reproduction>,
    pub boundary: Option<Boundary>,
    pub probe_files: Vec<ProbeFile>,
    /// The edits of the patch so far.
    pub edits: Vec<Edit>,
    #[serde(default)]
    pub test_edits: Vec<TestEdit>,
    pub summary: String,
    pub report: Investigation,
}

impl State {
    /// Resumes from a checkpoint. Starts afresh if it is damaged, in another format or for another case.
    pub fn resume(checkpoint: Option<&str>, case: String, tree: &WorkTree) -> Self {
        match checkpoint.and_then(|json| serde_json::from_str::<Self>(json).ok()) {
            Some(mut state) if state.format_version == FORMAT_VERSION && state.case == case && state.fits(tree) => {
                // Never trust a verdict from a file: review the last patch again.
                if state.stage == Stage::Done && state.report.attempts.pop().is_some() {
                    state.stage = Stage::PatchReview;
                }
                state.report.resumed = true;
                state
            }
            _ => {
                let pending = vec![Investigator::Reachability, Investigator::Reproducer, Investigator::Boundary];
                Self { format_version: FORMAT_VERSION, case, pending, ..Self::default() }
            }
        }
    }

    /// Whether the tools would have allowed the state's probes and edits on this tree.
    fn fits(&self, tree: &WorkTree) -> bool {
        let Investigation { vulnerability, matrix, .. } = &self.report;
        let is_allowed =
            |edit: &Edit| vulnerability.as_ref().is_some_and(|model| !judges_the_patch(&edit.path, model, matrix));
        self.probe_files.iter().all(|file| file.path.starts_with(PROBES))
            && self.edits.iter().all(is_allowed)
            && self.test_edits.iter().all(|test| is_test(test.edit.path.as_bytes()))
            && self.patched(tree.clone()).and_then(|tree| tree.with_probes(&self.probe_files)).is_ok()
    }

    /// The tree with the patch so far, its tests included.
    pub fn patched(&self, tree: WorkTree) -> Result<WorkTree, String> {
        tree.with_edits(&self.edits)?.with_edits(self.test_edits.iter().map(|test| &test.edit))
    }

    pub fn drop_patch(&mut self) {
        (self.edits, self.test_edits) = Default::default();
    }

    /// Returns to the evidence review, discarding the diagnosis and everything based on it.
    pub fn forget_diagnosis(&mut self) {
        let Investigation { model, resumed, usage, .. } = std::mem::take(&mut self.report);
        self.report = Investigation { model, resumed, usage, ..Investigation::default() };
        (self.stage, self.rounds) = (Stage::EvidenceReview, 0);
        self.drop_patch();
    }

    pub fn checkpoint(&self) -> String {
        serde_json::to_string(self).expect("the state has only string keys")
    }
}

/// Hashes the inputs that a checkpoint is valid for. Saved checkpoints contain it, so it must not change.
pub(crate) fn case_key(commit: CommitId, report: &str, test: Option<&str>, model: &str) -> String {
    let question = serde_json::json!([commit, report, test, model]).to_string();
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(question.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_resumes_only_its_own_case() {
        let tree = WorkTree::of(&Default::default());
        let at_patch = || State { stage: Stage::Patch, ..State::resume(None, "a".into(), &tree) };
        let saved = at_patch().checkpoint();
        let later = saved.replace("\"format_version\":1", "\"format_version\":2");
        let edited = |path: &str, old: &str| {
            let edits = vec![Edit { path: path.into(), old: old.into(), new: "x".into() }];
            let report = Investigation { vulnerability: Some(Default::default()), ..Default::default() };
            State { edits, report, ..at_patch() }.checkpoint()
        };
        for (checkpoint, case, stage) in [
            (&saved[..], "a", Stage::Patch),
            (&saved, "b", Stage::Hypotheses),
            (&saved[..40], "a", Stage::Hypotheses),
            (&later, "a", Stage::Hypotheses),
            (&edited("a.c", ""), "a", Stage::Patch),
            (&edited("a.c", "gone"), "a", Stage::Hypotheses),
            (&edited("tests/a.c", ""), "a", Stage::Hypotheses),
        ] {
            assert_eq!(State::resume(Some(checkpoint), case.into(), &tree).stage, stage, "{checkpoint}");
        }
    }
}
