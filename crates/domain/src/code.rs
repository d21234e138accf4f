//! The codes of warnings, reasons, doubts, evidence and repairs that the program branches on. Codes that are only
//! displayed are plain strings.

use crate::{Doubt, Evidence, Repair, Warning};

named_enum! {
    Code {
        AdvisoryDisagrees = "advisory_disagrees",
        AffectedLineOmitted = "affected_line_omitted",
        AgentBudgetSpent = "agent_budget_spent",
        AgentFailed = "agent_failed",
        /// A model picked the commit.
        AgentPick = "agent_pick",
        AlreadyFixed = "already_fixed",
        AssumedCoverage = "assumed_coverage",
        BeforeFix = "before_fix",
        CodeNotWrittenYet = "code_not_written_yet",
        /// The user names the commit as the fix.
        Confirmed = "confirmed",
        Conflict = "conflict",
        DenseIncomplete = "dense_incomplete",
        DenseUnavailable = "dense_unavailable",
        Diagnosed = "diagnosed",
        File = "file",
        FixInListedRelease = "fix_in_listed_release",
        FixReverted = "fix_reverted",
        /// A VEX statement says that the component is fixed.
        Fixed = "fixed",
        FixedReleaseLacksFix = "fixed_release_lacks_fix",
        FixedVersion = "fixed_version",
        FollowUpMissing = "follow_up_missing",
        Ignored = "ignored",
        Interrupted = "interrupted",
        IntroducedLater = "introduced_later",
        LinkedCommitMissing = "linked_commit_missing",
        LinkedCommitNotAFix = "linked_commit_not_a_fix",
        LinkedCommitUnreleased = "linked_commit_unreleased",
        NoAdvisorySource = "no_advisory_source",
        NoFix = "no_fix",
        NoRecord = "no_record",
        NoRepository = "no_repository",
        NotAffected = "not_affected",
        OsPackage = "os_package",
        /// The ranker is sure of the commit, and a model is not.
        Overruled = "agent_dissent",
        /// The commit is stored as the confirmed fix, not just named for this run.
        Recorded = "recorded",
        RevertedFix = "reverted_fix",
        TestStopped = "test_stopped",
        TestsFail = "tests_fail",
        UncertainFix = "uncertain_fix",
        Variant = "variant",
    }
}

impl AsRef<str> for Code {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

macro_rules! coded {
    ($($name:ident),+) => {$(
        impl $name {
            pub fn is(&self, code: Code) -> bool {
                self.code == code.as_str()
            }
        }
    )+};
}

coded!(Warning, Evidence, Doubt, Repair);

impl Warning {
    /// Whether the warning says that git contradicts the advisory.
    pub fn is_contradiction(&self) -> bool {
        use Code::*;
        let about_links = [LinkedCommitMissing, LinkedCommitNotAFix, LinkedCommitUnreleased];
        let about_versions = [FixedReleaseLacksFix, AffectedLineOmitted, IntroducedLater, FixReverted];
        about_links.into_iter().chain(about_versions).any(|code| self.is(code))
    }

    /// Whether the warning reports a temporary failure, so that the same search may do better later.
    pub fn may_pass(&self) -> bool {
        use Code::*;
        [AgentFailed, DenseIncomplete, DenseUnavailable].into_iter().any(|code| self.is(code))
    }
}
