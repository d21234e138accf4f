//! The read-only access to a repository that a selection needs.

use patchsleuth_domain::{CommitPage, CommitQuery, CommitView};

/// The commits of one repository.
pub trait Commits: Sync {
    /// `hash` is hexadecimal, and may be abbreviated. `None` if it names no single commit of the repository.
    fn read(&self, hash: &str) -> impl Future<Output = Result<Option<CommitView>, ReadError>> + Send;

    /// The inner error says what is wrong with the query.
    fn browse(&self, query: CommitQuery) -> impl Future<Output = Result<Result<CommitPage, String>, ReadError>> + Send;
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the repository could not be read: {0}")]
pub struct ReadError(pub String);
