//! Stores commit vectors and finds the nearest ones, in a memory-mapped matrix or in a Qdrant server.
//!
//! A commit's vector never changes, so the store needs no transaction with the text index. It may hold commits that are
//! no longer in the history, so callers filter results by their index generation.

mod matrix;
mod qdrant;

use std::{collections::HashSet, path::PathBuf};

use patchsleuth_domain::{CommitId, Neighbour, RepoId};

use crate::vectors::{matrix::Matrices, qdrant::Collections};

#[derive(Debug, thiserror::Error)]
pub enum VectorStoreError {
    #[error("cannot use the stored vectors: {0}")]
    Io(#[from] std::io::Error),
    #[error("Qdrant failed: {0}")]
    Qdrant(String),
    #[error("the Qdrant URL must be http or https, with no credentials in it")]
    Url,
    #[error("a vector has {given} dimensions, and the others of its model have {stored}")]
    Dimensions { stored: usize, given: usize },
    #[error("a vector is empty, all zeros or not finite")]
    NoDirection,
}

/// The vectors of one repository's commits under one model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Space {
    pub repository: RepoId,
    pub model: String,
}

/// Restricts a call to some of a space's commits.
#[derive(Debug, Clone, Copy)]
pub enum Among<'a> {
    All,
    Only(&'a [CommitId]),
}

#[derive(Clone)]
pub struct VectorStore(Backend);

#[derive(Clone)]
enum Backend {
    Matrix(Matrices),
    Qdrant(Box<Collections>),
}

impl VectorStore {
    /// The folder is made by the first write.
    pub fn matrix(folder: PathBuf) -> Self {
        Self(Backend::Matrix(Matrices { folder }))
    }

    /// `url` is the server's gRPC port. It is not contacted yet.
    pub fn qdrant(url: &str, api_key: Option<&str>) -> Result<Self, VectorStoreError> {
        Ok(Self(Backend::Qdrant(Box::new(Collections::at(url, api_key)?))))
    }

    /// When this returns, the vectors are durable and visible. A commit that is added again keeps its last vector.
    pub async fn add(&self, space: &Space, vectors: Vec<(CommitId, Vec<f32>)>) -> Result<(), VectorStoreError> {
        let Some(stored) = vectors.first().map(|(_, first)| first.len()) else { return Ok(()) };
        let checked = |(commit, vector): (CommitId, Vec<f32>)| match vector.len() {
            given if given != stored => Err(VectorStoreError::Dimensions { stored, given }),
            _ => Ok((commit, unit(&vector)?)),
        };
        let vectors = vectors.into_iter().map(checked).collect::<Result<Vec<_>, _>>()?;
        match &self.0 {
            Backend::Matrix(matrices) => matrices.add(space, vectors).await,
            Backend::Qdrant(collections) => collections.add(space, vectors).await,
        }
    }

    /// The commits that have a vector.
    pub async fn stored(&self, space: &Space, among: Among<'_>) -> Result<HashSet<CommitId>, VectorStoreError> {
        match (&self.0, among) {
            (_, Among::Only([])) => Ok(HashSet::new()),
            (Backend::Matrix(matrices), _) => matrices.stored(space, among).await,
            (Backend::Qdrant(collections), _) => collections.stored(space, among).await,
        }
    }

    /// Returns the number of stored vectors. It is cheap, so callers can use it to notice added commits.
    pub async fn count(&self, space: &Space) -> Result<u64, VectorStoreError> {
        match &self.0 {
            Backend::Matrix(matrices) => matrices.count(space).await,
            Backend::Qdrant(collections) => collections.count(space).await,
        }
    }

    /// Returns the exact nearest neighbours, nearest first. Ties are broken by commit hash.
    pub async fn nearest(
        &self,
        space: &Space,
        query: &[f32],
        among: Among<'_>,
        limit: usize,
    ) -> Result<Vec<Neighbour>, VectorStoreError> {
        let query = unit(query)?;
        let mut neighbours = match (&self.0, among, limit) {
            (_, Among::Only([]), _) | (_, _, 0) => Vec::new(),
            (Backend::Matrix(matrices), ..) => matrices.score(space, query, among).await?,
            (Backend::Qdrant(collections), ..) => collections.nearest(space, query, among, limit).await?,
        };
        neighbours.sort_unstable_by(|a, b| b.cosine.total_cmp(&a.cosine).then(a.commit.cmp(&b.commit)));
        neighbours.truncate(limit);
        Ok(neighbours)
    }

    /// Deletes the repository's vectors for every model.
    pub async fn remove(&self, repository: &RepoId) -> Result<(), VectorStoreError> {
        match &self.0 {
            Backend::Matrix(matrices) => matrices.remove(repository).await,
            Backend::Qdrant(collections) => collections.remove(repository).await,
        }
    }
}

fn unit(vector: &[f32]) -> Result<Vec<f32>, VectorStoreError> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    if !length.is_normal() {
        return Err(VectorStoreError::NoDirection);
    }
    Ok(vector.iter().map(|value| value / length).collect())
}

/// Hashes a name to 32 hex digits. The hash is cryptographic, so nobody can choose a repository name that collides.
fn key(name: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, name);
    digest.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
