//! The indexer service: the only writer of a shard's volume.

mod background;
mod embed;
mod fetch;
mod quota;

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

pub use background::Background;
use patchsleuth_domain::{Day, RepoSource, Snapshot, Warning};
use patchsleuth_index::{Progress, Stored};
use patchsleuth_serving::{Caller, MAX_MESSAGE_BYTES, blocking};
use patchsleuth_shard::{
    Shard,
    dense::{Dense, store_status},
    status,
};
use patchsleuth_wire::{
    Wire, decode,
    pb::{
        self,
        indexer_service_server::{IndexerService, IndexerServiceServer},
    },
};
pub use quota::keep_within;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

const DEFAULT_STALENESS: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Indexer {
    pub shard: Shard,
    /// Forbids the network.
    pub offline: bool,
    pub dense: Option<Arc<Dense>>,
    /// The version of the retriever's ranking model.
    pub ranker: &'static str,
    pub background: Option<Arc<Background>>,
}

impl Indexer {
    pub fn into_service(self) -> IndexerServiceServer<Self> {
        IndexerServiceServer::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    fn bring_up_to_date(
        &self,
        caller: &Caller,
        source: RepoSource,
        staleness: Duration,
        progress: Progress<'_>,
    ) -> Result<(Snapshot, Vec<Warning>), Status> {
        let mut warnings = Vec::new();
        if let RepoSource::Url(url) = &source {
            warnings.extend(self.refresh(caller, url, &self.shard.store(caller, &source)?, staleness)?);
        }
        let summary = self.shard.update(caller, &source, progress)?.generation.summary().clone();
        let (ranker, embedder) = (self.ranker.into(), self.dense.as_ref().map(|dense| dense.model.model.clone()));
        Ok((
            Snapshot {
                repository: source,
                generation: summary.id,
                commits: summary.commits,
                gaps: summary.incomplete + summary.broken_refs,
                ranker,
                embedder,
            },
            warnings,
        ))
    }
}

#[tonic::async_trait]
impl IndexerService for Indexer {
    type UpdateStream = ReceiverStream<Result<pb::UpdateResponse, Status>>;
    type EmbedCommitsStream = ReceiverStream<Result<pb::EmbedCommitsResponse, Status>>;

    async fn update(&self, request: Request<pb::UpdateRequest>) -> Result<Response<Self::UpdateStream>, Status> {
        let (caller, request) = Caller::of(request);
        let source: RepoSource = decode(request.repository)?;
        let staleness =
            request.max_staleness_seconds.map_or(DEFAULT_STALENESS, |seconds| Duration::from_secs(seconds.into()));
        let (sender, receiver) = tokio::sync::mpsc::channel(1);
        let (indexer, reporter, given_up) = (self.clone(), sender.clone(), CancellationToken::new());
        let give_up = given_up.clone().drop_guard();
        let report = move |done: usize, total: usize| {
            let progress = Some(pb::IndexProgress { done: done as u32, total: total as u32 });
            // If the reader is slow, this progress message is dropped.
            let _ = reporter.try_send(Ok(pb::UpdateResponse { progress, ..Default::default() }));
            !given_up.is_cancelled()
        };
        tokio::spawn(async move {
            let (_give_up, repository, worker, owner) = (give_up, source.to_string(), indexer.clone(), caller.clone());
            let mut work = pin!(blocking(move || worker.bring_up_to_date(&owner, source, staleness, &report)));
            let outcome = tokio::select! {
                outcome = &mut work => outcome,
                () = sender.closed() => indexer.background.as_ref()?.finish(repository, &caller, work).await?,
            };
            let last = |(snapshot, warnings): (Snapshot, Vec<Warning>)| {
                indexer.embed_later(&caller, &snapshot);
                pb::UpdateResponse { progress: None, snapshot: snapshot.encode(), warnings: warnings.encode() }
            };
            sender.send(outcome.map(last)).await.ok()
        });
        Ok(Response::new(receiver.into()))
    }

    async fn embed_commits(
        &self,
        request: Request<pb::EmbedCommitsRequest>,
    ) -> Result<Response<Self::EmbedCommitsStream>, Status> {
        let (caller, request) = Caller::of(request);
        Ok(Response::new(self.embedding(caller, request)))
    }

    async fn list_stored(
        &self,
        request: Request<pb::ListStoredRequest>,
    ) -> Result<Response<pb::ListStoredResponse>, Status> {
        let (caller, shard) = (Caller::of(request).0, self.shard.clone());
        let describe = |stored: Stored| pb::StoredRepository {
            repository: stored.repository.0.into(),
            commits: stored.commits,
            index_bytes: stored.index_bytes,
            clone_bytes: stored.clone_bytes,
            last_used:
                Day::containing(stored.last_used.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64)
                    .encode(),
        };
        let repositories = blocking(move || {
            let visible = |stored: &Stored| {
                RepoSource::parse(&stored.repository.0).is_ok_and(|source| shard.access.admit(&caller, &source).is_ok())
            };
            Ok(shard.home.stored().map_err(status)?.into_iter().filter(visible).map(describe).collect())
        });
        Ok(Response::new(pb::ListStoredResponse { repositories: repositories.await? }))
    }

    async fn index_files(
        &self,
        request: Request<pb::IndexFilesRequest>,
    ) -> Result<Response<pb::IndexFilesResponse>, Status> {
        let ((caller, request), shard) = (Caller::of(request), self.shard.clone());
        let (snapshot, commit) = (decode(request.snapshot)?, decode(request.commit)?);
        let new_blobs = blocking(move || {
            let opened = shard.open(&caller, &snapshot)?;
            patchsleuth_locate::index_files(&opened.store, &mut opened.repository.objects(), commit).map_err(status)
        });
        Ok(Response::new(pb::IndexFilesResponse { new_blobs: new_blobs.await? as u32 }))
    }

    async fn remove_stored(
        &self,
        request: Request<pb::RemoveStoredRequest>,
    ) -> Result<Response<pb::RemoveStoredResponse>, Status> {
        let ((caller, request), shard) = (Caller::of(request), self.shard.clone());
        let source: RepoSource = decode(request.repository)?;
        self.background.iter().for_each(|background| background.forget(&source.to_string()));
        if let Some(qdrant) = self.dense.as_ref().and_then(|dense| dense.qdrant.as_ref()) {
            qdrant.remove(shard.store(&caller, &source)?.repository()).await.map_err(store_status)?;
        }
        let freed_bytes = blocking(move || {
            let freed = shard.store(&caller, &source)?.remove().map_err(status)?;
            freed.ok_or_else(|| Status::not_found(format!("nothing is stored for {source}")))
        });
        Ok(Response::new(pb::RemoveStoredResponse { freed_bytes: freed_bytes.await? }))
    }
}
