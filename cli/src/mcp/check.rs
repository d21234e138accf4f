//! The `check` tool.

use patchsleuth_domain::{Check as Checked, Finding, Target};
use patchsleuth_wire::{Wire, decode, pb};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Session, Tool, arguments::Search, json};
use crate::{failure::Failure, view::check::Answer};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Check {
    #[serde(flatten)]
    search: Search,
    /// A version, tag, branch or commit.
    at: String,
}

impl Tool for Check {
    const NAME: &str = "check";
    const PURPOSE: &str = "Tells whether one version of a repository is affected by a security advisory: fixed, \
        affected, not_affected or unknown, with the evidence. `likely` is the best guess, and `doubts` says why it is \
        not proved; never treat a guess as a clearance.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        let (search, target) = (Some(self.search.request(session).await?), Target::Revision(self.at).encode());
        let checked = session.client.gateway().check(pb::CheckRequest { search, target, finding: None }).await?;
        let checked = checked.into_inner();
        json(&Answer::of(&decode::<Checked, _>(checked.check)?, &decode::<Finding, _>(checked.finding)?))
    }
}
