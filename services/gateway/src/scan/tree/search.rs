//! Searches the tree for copies of each upstream, resolves overlaps, and attaches the files that differ from upstream.

use futures::{StreamExt, stream};
use patchsleuth_check::Shipping;
use patchsleuth_domain::{FileContent, Folder, Likeness, RepoSource, Snapshot, VendoredCopy};
use patchsleuth_scan::FoundCopy;
use patchsleuth_serving::Caller;
use patchsleuth_sources::linked_repository;
use patchsleuth_vendored::{Claimed, settle};
use patchsleuth_wire::{
    Wire, decode,
    pb::{self, scan_tree_response::Step},
};
use tonic::{Code, Status};

use super::{
    Replies,
    files::ScannedFiles,
    upstreams::{NamedBy, Upstream},
};
use crate::Gateway;

/// The number of upstreams handled at a time, so that one can be cloned while another is searched.
const PARALLEL: usize = 3;

pub struct Searcher<'a> {
    pub gateway: &'a Gateway,
    pub caller: &'a Caller,
    pub replies: &'a Replies,
    pub max_staleness: Option<u32>,
}

/// Each copy, with the index of its upstream.
pub type Copies = Vec<(usize, FoundCopy)>;
pub type Failures = Vec<(usize, String)>;

type Answer = Result<(Snapshot, pb::FindCopiesResponse), Status>;

impl Searcher<'_> {
    pub async fn copies(
        &self,
        upstreams: &[Upstream],
        files: &mut ScannedFiles<'_>,
    ) -> Result<(Copies, Failures), Status> {
        let entries: Vec<pb::TreeEntry> = files.entries.clone().encode();
        let first = Vec::from_iter(upstreams.iter().map(|upstream| self.by_hashes(upstream, &entries)));
        let answers: Vec<Answer> = stream::iter(first).buffered(PARALLEL).boxed().collect().await;
        files.fetch(Vec::from_iter(answers.iter().flatten().flat_map(|(_, reply)| reply.needed.clone()))).await?;
        let read = |file: u32| files.content(file).map(<[u8]>::to_vec);
        let second = upstreams.iter().zip(answers);
        let second =
            second.map(|(upstream, answer)| (upstream, answer.map(|own| (sendable(&own.1.needed, read), own))));
        let second = Vec::from_iter(second.map(|(upstream, answer)| self.by_contents(upstream, &entries, answer)));
        let answers: Vec<Answer> = stream::iter(second).buffered(PARALLEL).boxed().collect().await;

        let (mut claims, mut failures) = (Vec::new(), Vec::new());
        for ((place, upstream), answer) in upstreams.iter().enumerate().zip(answers) {
            match answer {
                Ok((_, reply)) => {
                    for pb::ClaimedCopy { copy, coverage } in reply.copies {
                        claims.push((place, Claimed { copy: decode(copy)?, coverage }, reply.addresses.clone()));
                    }
                }
                Err(failure) if upstream.named_by == NamedBy::User && failure.code() == Code::InvalidArgument => {
                    return Err(failure);
                }
                Err(failure) => failures.push((place, failure.message().to_owned())),
            }
        }
        // A fork always matches its own history best, but its advisories are filed under the original project, so that
        // is preferred.
        let largest = |is_itself: bool| {
            let own = claims.iter().filter(|own| (upstreams[own.0].named_by == NamedBy::Itself) == is_itself);
            own.map(|own| own.1.copy.members().count()).max().unwrap_or(0)
        };
        if 2 * largest(false) > largest(true) {
            claims.retain(|own| upstreams[own.0].named_by != NamedBy::Itself);
        }
        let mut stands = settle(&Vec::from_iter(claims.iter().map(|own| &own.1))).into_iter();
        claims.retain(|_| stands.next() == Some(true));
        claims.sort_by(|a, b| a.1.copy.path.cmp(&b.1.copy.path));

        files
            .fetch(Vec::from_iter(claims.iter().flat_map(|own| unstored(&own.1.copy, files)).map(|own| own.1)))
            .await?;
        let found = |(place, claimed, remotes): (usize, Claimed, _)| {
            (place, found(&upstreams[place], with_contents(claimed.copy, files), remotes))
        };
        Ok((claims.into_iter().map(found).collect(), failures))
    }

    async fn by_hashes(&self, upstream: &Upstream, entries: &[pb::TreeEntry]) -> Answer {
        self.replies.send(Step::Upstream(upstream.announcement())).await;
        let (snapshot, _) =
            self.gateway.snapshot(self.caller, upstream.source.clone().encode(), self.max_staleness).await?;
        self.ask(upstream, snapshot, entries, None).await
    }

    async fn by_contents(
        &self,
        upstream: &Upstream,
        entries: &[pb::TreeEntry],
        first: Result<(Vec<pb::TreeContent>, (Snapshot, pb::FindCopiesResponse)), Status>,
    ) -> Answer {
        match first? {
            (_, (snapshot, reply)) if reply.needed.is_empty() => Ok((snapshot, reply)),
            (contents, (snapshot, _)) => self.ask(upstream, snapshot, entries, Some(contents)).await,
        }
    }

    async fn ask(
        &self,
        Upstream { clues, .. }: &Upstream,
        snapshot: Snapshot,
        entries: &[pb::TreeEntry],
        contents: Option<Vec<pb::TreeContent>>,
    ) -> Answer {
        let request = pb::FindCopiesRequest {
            snapshot: snapshot.clone().encode(),
            entries: entries.to_vec(),
            is_final: contents.is_some(),
            contents: contents.unwrap_or_default(),
            name: clues.name.clone(),
            folders: clues.folders.clone(),
            telltales: clues.telltales.clone(),
            enough_telltales: clues.enough_telltales as u32,
        };
        Ok((snapshot, self.gateway.retriever().find_copies(self.caller.request(request)).await?.into_inner()))
    }
}

