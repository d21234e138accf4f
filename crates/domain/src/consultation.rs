//! The options for asking a model to choose among the candidates, and the result.

use serde::{Deserialize, Serialize};

use crate::{Code, CommitId, Invalid, Profile, Ranking, Verdict};

named_enum! {
    /// When a configured model is asked.
    AgentMode { Auto = "auto", Always = "always", Never = "never" }
}

named_enum! {
    /// A capability that can be switched off, to measure what it contributes.
    Ability {
        ListCandidates = "list_candidates",
        ReadCommit = "read_commit",
        ReadFileDiff = "read_file_diff",
        SearchCommits = "search_commits",
        FileHistory = "file_history",
        FindString = "find_string",
        CommitParents = "commit_parents",
        SubmitAnswer = "submit_answer",
        /// The diff in `read_commit`'s output. Without it, only the message and the list of files are shown.
        DiffText = "diff_text",
    }
}

/// `None` leaves a limit at its default.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AgentOptions {
    pub mode: Option<AgentMode>,
    /// Commits to choose among, in place of the ranker's.
    pub candidates: Vec<String>,
    /// How many candidates the model is shown.
    pub list_length: Option<u32>,
    pub turns: Option<u32>,
    pub tokens: Option<u64>,
    pub seconds: Option<u32>,
    pub without: Vec<Ability>,
    pub keep_trace: bool,
    /// A recorded trace to replay instead of asking the model.
    pub replay: Option<String>,
}

impl AgentOptions {
    pub const MAX_CANDIDATES: usize = 100;

    pub fn validate(&self) -> Result<(), Invalid> {
        if self.candidates.len() > Self::MAX_CANDIDATES {
            return Err(Invalid(format!("at most {} candidates can be given", Self::MAX_CANDIDATES)));
        }
        if self.mode == Some(AgentMode::Never) && self.insists() {
            return Err(Invalid("given candidates and replays need the agent, which is switched off".into()));
        }
        Ok(())
    }

    /// Whether the request requires the agent, whatever the ranker's verdict.
    pub fn insists(&self) -> bool {
        self.mode == Some(AgentMode::Always) || !self.candidates.is_empty() || self.replay.is_some()
    }

    /// Whether to ask the model. Under the paper profile it is always asked, since that has no calibrated verdict.
    pub fn asks(&self, profile: Profile, ranking: &Ranking) -> bool {
        let unsure = profile == Profile::Paper || ranking.verdict != Verdict::Found;
        // A model never overrules the user.
        let open = ranking.candidates.first().is_some_and(|best| best.evidence.iter().all(|e| !e.is(Code::Confirmed)));
        self.mode != Some(AgentMode::Never) && open && (unsure || self.insists())
    }

    /// How many of the ranker's candidates are passed to the agent. The default profile needs more than one list,
    /// because it drops duplicates and offers further pages.
    pub fn pool_size(&self, profile: Profile) -> usize {
        if profile == Profile::Paper { self.list_length(profile) } else { 2 * Self::MAX_CANDIDATES }
    }

    pub fn list_length(&self, profile: Profile) -> usize {
        let usual = if profile == Profile::Paper || !self.candidates.is_empty() { Self::MAX_CANDIDATES } else { 12 };
        self.list_length.map_or(usual, |length| (length as usize).clamp(1, Self::MAX_CANDIDATES))
    }
}

named_enum! {
    AgentAnswer {
        Picked = "picked",
        NoneOfThese = "none_of_these",
        /// The model used up a budget, or stopped.
        Unanswered = "unanswered",
        /// The model's server or the repository failed.
        Failed = "failed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Consultation {
    pub model: String,
    pub answer: AgentAnswer,
    /// The model's picks, the main one first.
    pub commits: Vec<CommitId>,
    /// The model's explanation.
    pub reasoning: String,
    /// Why there is no answer.
    pub problem: Option<String>,
    /// The commits that the model read, in the order in which it first read them.
    pub inspected: Vec<CommitId>,
    pub calls: Vec<ToolCall>,
    pub usage: ModelUsage,
    /// The server's context window, if it turned out smaller than configured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub small_window: Option<u64>,
    /// The whole conversation as JSON, if it was asked for.
    #[serde(skip)]
    pub trace: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    /// The arguments as the model wrote them.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelUsage {
    pub turns: u32,
    pub input_tokens: u64,
    /// The part of the input that the server had cached.
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// Whether some counts are estimates, because the server did not report them.
    pub estimated: bool,
    /// `None` unless prices were given or the server reports a cost.
    pub cost: Option<f64>,
}
