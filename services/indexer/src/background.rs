//! Work that continues without a caller: an update whose caller disconnected, and the embedding of a whole history.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use patchsleuth_domain::Snapshot;
use patchsleuth_serving::Caller;
use patchsleuth_shard::dense::Scope;
use patchsleuth_wire::{Wire, pb};
use tokio::sync::Semaphore;
use tokio_stream::StreamExt;

use crate::Indexer;

/// The most updates without a caller. The server's concurrency limit does not count them, so they need their own.
const MAX_ABANDONED: usize = 2;
const LONGEST_ABANDONED: Duration = Duration::from_hours(6);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);

/// The state of background work. Only a server has it, since a CLI process exits when its call ends.
pub struct Background {
    abandoned: Mutex<Vec<String>>,
    /// For each repository, the generation that is embedded or queued for embedding.
    embedded: Mutex<HashMap<String, String>>,
    embedding: Semaphore,
}

impl Default for Background {
    fn default() -> Self {
        Self { abandoned: Mutex::default(), embedded: Mutex::default(), embedding: Semaphore::new(1) }
    }
}

impl Background {
    /// Lets one abandoned update per repository finish, so that a caller with a short deadline succeeds on a later try.
    pub(crate) async fn finish<T>(
        &self,
        repository: String,
        caller: &Caller,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        {
            let mut abandoned = self.abandoned.lock().unwrap();
            if abandoned.len() == MAX_ABANDONED || abandoned.contains(&repository) {
                return None;
            }
            abandoned.push(repository.clone());
        }
        let outcome = tokio::select! {
            outcome = tokio::time::timeout(LONGEST_ABANDONED, work) => outcome.ok(),
            () = caller.revoked() => None,
        };
        self.abandoned.lock().unwrap().retain(|other| *other != repository);
        outcome
    }

    pub(crate) fn forget(&self, repository: &str) {
        self.embedded.lock().unwrap().remove(repository);
    }
}

impl Indexer {
    /// Embeds each new generation of a history in the background, one repository at a time.
    pub(crate) fn embed_later(&self, caller: &Caller, snapshot: &Snapshot) {
        let embeds_histories = self.dense.as_ref().is_some_and(|dense| dense.scope == Scope::History);
        let Some(background) = self.background.as_ref().filter(|_| embeds_histories).map(Arc::clone) else { return };
        let (repository, generation) = (snapshot.repository.to_string(), snapshot.generation.clone());
        if background.embedded.lock().unwrap().insert(repository.clone(), generation.clone()) == Some(generation) {
            return;
        }
        let (indexer, caller) = (self.clone(), caller.for_bulk_work());
        let request = pb::EmbedCommitsRequest { snapshot: snapshot.clone().encode(), commits: Vec::new() };
        tokio::spawn(async move {
            let turn = background.embedding.acquire().await;
            let failure = indexer.embedding(caller, request).filter_map(Result::err).next().await;
            drop(turn);
            if let Some(failure) = failure {
                tracing::warn!(repository, cause = failure.message(), "a history was not embedded");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                background.forget(&repository);
            }
        });
    }
}
