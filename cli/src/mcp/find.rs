//! The `find` tool.

use patchsleuth_domain::Finding;
use patchsleuth_wire::{decode, pb};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Session, Tool, arguments::FindArguments, json};
use crate::failure::Failure;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Find {
    #[serde(flatten)]
    search: FindArguments,
    /// How many candidates to list: 10 unless given.
    top: Option<u32>,
}

impl Tool for Find {
    const NAME: &str = "find";
    const PURPOSE: &str = "Ranks a repository's commits as the fix for a security advisory. Gives a verdict (found, \
        uncertain or not_found), candidates with their evidence, and the best one's backports and releases. The first \
        call on a repository indexes it, which can take minutes.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        let request = pb::FindRequest { top: self.top.unwrap_or_default(), ..self.search.request(session).await? };
        json(&decode::<Finding, _>(session.client.gateway().find(request).await?.into_inner().finding)?)
    }
}
