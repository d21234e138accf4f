//! Creates a scan job from an upload, or finds the existing job for the same request.

use std::time::Duration;

use jiff::Timestamp;
use patchsleuth_scan::{Attachment, Input, Job, JobState, RESUMABLE};
use patchsleuth_serving::{Access, Caller, blocking};
use patchsleuth_wire::pb;
use tonic::{Status, Streaming};
use xxhash_rust::xxh3::xxh3_128;

use super::{store_status, upload::Upload};
use crate::Gateway;

/// How long a job is kept after it ends.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
/// The maximum number of unfinished jobs for each caller of a server, which bounds the queue.
const MAX_UNFINISHED: usize = 32;

impl Gateway {
    pub(crate) async fn created_scan(
        &self,
        caller: &Caller,
        parts: Streaming<pb::CreateScanRequest>,
    ) -> Result<pb::Scan, Status> {
        let Upload { options, input, attachments } = self.uploaded(parts).await?;
        self.started_job(caller, &options, input, attachments).await
    }

    /// Creates or resumes a job for `input`. Only the options of `request` are read.
    pub(super) async fn started_job(
        &self,
        caller: &Caller,
        request: &pb::CreateScanRequest,
        mut input: Input,
        attachments: Vec<(Attachment, Vec<u8>)>,
    ) -> Result<pb::Scan, Status> {
        input.asking = self.asking(request)?;
        let (request_id, resume) = (request.request_id.clone(), request.resume);
        let (digest, mut input) = blocking(move || Ok((input.digest(), input))).await?;
        // Decisions are added after the digest is taken, so that a repeated request matches even if they have changed.
        let decided = self.add_team_decisions(caller, &mut input).await?;
        let edition = self.catalog().await?.edition() + &decided;
        let (owner, created) = (caller.name().to_owned(), Timestamp::now());

        self.jobs.expire(KEPT).await.map_err(store_status)?;
        let mut unfinished = None;
        if resume && request_id.is_empty() {
            let same = |job: &Job| job.owner == owner && job.digest == digest && job.edition == edition;
            let resumable = |job: &Job| !job.state.is_over() && job.created > created - RESUMABLE;
            unfinished = self.jobs.jobs().await.map_err(store_status)?.into_iter().filter(same).find(resumable);
        }
        let job = match unfinished {
            Some(job) => job,
            None => {
                let name = if request_id.is_empty() { format!("{created} {}", fastrand::u128(..)) } else { request_id };
                let id = format!("{:032x}", xxh3_128(format!("{owner}\0{name}").as_bytes()));
                let limit = (!matches!(self.access, Access::Everything)).then_some(MAX_UNFINISHED);
                let (owner, digest, state) = (owner.clone(), digest.clone(), JobState::Planning);
                let job = Job { id, owner, digest, edition, created, state, total_rows: 0, failure: None };
                self.jobs.create(job, input, limit).await.map_err(store_status)?
            }
        };
        if job.digest != digest || job.owner != owner {
            return Err(Status::already_exists("that request id was used for a scan of another input"));
        }
        for (kind, content) in attachments {
            self.jobs.attach(&job.id, kind, content).await.map_err(store_status)?;
        }
        let scan = self.describe(job.clone()).await?;
        self.carry_on(caller, &job);
        Ok(scan)
    }
}
