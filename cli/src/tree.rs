//! The source code that `scan` and `repair` take: the options that name it, and the client's side of `ScanTree`.

use std::{
    ffi::OsString,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use clap::Args;
use patchsleuth_domain::{Folder, TreeEntry, path_text};
use patchsleuth_history::hash_blob;
use patchsleuth_serving::PART_BYTES;
use patchsleuth_wire::{
    Wire,
    pb::{self, scan_tree_response::Step},
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::{client::Client, failure::Failure, files::folder::Walked, view::note};

const ENTRIES_IN_A_PART: usize = 5000;

#[derive(Args)]
pub struct UpstreamArgs {
    /// A repository that the code may hold a copy of, or be a fork of; may be repeated
    #[arg(long, value_name = "PATH_OR_URL")]
    upstream: Vec<OsString>,
}

pub enum SourceTree {
    Folder(PathBuf),
    Fork { repository: Vec<u8>, at: String },
}

impl UpstreamArgs {
    pub fn are_given(&self) -> bool {
        !self.upstream.is_empty()
    }

    pub fn options(&self, goal: pb::TreeGoal, job: pb::CreateScanRequest) -> pb::TreeScanOptions {
        let upstreams = self.upstream.iter().map(|own| own.as_encoded_bytes().to_vec()).collect();
        pb::TreeScanOptions { job: Some(job), upstreams, goal: goal.into(), ..Default::default() }
    }
}

pub fn announce(upstream: pb::Upstream) {
    note(match upstream.source {
        Some(source) => format!("upstream: {}, read from {source}; {}", upstream.repository, upstream.reason),
        None if !upstream.repository.contains("://") => {
            format!("upstream: {}; {}", upstream.repository, upstream.reason)
        }
        None => format!("upstream: {}, cloned if need be; {}", upstream.repository, upstream.reason),
    });
}

impl SourceTree {
    /// Sends the file list and the files that the gateway asks for. Returns its last message; a dry run has none.
    pub async fn exchange(
        &self,
        client: &Client,
        mut options: pb::TreeScanOptions,
        mut on_upstream: impl FnMut(pb::Upstream),
    ) -> Result<Option<Step>, Failure> {
        let listing = match self {
            Self::Folder(folder) => Listing::of(folder)?,
            Self::Fork { repository, at } => {
                options.fork = Some(pb::Fork { repository: repository.clone(), at: at.clone() });
                Listing::default()
            }
        };
        let (sender, receiver) = mpsc::channel(4);
        let (needs, mut needed) = mpsc::unbounded_channel::<Vec<u32>>();
        // Parts are sent from another thread, so that an error from the gateway is received during an upload.
        std::thread::spawn(move || {
            let send = |part| sender.blocking_send(part).ok();
            let end_turn = || send(pb::ScanTreeRequest { end_of_turn: true, ..Default::default() });
            send(pb::ScanTreeRequest { options: Some(options), ..Default::default() })?;
            for entries in listing.entries.chunks(ENTRIES_IN_A_PART) {
                let entries = entries.iter().map(|(entry, _)| entry.clone().encode()).collect();
                send(pb::ScanTreeRequest { entries, ..Default::default() })?;
            }
            end_turn()?;
            let mut room = Folder::MAX_UPLOAD_BYTES;
            while let Some(files) = needed.blocking_recv() {
                listing.parts(files, &mut room).try_for_each(send)?;
                end_turn()?;
            }
            Some(())
        });
        let mut steps = client.gateway().scan_tree(ReceiverStream::new(receiver)).await?.into_inner();
        let mut last = None;
        while let Some(reply) = steps.message().await? {
            match reply.step {
                Some(Step::Needed(pb::NeededFiles { files })) => _ = needs.send(files),
                Some(Step::Upstream(upstream)) => on_upstream(upstream),
                step => last = step,
            }
        }
        Ok(last)
    }
}

#[derive(Default)]
struct Listing {
    walked: Walked,
    /// Each entry, with its path as the raw bytes that the file system has.
    entries: Vec<(TreeEntry, bstr::BString)>,
}

impl Listing {
    fn of(folder: &Path) -> Result<Self, Failure> {
        let mut walked = Walked::of(folder)?;
        let paths = std::mem::take(&mut walked.paths);
        let describe = |path: &bstr::BString| {
            let (blob, problem) =
                walked.read(path).map_or_else(|why| (None, Some(why.to_string())), |own| (Some(hash_blob(&own)), None));
            (TreeEntry { path: path_text(path), blob, problem }, path.clone())
        };
        let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let mut entries: Vec<_> = std::thread::scope(|scope| {
            let share = |first| Vec::from_iter(paths.iter().skip(first).step_by(threads).map(describe));
            let shares = Vec::from_iter((0..threads).map(|first| scope.spawn(move || share(first))));
            shares.into_iter().flat_map(|share| share.join().expect("reading a file does not panic")).collect()
        });
        entries.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        Ok(Self { walked, entries })
    }

    /// Reads the requested files in parts. Only listed files are sent, and only if they have not changed since.
    fn parts(&self, files: Vec<u32>, room: &mut usize) -> impl Iterator<Item = pb::ScanTreeRequest> {
        let mut files = files.into_iter().peekable();
        std::iter::from_fn(move || {
            files.peek()?;
            let (mut contents, mut size) = (Vec::new(), 0);
            while let Some(file) = files.next_if(|_| size < PART_BYTES) {
                let content = self.entries.get(file as usize).and_then(|(entry, path)| {
                    self.walked.read(path).ok().filter(|own| own.len() <= *room && Some(hash_blob(own)) == entry.blob)
                });
                let length = content.as_ref().map_or(0, Vec::len);
                (size, *room) = (size + length, *room - length);
                contents.push(pb::TreeContent { file, content });
            }
            Some(pb::ScanTreeRequest { contents, ..Default::default() })
        })
    }
}
