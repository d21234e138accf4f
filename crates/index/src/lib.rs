//! The stored index of a repository, with BM25 scoring, the [`query`] made from an advisory, and a package's
//! [`Releases`].
//!
//! A [`Store`] is one repository's folder. It contains immutable segments, each with the terms and [`Facts`] of some
//! commits, and [`Generation`]s, each of which joins segments to the commit graph of one state of the refs.

pub mod best;
pub mod bm25;
mod build;
mod bundle;
mod definition;
mod facts;
mod file_terms;
mod generation;
mod graph;
mod home;
mod key;
mod names;
mod postings;
pub mod query;
mod releases;
mod segment;
mod store;
pub mod terms;

pub use build::Progress;
pub use facts::{Facts, Flag};
pub use file_terms::{BlobTerms, FileTerms, TermId};
pub use generation::{Generation, Summary};
pub use graph::{CommitSet, Graph, NamedCommit, Ordinal};
pub use home::Home;
pub use key::Key;
pub use postings::Sample;
pub use releases::{Release, Releases};
pub use segment::Field;
pub use store::{Store, Stored, WriteLock};

/// The version of the file layout. An index with another version is rebuilt.
pub const FORMAT_VERSION: u32 = 1;
/// The version of what is indexed and how it is split into terms. An index with another version is rebuilt.
pub const CONTENT_VERSION: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    History(#[from] patchsleuth_history::Error),
    #[error("the repository has no commits")]
    Empty,
    #[error("the repository is damaged: no branch or tag leads to a commit that can be read")]
    Unreadable,
    #[error(transparent)]
    Object(#[from] patchsleuth_history::Unreadable),
    #[error("that state of the index is no longer stored; ask again")]
    Expired,
    #[error("indexing was cancelled")]
    Cancelled,
    #[error("cannot use the data folder: {0}")]
    Io(#[from] std::io::Error),
    #[error("the text index failed, and `patchsleuth cache remove` will have it built again: {0}")]
    Text(#[from] tantivy::TantivyError),
}
