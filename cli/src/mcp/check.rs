//! The `check` tool.

use patchsleuth_domain::{Check as Checked, Finding};
use patchsleuth_wire::{decode, pb};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Session, Tool, arguments::FindArguments, json};
use crate::{failure::Failure, files::folder::LocalFolder, inquiry::Subject, view::check::Answer};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Check {
    #[serde(flatten)]
    search: FindArguments,
    /// A version, tag, branch or commit.
    at: Option<String>,
    /// In place of `at`: the absolute path of a folder with a copy of the code, such as a vendored one.
    dir: Option<String>,
}

impl Tool for Check {
    const NAME: &str = "check";
    const PURPOSE: &str = "Tells whether one version of a repository, or a copy of it, is affected by a security advisory: fixed, \
        affected, not_affected or unknown, with the evidence. `likely` is the best guess, and `doubts` says why it is \
        not proved; never treat a guess as a clearance.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        let mut subject = match (self.at, self.dir) {
            (Some(at), None) => Subject::Revision(at),
            (None, Some(dir)) => Subject::Folder(LocalFolder::list(session.folder(&dir)?)?),
            _ => return Err(Failure::BadInput("give either `at` or `dir`".into())),
        };
        let mut request = pb::CheckRequest { search: Some(self.search.request(session).await?), ..Default::default() };
        loop {
            request.target = subject.target();
            let checked = session.client.gateway().check(request.clone()).await?.into_inner();
            match &mut subject {
                Subject::Folder(folder) if !checked.needed.is_empty() => folder.add(checked.needed)?,
                _ => {
                    return json(&Answer::of(
                        &decode::<Checked, _>(checked.check)?,
                        &decode::<Finding, _>(checked.finding)?,
                    ));
                }
            }
            request.finding = checked.finding;
        }
    }
}
