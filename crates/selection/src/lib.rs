//! Listwise selection: a model surveys the candidates, reads some of them and names the fix.
//!
//! [`Selection`] holds the conversation, and [`render`] writes commits for a model to read.
//! Under the paper profile this is Phase 2 of PatchHolmes.

mod browsing;
mod commits;
mod list;
mod prompts;
mod reading;
pub mod render;
mod select;
mod tools;

pub use browsing::{CommitParents, FileHistory, FindString, SearchCommits};
pub use commits::{Commits, ReadError};
pub use select::Selection;
