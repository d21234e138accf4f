//! `scan` of source code: starting its job, its dry run, and its text.

use std::path::PathBuf;

use patchsleuth_domain::{ScanRow, shorten};
use patchsleuth_report::scan::summary;
use patchsleuth_wire::pb::{self, scan_tree_response::Step};
use serde_json::json;

use super::upload::read_vex;
use crate::{
    client::Client,
    failure::Failure,
    tree::{SourceTree, UpstreamArgs, announce},
    view::{Format, Page, copies::add_copies},
};

/// The maximum number of unchecked rows that are listed. The rest are counted.
const FEW: usize = 20;

pub async fn start(
    tree: &SourceTree,
    upstreams: &UpstreamArgs,
    job: pb::CreateScanRequest,
    vex: &[PathBuf],
    client: &Client,
) -> Result<pb::Scan, Failure> {
    let options = upstreams.options(pb::TreeGoal::Unspecified, pb::CreateScanRequest { vex: read_vex(vex)?, ..job });
    match tree.exchange(client, options, announce).await? {
        Some(Step::Scan(scan)) => Ok(scan),
        _ => Err(Failure::Fault("the gateway stopped before the scan began".into())),
    }
}

pub async fn dry_run(tree: &SourceTree, given: &UpstreamArgs, format: Format, client: &Client) -> Result<(), Failure> {
    let mut all = Vec::new();
    tree.exchange(client, given.options(pb::TreeGoal::DryRun, Default::default()), |own| all.push(own)).await?;
    let described =
        all.iter().map(|own| json!({"repository": own.repository, "source": own.source, "reason": own.reason}));
    let repositories = Vec::from_iter(all.iter().map(|own| &own.repository));
    let plan =
        json!({"components": [], "findings": [], "repositories": repositories, "upstreams": Vec::from_iter(described)});
    format.print(&plan, |_| {
        let mut page = Page::default();
        let cells = |own: &pb::Upstream| [own.repository.clone(), own.source().to_owned(), own.reason.clone()];
        page.table("", ["UPSTREAM", "READ FROM", "WHY"], all.iter().map(cells));
        page.line("");
        page.line(format!("Upstreams to open: {}. Only their content can confirm a copy.", all.len()));
        page
    })
}

pub fn text(rows: &[ScanRow], show_all: bool) -> Page {
    let mut page = Page::default();
    let gaps = add_copies(&mut page, rows, show_all);
    if !gaps.is_empty() {
        page.line("Not checked:");
        for row in gaps.iter().take(if show_all { usize::MAX } else { FEW }) {
            page.line(format!("  {}: {}", row.name.as_deref().unwrap_or_default(), shorten(&row.explanation(), 200)));
        }
        page.line(if gaps.len() > FEW && !show_all {
            format!("  --all lists {} more.", gaps.len() - FEW)
        } else {
            String::new()
        });
    }
    if !rows.is_empty() {
        page.line(summary(rows));
    }
    page
}
