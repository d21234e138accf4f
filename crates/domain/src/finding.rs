//! The answer to "which commit fixed it?". Every output format is a rendering of one [`Finding`].

use serde::{Deserialize, Serialize};

use crate::{Code, CommitId, Consultation, Day, Sought};

named_enum! {
    Profile {
        Default = "default",
        /// The published PatchHolmes pipeline, kept as a baseline.
        Paper = "paper",
    }
}

named_enum! {
    Verdict {
        /// Sure enough to act on without reading the diff.
        Found = "found",
        Uncertain = "uncertain",
        NotFound = "not_found",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub advisory: Option<String>,
    pub aliases: Vec<String>,
    /// The repository as it was asked for, without credentials.
    pub repository: String,
    pub profile: Profile,
    pub verdict: Verdict,
    /// Best first, and filled whatever the verdict.
    pub candidates: Vec<Candidate>,
    #[serde(flatten)]
    pub fix: FixSet,
    /// The model's answer, if one was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<Consultation>,
    pub warnings: Vec<Warning>,
}

impl Finding {
    /// Returns the commits that a check should look for.
    pub fn sought(&self) -> Sought {
        let has = |candidate: &Candidate, code| candidate.evidence.iter().any(|evidence| evidence.is(code));
        // If a model overruled a confident ranker, still check for the ranker's fix, so that no alarm is lost.
        let overruled = self.candidates.iter().find(|candidate| has(candidate, Code::Overruled));
        let Some(pick) = overruled.or(self.candidates.first()).filter(|_| self.verdict != Verdict::NotFound) else {
            return Sought::default();
        };
        let named = self.fix.members.iter().filter(|member| member.matched_by.contains(&Relation::Confirmed));
        Sought {
            commits: [pick.commit].into_iter().chain(named.map(|member| member.commit)).collect(),
            // The paper's score is no probability.
            chance: (self.verdict != Verdict::Found).then(|| pick.confidence.clamp(0.0, 1.0)),
            vouched: overruled.is_some() || has(pick, Code::AgentPick),
            given: pick.evidence.iter().any(|evidence| evidence.source == Source::User),
            confirmed: pick.evidence.iter().any(|evidence| evidence.is(Code::Recorded)),
        }
    }
}

/// A commit whose vector is close to an advisory's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    pub commit: CommitId,
    pub cosine: f32,
}

/// The result of ranking alone, before the top candidate is expanded into a fix set.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking {
    pub verdict: Verdict,
    pub candidates: Vec<Candidate>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub commit: CommitId,
    /// The probability that this is the fix. Under the paper profile it is the lexical score instead.
    pub confidence: f64,
    pub subject: String,
    pub author: String,
    pub date: Day,
    pub evidence: Vec<Evidence>,
    /// Commits that make the same change elsewhere in the history.
    pub equivalents: Vec<Equivalent>,
    /// The first release that holds the commit, and the first that holds each equivalent.
    pub first_releases: Vec<String>,
}

named_enum! {
    /// Where a piece of evidence comes from.
    Source { Advisory = "advisory", Git = "git", User = "user", Model = "model" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub source: Source,
    /// A stable identifier for programs.
    pub code: String,
    pub text: String,
}

impl Evidence {
    pub fn new(source: Source, code: impl AsRef<str>, text: impl Into<String>) -> Self {
        Self { source, code: code.as_ref().into(), text: text.into() }
    }
}

named_enum! {
    /// How a commit was matched to another.
    Relation {
        PatchId = "patch_id",
        CherryPick = "cherry_pick",
        /// The same author, authoring time and subject, which git keeps through a rebase or cherry-pick.
        Authorship = "authorship",
        Merge = "merge",
        PullRequest = "pull_request",
        SimilarChange = "similar_change",
        /// Its message names the other commit.
        Citation = "citation",
        /// Both name the same advisory or ticket.
        SharedId = "shared_id",
        /// The advisory names it.
        Linked = "linked",
        Revert = "revert",
        /// It edits lines that the other commit added or edited.
        SameLines = "same_lines",
        /// The user names it.
        Confirmed = "confirmed",
        /// A named merge commit that brought in the fix's commits. Those are listed too, so the merge is not applied.
        Delivery = "delivery",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Equivalent {
    pub commit: CommitId,
    pub relation: Relation,
}

/// All the commits, releases and functions that belong to one fix.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FixSet {
    /// The original commits in the order in which they apply, then the backports.
    #[serde(rename = "fix_set")]
    pub members: Vec<FixMember>,
    pub release_lines: Vec<ReleaseLine>,
    pub functions: Vec<ChangedFunction>,
    /// An estimate, from the history of the lines that the fix changes.
    pub introduced_by: Option<Origin>,
}

named_enum! {
    Role { Fix = "fix", Backport = "backport", FollowUp = "follow_up", Reverted = "reverted" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FixMember {
    pub commit: CommitId,
    pub role: Role,
    pub subject: String,
    /// How it was matched. Empty for the commit that the search started from.
    pub matched_by: Vec<Relation>,
    pub first_release: Option<String>,
}

impl FixMember {
    /// Whether this is one of the original commits of the fix, not a backport, a reverted commit or a merge.
    pub fn is_part(&self) -> bool {
        matches!(self.role, Role::Fix | Role::FollowUp) && !self.matched_by.contains(&Relation::Delivery)
    }
}

named_enum! {
    LineState { Released = "released", Unreleased = "unreleased", NoBackport = "no_backport" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReleaseLine {
    /// The release series, such as `3.9`, or a branch name if the fix is not released there.
    pub line: String,
    pub state: LineState,
    /// The commits of the fix set on this release branch.
    pub commits: Vec<CommitId>,
    pub matched_by: Vec<Relation>,
    pub first_release: Option<String>,
    pub first_prerelease: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFunction {
    pub path: String,
    /// Qualified by its class or type, as in `StaticResource._handle`.
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub commit: CommitId,
    pub subject: String,
    pub first_release: Option<String>,
    /// Always true: history shows who wrote the lines, not when they became exploitable.
    pub estimate: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// A stable identifier for programs.
    pub code: String,
    pub message: String,
}

impl Warning {
    pub fn new(code: impl AsRef<str>, message: impl Into<String>) -> Self {
        Self { code: code.as_ref().into(), message: message.into() }
    }

    /// Returns a warning if the patch has CRLF line endings, which `git am` would damage.
    pub fn crlf(patch: &[u8]) -> Option<Self> {
        let warning = || Self::new("crlf", "the patch has CRLF line endings: apply it with `git am --keep-cr`");
        memchr::memmem::find(patch, b"\r\n").map(|_| warning())
    }
}

/// Why one commit won or lost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub candidate: Candidate,
    /// From 1.
    pub rank: u32,
    /// The winner, or the runner-up if the commit itself won.
    pub rival: Option<Candidate>,
    /// Largest difference first.
    pub factors: Vec<Factor>,
}

/// What one family of features adds to the log-odds of a candidate and of its rival.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    pub family: String,
    pub meaning: String,
    pub candidate: f64,
    pub rival: f64,
}
