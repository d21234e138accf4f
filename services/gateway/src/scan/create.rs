//! Takes an upload, and makes a job of it or finds the job that it repeats.

use std::time::Duration;

use jiff::Timestamp;
use patchsleuth_formats::{MAX_INVENTORY_BYTES, read_inventory};
use patchsleuth_scan::{Input, Job, JobState, ListedFile, RESUMABLE};
use patchsleuth_serving::{Access, Caller, blocking};
use patchsleuth_wire::pb;
use prost::Message;
use tonic::{Status, Streaming};
use xxhash_rust::xxh3::xxh3_128;

use super::store_status;
use crate::Gateway;

/// After a job has ended.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
/// For each caller of a server, so that the queue cannot grow without end.
const MAX_UNFINISHED: usize = 32;

impl Gateway {
    pub(crate) async fn created_scan(
        &self,
        caller: &Caller,
        parts: Streaming<pb::CreateScanRequest>,
    ) -> Result<pb::Scan, Status> {
        let mut request = joined(parts).await?;
        let (input, request) = blocking(move || read(&mut request).map(|input| (input, request))).await?;
        self.started_job(caller, &request, input).await
    }

    /// The request gives only the options.
    pub(super) async fn started_job(
        &self,
        caller: &Caller,
        request: &pb::CreateScanRequest,
        input: Input,
    ) -> Result<pb::Scan, Status> {
        let (request_id, resume) = (request.request_id.clone(), request.resume);
        let (digest, input) = blocking(move || Ok((input.digest(), input))).await?;
        let (owner, edition, created) = (caller.name().to_owned(), self.catalog().await?.edition(), Timestamp::now());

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
        let scan = self.describe(job.clone()).await?;
        self.carry_on(caller, &job);
        Ok(scan)
    }
}

async fn joined(mut parts: Streaming<pb::CreateScanRequest>) -> Result<pb::CreateScanRequest, Status> {
    let mut whole = parts.message().await?.unwrap_or_default();
    let mut size = whole.encoded_len();
    while let Some(part) = parts.message().await? {
        size += part.encoded_len();
        if size > MAX_INVENTORY_BYTES {
            return Err(Status::invalid_argument(format!("it is over the limit of {} MiB", MAX_INVENTORY_BYTES >> 20)));
        }
        whole.content.extend(part.content);
        whole.files.extend(part.files);
        whole.confirmed.extend(part.confirmed);
        for file in part.vex {
            match whole.vex.last_mut() {
                Some(last) if last.name == file.name => last.content.extend(file.content),
                _ => whole.vex.push(file),
            }
        }
    }
    Ok(whole)
}

/// Takes the files out of the request.
fn read(request: &mut pb::CreateScanRequest) -> Result<Input, Status> {
    let inventory = read_inventory(&std::mem::take(&mut request.content))
        .map_err(|invalid| Status::invalid_argument(format!("the file cannot be scanned: {invalid}")))?;
    let listed =
        |file: pb::ListedFile| ListedFile { name: file.name, content: file.failure.map_or(Ok(file.content), Err) };
    let mut input = Input::new(inventory, request.files.drain(..).map(listed).collect());
    add_decisions(&mut input, request)?;
    Ok(input)
}

pub(super) fn add_decisions(input: &mut Input, request: &mut pb::CreateScanRequest) -> Result<(), Status> {
    request.confirmed.drain(..).for_each(|fix| input.confirm(&fix.advisory, fix.commit));
    for file in request.vex.drain(..) {
        input.add_vex(file.name, &file.content).map_err(|invalid| Status::invalid_argument(invalid.0))?;
    }
    Ok(())
}
