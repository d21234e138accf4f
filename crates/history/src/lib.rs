//! Reads git repositories through gix, and clones them through git.
//!
//! Repositories are untrusted: they are opened by exact path, never written to, and none of their hooks, filters
//! or configured programs is run. Start from [`Repository`], then [`Objects`].

mod cache;
mod commit;
mod delta;
mod direction;
mod enclosing;
mod line_diff;
pub mod mirror;
mod object;
mod objects;
mod pack_index;
mod packs;
mod refs;
mod repository;
mod tree;
mod view;
mod walk;

pub use commit::Commit;
pub use direction::Direction;
pub use enclosing::enclosing_header;
pub use gix::ObjectId;
pub use line_diff::{Edit, hunks, quick_edits};
pub use object::{Bytes, Unreadable};
pub use objects::{Objects, blob_id, hash_blob, is_binary};
pub use refs::{Ref, RefKind, Refs};
pub use repository::Repository;
pub use tree::{Change, Entry};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not a git repository")]
    NotARepository(String),
    #[error("{0} uses SHA-256 object names, which are not supported")]
    Sha256(String),
    #[error("cannot read the repository {path}: {cause}")]
    Damaged { path: String, cause: String },
    #[error("cannot fetch {url}: {cause}")]
    Fetch { url: String, cause: String },
}
