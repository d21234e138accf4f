//! The tools that read commits. They are the same as the built-in agent's.

use patchsleuth_domain::CommitView;
use patchsleuth_selection::render::{self, COMMIT_BUDGET, FILE_BUDGET};
use patchsleuth_wire::{decode, pb};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Session, Tool, arguments::Repository, text};
use crate::failure::Failure;

#[derive(Deserialize, JsonSchema)]
struct Commit {
    #[serde(flatten)]
    repository: Repository,
    /// A hash, whole or abbreviated, or a tag or branch.
    commit: String,
}

impl Commit {
    async fn view(self, session: &Session) -> Result<CommitView, Failure> {
        let repository = self.repository.given(session)?;
        let request = pb::ShowCommitRequest { repository, commit: self.commit, ..Default::default() };
        Ok(decode(session.client.gateway().show_commit(request).await?.into_inner().view)?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadCommit {
    #[serde(flatten)]
    commit: Commit,
    /// Words from the advisory. Files whose paths hold them are shown first.
    #[serde(default)]
    focus: String,
}

impl Tool for ReadCommit {
    const NAME: &str = "read_commit";
    const PURPOSE: &str = "Shows a commit's message, files and diff in at most 8,000 characters, source files first.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        Ok(text(render::commit(&self.commit.view(session).await?, &self.focus, COMMIT_BUDGET)))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadFileDiff {
    #[serde(flatten)]
    commit: Commit,
    /// A file that the commit changes.
    path: String,
}

impl Tool for ReadFileDiff {
    const NAME: &str = "read_file_diff";
    const PURPOSE: &str = "Shows one file's diff in at most 16,000 characters, where read_commit had no room for it.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        render::file_diff(&self.commit.view(session).await?, &self.path, FILE_BUDGET)
            .map(text)
            .map_err(Failure::BadInput)
    }
}
