//! Vectors in a Qdrant server: one collection for each model, with each repository a tenant in it.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use patchsleuth_domain::{CommitId, Neighbour, RepoId, printable, shorten};
use qdrant_client::{
    Payload, Qdrant, QdrantError,
    qdrant::{
        Condition, CountPointsBuilder, CreateCollectionBuilder, CreateFieldIndexCollectionBuilder, DeletePointsBuilder,
        Distance, FieldType, Filter, HnswConfigDiffBuilder, KeywordIndexParamsBuilder, PointId, PointStruct,
        QueryPointsBuilder, ScrollPointsBuilder, SearchParamsBuilder, UpsertPointsBuilder, Value, VectorParamsBuilder,
    },
};
use url::Url;

use crate::vectors::{Among, Space, VectorStoreError, key};

/// The prefix of collection names. It includes the layout's version.
const PREFIX: &str = "patchsleuth_v1_";
const REPOSITORY: &str = "repository";
const COMMIT: &str = "commit";
const PAGE: u32 = 2000;

#[derive(Clone)]
pub struct Collections {
    client: Qdrant,
    /// The collections that this process has already created or checked. This saves two calls on each later write.
    prepared: Arc<Mutex<HashSet<String>>>,
}

impl Collections {
    pub fn at(url: &str, api_key: Option<&str>) -> Result<Self, VectorStoreError> {
        let usable = |url: Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        if !Url::parse(url).is_ok_and(usable) {
            return Err(VectorStoreError::Url);
        }
        patchsleuth_outbound::prepare_tls();
        // The compatibility check blocks, and prints to stdout.
        let config =
            Qdrant::from_url(url).api_key(api_key).timeout(Duration::from_secs(120)).skip_compatibility_check();
        Ok(Self { client: config.build()?, prepared: Arc::default() })
    }

    pub async fn add(&self, space: &Space, vectors: Vec<(CommitId, Vec<f32>)>) -> Result<(), VectorStoreError> {
        let name = collection(space);
        if !self.prepared().contains(&name) {
            self.prepare(&name, vectors.first().map_or(0, |(_, vector)| vector.len())).await?;
        }
        let repository = key(&space.repository.0);
        let point = |(commit, vector): (CommitId, Vec<f32>)| {
            let payload =
                Payload::from([(REPOSITORY, repository.as_str().into()), (COMMIT, commit.to_string().into())]);
            PointStruct::new(point_id(space, commit), vector, payload)
        };
        let points: Vec<PointStruct> = vectors.into_iter().map(point).collect();
        let written = self.client.upsert_points(UpsertPointsBuilder::new(&name, points).wait(true)).await;
        // After a failure, check the collection again next time: someone may have dropped it.
        match written {
            Ok(_) => self.prepared().insert(name),
            Err(_) => self.prepared().remove(&name),
        };
        Ok(written.map(drop)?)
    }

    pub async fn stored(&self, space: &Space, among: Among<'_>) -> Result<HashSet<CommitId>, VectorStoreError> {
        let mut commits = HashSet::new();
        if !self.client.collection_exists(collection(space)).await? {
            return Ok(commits);
        }
        let request = ScrollPointsBuilder::new(collection(space)).filter(filter(space, among)).limit(PAGE);
        let mut request = request.with_payload(true).with_vectors(false).build();
        loop {
            let page = self.client.scroll(request.clone()).await?;
            commits.extend(page.result.iter().filter_map(|point| commit_of(&point.payload)));
            request.offset = page.next_page_offset;
            if request.offset.is_none() {
                return Ok(commits);
            }
        }
    }

    pub async fn count(&self, space: &Space) -> Result<u64, VectorStoreError> {
        if !self.client.collection_exists(collection(space)).await? {
            return Ok(0);
        }
        let request = CountPointsBuilder::new(collection(space)).filter(filter(space, Among::All)).exact(true);
        Ok(self.client.count(request).await?.result.map_or(0, |result| result.count))
    }

