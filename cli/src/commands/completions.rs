//! `patchsleuth completions`.

use clap::Args;
use clap_complete::Shell;

use crate::{Cli, failure::Failure, view};

#[derive(Args)]
pub struct Completions {
    /// The shell to print the script for
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<(), Failure> {
        // The generator panics if a write fails, as one to a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::documented(), "patchsleuth", &mut script);
        view::write(&script)
    }
}
