//! Finds the commit that a version or ref stands for, and sends its tree.

use patchsleuth_domain::{Advisory, CommitId};
use patchsleuth_fixset::{self as fixset, FixContext, Memory};
use patchsleuth_history::{Entry, Objects};
use patchsleuth_serving::{Caller, blocking};
use patchsleuth_shard::{Opened, Shard};
use patchsleuth_wire::{Wire, decode, pb};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

const MAX_FILES: usize = 500_000;
const MAX_FILE_BYTES: usize = 32 << 20;
/// A small repository can name one blob millions of times.
const MAX_TREE_BYTES: usize = 4 << 30;
const BATCH_BYTES: usize = 1 << 20;

pub type Batches = ReceiverStream<Result<pb::ExportTreeResponse, Status>>;

pub fn resolve(opened: &Opened, request: pb::ResolveRevisionRequest) -> Result<pb::ResolveRevisionResponse, Status> {
    let (advisory, graph): (Advisory, _) = (decode(request.advisory)?, opened.generation.graph());
    let (commit, warnings) = if request.at.is_empty() {
        (graph.id(graph.main_line().commit), Vec::new())
    } else {
        let memory = Memory::default();
        let context = FixContext::new(&opened.generation, opened.repository.objects(), &advisory, &memory);
        fixset::commit_at(&context, &request.at).map_err(|invalid| Status::not_found(invalid.0))?
    };
    Ok(pb::ResolveRevisionResponse { commit: commit.encode(), warnings: warnings.encode() })
}

/// Every file of a commit. A tree that is too large is refused, never cut short.
pub fn files(objects: &mut Objects, commit: CommitId) -> Result<Vec<(bstr::BString, Entry)>, Status> {
    let files = objects.commit(commit).and_then(|commit| objects.files(commit.tree, MAX_FILES + 1));
    match files.map_err(|cause| Status::failed_precondition(cause.to_string()))? {
        files if files.len() > MAX_FILES => Err(too_large(commit, &format!("{MAX_FILES} files"))),
        files => Ok(files),
    }
}

pub fn stream(shard: Shard, caller: Caller, request: pb::ExportTreeRequest) -> Result<Batches, Status> {
    let (snapshot, commit) = (decode(request.snapshot)?, decode(request.commit)?);
    let (sender, receiver) = tokio::sync::mpsc::channel(2);
    tokio::spawn(async move {
        let batches = sender.clone();
        let send = move |batch| batches.blocking_send(Ok(batch)).is_ok();
        if let Err(failure) = blocking(move || export(&*shard.open(&caller, &snapshot)?, commit, send)).await {
            let _ = sender.send(Err(failure)).await;
        }
    });
    Ok(receiver.into())
}

/// Sends the files in batches. Stops early if `send` returns false, which means that the receiver is gone.
fn export(opened: &Opened, commit: CommitId, send: impl Fn(pb::ExportTreeResponse) -> bool) -> Result<(), Status> {
    let mut objects = opened.repository.objects();
    let (mut batch, mut sent, mut read) = (pb::ExportTreeResponse::default(), 0, 0);
    for (path, entry) in files(&mut objects, commit)? {
        let content =
            if entry.is_submodule() { Ok(Default::default()) } else { objects.blob(entry.id, MAX_FILE_BYTES) };
        read += path.len() + content.as_ref().map_or(0, |content| content.len());
        match content {
            Ok(content) => {
                batch.files.push(pb::TreeFile { path: path.into(), mode: entry.mode, content: content.to_vec() })
            }
            Err(_) => batch.unread.push(path.into()),
        }
        if read > MAX_TREE_BYTES {
            return Err(too_large(commit, &format!("{} GiB", MAX_TREE_BYTES >> 30)));
        }
        if read - sent > BATCH_BYTES {
            sent = read;
            if !send(std::mem::take(&mut batch)) {
                return Ok(());
            }
        }
    }
    send(batch);
    Ok(())
}

fn too_large(commit: CommitId, limit: &str) -> Status {
    Status::failed_precondition(format!("the tree of {} is over the limit of {limit}", commit.short()))
}
