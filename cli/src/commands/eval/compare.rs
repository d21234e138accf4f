//! `patchsleuth eval compare`.

use std::path::PathBuf;

use clap::Args;
use patchsleuth_evaluation::{Comparison, read_outcomes};

use super::{Cutoffs, read};
use crate::{
    failure::Failure,
    view::{self, Format, Page},
};

#[derive(Args)]
pub struct Compare {
    /// A file that `eval run --output` wrote
    first: PathBuf,
    /// A second such file, for the same cases
    second: PathBuf,
    #[command(flatten)]
    cutoffs: Cutoffs,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Compare {
    pub fn run(self) -> Result<(), Failure> {
        let (first, second) = (read("run", &self.first, read_outcomes)?, read("run", &self.second, read_outcomes)?);
        let comparison = Comparison::of(&first, &second, &self.cutoffs.ascending())
            .map_err(|unpaired| Failure::BadInput(unpaired.to_string()))?;
        self.format.print(&comparison, |comparison| {
            let mut page = Page::default();
            let names = [&self.first, &self.second].map(|path| path.display().to_string());
            view::scores::comparison(&mut page, &names[0], &names[1], comparison);
            page
        })
    }
}
