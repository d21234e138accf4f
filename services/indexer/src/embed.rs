//! Embeds the commits that have no vector yet. Each batch is stored when it is done, so an interrupted run can resume.

use std::sync::Arc;

use futures::StreamExt;
use patchsleuth_dense::{embedding::pack, vectors::Among};
use patchsleuth_domain::CommitId;
use patchsleuth_serving::{Caller, blocking};
use patchsleuth_shard::{
    Opened,
    dense::{Scope, Vectors, embedder_status, store_status},
};
use patchsleuth_wire::{Reason, decode, pb};
use tokio::sync::mpsc::Sender;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use crate::Indexer;

type Step = Result<pb::EmbedCommitsResponse, Status>;

impl Indexer {
    /// The work ends when the stream is dropped.
    pub(crate) fn embedding(&self, caller: Caller, request: pb::EmbedCommitsRequest) -> ReceiverStream<Step> {
        let ((sender, receiver), indexer) = (tokio::sync::mpsc::channel(1), self.clone());
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = indexer.embed(caller, request, &sender) => outcome,
                () = sender.closed() => Ok(()),
            };
            if let Err(failure) = outcome {
                let _ = sender.send(Err(failure)).await;
            }
        });
        receiver.into()
    }

    async fn embed(
        &self,
        caller: Caller,
        request: pb::EmbedCommitsRequest,
        steps: &Sender<Step>,
    ) -> Result<(), Status> {
        let named: Vec<CommitId> = decode(request.commits)?;
        let whole = named.is_empty();
        let dense = match &self.dense {
            Some(dense) if !whole || dense.scope == Scope::History => dense,
            None if !whole => return Err(Reason::NoEmbedder.error("the indexer has no embedder")),
            _ => return Ok(()),
        };
        let (snapshot, shard) = (decode(request.snapshot)?, self.shard.clone());
        let opened = blocking(move || shard.open(&caller, &snapshot)).await?;
        let graph = opened.generation.graph();
        // Newest first, since most advisories are recent.
        let mut wanted: Vec<CommitId> = match whole {
            true => graph.commits().rev().map(|commit| graph.id(commit)).collect(),
            false => named.into_iter().filter(|&commit| graph.find(commit).is_some()).collect(),
        };
        let vectors = dense.vectors(&opened.store).await?;
        let among = if whole { Among::All } else { Among::Only(&wanted) };
        let stored = vectors.store.stored(&vectors.space, among).await.map_err(store_status)?;
        let total = wanted.len();
        wanted.retain(|commit| !stored.contains(commit));

        let batches: Vec<_> = wanted.chunks(vectors.embedder.batch_size()).map(<[CommitId]>::to_vec).collect();
        let batches = futures::stream::iter(batches).map(|batch| embed_batch(opened.clone(), &vectors, batch));
        let mut batches = batches.buffer_unordered(vectors.embedder.concurrency());
        let mut done = total - wanted.len();
        loop {
            let progress = Some(pb::IndexProgress { done: done as u32, total: total as u32 });
            let _ = steps.send(Ok(pb::EmbedCommitsResponse { progress })).await;
            let Some(embedded) = batches.next().await else { return Ok(()) };
            done += embedded?;
        }
    }
}

async fn embed_batch(opened: Arc<Opened>, vectors: &Vectors<'_>, commits: Vec<CommitId>) -> Result<usize, Status> {
    let (count, wanted) = (commits.len(), commits.clone());
    let texts = blocking(move || {
        let mut objects = opened.repository.objects();
        // A commit whose parent or tree is missing, as in a shallow clone, still has its message.
        let text = |&commit: &CommitId| match objects.view(commit) {
            Ok(view) => Ok(pack(&view.message, &view.files)),
            Err(_) => objects.commit(commit).map(|read| pack(&read.message(), &[])),
        };
        wanted.iter().map(text).collect::<Result<Vec<_>, _>>().map_err(|cause| Status::internal(cause.to_string()))
    });
    let embedded = vectors.embedder.commits(&texts.await?).await.map_err(embedder_status)?;
    vectors.store.add(&vectors.space, commits.into_iter().zip(embedded).collect()).await.map_err(store_status)?;
    Ok(count)
}
