//! The ancestors of the checked commit.

use patchsleuth_index::{CommitSet, Ordinal};

use crate::context::FixContext;

/// The checked commit and its ancestors. The history is unknown when a plain folder is checked.
pub struct History(Option<CommitSet>);

impl History {
    pub fn of(context: &FixContext, commit: Option<Ordinal>) -> Self {
        Self(commit.map(|commit| context.graph.ancestors([commit])))
    }

    pub fn is_known(&self) -> bool {
        self.0.is_some()
    }

    pub fn holds(&self, commit: Ordinal) -> bool {
        self.0.as_ref().is_some_and(|history| history.contains(commit))
    }
}
