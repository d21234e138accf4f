//! Builds a generation from the repository and the previous generation.
//!
//! Only commits that are in no reused segment are read from git. The graph is always rebuilt, which is cheap, and makes
//! an updated index give exactly the same answers as a fresh one.

mod discovery;
mod document;
mod layout;
mod lineage;
mod message;
mod twins;
mod workers;
mod writer;

use std::{path::Path, sync::Arc};

use patchsleuth_history::{ObjectId, Refs, Repository};

use self::{
    layout::{Layout, Stamps},
    lineage::Lineage,
};
use crate::{
    Error, Flag, Generation, Ordinal,
    generation::{first_slots, generation_path, refs_stamp},
    graph::NONE,
    segment::Segment,
};

/// A callback that receives the number of commits done and the total. Returning false cancels the work.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) -> bool + Sync);

/// From this many segments on, the small ones are rebuilt as one.
const MAX_SEGMENTS: usize = 8;

/// Writes the new segments and the generation's file, and returns its id.
pub fn build(
    repository: &Repository,
    refs: &Refs,
    previous: Option<&Generation>,
    folder: &Path,
    progress: Progress<'_>,
) -> Result<String, Error> {
    let stamps = Stamps { refs: refs_stamp(refs), packs: repository.packs_stamp() };
    let lineage = Lineage::read(repository, refs, previous)?;
    let (mut segments, mut slots) = match previous {
        Some(previous) => reuse(previous, &lineage, repository),
        None => (Vec::new(), vec![NONE; lineage.ids.len()]),
    };
    let unread: Vec<Ordinal> = lineage.commits().filter(|&commit| slots[commit as usize] == NONE).collect();
    let mut next_slot = segments.iter().map(|segment| segment.facts.len() as u32).sum();
    for written in workers::index(repository, &lineage, unread, folder, progress)? {
        segments.push(Arc::new(Segment::open(folder, &written.name)?));
        for commit in written.commits {
            slots[commit as usize] = next_slot;
            next_slot += 1;
        }
    }
    let layout = Layout::new(&lineage, &segments, &slots, stamps)?;
    layout.draft().save(&generation_path(folder, layout.id()))?;
    Ok(layout.id().to_owned())
}

pub fn rewind(generation: &Generation, tip: Ordinal) -> Result<Generation, Error> {
    let lineage = Lineage::ending_at(generation, tip);
    let slots: Vec<_> = lineage.previous.iter().map(|&commit| generation.graph().nodes[commit as usize].slot).collect();
    let stamps =
        Stamps { refs: format!("{} {tip}", generation.manifest.refs_stamp), packs: generation.manifest.packs_stamp };
    let bundle = Layout::new(&lineage, &generation.segments, &slots, stamps)?.draft().in_memory()?;
    Ok(Generation::new(bundle, generation.segments.clone(), None)?)
}

/// Returns the segments to keep, and each commit's slot in them, or `NONE` if the commit must be read from git.
fn reuse(previous: &Generation, lineage: &Lineage, repository: &Repository) -> (Vec<Arc<Segment>>, Vec<u32>) {
    let mended = mended(previous, repository);
    let places: Vec<Option<(usize, usize)>> = (lineage.commits().zip(&lineage.previous))
        .map(|(commit, &before)| {
            let known = before != NONE && mended.binary_search(&before).is_err();
            let same = known && previous.facts(before).has(Flag::Boundary) == lineage.is_boundary(commit);
            same.then(|| previous.place(before))
        })
        .collect();
    let mut live = vec![0; previous.segments.len()];
    places.iter().flatten().for_each(|&(segment, _)| live[segment] += 1);
    let kept = worth_keeping(&live, &previous.segments.iter().map(|segment| segment.facts.len()).collect::<Vec<_>>());
    let segments: Vec<_> = kept.iter().map(|&segment| previous.segments[segment].clone()).collect();
    let mut starts = vec![None; live.len()];
    kept.iter().zip(first_slots(&segments)).for_each(|(&segment, start)| starts[segment] = Some(start));
    let slot =
        |place: &Option<(usize, usize)>| place.and_then(|(segment, document)| Some(starts[segment]? + document as u32));
    (segments, places.iter().map(|place| slot(place).unwrap_or(NONE)).collect())
}

/// Commits whose missing object has since arrived, sorted.
fn mended(previous: &Generation, repository: &Repository) -> Vec<Ordinal> {
    let mut mended = Vec::new();
    if previous.summary().incomplete > 0 && previous.manifest.packs_stamp != repository.packs_stamp() {
        let objects = repository.objects();
        for (number, segment) in previous.segments.iter().enumerate() {
            let arrived = segment.lacks.iter().filter(|lack| objects.contains(ObjectId::from(lack.object)));
            mended.extend(arrived.filter_map(|lack| previous.ordinal_at(number, lack.document)));
        }
    }
    mended.sort_unstable();
    mended
}

/// Returns the segments to keep. It drops those in which half of the commits are unreachable. If many remain, it also
/// drops the smallest, as long as each is at most twice the size of those before it, so that a commit is reindexed only
/// a few times.
fn worth_keeping(live: &[usize], sizes: &[usize]) -> Vec<usize> {
    let mut kept: Vec<usize> = (0..live.len()).filter(|&segment| 2 * live[segment] > sizes[segment]).collect();
    let total: usize = live.iter().sum();
    kept.sort_by_key(|&segment| live[segment]);
    if kept.len() >= MAX_SEGMENTS {
        let mut gathered = live[kept[0]];
        let small = kept.iter().take_while(|&&segment| {
            let fits = live[segment] <= 2 * gathered && gathered + live[segment] <= (total / 32).max(2000);
            gathered += live[segment];
            fits
        });
        let small = small.count();
        kept.drain(..small);
    }
    kept
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Generation {
    /// Returns the index as it would be if the history ended at `tip`, with only the tags that `tip` reaches.
    pub fn rewound(&self, tip: Ordinal) -> Result<Self, Error> {
        rewind(self, tip)
    }
}
