//! The job store of a cluster, on Redis Streams. A job is split into parts, which the [`Worker`]s of all gateways take
//! through one consumer group. A part may run twice, but a row is stored once. The steps are in `queue.lua`.

mod part;
mod worker;

use std::{sync::LazyLock, time::Duration};

use crate::{Attachment, FINDINGS_KEPT, FindingKey, Input, Job, JobClaim, JobState, JobStore, Page, StoreError};
use async_trait::async_trait;
use patchsleuth_serving::cluster::RedisLink;
use redis::{FromRedisValue, Script, ToRedisArgs};
use serde::{Serialize, de::DeserializeOwned};
pub use worker::Worker;

static STEPS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("queue.lua")));

/// The job as it was created, then its state, its failure and its number of rows.
type StoredJob = (String, String, Option<String>, u32);

#[derive(Clone)]
pub struct Queue(pub RedisLink);

impl Queue {
    /// Runs one step of `queue.lua`. Steps are idempotent, so one that fails on a stale connection is sent again.
    async fn step<T: FromRedisValue>(
        &self,
        name: &str,
        id: &str,
        arguments: impl ToRedisArgs,
    ) -> Result<T, StoreError> {
        let mut step = STEPS.arg(name);
        step.arg(id).arg(arguments);
        let answer = match step.invoke_async(&mut self.0.clone()).await {
            Err(error) if RedisLink::is_worth_repeating(&error) => step.invoke_async(&mut self.0.clone()).await,
            answer => answer,
        };
        answer.map_err(|error| StoreError::Failed(format!("Redis: {error}")))
    }

    /// Returns the total number of rows, and the rows from `first` to `last`.
    async fn page(&self, id: &str, first: u64, last: u64) -> Result<(u32, Vec<String>), StoreError> {
        self.step("rows", id, (first, last)).await
    }
}

#[async_trait]
impl JobStore for Queue {
    async fn create(&self, job: Job, input: Input, max_unfinished: Option<usize>) -> Result<Job, StoreError> {
        let arguments = (to_json(&job)?, to_json(&input)?, &job.owner, max_unfinished);
        let stored: Option<StoredJob> = self.step("create", &job.id, arguments).await?;
        read_job(stored.ok_or(StoreError::TooMany(max_unfinished.unwrap_or_default()))?)
    }

    async fn job(&self, id: &str) -> Result<Option<Job>, StoreError> {
        // The id comes from a client, and becomes part of a key.
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        self.step::<Option<_>>("job", id, NO_ARGUMENTS).await?.map(read_job).transpose()
    }

    async fn jobs(&self) -> Result<Vec<Job>, StoreError> {
        self.step::<Vec<StoredJob>>("jobs", "", NO_ARGUMENTS).await?.into_iter().map(read_job).collect()
    }

    async fn end(&self, id: &str, state: JobState, failure: Option<String>) -> Result<(), StoreError> {
        self.step("stop", id, (to_json(&state)?.trim_matches('"'), failure.unwrap_or_default())).await
    }

    async fn expire(&self, kept: Duration) -> Result<(), StoreError> {
        self.step("expire", "", kept.as_secs()).await
    }

    async fn rows(&self, id: &str, cursor: &str, limit: usize) -> Result<Page, StoreError> {
        let first: u32 = if cursor.is_empty() { 0 } else { cursor.parse().map_err(|_| StoreError::BadCursor)? };
        let (count, rows) = self.page(id, first.into(), u64::from(first) + limit.max(1) as u64 - 1).await?;
        if first > count {
            return Err(StoreError::BadCursor);
        }
        let cursor = (first as usize + rows.len()).to_string();
        Ok(Page { rows: rows.iter().map(|row| from_json(row)).collect::<Result<_, _>>()?, cursor })
    }

    async fn finished_rows(&self, id: &str) -> Result<u32, StoreError> {
        Ok(self.page(id, 1, 0).await?.0)
    }

    /// Always `None`, because the workers run every job.
    async fn claim(&self, _: &str) -> Result<Option<Box<dyn JobClaim>>, StoreError> {
        Ok(None)
    }

    async fn attach(&self, id: &str, kind: Attachment, content: Vec<u8>) -> Result<(), StoreError> {
        self.step("attach", id, (kind.name(), content)).await
    }

    async fn attachment(&self, id: &str, kind: Attachment) -> Result<Option<Vec<u8>>, StoreError> {
        self.step("attachment", id, kind.name()).await
    }

    /// Stores the finding with an expiry time, so that Redis may evict it.
    async fn remember(&self, key: &FindingKey, finding: Vec<u8>) {
        _ = self.0.ask::<()>(redis::pipe().set_ex(finding_key(key), finding, FINDINGS_KEPT.as_secs())).await;
    }

    async fn recall(&self, key: &FindingKey) -> Option<Vec<u8>> {
        self.0.ask::<(Option<_>,)>(redis::pipe().get(finding_key(key))).await.ok()?.0
    }
}

fn finding_key(FindingKey { repository, state, question }: &FindingKey) -> String {
    format!("patchsleuth:findings:{repository}:{state}:{question}")
}

const NO_ARGUMENTS: &[&str] = &[];

fn read_job((created, state, failure, total_rows): StoredJob) -> Result<Job, StoreError> {
    let failure = failure.filter(|failure| !failure.is_empty());
    Ok(Job { state: from_json(&format!("{state:?}"))?, failure, total_rows, ..from_json(&created)? })
}

fn to_json(value: &impl Serialize) -> Result<String, StoreError> {
    serde_json::to_string(value).map_err(|error| StoreError::Failed(error.to_string()))
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, StoreError> {
    serde_json::from_str(json).map_err(|error| StoreError::Failed(format!("what Redis holds is damaged: {error}")))
}
