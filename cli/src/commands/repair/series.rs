//! `patchsleuth repair` with no advisory: ports every fix that a folder's vendored copies or a fork lack, as one patch
//! series.

use std::path::{Path, PathBuf};

use clap::Args;
use patchsleuth_domain::SeriesItem;
use patchsleuth_wire::{
    decode,
    pb::{self, scan_tree_response::Step},
};
use serde::Serialize;

use crate::{
    client::Client,
    failure::Failure,
    files::{confirmed::Confirmed, patch::write_patch},
    settings::Settings,
    tree::{SourceTree, UpstreamArgs, announce},
    view::{self, Format},
};

#[derive(Args)]
pub struct SeriesArgs {
    #[command(flatten)]
    upstreams: UpstreamArgs,
    /// With no advisory: also write the fixes that conflict, with conflict markers, to PATCH_FILE.unfinished
    #[arg(long)]
    conflict_markers: bool,
}

#[derive(Serialize)]
struct Written<'a> {
    patch: Option<&'a Path>,
    unfinished: Option<&'a Path>,
    fixes: Vec<SeriesItem>,
}

impl SeriesArgs {
    pub fn are_given(&self) -> bool {
        self.upstreams.are_given() || self.conflict_markers
    }

    /// Returns the number of advisories and unchecked items that the series leaves open, and whether a patch was
    /// written.
    pub async fn run(
        &self,
        tree: SourceTree,
        output: &Path,
        format: Format,
        settings: &Settings,
    ) -> Result<(usize, bool), Failure> {
        let goal = if self.conflict_markers { pb::TreeGoal::RepairWithConflictMarkers } else { pb::TreeGoal::Repair };
        let job = pb::CreateScanRequest { confirmed: Confirmed::read(settings)?.all(), ..Default::default() };
        let last = tree.exchange(&Client::new(settings)?, self.upstreams.options(goal, job), announce).await?;
        let Some(Step::Series(series)) = last else {
            return Err(Failure::Fault("the gateway stopped before the repair was done".into()));
        };
        let unfinished = PathBuf::from(output).with_added_extension("unfinished");
        let write =
            |path, patch: &[u8]| (!patch.is_empty()).then(|| write_patch(path, patch).map(|()| path)).transpose();
        let (patch, unfinished) = (write(output, &series.patch)?, write(&unfinished, &series.unfinished)?);
        let written = Written { patch, unfinished, fixes: decode(series.items)? };
        format.print(&written, |written| {
            view::copies::series(&written.fixes, [patch, unfinished], series.patch.contains(&b'\r'))
        })?;
        Ok((written.fixes.iter().filter(|item| !item.reason.is_empty()).count(), patch.is_some()))
    }
}
