//! The commands. Each has a file with its options and its run.

mod advisory;
mod cache;
mod check;
mod completions;
mod confirm;
mod db;
mod decisions;
mod eval;
mod explain;
pub mod find;
mod index;
mod locate;
mod manual;
mod mcp;
pub mod repair;
mod repair_tree;
pub mod scan;
mod serve;
mod versions;

use clap::Subcommand;

use crate::{failure::Failure, settings::Settings};

#[derive(Subcommand)]
pub enum Command {
    /// Find the commit that fixed an advisory
    Find(Box<find::Find>),
    /// Tell whether a version, a ref or a folder is affected
    Check(Box<check::Check>),
    /// Tell the same of every release, and estimate where the flaw came in
    Versions(Box<versions::Versions>),
    /// Check the vendored code in a folder, a fork, or everything in an SBOM, a scanner's report or a list
    Scan(scan::Scan),
    /// Print an advisory as it was understood
    Advisory(advisory::Show),
    /// Fill or update the offline advisory database
    Db(db::Db),
    /// Keep your decision on which commits are the fix, for later runs
    Confirm(Box<confirm::Confirm>),
    /// List, record, withdraw, export and import the decisions that your team shares
    #[command(subcommand)]
    Decisions(decisions::Decisions),
    /// Rank the files that are likeliest at fault, where there is no fix
    Locate(Box<locate::Locate>),
    /// Port the fix to your version, or have a model write one, and test it
    Repair(Box<repair::Repair>),
    /// Tell why a commit won or lost
    Explain(explain::Explain),
    /// Index a repository now, so that later commands answer at once
    Index(index::Index),
    /// Score find or repair on your own labelled cases
    #[command(subcommand)]
    Eval(eval::Eval),
    /// Show or free what is stored
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Offer the commands as tools to an assistant, over MCP on standard input and output
    Mcp(mcp::Mcp),
    /// Run the services behind a gRPC port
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

    /// These run commands for the user who typed them, so they need no leave.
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
