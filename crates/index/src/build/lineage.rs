//! Puts the history in the order that [`Graph`](crate::Graph) describes.

use std::ops::Range;

use patchsleuth_domain::CommitId;
use patchsleuth_history::{RefKind, Refs, Repository};

use super::discovery::Nodes;
use crate::{Error, Generation, NamedCommit, Ordinal, graph::NONE};

/// The reachable commits in their final order. Every vector but `parents` is by ordinal.
#[derive(Default)]
pub struct Lineage {
    pub ids: Vec<[u8; 20]>,
    pub parent_starts: Vec<u32>,
    pub parents: Vec<Ordinal>,
    pub brought_from: Vec<Ordinal>,
    /// The commit's ordinal in the previous generation, if it had one.
    pub previous: Vec<Ordinal>,
    /// A number for each chain of first parents. Commits on the same chain are never backports of each other.
    pub lanes: Vec<u32>,
    /// The commits with missing parents, sorted.
    boundaries: Vec<Ordinal>,
    /// The default branch comes first.
    pub branches: Vec<NamedCommit>,
    pub tags: Vec<NamedCommit>,
    pub broken_refs: u32,
}

impl Lineage {
    pub fn read(repository: &Repository, refs: &Refs, previous: Option<&Generation>) -> Result<Self, Error> {
        // The history behind a shallow boundary may have grown or shrunk, so a graph with one is walked again.
        let trusted = previous.filter(|previous| previous.summary().boundaries == 0 && refs.shallow.is_empty());
        let mut objects = repository.objects();
        let peeled = refs.all.iter().map(|reference| (reference, objects.peel(reference.target)));
        // A tag of a blob or a tree is skipped, and does not count as a broken ref.
        let peeled: Vec<_> = peeled.filter_map(|(reference, commit)| Some((reference, commit.transpose()?))).collect();
        let named = || peeled.iter().filter_map(|(reference, commit)| Some((reference, commit.ok()?)));
        let (nodes, tips) =
            Nodes::discover(repository, trusted.map(Generation::graph), named().map(|tip| tip.1), &refs.shallow);
        let tips: Vec<_> = (named().zip(tips))
            .filter_map(|((reference, _), node)| Some((reference.kind, reference.name.to_string(), node?)))
            .collect();
        let broken_refs = (peeled.len() - tips.len()) as u32;
        if tips.is_empty() {
            return Err(if broken_refs == 0 { Error::Empty } else { Error::Unreadable });
        }
        let mut lineage = Self { broken_refs, ..nodes.order(tips) };
        if let (Some(previous), None) = (previous, trusted) {
            lineage.previous =
                lineage.ids.iter().map(|&id| previous.graph().find(CommitId(id)).unwrap_or(NONE)).collect();
        }
        Ok(lineage)
    }

    pub fn ending_at(generation: &Generation, tip: Ordinal) -> Self {
        let graph = generation.graph();
        let reached = graph.ancestors([tip]);
        let tags = graph.tags().iter().filter(|tag| reached.contains(tag.commit));
        let tags = tags.map(|tag| (RefKind::Tag, tag.name.clone(), tag.commit));
        let tips = [(RefKind::Branch, graph.main_line().name.clone(), tip)].into_iter().chain(tags).collect();
        Nodes::of(graph).order(tips)
    }

    pub fn commits(&self) -> Range<Ordinal> {
        0..self.ids.len() as Ordinal
    }

    pub fn is_boundary(&self, commit: Ordinal) -> bool {
        self.boundaries.binary_search(&commit).is_ok()
    }
}

impl Nodes<'_> {
    fn order(self, tips: Vec<(RefKind, String, u32)>) -> Lineage {
        struct Visit {
            node: u32,
            lane: u32,
            parents_done: usize,
            brought_from: Ordinal,
        }
        const STARTED: u32 = NONE - 1;
        let mut ordinals = vec![NONE; self.count()];
        let mut lineage = Lineage { parent_starts: vec![0], ..Lineage::default() };
        let start = |node, lane| Visit { node, lane, parents_done: 0, brought_from: NONE };
        let mut lanes = 0;
        for (kind, name, tip) in tips {
            lanes += 1;
            let mut stack = Vec::from_iter((ordinals[tip as usize] == NONE).then(|| start(tip, lanes)));
            while let Some(visit) = stack.last_mut() {
                let (node, next) = (visit.node, lineage.ids.len() as Ordinal);
                let parents = self.parents_of(node);
                ordinals[node as usize] = STARTED;
                if visit.parents_done <= 1 {
                    visit.brought_from = next;
                }
                if let Some(&parent) = parents.get(visit.parents_done) {
                    visit.parents_done += 1;
                    lanes += u32::from(visit.parents_done > 1);
                    let lane = if visit.parents_done == 1 { visit.lane } else { lanes };
                    stack.extend((ordinals[parent as usize] == NONE).then(|| start(parent, lane)));
                    continue;
                }
                let new = self.new_node(node);
                lineage.ids.extend(self.id(node).map(|id| id.0));
                // Only forged objects can form a cycle; the edge that would close it is dropped.
                lineage
                    .parents
                    .extend(parents.iter().map(|&parent| ordinals[parent as usize]).filter(|&parent| parent < next));
                lineage.parent_starts.push(lineage.parents.len() as u32);
                lineage.brought_from.push(visit.brought_from);
                lineage.previous.push(if new.is_some() { NONE } else { node });
                lineage.lanes.push(visit.lane);
                lineage.boundaries.extend(new.is_some_and(|new| new.boundary).then_some(next));
                ordinals[node as usize] = next;
                stack.pop();
            }
            let list = if kind == RefKind::Tag { &mut lineage.tags } else { &mut lineage.branches };
            list.push(NamedCommit { name, commit: ordinals[tip as usize] });
        }
        lineage
    }
}
