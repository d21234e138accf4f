//! One entry of the stream while a worker holds it: either planning a job, or some of its rows.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicU32, Ordering},
};

use crate::{Investigator, Job, JobState, JobStore, Plan, PlannedRow, REVOKED, RowSink, StoreError, finish_rows};
use async_trait::async_trait;
use patchsleuth_domain::ScanRow;
use patchsleuth_sources::{Catalog, Sources};

use super::{Queue, StoredJob, from_json, read_job, to_json};

/// The most attempts without progress. After these, the item becomes an error row.
const MAX_TRIES: u32 = 5;
/// Small enough to spread one repository over gateways, and large enough to be worth opening it.
const ADVISORIES_IN_A_PART: usize = 16;

pub struct Part<'a> {
    queue: &'a Queue,
    worker: &'a str,
    entry: String,
    pub job: Job,
    pub name: String,
    tries: AtomicU32,
    content: String,
}

impl<'a> Part<'a> {
    pub async fn take(queue: &'a Queue, worker: &'a str, lease_ms: u64) -> Result<Option<Self>, StoreError> {
        let taken: Option<(String, StoredJob, String, u32, String)> =
            queue.step("take", "", (worker, lease_ms)).await?;
        let Some((entry, job, name, tries, content)) = taken else { return Ok(None) };
        Ok(Some(Self { queue, worker, entry, job: read_job(job)?, name, tries: tries.into(), content }))
    }

    /// Renews the lease. Returns false if the job has ended or another worker has taken the part.
    pub async fn renew(&self) -> Result<bool, StoreError> {
        self.queue.step("renew", &self.job.id, (&self.entry, self.worker)).await
    }

    pub async fn give_back(&self) -> Result<(), StoreError> {
        self.queue.step("give_back", &self.job.id, (&self.entry, self.worker, &self.name)).await
    }

    /// After an error the part stays in the stream, and is taken again when its lease has run out.
    pub async fn work(&self, sources: &Sources, investigator: Option<impl Investigator>) -> Result<(), StoreError> {
        let attempt = |investigator| async move {
            if self.name == "plan" {
                return self.or_fail(self.plan(sources).await).await;
            }
            match from_json(&self.content) {
                Ok(plan) => self.investigate(&plan, investigator).await,
                Err(damaged) => self.or_fail(Err(damaged)).await,
            }
        };
        if let Some(investigator) = &investigator {
            tokio::select! {
                outcome = attempt(investigator) => return outcome,
                () = investigator.revoked() => {}
            }
        }
        // This gateway may not have read a new tokens file yet, so a revoked token is retried too.
        self.or_fail(Err(StoreError::PutOff(REVOKED.into()))).await
    }

    /// Handles an error that cannot become a row. On the last attempt it fails the job.
    async fn or_fail(&self, outcome: Result<(), StoreError>) -> Result<(), StoreError> {
        match outcome {
            Err(cause) if self.tries() >= MAX_TRIES => {
                self.queue.end(&self.job.id, JobState::Failed, Some(cause.to_string())).await
            }
            outcome => outcome,
        }
    }

    fn tries(&self) -> u32 {
        self.tries.load(Ordering::Relaxed)
    }

    async fn plan(&self, sources: &Sources) -> Result<(), StoreError> {
        if self.tries() > MAX_TRIES {
            return Err(StoreError::PutOff("each gateway that planned it died".into()));
        }
        let input = from_json(&self.content)?;
        let plan = async { Plan::make(input, &Catalog::open(sources.clone()).await?).await };
        let plan = plan.await.map_err(|error| StoreError::PutOff(error.to_string()))?;
        let parts = plan.parts(ADVISORIES_IN_A_PART);
        for (number, part) in (1..).zip(&parts) {
            self.queue.step::<()>("stage", &self.job.id, (self.worker, number, to_json(part)?)).await?;
        }
        self.queue.step("start", &self.job.id, (&self.entry, self.worker, parts.len(), plan.tasks.len())).await
    }

    async fn investigate(&self, plan: &Plan, investigator: &impl Investigator) -> Result<(), StoreError> {
        let numbers = to_json(&plan.tasks.iter().map(|task| task.row.number).collect::<Vec<_>>())?;
        let mut stored: HashSet<u32> = self.queue.step("stored", &self.job.id, &numbers).await?;
        // The last attempt always stores rows, so its worker must have died. Items run in order, so the first remaining
        // one is blamed.
        if self.tries() > MAX_TRIES {
            let advisory = |task: &PlannedRow| task.search.as_ref().map(|search| search.advisory);
            let left = plan.tasks.iter().filter(|task| !stored.contains(&task.row.number));
            let fatal = left.clone().filter_map(advisory).min();
            let why = format!("the work on it was cut off {MAX_TRIES} times");
            let rows = left.filter(|task| fatal.is_some() && advisory(task) == fatal);
            let rows: Vec<_> = rows.map(|task| task.row.clone().not_checked("worker_failed", &why)).collect();
            stored.extend(rows.iter().map(|row| row.number));
            self.append(rows).await?;
        }
        finish_rows(plan, &stored, self, investigator).await?;
        self.queue.step("finish", &self.job.id, (&self.entry, &self.name, numbers)).await
    }
}

#[async_trait]
impl RowSink for Part<'_> {
    async fn append(&self, rows: Vec<ScanRow>) -> Result<(), StoreError> {
        let rows = rows.iter().map(|row| Ok((row.number, to_json(row)?))).collect::<Result<Vec<_>, StoreError>>()?;
        self.queue.step::<()>("append", &self.job.id, (&self.name, rows)).await?;
        self.tries.store(1, Ordering::Relaxed);
        Ok(())
    }

    fn will_try_again(&self) -> bool {
        self.tries() < MAX_TRIES
    }
}
