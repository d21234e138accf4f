//! The data folder that an indexer and a retriever share. Every entry point first checks the caller's access.

pub mod dense;
mod name;
mod recent;

use std::sync::Arc;

pub use name::stored_name;
use patchsleuth_domain::{RepoId, RepoSource, Snapshot};
use patchsleuth_history::Repository;
use patchsleuth_index::{Error, Generation, Home, Ordinal, Progress, Store};
use patchsleuth_serving::{Access, Caller};
pub use recent::close_recent;
use tonic::Status;

#[derive(Debug, Clone)]
pub struct Shard {
    pub home: Home,
    pub access: Access,
}

/// An open repository with one generation of its index. That generation stays on disk while this exists.
pub struct Opened {
    pub repository: Repository,
    pub store: Store,
    pub generation: Generation,
}

impl Shard {
    /// Opens a local repository, or the copy of a remote one.
    pub fn repository(&self, caller: &Caller, source: &RepoSource) -> Result<(Repository, Store), Status> {
        self.access.admit(caller, source)?;
        match source {
            RepoSource::Path(path) => {
                let repository = Repository::open(path).map_err(status)?;
                // A `.git` file or an alternates file can point anywhere.
                let admitted = |folder| self.access.admit(caller, &RepoSource::Path(folder)).is_ok();
                if !repository.folders().into_iter().all(admitted) {
                    return Err(Access::refusal(source));
                }
                let store = self.home.store(&repository.id());
                Ok((repository, store))
            }
            RepoSource::Url(url) => {
                let store = self.home.store(&url.id());
                Ok((
                    Repository::open(&store.clone_folder()).map_err(|_| status(Error::Expired))?.fetched_from(url),
                    store,
                ))
            }
        }
    }

    /// Returns the store of a repository, even if the repository itself has been deleted.
    pub fn store(&self, caller: &Caller, source: &RepoSource) -> Result<Store, Status> {
        self.access.admit(caller, source)?;
        Ok(match source {
            RepoSource::Url(url) => self.home.store(&url.id()),
            RepoSource::Path(path) => self.repository(caller, source).map(|opened| opened.1).unwrap_or_else(|_| {
                let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                let store =
                    |path: &std::path::Path| self.home.store(&RepoId(path.as_os_str().as_encoded_bytes().into()));
                Some(store(&path.join(".git"))).filter(|store| store.folder().exists()).unwrap_or_else(|| store(&path))
            }),
        })
    }

    /// Brings the index up to date. It stays open for the calls that follow.
    pub fn update(&self, caller: &Caller, source: &RepoSource, progress: Progress<'_>) -> Result<Arc<Opened>, Status> {
        let (repository, store) = self.repository(caller, source)?;
        let key = |generation| (store.folder().to_owned(), generation, repository.packs_stamp());
        if let Some(known) = store.current_id().and_then(|current| recent::get(&key(current)))
            && store.has_files_of(&known.generation)
            && known.generation.is_fresh(&repository, &repository.refs().map_err(status)?)
        {
            store.mark_used();
            return Ok(known);
        }
        let generation = store.update(&repository, progress).map_err(status)?;
        Ok(recent::keep(key(generation.summary().id.clone()), Opened { repository, store, generation }))
    }

    pub fn open(&self, caller: &Caller, snapshot: &Snapshot) -> Result<Arc<Opened>, Status> {
        let (repository, store) = self.repository(caller, &snapshot.repository)?;
        // Report a removed store as expired, so that the caller has it built again.
        if !store.folder().exists() {
            return Err(status(Error::Expired));
        }
        let key = (store.folder().to_owned(), snapshot.generation.clone(), repository.packs_stamp());
        if let Some(known) = recent::get(&key) {
            return Ok(known);
        }
        let generation = store.open(&snapshot.generation).map_err(status)?;
        Ok(recent::keep(key, Opened { repository, store, generation }))
    }
}

impl Opened {
    /// The commit that a tag, a branch or a hash of at least four digits names.
    pub fn resolve(&self, name: &str) -> Result<Ordinal, Status> {
        self.generation
            .graph()
            .commit_named(name, 4)
            .ok_or_else(|| Status::not_found(format!("{name:?} is not a tag, a branch, or one commit on any of them")))
    }
}

/// Converts an index error to a gRPC status, distinguishing the user's mistakes from internal errors.
pub fn status(error: impl Into<Error>) -> Status {
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::History(patchsleuth_history::Error::Fetch { .. })
        | Error::Object(_)
        | Error::Empty
        | Error::Unreadable => Status::failed_precondition(message),
        Error::History(_) => Status::invalid_argument(message),
        Error::Expired => Status::aborted(message),
        Error::Cancelled => Status::cancelled(message),
        Error::Io(_) | Error::Text(_) => Status::internal(message),
    }
}
