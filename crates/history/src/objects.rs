//! Reads objects by their hash, from packs or loose files.

use std::sync::Arc;

use gix::{ObjectId, objs::Kind};
use patchsleuth_domain::{BlobId, CommitId, RemoteUrl, interrupt};

use crate::{
    direction::Walk,
    object::{Bytes, MAX_OBJECT, Object, Unreadable},
    packs::Packs,
};

pub struct Objects {
    pub(crate) packs: Packs,
    /// The fallback for loose objects, and for packs that were added after the repository was opened.
    pub(crate) git: gix::Repository,
    pub(crate) walk: Option<Walk>,
    /// The URL that the repository was fetched from. A mirror does not store it in its git configuration.
    pub(crate) address: Option<String>,
}

pub(crate) fn object_id(commit: CommitId) -> ObjectId {
    ObjectId::from(commit.0)
}

pub(crate) fn commit_id(id: &gix::oid) -> CommitId {
    CommitId(std::array::from_fn(|at| id.as_bytes()[at]))
}

pub fn blob_id(id: ObjectId) -> BlobId {
    BlobId(commit_id(&id).0)
}

/// Hashes content as `git hash-object` does. Content crafted for a SHA-1 collision gets the null hash, which matches no
/// object.
pub fn hash_blob(content: &[u8]) -> BlobId {
    gix::objs::compute_hash(gix::hash::Kind::Sha1, Kind::Blob, content).map_or(BlobId([0; 20]), blob_id)
}

/// Git's test: a zero byte near the start.
pub fn is_binary(content: &[u8]) -> bool {
    memchr::memchr(0, &content[..content.len().min(8000)]).is_some()
}

impl Objects {
    pub(crate) fn new(packs: Packs, mut git: gix::Repository) -> Self {
        git.objects.ignore_replacements = true;
        Self { packs, git, walk: None, address: None }
    }

    /// The addresses of the repository and of its remotes, without credentials.
    pub fn addresses(&self) -> Vec<String> {
        let config = self.git.config_snapshot();
        let remotes = config.sections_by_name("remote").into_iter().flatten().filter_map(|remote| remote.value("url"));
        let remotes =
            remotes.filter_map(|url| RemoteUrl::parse(&url.to_string()).ok()).filter(|url| url.host().is_some());
        self.address.iter().cloned().chain(remotes.map(|url| url.to_string())).collect()
    }

    pub fn folder(&self) -> &std::path::Path {
        self.git.git_dir()
    }

    /// A file's content, if it is at most `limit` bytes.
    pub fn blob(&mut self, id: ObjectId, limit: usize) -> Result<Bytes, Unreadable> {
        self.read_as(Kind::Blob, id, limit)
    }

    pub fn contains(&self, id: ObjectId) -> bool {
        self.git.has_object(id)
    }

    /// Follows tag objects to a commit. Returns `None` if the object does not lead to one.
    pub fn peel(&mut self, mut id: ObjectId) -> Result<Option<CommitId>, Unreadable> {
        for _ in 0..16 {
            match self.read(id, MAX_OBJECT)? {
                Object { kind: Kind::Commit, .. } => return Ok(Some(commit_id(&id))),
                Object { kind: Kind::Tag, bytes: tag, .. } => {
                    let target = tag.strip_prefix(b"object ").and_then(|rest| ObjectId::from_hex(rest.get(..40)?).ok());
                    id = target.ok_or(Unreadable::Missing(id))?;
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// Returns the only commit with this hash prefix, whether or not a ref reaches it.
    pub fn commit_starting(&mut self, hex: &str) -> Option<CommitId> {
        let id = self.git.objects.lookup_prefix(gix::hash::Prefix::from_hex(hex).ok()?, None).ok()??.ok()?;
        self.peel(id).ok()?
    }

    pub(crate) fn read_as(&mut self, kind: Kind, id: ObjectId, limit: usize) -> Result<Bytes, Unreadable> {
        self.read(id, limit)?.checked(kind, id, limit)
    }

    pub(crate) fn read(&mut self, id: ObjectId, limit: usize) -> Result<Object, Unreadable> {
        interrupt::checkpoint();
        let limit = limit.min(MAX_OBJECT);
        if let Some(packed) = self.packs.read(id, limit) {
            return packed;
        }
        let header = self.git.try_find_header(id).ok().flatten().ok_or(Unreadable::Missing(id))?;
        if header.size() > limit as u64 {
            return Err(Unreadable::TooLarge(id));
        }
        let object = self.git.find_object(id).map_err(|_| Unreadable::Missing(id))?.detach();
        Ok(Object { kind: object.kind, bytes: Arc::new(object.data), place: None })
    }
}
