//! The commands. Each has a module with its options and its `run` method.

mod advisory;
mod cache;
mod check;
mod completions;
mod confirm;
mod db;
mod decisions;
mod eval;
mod explain;
mod find;
mod index;
mod locate;
mod manual;
mod mcp;
pub mod repair;
pub mod scan;
mod serve;
mod versions;

use clap::Subcommand;

use crate::{failure::Failure, settings::Settings};

#[derive(Subcommand)]
pub enum Command {
    /// Find the commit that fixed an advisory
    Find(Box<find::Find>),
    /// Check whether a version, a git ref or a folder is affected
    Check(Box<check::Check>),
    /// Check every release, and estimate which commit introduced the vulnerability
    Versions(Box<versions::Versions>),
    /// Check a folder's vendored code, a fork, or everything in an SBOM, a scanner's report or a list
    Scan(scan::Scan),
    /// Print an advisory as it was parsed
    Advisory(advisory::Show),
    /// Fill or update the offline advisory database
    Db(db::Db),
    /// Record which commits are the fix, for later runs
    Confirm(Box<confirm::Confirm>),
    /// Manage the decisions that your team shares
    #[command(subcommand)]
    Decisions(decisions::Decisions),
    /// Rank the files most likely to hold the vulnerability, when there is no fix yet
    Locate(Box<locate::Locate>),
    /// Port the fix to your version, or have a language model write one, and test it
    Repair(Box<repair::Repair>),
    /// Show why a commit was ranked where it was
    Explain(explain::Explain),
    /// Index a repository now, so that later commands are fast
    Index(index::Index),
    /// Score find or repair on your own labelled cases
    #[command(subcommand)]
    Eval(eval::Eval),
    /// List or remove stored indexes and clones
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Serve the commands to an AI assistant, over MCP on standard input and output
    Mcp(mcp::Mcp),
    /// Run the services as a gRPC server
    Serve(Box<serve::Serve>),
    /// Print a shell's completion script
    Completions(completions::Completions),
    /// Write a man page for each command
    Manual(manual::Manual),
}

impl Command {
    pub fn is_long_running(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Scan(_))
    }

    /// Whether it may run test commands without `--allow-commands`, because the user gives them directly.
    pub fn runs_commands(&self) -> bool {
        matches!(self, Self::Repair(_) | Self::Eval(eval::Eval::Repairs(_)))
    }

    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        match self {
            Self::Find(command) => command.run(settings).await,
            Self::Check(command) => command.run(settings).await,
            Self::Versions(command) => command.run(settings).await,
            Self::Scan(command) => command.run(settings).await,
            Self::Advisory(command) => command.run(settings).await,
            Self::Db(command) => command.run(settings).await,
            Self::Confirm(command) => command.run(settings).await,
            Self::Decisions(command) => command.run(settings).await,
            Self::Locate(command) => command.run(settings).await,
            Self::Repair(command) => command.run(settings).await,
            Self::Explain(command) => command.run(settings).await,
            Self::Index(command) => command.run(settings).await,
            Self::Eval(command) => command.run(settings).await,
            Self::Completions(command) => command.run(),
            Self::Manual(command) => command.run(),
            Self::Cache(command) => command.run(settings).await,
            Self::Mcp(command) => command.run(settings).await,
            Self::Serve(command) => command.run(settings).await,
        }
    }
}