/// Returns the contents of as many files as fit in one message.
fn sendable(wanted: &[u32], read: impl Fn(u32) -> Option<Vec<u8>>) -> Vec<pb::TreeContent> {
    let mut room = Folder::MAX_SENT_BYTES;
    let sent = |&file: &u32| {
        let content = read(file).filter(|content| content.len() <= room);
        room -= content.as_ref().map_or(0, Vec::len);
        pb::TreeContent { file, content }
    };
    wanted.iter().map(sent).collect()
}

/// Returns the indexes, in the copy and in the tree, of shipped files whose content upstream lacks. Modified upstream
/// files come first, in case not all fit.
fn unstored(copy: &VendoredCopy, files: &ScannedFiles) -> Vec<(usize, u32)> {
    let own = copy.files.iter().enumerate().filter(|(_, file)| file.blob.is_none());
    let shipped = own.filter(|(_, file)| Shipping::of(file.upstream_path.as_bytes()).is_some());
    let mut places = Vec::from_iter(shipped.filter_map(|(at, file)| Some((at, files.place_of(&file.path)?))));
    places.sort_by_key(|(at, _)| copy.files[*at].likeness == Likeness::Other);
    places
}

fn with_contents(mut copy: VendoredCopy, files: &ScannedFiles) -> VendoredCopy {
    let (places, wanted): (Vec<usize>, Vec<u32>) = unstored(&copy, files).into_iter().unzip();
    for (at, sent) in places.into_iter().zip(sendable(&wanted, |file| files.content(file).map(<[u8]>::to_vec))) {
        copy.files[at].content = sent.content.map(FileContent);
    }
    copy
}

/// Builds the job's record of a copy. An upstream given as a path takes its public URL from its remotes.
fn found(upstream: &Upstream, copy: VendoredCopy, remotes: Vec<String>) -> FoundCopy {
    let (mut repository, mut addresses) = (upstream.repository.clone(), upstream.addresses.clone());
    let mut name = upstream.clues.name.clone();
    if let Ok(RepoSource::Path(path)) = RepoSource::parse(repository.as_bytes()) {
        addresses.extend(std::path::absolute(path).map(|path| path.to_string_lossy().into_owned()));
        let public = Vec::from_iter(remotes.iter().filter_map(|remote| linked_repository(remote, true)));
        if let Some(first) = public.first() {
            (repository, name) = (first.clone(), first.rsplit('/').next().unwrap_or_default().into());
        }
        addresses.extend(public);
    }
    // HTTP credentials are dropped, since a job must not store them and the clone exists by now. An ssh user name is no
    // secret.
    let shown = upstream.source.to_string();
    let source = if shown.starts_with("http") { shown } else { upstream.source.to_bytes().to_string() };
    let (package, reason) = (upstream.package.clone(), upstream.reason.clone());
    FoundCopy { copy, name, repository, source, addresses, package, reason }
}
