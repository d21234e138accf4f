//! Indexes commits on all cores. Each worker takes a contiguous range of the history, so that its cache of trees and
//! blobs stays useful. A worker that runs out steals half of the longest remaining range.

use std::{
    ops::Range,
    path::Path,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use patchsleuth_domain::CommitId;
use patchsleuth_history::{Direction, Repository};

use super::{
    Progress,
    document::Document,
    lineage::Lineage,
    writer::{SegmentWriter, Written},
};
use crate::{Error, Ordinal};

const BATCH: usize = 32;
const DIRECTION_SAMPLES: usize = 64;
/// The total size of all workers' caches of file versions.
const HELD_BYTES: usize = 256 << 20;
/// Fewer commits are not worth another thread's cold cache and extra segment.
const MIN_FOR_WORKER: usize = 200;
/// In addition to its cache, each worker uses about 250 MB at its peak.
const MAX_WORKERS: usize = 16;

/// Indexes the commits into new segments. `commits` must be sorted with parents first.
pub fn index(
    repository: &Repository,
    lineage: &Lineage,
    mut commits: Vec<Ordinal>,
    folder: &Path,
    progress: Progress<'_>,
) -> Result<Vec<Written>, Error> {
    let id = |commit: Ordinal| CommitId(lineage.ids[commit as usize]);
    let samples = commits.chunks(commits.len() / DIRECTION_SAMPLES + 2);
    let direction = repository.objects().cheaper_direction(samples.map(|run| [id(run[0]), id(run[run.len() - 1])]));
    if direction == Direction::NewestFirst {
        commits.reverse();
    }
    let workers = (commits.len() / MIN_FOR_WORKER).clamp(1, super::cores().min(MAX_WORKERS));
    let share = |worker: usize| commits.len() * worker / workers;
    let stretches = Stretches(Mutex::new((0..workers).map(|worker| share(worker)..share(worker + 1)).collect()));
    let done = AtomicUsize::new(0);
    let work = |worker: usize| {
        let mut objects = repository.objects().walking(direction, HELD_BYTES / workers.max(2));
        let mut document = Document::default();
        let (mut open, mut written) = (None, Vec::new());
        while let Some(batch) = stretches.next_batch(worker) {
            let mut segment = open.take().map_or_else(SegmentWriter::new, Ok)?;
            for &commit in &commits[batch.clone()] {
                document.read(&mut objects, id(commit), lineage.is_boundary(commit));
                segment.add(commit, &document)?;
            }
            if !progress(done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len(), commits.len()) {
                return Err(Error::Cancelled);
            }
            if segment.is_full() { written.push(segment.finish(folder)?) } else { open = Some(segment) }
        }
        written.extend(open.map(|segment| segment.finish(folder)).transpose()?);
        Ok(written)
    };
    std::thread::scope(|scope| {
        let others: Vec<_> = (1..workers).map(|worker| scope.spawn(move || work(worker))).collect();
        let mut written = work(0)?;
        for other in others {
            written.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(written)
    })
}

/// The range of commits that each worker has left.
struct Stretches(Mutex<Vec<Range<usize>>>);

impl Stretches {
    fn next_batch(&self, worker: usize) -> Option<Range<usize>> {
        let mut stretches = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if stretches[worker].is_empty() {
            let longest =
                stretches.iter_mut().max_by_key(|stretch| stretch.len()).filter(|stretch| stretch.len() > 2 * BATCH)?;
            let taken = longest.end - longest.len() / 2..longest.end;
            longest.end = taken.start;
            stretches[worker] = taken;
        }
        let own = &mut stretches[worker];
        let batch = own.start..own.end.min(own.start + BATCH);
        own.start = batch.end;
        Some(batch)
    }
}
