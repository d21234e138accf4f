//! Questions that a model or an assistant puts to a repository's history.

use serde::Serialize;

use crate::{CommitId, Day};

named_enum! {
    CommitQuestion {
        /// Commits whose message or diff has these words.
        Words = "words",
        /// Commits that change a file, or a function of that name.
        History = "history",
        /// Commits that add or remove a line with this very text.
        Text = "text",
        /// A commit's parents, the merge that brought it in, and the commits that it brought in.
        Parents = "parents",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitQuery {
    pub question: CommitQuestion,
    /// The words, the function, the text or the commit.
    pub subject: String,
    /// Only commits that change this file. Empty for any.
    pub path: String,
    /// Only commits that first shipped in this release. Empty for any.
    pub release: String,
    /// From 1. 0 is the first page too.
    pub page: u32,
    /// Commits that the asker has seen, which take no place on a page.
    pub seen: Vec<CommitId>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct CommitPage {
    pub commits: Vec<ListedCommit>,
    /// Those of the query's seen commits that match.
    pub seen: Vec<CommitId>,
    pub has_more: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ListedCommit {
    pub commit: CommitId,
    pub subject: String,
    pub date: Day,
    pub first_release: Option<String>,
    /// What it changes, or how it relates to the commit that was asked about.
    pub note: String,
}
