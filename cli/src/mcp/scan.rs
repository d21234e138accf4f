//! The `scan` tool.

use patchsleuth_wire::pb::{self, scan_tree_response::Step};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Session, Tool, json};
use crate::{
    commands::scan::{
        job,
        upload::{Upload, holds_only_advisories},
    },
    failure::Failure,
    tree::SourceTree,
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Scan {
    /// The text of an SBOM, of a scanner's report, or of a list of advisory ids or purls. It is never a file's name.
    content: Option<String>,
    /// In place of `content`: the absolute path of a folder of source code or of advisories.
    dir: Option<String>,
    /// In place of both, with `at`: a fork or a maintained branch, as an absolute path or a URL.
    repo: Option<String>,
    /// Its branch, tag or commit.
    at: Option<String>,
    /// Repositories that the source code may hold copies of, beside those that its own hints name.
    #[serde(default)]
    upstreams: Vec<String>,
}

impl Tool for Scan {
    const NAME: &str = "scan";
    const PURPOSE: &str = "Checks every component of an SBOM or a scanner's report, or every copy of another project \
        in source code, against its advisories. Gives one row for each, with its status and fix. A row that is \
        not_checked or unknown may be affected. It can take minutes.";

    async fn run(self, session: &Session) -> Result<CallToolResult, Failure> {
        // The calling assistant does the reasoning, so the built-in agent is not used.
        let (client, agent) = (&session.client, pb::AgentMode::Never.into());
        let options =
            pb::CreateScanRequest { resume: true, confirmed: session.confirmed.all(), agent, ..Default::default() };
        let of_source = async |tree: SourceTree, job| {
            let upstreams = self.upstreams.into_iter().map(String::into_bytes).collect();
            match tree
                .exchange(client, pb::TreeScanOptions { job: Some(job), upstreams, ..Default::default() }, drop)
                .await?
            {
                Some(Step::Scan(scan)) => Ok(scan),
                _ => Err(Failure::Fault("the gateway stopped before the scan began".into())),
            }
        };
        let scan = match (self.content, self.dir.map(|dir| session.folder(&dir)).transpose()?, self.repo.zip(self.at)) {
            (Some(text), None, None) => job::start(client, options, Upload::of_text(text)).await?,
            (None, Some(folder), None) if holds_only_advisories(&folder) => {
                job::start(client, options, Upload::read(Some(&folder), &[])?).await?
            }
            (None, Some(folder), None) => of_source(SourceTree::Folder(folder), options).await?,
            (None, None, Some((repo, at))) => {
                of_source(SourceTree::Fork { repository: repo.into(), at }, options).await?
            }
            _ => return Err(Failure::BadInput("give one of `content`, `dir`, and `repo` with `at`".into())),
        };
        let request =
            pb::ExportScanRequest { id: scan.id.clone(), format: pb::ScanFormat::Json.into(), ..Default::default() };
        job::follow(client, scan, |_| Ok(())).await?;
        let mut document = Vec::new();
        let keep = |part: &[u8]| {
            document.extend(part);
            Ok(())
        };
        job::export(client, request, keep).await?;
        json(
            &serde_json::from_slice::<serde_json::Value>(&document)
                .map_err(|error| Failure::Fault(error.to_string()))?,
        )
    }
}
