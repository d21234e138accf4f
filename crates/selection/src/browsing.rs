//! The tools that look beyond the list of candidates. They only read.

use patchsleuth_conversation::Tool;
use patchsleuth_domain::{CommitQuery, CommitQuestion};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct SearchCommits {
    words: String,
    #[serde(default)]
    release: String,
    #[serde(default)]
    page: Page,
}

impl Tool for SearchCommits {
    const NAME: &str = "search_commits";
    const PURPOSE: &str = "Searches all messages and diffs for your words, or only those new in a release.";
}

#[derive(Deserialize, JsonSchema)]
pub struct FileHistory {
    #[serde(default)]
    path: String,
    #[serde(default)]
    function: String,
    #[serde(default)]
    release: String,
    #[serde(default)]
    page: Page,
}

impl Tool for FileHistory {
    const NAME: &str = "file_history";
    const PURPOSE: &str = "Lists the commits that change a file or a function, or are new in a release, or both.";
}

#[derive(Deserialize, JsonSchema)]
pub struct FindString {
    text: String,
    #[serde(default)]
    page: Page,
}

impl Tool for FindString {
    const NAME: &str = "find_string";
    const PURPOSE: &str = "Lists the commits that add or remove a line with exactly this text.";
}

#[derive(Deserialize, JsonSchema)]
pub struct CommitParents {
    #[serde(alias = "commit")]
    commit_id: String,
}

impl Tool for CommitParents {
    const NAME: &str = "commit_parents";
    const PURPOSE: &str = "Lists a commit's parents, and the rest of its merge.";
}

/// Schemas are sent with every turn, so this one says no more than "integer".
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[schemars(inline, description = "", transform = bare_integer)]
pub(crate) struct Page(pub u32);

fn bare_integer(schema: &mut schemars::Schema) {
    *schema = schemars::json_schema!({"type": "integer"});
}

fn query(question: CommitQuestion, subject: String, page: Page) -> CommitQuery {
    CommitQuery { question, subject, path: String::new(), release: String::new(), page: page.0, seen: Vec::new() }
}

impl From<SearchCommits> for CommitQuery {
    fn from(SearchCommits { words, release, page }: SearchCommits) -> Self {
        Self { release, ..query(CommitQuestion::Words, words, page) }
    }
}

impl From<FileHistory> for CommitQuery {
    fn from(FileHistory { path, function, release, page }: FileHistory) -> Self {
        Self { path, release, ..query(CommitQuestion::History, function, page) }
    }
}

impl From<FindString> for CommitQuery {
    fn from(FindString { text, page }: FindString) -> Self {
        query(CommitQuestion::Text, text, page)
    }
}

impl From<CommitParents> for CommitQuery {
    fn from(CommitParents { commit_id }: CommitParents) -> Self {
        query(CommitQuestion::Parents, commit_id, Page::default())
    }
}
