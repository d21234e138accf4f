//! One `locate`: update the index, index the revision's new files, then rank them.

use patchsleuth_domain::{Advisory, CommitId, Profile, Snapshot, Suspects, Warning};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use crate::{Gateway, input::valid_advisory};

const DEFAULT_TOP: u32 = 10;
const MAX_TOP: u32 = 1000;

impl Gateway {
    pub(crate) async fn suspects(&self, caller: &Caller, request: pb::LocateRequest) -> Result<Suspects, Status> {
        let (advisory, options) = (valid_advisory(request.advisory)?, valid_options(request.options)?);
        let (snapshot, mut warnings) = self.snapshot(caller, request.repository, request.max_staleness_seconds).await?;
        let commit = self.commit_at(caller, &snapshot, &advisory, &request.at, &mut warnings).await?;
        let mut suspects = self.suspects_in(caller, &snapshot, &advisory, commit, options).await?;
        suspects.warnings.splice(0..0, warnings);
        Ok(suspects)
    }

    /// A locate in a snapshot that the caller already has.
    pub(crate) async fn suspects_in(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        commit: CommitId,
        mut options: pb::LocateOptions,
    ) -> Result<Suspects, Status> {
        options.top = if options.top == 0 { DEFAULT_TOP } else { options.top };
        let index = pb::IndexFilesRequest { snapshot: snapshot.clone().encode(), commit: commit.encode() };
        self.indexer().index_files(caller.request(index)).await?;
        let rank = pb::RankFilesRequest {
            snapshot: snapshot.clone().encode(),
            advisory: advisory.clone().encode(),
            commit: commit.encode(),
            options: Some(options),
        };
        decode(self.retriever().rank_files(caller.request(rank)).await?.into_inner().suspects)
    }

    pub(crate) async fn commit_at(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        at: &str,
        warnings: &mut Vec<Warning>,
    ) -> Result<CommitId, Status> {
        let request = pb::ResolveRevisionRequest {
            snapshot: snapshot.clone().encode(),
            advisory: advisory.clone().encode(),
            at: at.into(),
        };
        let resolved = self.retriever().resolve_revision(caller.request(request)).await?.into_inner();
        warnings.extend(decode::<Vec<Warning>, _>(resolved.warnings)?);
        decode(resolved.commit)
    }
}

fn valid_options(options: Option<pb::LocateOptions>) -> Result<pb::LocateOptions, Status> {
    let options = options.unwrap_or_default();
    let cause = match (options.alpha, decode(options.profile)?) {
        _ if options.top > MAX_TOP => format!("at most {MAX_TOP} files can be asked for"),
        (Some(_), Profile::Default) => "alpha belongs to the paper profile".into(),
        (Some(alpha), _) if !(0.0..=1.0).contains(&alpha) => "alpha must be from 0 to 1".into(),
        _ => return Ok(options),
    };
    Err(Status::invalid_argument(cause))
}
