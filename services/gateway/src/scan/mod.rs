//! Scans as jobs. A job lives in the store, so any gateway that shares the store can show, cancel or resume it.

mod create;
mod dry_run;
mod export;
mod investigator;
mod parts;
mod reuse;
pub(crate) mod tree;
mod upload;
mod watch;

use patchsleuth_scan::{Job, JobState, StoreError};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Reason, Wire, pb};
use tonic::Status;

use crate::Gateway;

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;

impl Gateway {
    /// Runs a job to its end for its owner. Returns at once if it is over, or if another process or task has it.
    async fn run_scan(&self, caller: &Caller, id: &str) -> Result<(), Status> {
        let investigator = self.investigator(caller);
        patchsleuth_scan::run(&*self.jobs, id, self.sources.clone(), &investigator).await.map_err(store_status)
    }

    /// Resumes an unfinished job. No credentials are stored, so this happens when its owner next asks about it.
    fn carry_on(&self, caller: &Caller, job: &Job) {
        if !job.state.is_over() {
            let (gateway, caller, id) = (self.clone(), caller.clone(), job.id.clone());
            tokio::spawn(async move {
                let (runner, running) = (gateway.clone(), id.clone());
                let outcome = tokio::spawn(async move { runner.run_scan(&caller, &running).await }).await;
                // Mark a job that panics as failed, or it would be restarted for ever.
                if let Some(bug) = outcome.err().filter(tokio::task::JoinError::is_panic) {
                    _ = gateway.jobs.end(&id, JobState::Failed, Some(bug.to_string())).await;
                }
            });
        }
    }

    /// Another caller's job looks like one that does not exist.
    async fn own_job(&self, caller: &Caller, id: &str) -> Result<Job, Status> {
        let job = self.jobs.job(id).await.map_err(store_status)?.filter(|job| job.owner == caller.name());
        job.ok_or_else(|| Status::not_found("there is no such scan"))
    }

    async fn describe(&self, job: Job) -> Result<pb::Scan, Status> {
        let state = match job.state {
            JobState::Planning => pb::ScanState::Planning,
            JobState::Running => pb::ScanState::Running,
            JobState::Succeeded => pb::ScanState::Succeeded,
            JobState::Cancelled => pb::ScanState::Cancelled,
            JobState::Failed => pb::ScanState::Failed,
        };
        let finished_rows = self.jobs.finished_rows(&job.id).await.map_err(store_status)?;
        let Job { id, created, total_rows, failure, .. } = job;
        Ok(pb::Scan { id, state: state.into(), created: format!("{created:.0}"), total_rows, finished_rows, failure })
    }

    pub(crate) async fn scan(&self, caller: &Caller, id: &str) -> Result<pb::Scan, Status> {
        let job = self.own_job(caller, id).await?;
        self.carry_on(caller, &job);
        self.describe(job).await
    }

    pub(crate) async fn cancelled_scan(&self, caller: &Caller, id: &str) -> Result<pb::Scan, Status> {
        self.own_job(caller, id).await?;
        self.jobs.end(id, JobState::Cancelled, None).await.map_err(store_status)?;
        self.scan(caller, id).await
    }

    pub(crate) async fn scan_rows(
        &self,
        caller: &Caller,
        request: pb::ListScanRowsRequest,
    ) -> Result<pb::ListScanRowsResponse, Status> {
        // The state is read first: a job that was over by then has all of its rows stored.
        let job = self.own_job(caller, &request.id).await?;
        self.carry_on(caller, &job);
        let size = if request.page_size == 0 { DEFAULT_PAGE } else { MAX_PAGE.min(request.page_size as usize) };
        let page = self.jobs.rows(&job.id, &request.page_token, size).await.map_err(store_status)?;
        let last = job.state.is_over()
            && self.jobs.rows(&job.id, &page.cursor, 1).await.map_err(store_status)?.rows.is_empty();
        let next_page_token = if last { String::new() } else { page.cursor };
        Ok(pb::ListScanRowsResponse { rows: page.rows.encode(), next_page_token })
    }
}

fn store_status(error: StoreError) -> Status {
    match error {
        StoreError::BadCursor => Status::invalid_argument(error.to_string()),
        StoreError::TooMany(_) => Reason::TooManyScans.error(error.to_string()),
        StoreError::Failed(_) | StoreError::PutOff(_) => Status::unavailable(error.to_string()),
    }
}
