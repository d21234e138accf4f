//! Vector search: finds the commits whose embeddings are closest to an advisory's.

use std::sync::Arc;

use patchsleuth_check::Recent;
use patchsleuth_dense::vectors::Among;
use patchsleuth_domain::{Advisory, Code, CommitId, Profile, Ranking, Warning};
use patchsleuth_serving::{Caller, blocking};
use patchsleuth_shard::{
    Opened,
    dense::{Dense, Scope, Vectors, embedder_status, store_status},
};
use patchsleuth_wire::{Wire, decode, pb};
use tokio::sync::OnceCell;
use tonic::Status;

use crate::{Retriever, search::search};

/// If at most this many commits lack a vector, as after a fetch, the next search has them all embedded.
const CATCH_UP: usize = 256;

/// How many commits a vector search returns, and how many are on a shortlist.
fn depths(profile: Profile) -> (usize, u32) {
    match profile {
        Profile::Default => (1000, 20),
        // The paper fuses whole rankings, and its lexical ranking has this length.
        Profile::Paper => (10_000, 100),
    }
}

impl Retriever {
    pub(crate) async fn neighbours(
        &self,
        caller: Caller,
        request: pb::NearestRequest,
    ) -> Result<pb::NearestResponse, Status> {
        let advisory: Advisory = decode(request.advisory.clone())?;
        let Some(dense) = self.dense.as_ref().filter(|_| !advisory.text().trim().is_empty()) else {
            return Ok(pb::NearestResponse::default());
        };
        let (snapshot, shard) = (decode(request.snapshot.clone())?, self.shard.clone());
        let opened = blocking(move || shard.open(&caller, &snapshot)).await?;
        let (graph, vectors) = (opened.generation.graph(), dense.vectors(&opened.store).await?);

        // Only the shortlist is searched, so that the answer does not depend on vectors that earlier searches stored.
        let listed = match dense.scope {
            Scope::Shortlist => Some(shortlist(dense, &opened, &request).await?),
            Scope::History => None,
        };
        let coverage = match &listed {
            Some(listed) => Arc::new(Coverage::of(listed, &vectors, Among::Only(listed)).await?),
            None => self.coverage_of_history(&opened, &vectors).await?,
        };
        let Coverage { searched, lacking, departed } = &*coverage;
        if !request.accept_missing {
            let missing = match listed.is_none() && lacking.len() > CATCH_UP {
                true => {
                    let best = shortlist(dense, &opened, &request).await?;
                    Coverage::of(&best, &vectors, Among::Only(&best)).await?.lacking
                }
                false => lacking.clone(),
            };
            if !missing.is_empty() {
                return Ok(pb::NearestResponse { missing: missing.encode(), ..Default::default() });
            }
        }

        let (depth, among) = (depths(decode(request.profile)?).0, listed.as_deref().map_or(Among::All, Among::Only));
        let query = vectors.embedder.advisory(&advisory).await.map_err(embedder_status)?;
        let nearest = vectors.store.nearest(&vectors.space, &query, among, depth + departed).await;
        let mut neighbours = nearest.map_err(store_status)?;
        neighbours.retain(|neighbour| graph.find(neighbour.commit).is_some());
        neighbours.truncate(depth);
        let warnings =
            Vec::from_iter((!lacking.is_empty()).then(|| incomplete(dense.scope, searched - lacking.len(), *searched)));
        Ok(pb::NearestResponse { neighbours: neighbours.encode(), missing: Vec::new(), warnings: warnings.encode() })
    }

    /// The vectors are listed again only when their number has changed.
    async fn coverage_of_history(&self, opened: &Opened, vectors: &Vectors<'_>) -> Result<Arc<Coverage>, Status> {
        let (graph, count) = (opened.generation.graph(), vectors.store.count(&vectors.space).await);
        let key = format!("{:?} {} {}", vectors.space, opened.generation.summary().id, count.map_err(store_status)?);
        let list = async || {
            let history = Vec::from_iter(graph.commits().map(|commit| graph.id(commit)));
            Coverage::of(&history, vectors, Among::All).await.map(Arc::new)
        };
        self.coverages.get_or(key, OnceCell::new).get_or_try_init(list).await.cloned()
    }
}

pub(crate) type Coverages = Recent<String, OnceCell<Arc<Coverage>>, 64>;

/// Which of the commits to be searched have no vector.
pub(crate) struct Coverage {
    searched: usize,
    lacking: Vec<CommitId>,
    /// How many stored vectors belong to commits that have left the history. A search asks for that many extra results.
    departed: usize,
}

impl Coverage {
    async fn of(searched: &[CommitId], vectors: &Vectors<'_>, among: Among<'_>) -> Result<Self, Status> {
        let stored = vectors.store.stored(&vectors.space, among).await.map_err(store_status)?;
        let lacking = Vec::from_iter(searched.iter().filter(|commit| !stored.contains(commit)).copied());
        let departed = stored.len().saturating_sub(searched.len() - lacking.len());
        Ok(Self { searched: searched.len(), lacking, departed })
    }
}

/// The best commits of a search without vectors.
async fn shortlist(dense: &Dense, opened: &Arc<Opened>, request: &pb::NearestRequest) -> Result<Vec<CommitId>, Status> {
    let top = dense.shortlist.unwrap_or(depths(decode(request.profile)?).1);
    let plain =
        pb::SearchRequest { advisory: request.advisory.clone(), profile: request.profile, top, ..Default::default() };
    let opened = opened.clone();
    let ranking: Ranking = decode(blocking(move || search(&opened, plain)).await?.ranking)?;
    Ok(ranking.candidates.iter().map(|candidate| candidate.commit).collect())
}

fn incomplete(scope: Scope, covered: usize, total: usize) -> Warning {
    let (commits, hint) = match scope {
        Scope::History => {
            ("commits", "a server embeds the rest in the background, and `patchsleuth index` does so at once")
        }
        Scope::Shortlist => ("shortlisted commits", "do the indexer and the retriever have the same embedder?"),
    };
    Warning::new(Code::DenseIncomplete, format!("only {covered} of {total} {commits} have a vector; {hint}"))
}
