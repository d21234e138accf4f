//! The answer to "give me a patch for my version".

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Code, CommitId, Investigation, NewNames, PathKind, Warning};

named_enum! {
    RepairStatus {
        /// The test command, or an investigation's probes, showed the flaw without the patch and passed with it.
        Verified = "verified",
        /// There is a patch, but nothing showed that it works.
        Unverified = "unverified",
        /// There is no patch.
        Failed = "failed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub advisory: Option<String>,
    /// The version or ref, as it was asked for.
    pub at: String,
    /// The commit that the patch applies to.
    pub commit: CommitId,
    pub status: RepairStatus,
    /// The reason for the status, as a stable identifier for programs.
    pub code: String,
    pub reason: String,
    /// The commits of the fix, in the order in which they were ported.
    pub commits: Vec<PortedCommit>,
    pub runs: Vec<TestRun>,
    /// Present if a model was asked for the patch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub investigation: Option<Investigation>,
    /// The runs of a hidden test that scores the repair: without the patch, then with it if there is one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_runs: Vec<TestRun>,
    pub warnings: Vec<Warning>,
    /// The patch series for `git am`. It is either complete or empty.
    #[serde(skip)]
    pub patch: BString,
}

impl Repair {
    /// Starts a repair. Its status is `failed` until a fix is ported or written.
    pub fn begun(advisory: Option<String>, at: &str, commit: CommitId) -> Self {
        Self {
            advisory,
            at: at.into(),
            commit,
            status: RepairStatus::Failed,
            code: Code::NoFix.to_string(),
            reason: "no commit is likely to be the fix; `patchsleuth locate` ranks the files at fault".into(),
            commits: Vec::new(),
            runs: Vec::new(),
            investigation: None,
            hidden_runs: Vec::new(),
            warnings: Vec::new(),
            patch: BString::default(),
        }
    }

    pub fn conclude(&mut self, status: RepairStatus, code: &str, reason: impl Into<String>) {
        (self.status, self.code, self.reason) = (status, code.into(), reason.into());
        if status == RepairStatus::Failed {
            self.patch.clear();
        }
    }

    pub fn fail(&mut self, code: impl AsRef<str>, reason: impl Into<String>) {
        self.conclude(RepairStatus::Failed, code.as_ref(), reason);
    }

    /// Records the result of porting, and sets the status from it.
    pub fn ported(&mut self, commits: Vec<PortedCommit>, patch: BString) {
        (self.commits, self.patch) = (commits, patch);
        let paths = |state| -> Vec<&[u8]> {
            let files = self.commits.iter().flat_map(|commit| &commit.files);
            files.filter(|file| file.state == state).map(|file| file.path.as_bytes()).collect()
        };
        let is_code = |path: &&[u8]| !PathKind::serves_tests(path) && !PathKind::is_prose(path);
        let [conflicts, ported, present] = [PortState::Conflict, PortState::Ported, PortState::Present].map(paths);
        if conflicts.iter().any(is_code) {
            self.fail(Code::Conflict, "some hunks of the fix do not port");
        } else if !ported.iter().any(is_code) && present.iter().any(is_code) {
            self.fail("already_fixed", "the target has the fix's code already");
        } else if !conflicts.is_empty() {
            self.fail(
                Code::Conflict,
                "the fix's code ports and its tests do not; exclude the tests to port the code alone",
            );
        } else if !ported.iter().any(is_code) {
            self.fail("nothing_to_port", "no change to the code is left to port");
        } else {
            self.conclude(RepairStatus::Unverified, "not_tested", "the fix was ported, and no test was run");
        }
    }

    /// Sets the status from the last two test runs: without the patch, then with it.
    pub fn tested(&mut self, new_names: &NewNames) {
        use RepairStatus::{Failed, Unverified, Verified};
        let [.., before, after] = &self.runs[..] else { return };
        let (status, code, verdict) = match (before.exit_status, after.exit_status) {
            (Some(0), Some(0)) => (Unverified, "passes_without_fix", "the test does not show the flaw"),
            (Some(126 | 127), Some(0 | 126 | 127)) => {
                (Unverified, "test_not_run", "a program that the test needs is missing")
            }
            (_, Some(0)) if new_names.may_explain(&before.output, &after.output) => {
                (Unverified, "test_needs_fix", "the test needs code that the fix adds, so its failure shows no flaw")
            }
            (_, Some(0)) => (Verified, "tests_pass", "the test shows the flaw, and the patch removes it"),
            (_, None) => (Failed, Code::TestStopped.as_str(), "the test did not finish"),
            _ => (Failed, Code::TestsFail.as_str(), "the test does not pass"),
        };
        let reason = format!("{verdict} (without the fix: {}; with it: {})", before.ending(), after.ending());
        self.conclude(status, code, reason);
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortedCommit {
    pub commit: CommitId,
    pub subject: String,
    pub files: Vec<PortedFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortedFile {
    /// The file's path in the original fix.
    pub path: String,
    pub state: PortState,
    /// The files in the target that received its changes.
    pub ported_to: Vec<String>,
    /// The adjustments needed beyond a plain three-way merge. A reviewer should look at these.
    pub adaptations: Vec<Adaptation>,
    pub rejected: Vec<RejectedHunk>,
}

named_enum! {
    PortState {
        Ported = "ported",
        /// The target has these changes already.
        Present = "present",
        /// The user excluded it, or it is a changelog or document that does not merge.
        LeftOut = "left_out",
        Conflict = "conflict",
    }
}

named_enum! {
    Adaptation {
        MovedFile = "moved_file",
        MovedCode = "moved_code",
        /// The lines beside a change differ.
        ChangedContext = "changed_context",
        /// The changed lines differ in the target too, but in other words than those that the fix changes.
        MergedWords = "merged_words",
        RenamedIdentifiers = "renamed_identifiers",
        Whitespace = "whitespace",
        /// An import that the new lines need was added to the target's imports.
        AddedImport = "added_import",
        /// A change that affects only comments could not be placed, and was skipped.
        SkippedComment = "skipped_comment",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RejectedHunk {
    pub reason: String,
    /// The hunk as a unified diff. Empty if the whole file was rejected.
    pub hunk: String,
}

named_enum! {
    TestStage {
        /// The target with the fix's tests, and without the rest of the fix.
        Before = "before",
        After = "after",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    pub stage: TestStage,
    pub command: String,
    pub sandboxed: bool,
    /// `None` when a limit stopped the command.
    pub exit_status: Option<i32>,
    pub stopped_by: Option<String>,
    pub milliseconds: u64,
    /// The end of what it printed.
    pub output: String,
}

impl TestRun {
    /// Whether the test failed for a reason other than a command that could not be started.
    pub fn shows_a_flaw(&self) -> bool {
        !matches!(self.exit_status, Some(0 | 126 | 127))
    }

    pub fn ending(&self) -> String {
        match (self.exit_status, &self.stopped_by) {
            (Some(status), _) => format!("exit {status}"),
            (None, limit) => format!("stopped at the {} limit", limit.as_deref().unwrap_or("sandbox's")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{PortState::*, RepairStatus::*, *};

    fn ported(files: &[(&str, PortState)]) -> Repair {
        let commit = "a".repeat(40).parse().unwrap();
        let file = |&(path, state): &(&str, _)| PortedFile {
            path: path.into(),
            state,
            ported_to: Vec::new(),
            adaptations: Vec::new(),
            rejected: Vec::new(),
        };
        let mut repair = Repair::begun(None, "1.0", commit);
        let files = files.iter().map(file).collect();
        repair.ported(vec![PortedCommit { commit, subject: String::new(), files }], "patch".into());
        repair
    }

    #[test]
    fn there_is_a_patch_only_if_code_ported_and_nothing_conflicts() {
        for (code, test, expected) in [
            (Ported, Ported, "not_tested"),
            (Ported, LeftOut, "not_tested"),
            (Ported, Conflict, "conflict"),
            (Conflict, Ported, "conflict"),
            (Present, Ported, "already_fixed"),
            (Present, Conflict, "already_fixed"),
            (LeftOut, Ported, "nothing_to_port"),
        ] {
            let repair = ported(&[("src/a.c", code), ("tests/crash.png", test)]);
            assert_eq!((&*repair.code, repair.patch.is_empty()), (expected, expected != "not_tested"));
        }
    }

    #[test]
    fn verified_means_failing_before_and_passing_after() {
        for (before, after, status) in [
            (Some(1), Some(0), Verified),
            (None, Some(0), Verified),
            (Some(0), Some(0), Unverified),
            (Some(127), Some(127), Unverified),
            (Some(127), Some(0), Unverified),
            (Some(1), Some(1), Failed),
            (Some(0), Some(1), Failed),
            (Some(1), None, Failed),
        ] {
            let mut repair = ported(&[("a.c", Ported)]);
            repair.runs.extend([(TestStage::Before, before), (TestStage::After, after)].map(|(stage, exit_status)| {
                let (command, output) = Default::default();
                TestRun { stage, command, sandboxed: true, exit_status, stopped_by: None, milliseconds: 0, output }
            }));
            repair.tested(&NewNames::default());
            assert_eq!((repair.status, repair.patch.is_empty()), (status, status == Failed), "{before:?} {after:?}");
        }
    }
}
