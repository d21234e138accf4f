//! Streams a job's rows as they are stored, wherever the job runs.

use std::time::{Duration, Instant};

use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, pb};
use tokio::sync::mpsc::{self, Sender};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{MAX_PAGE, store_status};
use crate::Gateway;

const SHORTEST_POLL: Duration = Duration::from_millis(5);
const LONGEST_POLL: Duration = Duration::from_millis(250);
/// How often a watcher tries to take over a job whose process may have died.
const TAKEOVER: Duration = Duration::from_secs(2);

type Update = Result<pb::WatchScanResponse, Status>;

impl Gateway {
    pub(crate) async fn watched_scan(
        &self,
        caller: Caller,
        request: pb::WatchScanRequest,
    ) -> Result<ReceiverStream<Update>, Status> {
        self.carry_on(&caller, &self.own_job(&caller, &request.id).await?);
        let ((sender, receiver), gateway) = (mpsc::channel(1), self.clone());
        tokio::spawn(async move {
            if let Err(status) = gateway.relay(&caller, request, &sender).await {
                _ = sender.send(Err(status)).await;
            }
        });
        Ok(receiver.into())
    }

    async fn relay(&self, caller: &Caller, request: pb::WatchScanRequest, to: &Sender<Update>) -> Result<(), Status> {
        let (mut cursor, mut told, mut pause, mut looked) = (request.page_token, None, SHORTEST_POLL, Instant::now());
        while !to.is_closed() {
            let job = self.own_job(caller, &request.id).await?;
            let page = self.jobs.rows(&job.id, &cursor, MAX_PAGE).await.map_err(store_status)?;
            let (idle, changed) = (page.rows.is_empty(), told.replace(job.state) != Some(job.state));
            let last = idle && job.state.is_over();
            cursor = page.cursor;
            if changed || last || !idle {
                let scan = if changed || last { Some(self.describe(job).await?) } else { None };
                let update = pb::WatchScanResponse { scan, rows: page.rows.encode(), next_page_token: cursor.clone() };
                if to.send(Ok(update)).await.is_err() || last {
                    break;
                }
                pause = SHORTEST_POLL;
                continue;
            }
            if looked.elapsed() > TAKEOVER {
                self.carry_on(caller, &job);
                looked = Instant::now();
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_POLL.min(pause * 2);
        }
        Ok(())
    }
}
