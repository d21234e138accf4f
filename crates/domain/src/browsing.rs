//! Queries that a model or an assistant can run on a repository's history.

use serde::Serialize;

use crate::{CommitId, Day};

named_enum! {
    CommitQuestion {
        /// Commits whose message or diff has these words.
        Words = "words",
        /// Commits that change a file, or a function of that name.
        History = "history",
        /// Commits that add or remove a line with exactly this text.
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
    /// The page number, from 1. Zero also means the first page.
    pub page: u32,
    /// Commits that the caller has already seen. They do not count towards the page size.
    pub seen: Vec<CommitId>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct CommitPage {
    pub commits: Vec<ListedCommit>,
    /// The commits in the query's `seen` that match it.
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
