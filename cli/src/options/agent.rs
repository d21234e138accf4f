//! The options that say when a model is asked to pick the fix, and the files that its traces go to and come from.

use std::path::{Path, PathBuf};

use clap::Args;
use patchsleuth_domain::{Ability, AgentMode, AgentOptions, Finding, Warning};

use crate::{failure::Failure, files::read_limited};

const MAX_TRACE_BYTES: usize = 16 << 20;

/// The options that apply to every advisory of a run.
#[derive(Args, Clone, Default)]
pub struct AgentArgs {
    /// When to ask the language model: "auto" (if the ranker is not sure), "always" or "never" [default: auto]
    #[arg(long = "agent", id = "agent", value_name = "WHEN")]
    pub mode: Option<AgentMode>,
    /// The number of candidates shown to the model [default: 12, or 100 with --profile paper]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100), hide_short_help = true)]
    agent_list: Option<u32>,
    /// The maximum number of turns in a conversation [default: 15]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=200), hide_short_help = true)]
    agent_turns: Option<u32>,
    /// The maximum number of tokens in a conversation, over all its turns [default: 500000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), hide_short_help = true)]
    agent_tokens: Option<u64>,
    /// The time limit for a conversation [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..), hide_short_help = true)]
    agent_seconds: Option<u32>,
    /// Disable one of the model's tools, such as search_commits. "diff_text" hides the diff in read_commit
    #[arg(long, value_name = "TOOL", value_delimiter = ',', hide_short_help = true)]
    agent_without: Vec<Ability>,
}

impl AgentArgs {
    pub fn options(&self) -> AgentOptions {
        AgentOptions {
            mode: self.mode,
            list_length: self.agent_list,
            turns: self.agent_turns,
            tokens: self.agent_tokens,
            seconds: self.agent_seconds,
            without: self.agent_without.clone(),
            ..AgentOptions::default()
        }
    }
}

/// The options for a single conversation with the model.
#[derive(Args)]
pub struct ConversationArgs {
    /// Skip the search, and have the model choose among these commits; may be repeated
    #[arg(long, value_name = "COMMIT", value_delimiter = ',', hide_short_help = true)]
    candidate: Vec<String>,
    /// Write the conversation with the model to this file
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    trace: Option<PathBuf>,
    /// Replay the model's replies from a file that --trace wrote
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    replay: Option<PathBuf>,
}

impl ConversationArgs {
    pub fn options(&self, agent: &AgentArgs) -> Result<AgentOptions, Failure> {
        // Check the path first, so that a paid conversation is not wasted.
        if let Some(path) = &self.trace {
            let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
            if path.is_dir() || !folder.is_dir() {
                return Err(Failure::BadInput(format!("--trace {} is not a file in a folder", path.display())));
            }
        }
        let replay = self.replay.as_deref().map(read_trace).transpose()?;
        Ok(AgentOptions {
            candidates: self.candidate.clone(),
            keep_trace: self.trace.is_some(),
            replay,
            ..agent.options()
        })
    }

    /// A trace that cannot be written is a warning, so that the finding is not lost with it.
    pub fn save_trace(&self, finding: &mut Finding) {
        let Some(path) = &self.trace else { return };
        let cause = match finding.agent.as_ref().and_then(|agent| agent.trace.as_ref()) {
            Some(trace) => std::fs::write(path, trace).err().map(|error| error.to_string()),
            None => Some("no model was asked".to_owned()),
        };
        let warning = |cause| Warning::new("no_trace", format!("{} was not written: {cause}", path.display()));
        finding.warnings.extend(cause.map(warning));
    }
}

fn read_trace(path: &Path) -> Result<String, Failure> {
    let refuse = |cause: String| Failure::BadInput(format!("cannot read the trace {}: {cause}", path.display()));
    let bytes = read_limited(path, MAX_TRACE_BYTES).map_err(|error| refuse(error.to_string()))?;
    let json =
        patchsleuth_formats::decode(&bytes, MAX_TRACE_BYTES).map_err(|error| refuse(error.to_string()))?.to_string();
    patchsleuth_conversation::Trace::from_json(&json).map_err(|invalid| refuse(invalid.to_string()))?;
    Ok(json)
}
