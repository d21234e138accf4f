//! The embedder and the vectors that an indexer and a retriever share.

use patchsleuth_dense::{
    embedding::{EmbedError, Embedder, EmbedderSettings},
    vectors::{Space, VectorStore, VectorStoreError},
};
use patchsleuth_index::Store;
use tokio::sync::OnceCell;
use tonic::Status;

/// Which commits get a vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Only a search's top candidates from text ranking, embedded when the search runs.
    Shortlist,
    History,
}

pub struct Dense {
    pub model: EmbedderSettings,
    pub scope: Scope,
    /// The shortlist's length. `None` leaves it to the profile.
    pub shortlist: Option<u32>,
    /// The Qdrant store. Without it, each repository's vectors are kept in a file in its own folder.
    pub qdrant: Option<VectorStore>,
    /// Loaded by the first request that needs it.
    pub embedder: OnceCell<Embedder>,
}

/// One repository's vectors, and the model that makes them.
pub struct Vectors<'a> {
    pub embedder: &'a Embedder,
    pub store: VectorStore,
    pub space: Space,
}

impl Dense {
    pub async fn vectors(&self, repository: &Store) -> Result<Vectors<'_>, Status> {
        let embedder = self.embedder.get_or_try_init(|| Embedder::open(&self.model)).await.map_err(embedder_status)?;
        Ok(Vectors {
            embedder,
            store: self.qdrant.clone().unwrap_or_else(|| VectorStore::matrix(repository.folder().join("vectors"))),
            space: Space { repository: repository.repository().clone(), model: embedder.id().to_owned() },
        })
    }
}

/// Maps an outage to INTERNAL, because UNAVAILABLE would tell callers that this shard is down.
pub fn embedder_status(error: EmbedError) -> Status {
    match error {
        EmbedError::Settings(cause) => Status::failed_precondition(cause),
        outage => Status::internal(outage.to_string()),
    }
}

pub fn store_status(error: VectorStoreError) -> Status {
    match error {
        VectorStoreError::Dimensions { .. } => Status::failed_precondition(format!(
            "{error}: the server now has another model under the same name; serve it under a name of its own"
        )),
        outage => Status::internal(outage.to_string()),
    }
}
