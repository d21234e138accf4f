//! The `versions` tool.

use patchsleuth_domain::{Finding, Versions as Judged};
use patchsleuth_wire::{decode, pb};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Session, Tool, arguments::FindArguments, json};
use crate::{failure::Failure, view::versions::Answer};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Versions {
    #[serde(flatten)]
    search: FindArguments,
}

impl Tool for Versions {
    const NAME: &str = "versions";
    const PURPOSE: &str = "Tells for every release of a repository whether a security advisory affects it, and \
        estimates where the flaw came in. Only a proved status clears a release.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        let request = pb::VersionsRequest { search: Some(self.search.request(session).await?) };
        let reply = session.client.gateway().versions(request).await?.into_inner();
        json(&Answer::of(&decode::<Judged, _>(reply.versions)?, &decode::<Finding, _>(reply.finding)?))
    }
}
