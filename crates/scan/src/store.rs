//! Where jobs are kept. Whoever holds a job's [`JobClaim`] is its only writer; anyone may read it or cancel it.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use patchsleuth_domain::ScanRow;
use serde::{Deserialize, Serialize};

use crate::{Input, Plan};

/// How long an unfinished job may be resumed. An older plan would miss the advisories published since.
pub const RESUMABLE: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Planning,
    Running,
    Succeeded,
    Cancelled,
    Failed,
}

impl JobState {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Planning | Self::Running)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// Hexadecimal digits.
    pub id: String,
    /// The caller who made it, and on whose behalf its repositories are read.
    pub owner: String,
    /// The digest of the [`Input`].
    pub digest: String,
    /// The edition of the advisory sources that it was planned with.
    pub edition: String,
    pub created: Timestamp,
    pub state: JobState,
    /// Zero until it is planned.
    pub total_rows: u32,
    pub failure: Option<String>,
}

#[derive(Debug, Default)]
pub struct Page {
    pub rows: Vec<ScanRow>,
    /// Where the next page starts, whether or not there is one yet.
    pub cursor: String,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the page token is not one that this scan gave out")]
    BadCursor,
    #[error("{0} of your scans are not finished")]
    TooMany(usize),
    #[error("the scan could not be stored: {0}")]
    Failed(String),
    /// The work was stopped, and should be retried later.
    #[error("{0}")]
    PutOff(String),
}

/// Extra data stored with a job, needed to write its reports.
#[derive(Debug, Clone, Copy)]
pub enum Attachment {
    /// The SBOM's link and dependencies.
    Links,
    /// The OSV records that were scanned.
    Originals,
    /// Empty. It marks a scan of source code.
    Source,
}

impl Attachment {
    pub fn name(self) -> &'static str {
        match self {
            Self::Links => "links",
            Self::Originals => "originals",
            Self::Source => "source",
        }
    }
}

/// The cache key of a finding: three hex digests that together cover everything that it depends on.
pub struct FindingKey {
    pub repository: String,
    /// The digest of the repository's index, the models and the program.
    pub state: String,
    pub question: String,
}

/// How long a finding is kept for later scans.
pub(crate) const FINDINGS_KEPT: Duration = Duration::from_hours(30 * 24);

#[async_trait]
pub trait JobStore: Send + Sync {
    /// Stores the job unless its id exists, and returns the stored job. A new job is refused if its owner already has
    /// `max_unfinished`. The check is atomic.
    async fn create(&self, job: Job, input: Input, max_unfinished: Option<usize>) -> Result<Job, StoreError>;
    async fn job(&self, id: &str) -> Result<Option<Job>, StoreError>;
    async fn jobs(&self) -> Result<Vec<Job>, StoreError>;
    /// Has no effect on a job that is over.
    async fn end(&self, id: &str, state: JobState, failure: Option<String>) -> Result<(), StoreError>;
    /// Removes the jobs that ended, or were abandoned, longer ago than `kept`. One that is being worked on stays.
    async fn expire(&self, kept: Duration) -> Result<(), StoreError>;
    /// Returns rows in the order in which they finished. An empty cursor starts at the first.
    async fn rows(&self, id: &str, cursor: &str, limit: usize) -> Result<Page, StoreError>;
    async fn finished_rows(&self, id: &str) -> Result<u32, StoreError>;
    /// Claims a job. `None` while another process holds it. A claim ends when it is dropped or its process dies.
    async fn claim(&self, id: &str) -> Result<Option<Box<dyn JobClaim>>, StoreError>;
    async fn attach(&self, id: &str, kind: Attachment, content: Vec<u8>) -> Result<(), StoreError>;
    async fn attachment(&self, id: &str, kind: Attachment) -> Result<Option<Vec<u8>>, StoreError>;
    /// Caches a finding. Failures are ignored, since a missing finding is just searched for again.
    async fn remember(&self, key: &FindingKey, finding: Vec<u8>);
    async fn recall(&self, key: &FindingKey) -> Option<Vec<u8>>;
}

#[async_trait]
pub trait JobClaim: RowSink {
    async fn input(&self) -> Result<Input, StoreError>;
    async fn plan(&self) -> Result<Option<Plan>, StoreError>;
    /// Also moves the job to [`JobState::Running`].
    async fn save_plan(&self, plan: std::sync::Arc<Plan>) -> Result<(), StoreError>;
}

#[async_trait]
pub trait RowSink: Send + Sync {
    /// A row is stored whole or not at all.
    async fn append(&self, rows: Vec<ScanRow>) -> Result<(), StoreError>;

    /// Whether a transient failure should stop the work for a retry, instead of becoming an error row.
    fn will_try_again(&self) -> bool {
        false
    }
}
