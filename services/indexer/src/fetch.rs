//! Decides when the copy of a remote repository is cloned or fetched, and what a failure means.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use patchsleuth_domain::{RemoteUrl, RepoSource, Warning};
use patchsleuth_history::mirror::{self, RunBy};
use patchsleuth_index::Store;
use patchsleuth_serving::{Access, Caller};
use patchsleuth_shard::status;
use patchsleuth_wire::Reason;
use tonic::Status;

use crate::Indexer;

/// The file whose modification time records the last complete fetch.
const STAMP: &str = "patchsleuth-fetched";
const MAX_REDIRECTS: usize = 5;

impl Indexer {
    /// Clones or fetches if the copy is stale. If the remote is unreachable, an old copy is used with a warning.
    pub(crate) fn refresh(
        &self,
        caller: &Caller,
        url: &RemoteUrl,
        store: &Store,
        staleness: Duration,
    ) -> Result<Option<Warning>, Status> {
        let (folder, asked) = (store.clone_folder(), SystemTime::now());
        let fetched = || folder.join(STAMP).metadata().and_then(|stamp| stamp.modified()).ok();
        let fresh = || fetched().is_some_and(|fetched| fetched + staleness > asked);
        let stale = |cause: &str| {
            Ok(Some(Warning::new("stale_repository", format!("the copy of {url} may be out of date: {cause}"))))
        };
        match url.local_path() {
            // Check access even if the copy is fresh: it may hold objects that another caller could reach through
            // alternates.
            Some(path) => drop(self.shard.repository(caller, &RepoSource::Path(path))?),
            None if fresh() => {}
            None if self.offline && fetched().is_some() => return stale("offline mode is on"),
            None if self.offline => {
                return Err(Reason::NotCloned.error(format!("{url} has not been cloned, and offline mode is on")));
            }
            None => {}
        }
        if fresh() {
            return Ok(None);
        }
        let _lock = store.lock().map_err(status)?;
        if fresh() {
            return Ok(None);
        }
        remove_leftovers(&folder);
        let synced = self.sync(caller, url, &folder);
        store.mark_used();
        match synced {
            Ok(()) => fs::write(folder.join(STAMP), b"\n").map(|()| None).map_err(status),
            Err(error) if fetched().is_some() => stale(&error.to_string()),
            Err(error) => {
                fs::remove_dir_all(store.folder()).map_err(status)?;
                Err(status(error))
            }
        }
    }

    /// Clones or fetches. A server follows a redirect only to a repository that the caller is allowed to name.
    fn sync(&self, caller: &Caller, named: &RemoteUrl, folder: &Path) -> Result<(), patchsleuth_history::Error> {
        if matches!(self.shard.access, Access::Everything) {
            return mirror::sync(named, folder, RunBy::User);
        }
        // GitLab redirects just to add `.git`, which is the same repository.
        let is_allowed = |moved: &RemoteUrl| {
            moved.id() == named.id()
                || !caller.has_unseen_limits()
                    && self.shard.access.admit(caller, &RepoSource::Url(moved.clone())).is_ok()
        };
        let (mut url, mut synced) = (named.clone(), mirror::sync(named, folder, RunBy::Server));
        for _ in 0..MAX_REDIRECTS {
            let Some(moved) = synced
                .as_ref()
                .is_err_and(is_redirect)
                .then(|| mirror::redirect(&url, folder))
                .flatten()
                .filter(is_allowed)
            else {
                break;
            };
            (synced, url) = (mirror::sync(&moved, folder, RunBy::Server), moved);
        }
        synced
    }
}

/// Whether git failed on an HTTP redirect. Only then is the remote asked again, or a stalled one would be waited for
/// twice.
fn is_redirect(error: &patchsleuth_history::Error) -> bool {
    error.to_string().contains("returned error: 30")
}

/// Removes the partial packs and lock files of a killed git, which would block every later fetch. The caller holds the
/// store's lock, so they cannot be in use.
fn remove_leftovers(folder: &Path) {
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == "lock") || is_partial_pack(&path) {
            let _ = fs::remove_file(path);
        } else if path.is_dir() && (!folder.ends_with("objects") || path.ends_with("pack")) {
            remove_leftovers(&path);
        }
    }
}

fn is_partial_pack(path: &Path) -> bool {
    let is_draft = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"tmp_"));
    is_draft && path.parent().is_some_and(|folder| folder.ends_with("objects/pack"))
}
