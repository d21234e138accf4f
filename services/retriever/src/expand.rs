//! Finds the fix set of a commit, and checks a version or a folder against it.

use patchsleuth_domain::{Advisory, CheckOutcome, CommitId, Invalid, Sought};
use patchsleuth_fixset::{self as fixset, FixContext, Memory};
use patchsleuth_shard::Opened;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

pub fn expand(opened: &Opened, memory: &Memory, request: pb::ExpandRequest) -> Result<pb::ExpandResponse, Status> {
    let advisory: Advisory = decode(request.advisory)?;
    let named = request.confirmed.iter().filter_map(|name| opened.resolve(name).ok());
    let commits = [opened.resolve(&request.commit)?].into_iter().chain(named);
    let commits: Vec<CommitId> = commits.map(|commit| opened.generation.graph().id(commit)).collect();
    let (fix, warnings) = fixset::expand(&context(opened, memory, &advisory), &commits).map_err(refusal)?;
    Ok(pb::ExpandResponse { fix: fix.encode(), warnings: warnings.encode() })
}

pub fn judge(opened: &Opened, memory: &Memory, request: pb::JudgeRequest) -> Result<pb::JudgeResponse, Status> {
    let (sought, advisory): (_, Advisory) = (sought(&request)?, decode(request.advisory)?);
    Ok(
        match fixset::check(&context(opened, memory, &advisory), &sought, &decode(request.target)?).map_err(refusal)? {
            CheckOutcome::Answered(check) => pb::JudgeResponse { check: (*check).encode(), needed: Vec::new() },
            CheckOutcome::Needs(paths) => pb::JudgeResponse { check: None, needed: paths.encode() },
        },
    )
}

pub fn judge_releases(
    opened: &Opened,
    memory: &Memory,
    request: pb::JudgeReleasesRequest,
) -> Result<pb::JudgeReleasesResponse, Status> {
    let question = request.question.unwrap_or_default();
    let (sought, advisory): (_, Advisory) = (sought(&question)?, decode(question.advisory)?);
    let versions = fixset::versions(&context(opened, memory, &advisory), &sought).map_err(refusal)?;
    Ok(pb::JudgeReleasesResponse { versions: versions.encode() })
}

pub fn sought(request: &pb::JudgeRequest) -> Result<Sought, Status> {
    let &pb::JudgeRequest { chance, vouched, given, confirmed, .. } = request;
    Ok(Sought { commits: decode(request.commits.clone())?, chance, vouched, given, confirmed })
}

fn context<'a>(opened: &'a Opened, memory: &'a Memory, advisory: &'a Advisory) -> FixContext<'a> {
    FixContext::new(&opened.generation, opened.repository.objects(), advisory, memory)
}

fn refusal(invalid: Invalid) -> Status {
    Status::not_found(invalid.0)
}
