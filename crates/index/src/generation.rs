//! A generation is one state of the index, open for reading: a commit graph, and the segments that contain its commits.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use patchsleuth_domain::Relation;
use patchsleuth_history::{Refs, Repository};
use serde::{Deserialize, Serialize};

use crate::{
    Facts, Field, Graph, Ordinal,
    bundle::{Bundle, Column, damaged},
    facts,
    graph::NONE,
    segment::{Lengths, Segment},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Derived from the refs, the shallow boundary and the content version.
    pub id: String,
    pub commits: u32,
    /// Commits whose parents are cut off or missing.
    pub boundaries: u32,
    /// Commits that lack a tree or blob.
    pub incomplete: u32,
    /// Refs that lead to no readable commit.
    pub broken_refs: u32,
    /// The number of terms in each text field, summed over all commits.
    pub lengths: [u64; Field::Key as usize],
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub summary: Summary,
    pub refs_stamp: String,
    pub packs_stamp: u64,
    pub segments: Vec<String>,
}

pub(crate) fn refs_stamp(refs: &Refs) -> String {
    format!("{:032x}", refs.stamp())
}

pub(crate) fn generation_path(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.generation"))
}

pub struct Generation {
    pub(crate) manifest: Manifest,
    pub(crate) segments: Vec<Arc<Segment>>,
    /// The first slot of each segment. A slot is a document number counted across all segments.
    pub(crate) starts: Vec<u32>,
    /// The ordinal of each slot. A commit that no ref reaches any more has `NONE`, and is left out of all results and
    /// statistics.
    pub(crate) ordinals: Column<Ordinal>,
    graph: Graph,
    /// Cached results of [`Self::total_lengths`], keyed by the set of fields.
    totals: Mutex<Vec<(Lengths, Arc<Vec<f32>>)>>,
    /// Holds a shared lock, which keeps the files from being removed.
    _pin: Option<File>,
}

impl Generation {
    pub(crate) fn new(bundle: Bundle, segments: Vec<Arc<Segment>>, pin: Option<File>) -> io::Result<Self> {
        let ordinals = bundle.column::<Ordinal>("ordinals")?;
        if segments.iter().map(|segment| segment.facts.len()).sum::<usize>() != ordinals.len() {
            return Err(damaged("it does not fit its segments"));
        }
        let (manifest, starts) = (bundle.json("manifest")?, first_slots(&segments));
        Ok(Self {
            manifest,
            starts,
            segments,
            ordinals,
            graph: Graph::open(bundle)?,
            totals: Mutex::default(),
            _pin: pin,
        })
    }

    #[inline]
    pub fn summary(&self) -> &Summary {
        &self.manifest.summary
    }

    /// Whether an update would change nothing.
    pub fn is_fresh(&self, repository: &Repository, refs: &Refs) -> bool {
        let (manifest, summary) = (&self.manifest, self.summary());
        let whole = summary.incomplete + summary.boundaries + summary.broken_refs == 0;
        manifest.refs_stamp == refs_stamp(refs) && (whole || manifest.packs_stamp == repository.packs_stamp())
    }

    #[inline]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    #[inline]
    pub fn facts(&self, commit: Ordinal) -> &Facts {
        let (segment, document) = self.place(commit);
        &self.segments[segment].facts[document]
    }

    /// How many terms the commit has in each text field.
    pub fn lengths(&self, commit: Ordinal) -> &Lengths {
        let (segment, document) = self.place(commit);
        &self.segments[segment].lengths[document]
    }

    /// Returns each commit's total number of terms in these fields, by ordinal.
    pub fn total_lengths(&self, fields: &[Field]) -> Arc<Vec<f32>> {
        let counted: Lengths = std::array::from_fn(|at| u16::from(fields.iter().any(|&field| field as usize == at)));
        let mut known = self.totals.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, totals)) = known.iter().find(|(fields, _)| *fields == counted) {
            return totals.clone();
        }
        let mut totals = vec![0.0; self.graph.commits().len()];
        for (segment, &start) in self.segments.iter().zip(&self.starts) {
            for (lengths, &commit) in segment.lengths.iter().zip(&self.ordinals[start as usize..]) {
                if let Some(total) = totals.get_mut(commit as usize) {
                    *total = lengths.iter().zip(counted).map(|(length, on)| u32::from(length * on)).sum::<u32>() as f32;
                }
            }
        }
        let totals = Arc::new(totals);
        known.push((counted, totals.clone()));
        totals
    }

    /// Returns the strongest relation between two commits that [`Graph::twins`] lists as equivalent.
    pub fn twin_relation(&self, a: Ordinal, b: Ordinal) -> Relation {
        let (of_a, of_b) = (self.facts(a), self.facts(b));
        let picked = |facts: &Facts, from: Ordinal| facts.picked_from == facts::prefix(self.graph.id(from));
        if of_a.patch != 0 && of_a.patch == of_b.patch {
            Relation::PatchId
        } else if picked(of_a, b) || picked(of_b, a) {
            Relation::CherryPick
        } else if (of_a.author, of_a.authored, of_a.subject) == (of_b.author, of_b.authored, of_b.subject) {
            Relation::Authorship
        } else {
            Relation::SimilarChange
        }
    }

    /// Returns the index of the commit's segment, and its document number in that segment.
    #[inline]
    pub(crate) fn place(&self, commit: Ordinal) -> (usize, usize) {
        locate(&self.starts, self.graph.nodes[commit as usize].slot)
    }

    pub(crate) fn ordinal_at(&self, segment: usize, document: u32) -> Option<Ordinal> {
        Some(self.ordinals[(self.starts[segment] + document) as usize]).filter(|&commit| commit != NONE)
    }
}

pub(crate) fn first_slots(segments: &[Arc<Segment>]) -> Vec<u32> {
    segments.iter().scan(0, |next, segment| Some(std::mem::replace(next, *next + segment.facts.len() as u32))).collect()
}

#[inline]
pub(crate) fn locate(starts: &[u32], slot: u32) -> (usize, usize) {
    let segment = starts.partition_point(|&start| start <= slot) - 1;
    (segment, (slot - starts[segment]) as usize)
}
