//! The retriever service, which reads a shard's indexes and repositories. This file only routes each call to a module.

mod best_series;
mod browse;
mod copy;
mod expand;
mod locate;
mod nearest;
mod port;
mod prerequisite;
mod revision;
mod search;

use std::sync::Arc;

use patchsleuth_check::Recent;
use patchsleuth_fixset::Memory;
use patchsleuth_serving::{Caller, MAX_MESSAGE_BYTES, blocking};
use patchsleuth_shard::{Opened, Shard, dense::Dense};
use patchsleuth_wire::{
    Wire, decode,
    pb::{
        self,
        retriever_service_server::{RetrieverService, RetrieverServiceServer},
    },
};
use tonic::{Request, Response, Status};

type Reply<T> = Result<Response<T>, Status>;

/// Changes whenever the ranker is trained again, so cached answers are keyed by it.
pub fn model_version() -> &'static str {
    &patchsleuth_ranking::Model::built_in().version
}

pub struct Retriever {
    shard: Shard,
    dense: Option<Arc<Dense>>,
    /// Prepared fixes and parsed files, by snapshot.
    memories: Arc<Recent<String, Memory, 8>>,
    coverages: nearest::Coverages,
}

impl Retriever {
    pub fn new(shard: Shard, dense: Option<Arc<Dense>>) -> Self {
        Self { shard, dense, memories: Arc::default(), coverages: Recent::default() }
    }

    /// Wraps `work` so that it also gets the caches of the snapshot that it reads.
    fn remembering<Q, R>(&self, work: fn(&Opened, &Memory, Q) -> R) -> impl FnOnce(&Opened, Q) -> R + use<Q, R> {
        let memories = self.memories.clone();
        move |opened, request| {
            let key = format!("{:?} {}", opened.store.folder(), opened.generation.summary().id);
            work(opened, &memories.get_or(key, || Memory::kept_in(opened.store.folder())), request)
        }
    }

    pub fn into_service(self) -> RetrieverServiceServer<Self> {
        RetrieverServiceServer::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Opens the request's snapshot for its caller, and does the work off the async threads.
    async fn read<Q: Send + 'static, R: Send + 'static>(
        &self,
        request: Request<Q>,
        snapshot: fn(&mut Q) -> Option<pb::Snapshot>,
        work: impl FnOnce(&Opened, Q) -> Result<R, Status> + Send + 'static,
    ) -> Reply<R> {
        let ((caller, mut request), shard) = (Caller::of(request), self.shard.clone());
        let snapshot = decode(snapshot(&mut request))?;
        blocking(move || work(&*shard.open(&caller, &snapshot)?, request)).await.map(Response::new)
    }
}

#[tonic::async_trait]
impl RetrieverService for Retriever {
    type ExportTreeStream = revision::Batches;

    async fn nearest(&self, request: Request<pb::NearestRequest>) -> Reply<pb::NearestResponse> {
        let (caller, request) = Caller::of(request);
        self.neighbours(caller, request).await.map(Response::new)
    }

    async fn search(&self, request: Request<pb::SearchRequest>) -> Reply<pb::SearchResponse> {
        self.read(request, |request| request.snapshot.take(), search::search).await
    }

    async fn resolve_revision(
        &self,
        request: Request<pb::ResolveRevisionRequest>,
    ) -> Reply<pb::ResolveRevisionResponse> {
        self.read(request, |request| request.snapshot.take(), revision::resolve).await
    }

    async fn rank_files(&self, request: Request<pb::RankFilesRequest>) -> Reply<pb::RankFilesResponse> {
        let dense = self.dense.clone();
        let rank = move |opened: &Opened, request| locate::rank_files(opened, dense.as_deref(), request);
        self.read(request, |request| request.snapshot.take(), rank).await
    }

    async fn port_fix(&self, request: Request<pb::PortFixRequest>) -> Reply<pb::PortFixResponse> {
        self.read(request, |request| request.snapshot.take(), port::port).await
    }

    async fn export_tree(&self, request: Request<pb::ExportTreeRequest>) -> Reply<Self::ExportTreeStream> {
        let (caller, request) = Caller::of(request);
        revision::stream(self.shard.clone(), caller, request).map(Response::new)
    }

    async fn weigh(&self, request: Request<pb::WeighRequest>) -> Reply<pb::WeighResponse> {
        self.read(request, |request| request.snapshot.take(), search::weigh).await
    }

    async fn expand(&self, request: Request<pb::ExpandRequest>) -> Reply<pb::ExpandResponse> {
        self.read(request, |request| request.snapshot.take(), self.remembering(expand::expand)).await
    }

    async fn judge(&self, request: Request<pb::JudgeRequest>) -> Reply<pb::JudgeResponse> {
        self.read(request, |request| request.snapshot.take(), self.remembering(expand::judge)).await
    }

    async fn judge_releases(&self, request: Request<pb::JudgeReleasesRequest>) -> Reply<pb::JudgeReleasesResponse> {
        let work = self.remembering(expand::judge_releases);
        self.read(request, |request| request.snapshot.take(), work).await
    }

    async fn find_copies(&self, request: Request<pb::FindCopiesRequest>) -> Reply<pb::FindCopiesResponse> {
        self.read(request, |request| request.snapshot.take(), copy::find).await
    }

    async fn judge_copy(&self, request: Request<pb::JudgeCopyRequest>) -> Reply<pb::JudgeCopyResponse> {
        self.read(request, |request| request.snapshot.take(), self.remembering(copy::judge)).await
    }

    async fn port_to_copy(&self, request: Request<pb::PortToCopyRequest>) -> Reply<pb::PortToCopyResponse> {
        self.read(request, |request| request.snapshot.take(), copy::series::port).await
    }

    async fn list_tree(&self, request: Request<pb::ListTreeRequest>) -> Reply<pb::ListTreeResponse> {
        self.read(request, |request| request.snapshot.take(), copy::list).await
    }

    async fn browse(&self, request: Request<pb::BrowseRequest>) -> Reply<pb::BrowseResponse> {
        self.read(request, |request| request.snapshot.take(), browse::browse).await
    }

    async fn read_commit(&self, request: Request<pb::ReadCommitRequest>) -> Reply<pb::ReadCommitResponse> {
        self.read(request, |request| request.snapshot.take(), read_commit).await
    }
}

fn read_commit(opened: &Opened, request: pb::ReadCommitRequest) -> Result<pb::ReadCommitResponse, Status> {
    let commit = opened.generation.graph().id(opened.resolve(&request.commit)?);
    let view =
        opened.repository.objects().view(commit).map_err(|cause| Status::failed_precondition(cause.to_string()))?;
    Ok(pb::ReadCommitResponse { view: view.encode() })
}