    pub async fn nearest(
        &self,
        space: &Space,
        query: Vec<f32>,
        among: Among<'_>,
        limit: usize,
    ) -> Result<Vec<Neighbour>, VectorStoreError> {
        if !self.client.collection_exists(collection(space)).await? {
            return Ok(Vec::new());
        }
        let request = QueryPointsBuilder::new(collection(space))
            .query(query)
            .filter(filter(space, among))
            .params(SearchParamsBuilder::default().exact(true))
            .limit(limit as u64)
            .with_payload(true);
        let points = self.client.query(request).await?.result;
        Ok(points
            .iter()
            .filter_map(|hit| Some(Neighbour { commit: commit_of(&hit.payload)?, cosine: hit.score }))
            .collect())
    }

    pub async fn remove(&self, repository: &RepoId) -> Result<(), VectorStoreError> {
        let collections = self.client.list_collections().await?.collections;
        for ours in collections.iter().filter(|collection| collection.name.starts_with(PREFIX)) {
            let points = Filter::must([tenant(repository)]);
            self.client.delete_points(DeletePointsBuilder::new(&ours.name).points(points).wait(true)).await?;
        }
        Ok(())
    }

    async fn prepare(&self, name: &str, dimensions: usize) -> Result<(), VectorStoreError> {
        if !self.client.collection_exists(name).await? {
            // Every search is exact and within one repository, so no HNSW graph is built.
            let request = CreateCollectionBuilder::new(name)
                .vectors_config(VectorParamsBuilder::new(dimensions as u64, Distance::Cosine).on_disk(true))
                .hnsw_config(HnswConfigDiffBuilder::default().m(0));
            // Another indexer may have created it in the meantime.
            if let Err(error) = self.client.create_collection(request).await
                && !self.client.collection_exists(name).await?
            {
                return Err(error.into());
            }
        }
        // Create the index even if the collection exists, because its creator may have crashed before this step.
        let index = CreateFieldIndexCollectionBuilder::new(name, REPOSITORY, FieldType::Keyword)
            .field_index_params(KeywordIndexParamsBuilder::default().is_tenant(true));
        self.client.create_field_index(index.wait(true)).await?;
        Ok(())
    }

    fn prepared(&self) -> std::sync::MutexGuard<'_, HashSet<String>> {
        self.prepared.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

fn collection(space: &Space) -> String {
    format!("{PREFIX}{}", key(space.model.as_bytes()))
}

/// Qdrant's ids must be numbers or UUIDs, so the commit and repository are hashed into a UUID.
fn point_id(space: &Space, commit: CommitId) -> PointId {
    let hex = key(&[&commit.0[..], &space.repository.0].concat());
    format!("{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]).into()
}

fn tenant(repository: &RepoId) -> Condition {
    Condition::matches(REPOSITORY, key(&repository.0))
}

fn filter(space: &Space, among: Among) -> Filter {
    let mut conditions = vec![tenant(&space.repository)];
    if let Among::Only(commits) = among {
        conditions.push(Condition::has_id(commits.iter().map(|commit| point_id(space, *commit))));
    }
    Filter::must(conditions)
}

fn commit_of(payload: &HashMap<String, Value>) -> Option<CommitId> {
    payload.get(COMMIT)?.as_str()?.parse().ok()
}

impl From<QdrantError> for VectorStoreError {
    fn from(error: QdrantError) -> Self {
        let cause = match error {
            QdrantError::ResponseError { status } | QdrantError::ResourceExhaustedError { status, .. } => {
                status.message().to_owned()
            }
            other => other.to_string(),
        };
        Self::Qdrant(printable(&shorten(&cause, 300)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_layout_keeps_its_names() {
        let space = Space { repository: RepoId("/srv/shelf".into()), model: "m".into() };
        assert_eq!(collection(&space), "patchsleuth_v1_62c66a7a5dd70c3146618063c344e531");
        assert_eq!(point_id(&space, CommitId([7; 20])), "08dece43-5138-f564-995a-085a08017703".into());
        assert_eq!(
            tenant(&space.repository),
            Condition::matches("repository", "ef999cde02e4aa94faa30cf3c34c9cc9".to_owned())
        );
    }
}
