//! `patchsleuth eval`: measures the product on a user's own labelled cases.

mod cases;
mod compare;
mod repairs;
mod run;
mod variant;

use std::path::Path;

use clap::{Args, Subcommand};
use patchsleuth_evaluation::{CUTOFFS, MAX_FILE, ReadError};

use crate::{failure::Failure, files::read_limited, settings::Settings};

#[derive(Subcommand)]
pub enum Eval {
    /// Run find on labelled cases and score its answers
    Run(Box<run::Run>),
    /// Run repair on your own cases and score it with hidden tests
    Repairs(repairs::Repairs),
    /// Test whether two saved runs differ by more than chance
    Compare(compare::Compare),
    /// Make labelled cases from OSV records that link their fixes
    Cases(cases::Cases),
}

impl Eval {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        match self {
            Self::Run(command) => command.run(settings).await,
            Self::Repairs(command) => command.run(settings).await,
            Self::Compare(command) => command.run(),
            Self::Cases(command) => command.run(),
        }
    }
}

#[derive(Args)]
struct Cutoffs {
    /// The values of K for recall@K and NDCG@K
    #[arg(long, value_name = "K,...", value_delimiter = ',', default_values_t = CUTOFFS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    cutoffs: Vec<u32>,
}

impl Cutoffs {
    fn ascending(&self) -> Vec<u32> {
        std::collections::BTreeSet::from_iter(self.cutoffs.iter().copied()).into_iter().collect()
    }
}

/// Reads a file of records, or standard input for `-`.
fn read<T>(what: &str, path: &Path, parse: fn(&[u8]) -> Result<T, ReadError>) -> Result<T, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::BadInput(format!("cannot read the {what} {}: {cause}", path.display()))
    };
    parse(&read_limited(path, MAX_FILE).map_err(|error| refuse(&error))?).map_err(|error| refuse(&error))
}
