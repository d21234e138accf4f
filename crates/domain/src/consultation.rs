//! Asking a model to choose among the candidates: what the caller wants of it, and what came of it.

use serde::{Deserialize, Serialize};

use crate::{Code, CommitId, Invalid, Profile, Ranking, Verdict};

named_enum! {
    /// When a configured model is asked.
    AgentMode { Auto = "auto", Always = "always", Never = "never" }
}

named_enum! {
    /// What can be taken from the agent, to measure what it adds.
    Ability {
        ListCandidates = "list_candidates",
        ReadCommit = "read_commit",
        ReadFileDiff = "read_file_diff",
        SearchCommits = "search_commits",
        FileHistory = "file_history",
        FindString = "find_string",
        CommitParents = "commit_parents",
        SubmitAnswer = "submit_answer",
        /// The diff in what `read_commit` returns, which leaves the message and the list of files.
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
    /// A trace whose replies stand in for the model's.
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

    /// The request makes no sense without the agent.
    pub fn insists(&self) -> bool {
        self.mode == Some(AgentMode::Always) || !self.candidates.is_empty() || self.replay.is_some()
    }

    /// The paper's retrieval gives no calibrated verdict, so its agent sees every advisory.
    pub fn asks(&self, profile: Profile, ranking: &Ranking) -> bool {
        let unsure = profile == Profile::Paper || ranking.verdict != Verdict::Found;
        // A model never overrules the user.
        let open = ranking.candidates.first().is_some_and(|best| best.evidence.iter().all(|e| !e.is(Code::Confirmed)));
        self.mode != Some(AgentMode::Never) && open && (unsure || self.insists())
    }

    /// How many of the ranker's candidates a conversation draws on. By default, copies are dropped and pages follow.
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
    /// The model's own words.
    pub reasoning: String,
    /// Why there is no answer.
    pub problem: Option<String>,
    /// In the order in which they were first read.
    pub inspected: Vec<CommitId>,
    pub calls: Vec<ToolCall>,
    pub usage: ModelUsage,
    /// The server's context window, where that turned out smaller than stated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub small_window: Option<u64>,
    /// The whole conversation as JSON, if it was asked for.
    #[serde(skip)]
    pub trace: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    /// As the model wrote them.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelUsage {
    pub turns: u32,
    pub input_tokens: u64,
    /// The part of the input that the server had cached.
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// The server left counts out, so some are estimated.
    pub estimated: bool,
    /// `None` unless prices were given or the server reports a cost.
    pub cost: Option<f64>,
}
