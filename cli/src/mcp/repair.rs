//! The `repair` tool.

use patchsleuth_wire::pb;
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Session, Tool, arguments::FindArguments, json, progress};
use crate::{commands::repair::follow, failure::Failure};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Repair {
    #[serde(flatten)]
    search: FindArguments,
    /// The version, tag, branch or commit to patch.
    at: String,
    /// Port only the commits in `fix`, and not the whole fix set.
    #[serde(default)]
    exact: bool,
    /// Files and folders whose changes are left out.
    #[serde(default)]
    exclude: Vec<String>,
    /// A shell command that fails without the fix and passes with it. It runs on a scratch copy with no network, and
    /// only if the server allows commands.
    test: Option<String>,
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    repair: &'a patchsleuth_domain::Repair,
    patch: &'a str,
}

impl Tool for Repair {
    const NAME: &str = "repair";
    const PURPOSE: &str = "Ports the fix for a security advisory to another version. Gives a patch for `git am` and a \
        status (verified, unverified or failed), or the hunks that did not port. It changes no repository.";
    const READ_ONLY: bool = false;

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        let pb::FindRequest { repository, advisory, input, fixes, confirmed, .. } =
            self.search.request(session).await?;
        let request = pb::RepairRequest {
            repository,
            advisory,
            input,
            fixes,
            confirmed,
            at: self.at,
            exact: self.exact,
            excluded: self.exclude.into_iter().map(String::into_bytes).collect(),
            test: self.test,
            // The calling assistant does the reasoning, so the built-in agent is not used.
            investigation: Some(pb::InvestigationOptions {
                mode: Some(pb::AgentMode::Never.into()),
                ..Default::default()
            }),
            ..Default::default()
        };
        let mut steps = 0;
        let tell = |step: pb::RepairProgress| {
            steps += 1;
            progress::report(steps, step.message)
        };
        let repair = follow(&session.client, request, tell).await?;
        let not_text = |_| Failure::BadInput("the patch is not UTF-8; the `repair` command can write it".into());
        json(&Answer { patch: str::from_utf8(&repair.patch).map_err(not_text)?, repair: &repair })
    }
}
