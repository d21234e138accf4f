//! Ranks the files of a revision for a report.

use patchsleuth_dense::vectors::Among;
use patchsleuth_domain::{Advisory, PastIssue, Profile, Suspects, Warning};
use patchsleuth_history::Objects;
use patchsleuth_index::FileTerms;
use patchsleuth_locate::{ALPHA, LocateRequest, PRECEDENTS, Precedent, Revision, by_meaning, locate, precedents};
use patchsleuth_shard::{
    Opened,
    dense::{Dense, Scope, embedder_status, store_status},
    status,
};
use patchsleuth_wire::{Wire, decode, pb};
use tokio::runtime::Handle;
use tonic::{Code, Status};

/// How many past changes are passed to the embedder: this many by text search, and this many by stored vectors.
const SHORTLIST: usize = 50;
const MAX_EMBEDDED_CHARACTERS: usize = 2000;

pub fn rank_files(
    opened: &Opened,
    dense: Option<&Dense>,
    request: pb::RankFilesRequest,
) -> Result<pb::RankFilesResponse, Status> {
    let (advisory, options): (Advisory, _) = (decode(request.advisory)?, request.options.unwrap_or_default());
    let (issues, profile): (Vec<PastIssue>, Profile) = (decode(options.issues)?, decode(options.profile)?);
    let (at, mut objects) = (opened.resolve(&request.commit)?, opened.repository.objects());
    let terms = FileTerms::open(&opened.store);
    let revision = Revision::open(&opened.generation, &terms, &mut objects, at).map_err(status)?;
    let missing = format!("{} files are missing from the repository, and were not ranked", revision.missing);
    let mut warnings = Vec::from_iter((revision.missing > 0).then(|| Warning::new("missing_files", missing)));

    let count = if dense.is_some() { SHORTLIST } else { PRECEDENTS };
    let mut precedents = precedents(&revision, &mut objects, &advisory, &issues, count).map_err(status)?;
    if let Some(dense) = dense.filter(|_| !advisory.text().trim().is_empty()) {
        match Handle::current().block_on(nearest(opened, dense, &revision, &mut objects, &advisory, precedents.clone()))
        {
            Ok(nearest) => precedents = nearest,
            Err(outage) if outage.code() == Code::Internal => {
                let message = format!("past changes were compared by text: {}", outage.message());
                warnings.push(Warning::new(patchsleuth_domain::Code::DenseUnavailable, message));
            }
            Err(other) => return Err(other),
        }
    }
    let (alpha, top) = (options.alpha.map_or(ALPHA, |alpha| alpha as f32), options.top as usize);
    let request = LocateRequest { advisory: &advisory, precedents: &precedents, profile, alpha, top };
    let files = locate(&revision, &mut objects, &request).map_err(status)?;
    let commit = opened.generation.graph().id(at);
    Ok(pb::RankFilesResponse {
        suspects: Suspects { advisory: advisory.id, commit, profile, files, warnings }.encode(),
    })
}

/// Reorders the precedents by embedding their text. Stored vectors also cover a commit's diff, so they are used only to
/// find more candidates.
async fn nearest(
    opened: &Opened,
    dense: &Dense,
    revision: &Revision<'_>,
    objects: &mut Objects,
    advisory: &Advisory,
    mut shortlist: Vec<Precedent>,
) -> Result<Vec<Precedent>, Status> {
    let vectors = dense.vectors(&opened.store).await?;
    let query = vectors.embedder.advisory(advisory).await.map_err(embedder_status)?;
    if dense.scope == Scope::History {
        let mut past = revision.past_changes();
        past.retain(|&commit| shortlist.iter().all(|listed| listed.commit != Some(commit)));
        let stored = vectors.store.nearest(&vectors.space, &query, Among::Only(&past), SHORTLIST).await;
        for neighbour in stored.map_err(store_status)? {
            shortlist.push(Precedent::of_commit(revision, objects, neighbour.commit, 0.0).map_err(status)?);
        }
    }
    let texts: Vec<String> =
        shortlist.iter().map(|precedent| precedent.text.chars().take(MAX_EMBEDDED_CHARACTERS).collect()).collect();
    let mut embedded = Vec::new();
    for batch in texts.chunks(vectors.embedder.batch_size()) {
        embedded.extend(vectors.embedder.commits(batch).await.map_err(embedder_status)?);
    }
    Ok(by_meaning(shortlist, &embedded, &query))
}
