//! The scores of several runs over the same cases.

use serde::Serialize;

use crate::{Comparison, Summary};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub runs: Vec<Scored>,
}

#[derive(Debug, Serialize)]
pub struct Scored {
    /// The options that distinguish this run.
    pub variant: String,
    #[serde(flatten)]
    pub summary: Summary,
    /// The comparison with the first run. `None` for the first run itself.
    pub against_first: Option<Comparison>,
}
