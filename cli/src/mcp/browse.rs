//! The tools that search the history. They are the same as the built-in agent's.

use patchsleuth_conversation as conversation;
use patchsleuth_domain::{CommitPage, CommitQuery};
use patchsleuth_selection::render;
use patchsleuth_wire::{Wire, decode, pb};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Session, Tool,
    arguments::{Report, Repository},
    text,
};
use crate::{failure::Failure, options::advisory::AS_IT_IS};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Browse<Query> {
    #[serde(flatten)]
    repository: Repository,
    #[serde(flatten)]
    query: Query,
    /// With an advisory, its likeliest fixes come first. Without, the newest commits do.
    #[serde(flatten)]
    report: Option<Report>,
}

impl<Query: conversation::Tool + Into<CommitQuery> + Send + Sync + 'static> Tool for Browse<Query> {
    const NAME: &str = Query::NAME;
    const PURPOSE: &str = Query::PURPOSE;

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        let (advisory, repository) = match self.report {
            Some(report) => report.read(&self.repository, session).await.map(|(it, place)| (it.encode(), place))?,
            None => (None, self.repository.given(session)?),
        };
        let query: CommitQuery = self.query.into();
        let (number, input) = (query.page, advisory.as_ref().and(AS_IT_IS));
        let request =
            pb::BrowseCommitsRequest { repository, query: query.encode(), advisory, input, ..Default::default() };
        let page: CommitPage = decode(session.client.gateway().browse_commits(request).await?.into_inner().page)?;
        Ok(text(render::page(&page, number)))
    }
}
