//! The files of the scanned tree, from the client or from a fork. Each is fetched when it is needed, and only once.

use std::collections::{BTreeSet, HashMap};

use patchsleuth_domain::{Advisory, CommitId, Folder, Snapshot, TreeEntry};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{
    Wire, decode,
    pb::{self, scan_tree_response::Step},
};
use tonic::{Status, Streaming};

use super::Replies;
use crate::Gateway;

/// The number of files read from a fork in one call.
const BATCH: usize = 500;

pub struct Fork {
    pub snapshot: Snapshot,
    commit: CommitId,
    /// The fork's own address, and those of its remotes.
    pub addresses: Vec<String>,
}

pub struct ScannedFiles<'a> {
    gateway: &'a Gateway,
    caller: &'a Caller,
    requests: Streaming<pb::ScanTreeRequest>,
    replies: Replies,
    pub fork: Option<Fork>,
    /// In the order of their paths.
    pub entries: Vec<TreeEntry>,
    /// Contents by entry index. `None` marks a file that was requested and not received.
    pub contents: HashMap<u32, Option<Vec<u8>>>,
    room: usize,
}

impl<'a> ScannedFiles<'a> {
    /// Reads the options and the file list from the client.
    pub async fn open(
        gateway: &'a Gateway,
        caller: &'a Caller,
        requests: Streaming<pb::ScanTreeRequest>,
        replies: Replies,
    ) -> Result<(Self, pb::TreeScanOptions), Status> {
        let (entries, contents, room) = (Vec::new(), HashMap::new(), Folder::MAX_UPLOAD_BYTES);
        let mut files = Self { gateway, caller, requests, replies, fork: None, entries, contents, room };
        let mut options = None;
        loop {
            let part = files.next_part().await?;
            options = options.or(part.options);
            files.add_entries(part.entries)?;
            if part.end_of_turn {
                break;
            }
        }
        let options = options.unwrap_or_default();
        if let Some(fork) = &options.fork {
            files.list_fork(fork, options.max_staleness_seconds).await?;
        }
        if !files.entries.is_sorted_by(|a, b| a.path <= b.path) {
            return Err(Status::invalid_argument("the entries are not in the order of their paths"));
        }
        Ok((files, options))
    }

    pub fn place_of(&self, path: &str) -> Option<u32> {
        self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| at as u32)
    }

    /// Whether any entry lies inside the folder, whose path ends in `/` or is empty.
    pub fn has_files_in(&self, folder: &str) -> bool {
        let after = self.entries.partition_point(|entry| entry.path.as_str() <= folder);
        self.entries.get(after).is_some_and(|entry| entry.path.starts_with(folder))
    }

    pub fn content(&self, file: u32) -> Option<&[u8]> {
        self.contents.get(&file)?.as_deref()
    }

    pub async fn fetch(&mut self, wanted: impl IntoIterator<Item = u32>) -> Result<(), Status> {
        let is_open = |file: &u32| {
            !self.contents.contains_key(file)
                && self.entries.get(*file as usize).is_some_and(|own| own.problem.is_none())
        };
        let wanted = Vec::from_iter(wanted.into_iter().filter(is_open).collect::<BTreeSet<_>>());
        self.contents.extend(wanted.iter().map(|&file| (file, None)));
        if let Some((snapshot, commit)) = self.fork.as_ref().map(|fork| (fork.snapshot.clone(), fork.commit)) {
            for batch in wanted.chunks(BATCH) {
                let read = self.gateway.tree_of(self.caller, &snapshot, commit, batch.to_vec()).await?;
                self.add_contents(read.contents);
            }
        } else if !wanted.is_empty() {
            self.replies.send(Step::Needed(pb::NeededFiles { files: wanted })).await;
            let mut is_over = false;
            while !is_over {
                let part = self.next_part().await?;
                self.add_contents(part.contents);
                is_over = part.end_of_turn;
            }
        }
        Ok(())
    }

    async fn next_part(&mut self) -> Result<pb::ScanTreeRequest, Status> {
        self.requests.message().await?.ok_or_else(|| Status::invalid_argument("the client left before its turn ended"))
    }

    fn add_entries(&mut self, entries: Vec<pb::TreeEntry>) -> Result<(), Status> {
        if self.entries.len() + entries.len() > Folder::MAX_PATHS {
            return Err(Status::invalid_argument(format!("the tree is over the limit of {} files", Folder::MAX_PATHS)));
        }
        self.entries.extend(decode::<Vec<TreeEntry>, _>(entries)?);
        Ok(())
    }

    /// A file over a size limit is dropped, so nothing that depends on it can be cleared.
    fn add_contents(&mut self, contents: Vec<pb::TreeContent>) {
        for pb::TreeContent { file, content } in contents {
            if let Some(slot) = self.contents.get_mut(&file).filter(|slot| slot.is_none()) {
                *slot = content.filter(|content| content.len() <= Folder::MAX_FILE_BYTES.min(self.room));
                self.room -= slot.as_ref().map_or(0, Vec::len);
            }
        }
    }

    async fn list_fork(&mut self, fork: &pb::Fork, max_staleness: Option<u32>) -> Result<(), Status> {
        if !self.entries.is_empty() {
            return Err(Status::invalid_argument("give either a fork or a folder's entries, not both"));
        }
        let (gateway, caller) = (self.gateway, self.caller);
        let (snapshot, _) = gateway.snapshot(caller, fork.repository.clone(), max_staleness).await?;
        let commit = gateway.commit_at(caller, &snapshot, &Advisory::default(), &fork.at, &mut Vec::new()).await?;
        let listed = gateway.tree_of(caller, &snapshot, commit, Vec::new()).await?;
        self.fork = Some(Fork { snapshot, commit, addresses: listed.addresses });
        self.add_entries(listed.entries)
    }
}

impl Gateway {
    async fn tree_of(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        commit: CommitId,
        wanted: Vec<u32>,
    ) -> Result<pb::ListTreeResponse, Status> {
        let request = pb::ListTreeRequest { snapshot: snapshot.clone().encode(), commit: commit.encode(), wanted };
        Ok(self.retriever().list_tree(caller.request(request)).await?.into_inner())
    }
}
