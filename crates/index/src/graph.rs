//! The commit graph of one generation.
//!
//! Commits are numbered by a depth-first walk that takes first parents first, starting with the default branch. So
//! parents come before children, which makes every ancestry query one pass over an array, and the commits that a merge
//! brought in come directly before it. The numbers depend on the refs alone, not on how the index was updated.

use std::{io, ops::Range, sync::OnceLock};

use bytemuck::{Pod, Zeroable};
use patchsleuth_domain::CommitId;
use serde::{Deserialize, Serialize};

use crate::bundle::{Bundle, Column, damaged};

/// A commit's number within one generation.
pub type Ordinal = u32;
pub(crate) const NONE: u32 = u32::MAX;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Node {
    /// The commit's document number, counted across the generation's segments.
    pub slot: u32,
    /// The next commit in a circular list of equivalent commits. A commit without equivalents points to itself.
    pub next_twin: Ordinal,
    pub reverted_by: Ordinal,
    /// The first of the commits that this merge brought in. Its own ordinal if there are none.
    pub brought_from: Ordinal,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedCommit {
    pub name: String,
    pub commit: Ordinal,
}

pub struct Graph {
    ids: Column<[u8; 20]>,
    by_id: Column<Ordinal>,
    parent_starts: Column<u32>,
    parents: Column<Ordinal>,
    /// The child commit of each entry in `parents`. A loop over these pairs has no branch to mispredict.
    children: Column<Ordinal>,
    times: Column<u32>,
    pub(crate) nodes: Column<Node>,
    bundle: Bundle,
    tags: OnceLock<Vec<NamedCommit>>,
    branches: OnceLock<Vec<NamedCommit>>,
    main_line: NamedCommit,
}

impl Graph {
    /// A merge of more commits than this is taken to join two branches, not to deliver one change.
    const MAX_PULL_REQUEST: usize = 20;

    pub(crate) fn open(bundle: Bundle) -> io::Result<Self> {
        let graph = Self {
            ids: bundle.column("ids")?,
            by_id: bundle.column("by_id")?,
            parent_starts: bundle.column("parent_starts")?,
            parents: bundle.column("parents")?,
            children: bundle.column("children")?,
            times: bundle.column("times")?,
            nodes: bundle.column("nodes")?,
            main_line: bundle.json("main_line")?,
            tags: OnceLock::new(),
            branches: OnceLock::new(),
            bundle,
        };
        let lengths =
            [graph.by_id.len(), graph.times.len(), graph.nodes.len(), graph.parent_starts.len().wrapping_sub(1)];
        if lengths != [graph.ids.len(); 4] || graph.children.len() != graph.parents.len() {
            return Err(damaged("its columns differ in length"));
        }
        Ok(graph)
    }

    /// Every commit, parents first.
    pub fn commits(&self) -> Range<Ordinal> {
        0..self.ids.len() as Ordinal
    }

    pub fn id(&self, commit: Ordinal) -> CommitId {
        CommitId(self.ids[commit as usize])
    }

    pub fn find(&self, id: CommitId) -> Option<Ordinal> {
        self.starting_at(&id.0).next().filter(|&commit| self.id(commit) == id)
    }

    /// The one commit whose hash starts with these digits.
    pub fn find_prefix(&self, hex: &str) -> Option<Ordinal> {
        let lowest: CommitId = format!("{hex:0<40}").parse().ok()?;
        let mut matches = self.starting_at(&lowest.0).take_while(|&commit| self.id(commit).starts_with(hex));
        matches.next().filter(|_| matches.next().is_none())
    }

    fn starting_at(&self, lowest: &[u8; 20]) -> impl Iterator<Item = Ordinal> + use<'_> {
        let start = self.by_id.partition_point(|&commit| self.ids[commit as usize] < *lowest);
        self.by_id[start..].iter().copied()
    }

    #[inline]
    pub fn parents(&self, commit: Ordinal) -> &[Ordinal] {
        &self.parents[self.parent_starts[commit as usize] as usize..self.parent_starts[commit as usize + 1] as usize]
    }

    /// The Unix time of each commit, by ordinal. Commit times can be wrong, so they are only hints and never decide
    /// ancestry.
    pub fn times(&self) -> &[u32] {
        &self.times
    }

    /// The tags, sorted by name.
    pub fn tags(&self) -> &[NamedCommit] {
        self.tags.get_or_init(|| self.bundle.json("tags").unwrap_or_default())
    }

    /// Local and remote-tracking branches, and `HEAD`.
    pub fn branches(&self) -> &[NamedCommit] {
        self.branches.get_or_init(|| self.bundle.json("branches").unwrap_or_default())
    }

    /// The default branch, which identifiers call the "main line".
    pub fn main_line(&self) -> &NamedCommit {
        &self.main_line
    }

    pub fn on_main_line(&self, commit: Ordinal) -> bool {
        commit <= self.main_line.commit
    }

    /// Returns the commit's "twins": the other commits that make the same change, such as cherry-picks.
    pub fn twins(&self, commit: Ordinal) -> impl Iterator<Item = Ordinal> + use<'_> {
        let next = |twin: &Ordinal| Some(self.nodes[*twin as usize].next_twin);
        std::iter::successors(next(&commit), next).take_while(move |&twin| twin != commit)
    }

    /// The commit whose message says that it reverts this one, unless that was itself reverted.
    pub fn reverted_by(&self, commit: Ordinal) -> Option<Ordinal> {
        Some(self.nodes[commit as usize].reverted_by).filter(|&revert| revert != NONE)
    }

    /// Returns that revert, and the equivalent ones that undo the commit on other branches.
    pub fn all_reverts_of(&self, commit: Ordinal) -> Vec<Ordinal> {
        let Some(revert) = self.reverted_by(commit) else { return Vec::new() };
        let later = self.descendants([commit]);
        let undoes = |&twin: &Ordinal| later.contains(twin) && self.reverted_by(twin).is_none();
        self.twins(revert).filter(undoes).chain([revert]).collect()
    }

    /// Returns every reverted commit with its revert, as [`reverted_by`](Self::reverted_by) defines it.
    pub fn reverts(&self) -> impl Iterator<Item = (Ordinal, Ordinal)> + use<'_> {
        (0..).zip(self.nodes.iter().map(|node| node.reverted_by)).filter(|&(_, revert)| revert != NONE)
    }

    /// The commits that first reached a branch through this merge. Empty for other commits.
    pub fn brought_by(&self, merge: Ordinal) -> Range<Ordinal> {
        self.nodes[merge as usize].brought_from..merge
    }

    /// The commits that a merge brought in, or none if they are too many to be one change.
    pub fn pull_request(&self, merge: Ordinal) -> Range<Ordinal> {
        Some(self.brought_by(merge)).filter(|commits| commits.len() <= Self::MAX_PULL_REQUEST).unwrap_or(merge..merge)
    }

    /// Returns the commit itself or, for a merge, which has no diff of its own, the commits of its pull request.
    pub fn changes_of(&self, commit: Ordinal) -> Range<Ordinal> {
        if self.parents(commit).len() > 1 { self.pull_request(commit) } else { commit..commit + 1 }
    }

    /// The merge that brought the commit in, if that was no larger than a pull request.
    pub fn merged_by(&self, commit: Ordinal) -> Option<Ordinal> {
        let mut later = (commit + 1..self.commits().end).take(Self::MAX_PULL_REQUEST);
        later
            .find(|&merge| self.brought_by(merge).contains(&commit))
            .filter(|&merge| !self.pull_request(merge).is_empty())
    }

    /// Returns these commits and all their ancestors.
    pub fn ancestors(&self, tips: impl IntoIterator<Item = Ordinal>) -> CommitSet {
        let mut reached = vec![false; self.ids.len()];
        let last = tips.into_iter().inspect(|&tip| reached[tip as usize] = true).max();
        self.spread_to_parents(&mut reached[..last.map_or(0, |last| last as usize + 1)], |parent, child| {
            parent | child
        });
        CommitSet(reached)
    }

    /// Returns these commits and all their descendants.
    pub fn descendants(&self, roots: impl IntoIterator<Item = Ordinal>) -> CommitSet {
        let mut reached = vec![false; self.ids.len()];
        let first = roots.into_iter().inspect(|&root| reached[root as usize] = true).min();
        self.spread_to_children(&mut reached, first.unwrap_or(NONE), |child, parent| child | parent);
        CommitSet(reached)
    }

    /// Propagates marks to all ancestors, by folding each commit's mark into those of its parents. `marks` is indexed
    /// by ordinal.
    pub fn spread_to_parents<T: Copy>(&self, marks: &mut [T], fold: impl Fn(T, T) -> T) {
        for (child, parent) in self.edges(0..marks.len()).rev() {
            marks[parent] = fold(marks[parent], marks[child]);
        }
    }

    /// Propagates marks to all descendants, by folding the parents' marks into each commit's, starting at the commit
    /// `from`.
    pub fn spread_to_children<T: Copy>(&self, marks: &mut [T], from: Ordinal, fold: impl Fn(T, T) -> T) {
        for (child, parent) in self.edges(marks.len().min(from as usize)..marks.len()) {
            marks[child] = fold(marks[child], marks[parent]);
        }
    }

    /// Returns the `(child, parent)` pairs of these commits.
    #[inline]
    fn edges(&self, commits: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, usize)> + use<'_> {
        let edges = self.parent_starts[commits.start] as usize..self.parent_starts[commits.end] as usize;
        let pairs = self.children[edges.clone()].iter().zip(&self.parents[edges]);
        pairs.map(|(&child, &parent)| (child as usize, parent as usize))
    }
}

pub struct CommitSet(Vec<bool>);

impl CommitSet {
    #[inline]
    pub fn contains(&self, commit: Ordinal) -> bool {
        self.0[commit as usize]
    }

    /// Iterates with parents before children.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Ordinal> + use<'_> {
        (0..self.0.len() as Ordinal).filter(|&commit| self.contains(commit))
    }
}
