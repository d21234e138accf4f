//! A scan of source code. The gateway finds the vendored copies while the client can still send files, and stores them
//! in the job.

mod files;
mod gaps;
mod repair;
mod search;
mod upstreams;

use patchsleuth_scan::{Attachment, Input};
use patchsleuth_serving::Caller;
use patchsleuth_sources::Catalog;
use patchsleuth_wire::pb::{self, TreeGoal, scan_tree_response::Step};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use self::files::ScannedFiles;
use super::upload::add_decisions;
use crate::{Gateway, sources::source_status};

pub type Steps = ReceiverStream<Result<pb::ScanTreeResponse, Status>>;

#[derive(Clone)]
struct Replies(mpsc::Sender<Result<pb::ScanTreeResponse, Status>>);

impl Replies {
    async fn send(&self, step: Step) {
        // An error means that the client has gone, which ends the work anyway.
        _ = self.0.send(Ok(pb::ScanTreeResponse { step: Some(step) })).await;
    }
}

impl Gateway {
    pub(crate) fn start_tree_scan(&self, caller: Caller, requests: Streaming<pb::ScanTreeRequest>) -> Steps {
        let (gateway, (sender, receiver)) = (self.clone(), mpsc::channel(8));
        tokio::spawn(async move {
            let replies = Replies(sender.clone());
            tokio::select! {
                () = sender.closed() => {}
                outcome = gateway.scan_of_tree(&caller, requests, &replies) => {
                    if let Err(status) = outcome {
                        _ = sender.send(Err(status)).await;
                    }
                }
            }
        });
        receiver.into()
    }

    async fn scan_of_tree(
        &self,
        caller: &Caller,
        requests: Streaming<pb::ScanTreeRequest>,
        replies: &Replies,
    ) -> Result<(), Status> {
        let (mut files, mut options) = ScannedFiles::open(self, caller, requests, replies.clone()).await?;
        let (goal, mut job, mut input) = (options.goal(), options.job.take().unwrap_or_default(), Input::default());
        add_decisions(&mut input, &mut job)?;
        let sources = if goal == TreeGoal::DryRun { self.sources.offline() } else { self.sources.clone() };
        let catalog = Catalog::open(sources).await.map_err(source_status)?;
        let nominated = upstreams::gather(&catalog, &mut files, options.upstreams).await?;
        if goal == TreeGoal::DryRun {
            for upstream in &nominated.upstreams {
                replies.send(Step::Upstream(upstream.announcement())).await;
            }
            return Ok(());
        }
        let searcher =
            search::Searcher { gateway: self, caller, replies, max_staleness: options.max_staleness_seconds };
        let (copies, failures) = searcher.copies(&nominated.upstreams, &mut files).await?;
        input.gaps = gaps::rows(&files, &nominated, &copies, failures);
        input.copies = copies.into_iter().map(|(_, found)| found).collect();
        drop(files);
        let last = match goal {
            TreeGoal::Repair | TreeGoal::RepairWithConflictMarkers => {
                self.add_team_decisions(caller, &mut input).await?;
                Step::Series(self.patch_series(caller, input, &catalog, goal != TreeGoal::Repair).await?)
            }
            _ => Step::Scan(self.started_job(caller, &job, input, vec![(Attachment::Source, Vec::new())]).await?),
        };
        replies.send(last).await;
        Ok(())
    }
}
