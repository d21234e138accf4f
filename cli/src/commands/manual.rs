//! `patchsleuth manual`.

use std::path::PathBuf;

use clap::Args;

use crate::{Cli, failure::Failure};

#[derive(Args)]
pub struct Manual {
    /// The folder for the pages, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Manual {
    pub fn run(self) -> Result<(), Failure> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::documented(), &self.folder))
            .map_err(|error| Failure::BadInput(format!("cannot write to {}: {error}", self.folder.display())))
    }
}
