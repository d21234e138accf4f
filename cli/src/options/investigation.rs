//! The options that say when a model writes a patch, and within what limits.

use clap::{Args, value_parser};
use patchsleuth_domain::{AgentMode, InvestigationOptions};

#[derive(Args)]
pub struct InvestigationArgs {
    /// When the language model writes the patch: "auto" (if no fix can be ported), "always" (without looking for a fix)
    /// or "never"
    #[arg(long, value_name = "WHEN")]
    agent: Option<AgentMode>,
    /// The maximum number of diagnosis rounds, and of attempts at a patch [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=20), hide_short_help = true)]
    agent_rounds: Option<u32>,
    /// The maximum number of turns in each conversation [default: 30]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=200), hide_short_help = true)]
    agent_turns: Option<u32>,
    /// The maximum number of tokens in a repair, over all its conversations [default: 3000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..), hide_short_help = true)]
    agent_tokens: Option<u64>,
    /// The time limit for the model's work on a repair [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..), hide_short_help = true)]
    agent_seconds: Option<u32>,
}

impl InvestigationArgs {
    pub fn options(&self) -> InvestigationOptions {
        InvestigationOptions {
            mode: self.agent,
            rounds: self.agent_rounds,
            turns: self.agent_turns,
            tokens: self.agent_tokens,
            seconds: self.agent_seconds,
            ..InvestigationOptions::default()
        }
    }
}
