//! Ranks commits for an advisory, and explains one commit's rank.

use patchsleuth_domain::{Advisory, CommitId, Neighbour, Profile};
use patchsleuth_ranking::{self as ranking, RankRequest};
use patchsleuth_shard::{Opened, status};
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

pub fn search(opened: &Opened, request: pb::SearchRequest) -> Result<pb::SearchResponse, Status> {
    let (advisory, top): (Advisory, usize) = (decode(request.advisory)?, request.top as usize);
    let mut objects = opened.repository.objects();
    // A hash that no ref reaches may still have been squashed or rebased, which the ranking works out.
    let commit = |name: &String| {
        opened
            .resolve(name)
            .map(|commit| opened.generation.graph().id(commit))
            .or_else(|unknown| objects.commit_starting(name).ok_or(unknown))
    };
    let mut confirmed = request.fixes.iter().map(commit).collect::<Result<Vec<CommitId>, _>>()?;
    confirmed.extend(decode::<Vec<CommitId>, _>(request.confirmed)?);
    let neighbours: &[Neighbour] = &decode::<Vec<_>, _>(request.neighbours)?;
    let ranking = match decode(request.profile)? {
        Profile::Paper if confirmed.is_empty() => {
            ranking::paper::rank(&opened.generation, &mut objects, &advisory, neighbours, top)
        }
        _ => ranking::rank(
            &opened.generation,
            &mut objects,
            RankRequest { advisory: &advisory, confirmed: &confirmed, neighbours, top },
        ),
    };
    Ok(pb::SearchResponse { ranking: ranking.map_err(status)?.encode() })
}

pub fn weigh(opened: &Opened, request: pb::WeighRequest) -> Result<pb::WeighResponse, Status> {
    let (advisory, commit): (Advisory, _) = (decode(request.advisory)?, opened.resolve(&request.commit)?);
    let neighbours: Vec<Neighbour> = decode(request.neighbours)?;
    let request = RankRequest { advisory: &advisory, confirmed: &[], neighbours: &neighbours, top: 1 };
    let explanation =
        ranking::explain(&opened.generation, &mut opened.repository.objects(), request, commit).map_err(status)?;
    Ok(pb::WeighResponse { explanation: explanation.encode() })
}
