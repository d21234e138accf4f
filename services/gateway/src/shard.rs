//! The gateway's calls to a repository's indexer and retriever.

use futures::future::try_join_all;
use patchsleuth_domain::{Snapshot, Warning};
use patchsleuth_serving::{Caller, Connection, MAX_MESSAGE_BYTES};
use patchsleuth_wire::{
    decode,
    pb::{self, indexer_service_client::IndexerServiceClient, retriever_service_client::RetrieverServiceClient},
};
use tonic::{Code, Status, Streaming};

use crate::Gateway;

impl Gateway {
    pub(crate) fn indexer(&self) -> IndexerServiceClient<Connection> {
        indexer_at(self.indexer.clone())
    }

    pub(crate) fn retriever(&self) -> RetrieverServiceClient<Connection> {
        RetrieverServiceClient::new(self.retriever.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub(crate) fn admit(&self, caller: &Caller, repository: &[u8]) -> Result<(), Status> {
        self.access.admit(caller, &decode(repository.to_vec())?)
    }

    pub(crate) async fn update(
        &self,
        caller: &Caller,
        repository: Vec<u8>,
        max_staleness_seconds: Option<u32>,
    ) -> Result<Streaming<pb::UpdateResponse>, Status> {
        self.admit(caller, &repository)?;
        Ok(self
            .indexer()
            .update(caller.request(pb::UpdateRequest { repository, max_staleness_seconds }))
            .await?
            .into_inner())
    }

    /// Brings the repository's index up to date, and names that state for the calls that follow.
    pub(crate) async fn snapshot(
        &self,
        caller: &Caller,
        repository: Vec<u8>,
        max_staleness_seconds: Option<u32>,
    ) -> Result<(Snapshot, Vec<Warning>), Status> {
        let attempt = async || {
            let mut steps = self.update(caller, repository.clone(), max_staleness_seconds).await?;
            // It is read to its end, or the indexer would count the call as cancelled.
            let mut ready: Option<(Snapshot, Vec<Warning>)> = None;
            while let Some(step) = steps.message().await? {
                if step.snapshot.is_some() {
                    ready = Some((decode(step.snapshot)?, decode(step.warnings)?));
                }
            }
            ready.ok_or_else(|| Status::unavailable("the indexer stopped before the index was ready"))
        };
        match attempt().await {
            // The connection cannot fail over once a stream has begun.
            Err(lost) if lost.code() == Code::Unavailable => attempt().await,
            answer => answer,
        }
    }

    /// Lists the stored repositories that the caller may read, from every reachable shard.
    pub(crate) async fn stored(&self, caller: &Caller) -> Result<Vec<pb::StoredRepository>, Status> {
        let list = async |shard| indexer_at(shard).list_stored(caller.request(pb::ListStoredRequest {})).await;
        let lists = try_join_all(self.indexer.each().await.into_iter().map(list)).await?;
        let mut stored: Vec<_> = lists.into_iter().flat_map(|list| list.into_inner().repositories).collect();
        stored.retain(|stored| self.admit(caller, &stored.repository).is_ok());
        stored.sort_by(|a, b| a.repository.cmp(&b.repository));
        Ok(stored)
    }

    /// Asks every shard, since a failover leaves a second copy. Returns the bytes freed.
    pub(crate) async fn remove_stored(&self, caller: &Caller, repository: Vec<u8>) -> Result<u64, Status> {
        self.admit(caller, &repository)?;
        let request = pb::RemoveStoredRequest { repository };
        let mut outcome = Err(Status::not_found(""));
        for shard in self.indexer.each().await {
            outcome = match indexer_at(shard).remove_stored(caller.request(request.clone())).await {
                Ok(removed) => Ok(outcome.unwrap_or(0) + removed.into_inner().freed_bytes),
                Err(absent) if absent.code() == Code::NotFound => outcome.or(Err(absent)),
                Err(failure) => return Err(failure),
            };
        }
        outcome
    }
}

fn indexer_at(connection: Connection) -> IndexerServiceClient<Connection> {
    IndexerServiceClient::new(connection).max_decoding_message_size(MAX_MESSAGE_BYTES)
}
