//! The `locate` tool.

use patchsleuth_domain::Suspects;
use patchsleuth_wire::{Wire, decode, pb};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Session, Tool,
    arguments::{Report, Repository},
    json,
};
use crate::{failure::Failure, options::advisory::AS_IT_IS};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Locate {
    #[serde(flatten)]
    repository: Repository,
    #[serde(flatten)]
    report: Report,
    /// A version, tag, branch or commit: the default branch unless given.
    at: Option<String>,
    /// How many files to list: 10 unless given.
    top: Option<u32>,
}

impl Tool for Locate {
    const NAME: &str = "locate";
    const PURPOSE: &str = "Ranks the files of one version by how likely they are to hold the flaw that an advisory, \
        a bug report or a stack trace describes, with reasons and functions. Use it when find says not_found.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        let (advisory, repository) = self.report.read(&self.repository, session).await?;
        let request = pb::LocateRequest {
            repository,
            advisory: advisory.encode(),
            at: self.at.unwrap_or_default(),
            options: Some(pb::LocateOptions { top: self.top.unwrap_or_default(), ..Default::default() }),
            input: AS_IT_IS,
            ..Default::default()
        };
        json(&decode::<Suspects, _>(session.client.gateway().locate(request).await?.into_inner().suspects)?)
    }
}
