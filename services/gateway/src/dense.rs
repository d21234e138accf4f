//! Runs the embedding search before ranking, if the shard has an embedder.

use patchsleuth_domain::{Advisory, Snapshot, Warning};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, decode, pb};
use tokio_stream::StreamExt;
use tonic::{Code, Status, codegen::BoxStream};

use crate::{Gateway, input::named_repository};

impl Gateway {
    /// Returns the commits whose vectors are nearest to the advisory's. An embedder or Qdrant outage is only a warning.
    pub(crate) async fn neighbours(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        profile: i32,
    ) -> Result<(Vec<pb::Neighbour>, Vec<Warning>), Status> {
        if snapshot.embedder.is_none() {
            return Ok(Default::default());
        }
        let request = pb::NearestRequest {
            snapshot: snapshot.clone().encode(),
            advisory: advisory.clone().encode(),
            profile,
            accept_missing: false,
        };
        match self.nearest(caller, request).await {
            Ok(nearest) => Ok((nearest.neighbours, decode(nearest.warnings)?)),
            Err(outage) if outage.code() == Code::Internal => {
                let message = format!("ranked without embeddings: {}", outage.message());
                Ok((Vec::new(), vec![Warning::new(patchsleuth_domain::Code::DenseUnavailable, message)]))
            }
            Err(other) => Err(other),
        }
    }

    async fn nearest(&self, caller: &Caller, request: pb::NearestRequest) -> Result<pb::NearestResponse, Status> {
        let nearest = self.retriever().nearest(caller.request(request.clone())).await?.into_inner();
        if nearest.missing.is_empty() {
            return Ok(nearest);
        }
        let embed = pb::EmbedCommitsRequest { snapshot: request.snapshot.clone(), commits: nearest.missing };
        let mut steps = self.indexer().embed_commits(caller.request(embed)).await?.into_inner();
        while steps.message().await?.is_some() {}
        let again = pb::NearestRequest { accept_missing: true, ..request };
        Ok(self.retriever().nearest(caller.request(again)).await?.into_inner())
    }

    pub(crate) async fn embed_history(
        &self,
        caller: &Caller,
        request: pb::EmbedRequest,
    ) -> Result<BoxStream<pb::EmbedResponse>, Status> {
        let repository = named_repository(request.repository, request.repo)?;
        let (snapshot, _) = self.snapshot(caller, repository, request.max_staleness_seconds).await?;
        let embed = pb::EmbedCommitsRequest { snapshot: snapshot.encode(), commits: Vec::new() };
        let steps = self.indexer().embed_commits(caller.request(embed)).await?.into_inner();
        Ok(Box::pin(steps.map(|step| step.map(|step| pb::EmbedResponse { progress: step.progress }))))
    }
}
