//! Lays out a generation's file from the ordered history and the segments that hold it.

use std::{io, sync::Arc};

use super::{lineage::Lineage, twins};
use crate::{
    CONTENT_VERSION, Facts, Field, Flag, Ordinal, Summary,
    bundle::Draft,
    facts::prefix,
    generation::{Manifest, first_slots, locate},
    graph::{NONE, Node},
    segment::Segment,
};

pub struct Stamps {
    pub refs: String,
    pub packs: u64,
}

pub struct Layout<'a> {
    lineage: &'a Lineage,
    id: String,
    by_id: Vec<Ordinal>,
    children: Vec<Ordinal>,
    times: Vec<u32>,
    nodes: Vec<Node>,
    ordinals: Vec<Ordinal>,
    json: [(&'static str, Vec<u8>); 4],
}

impl<'a> Layout<'a> {
    /// `slots` gives each commit's document number, counted across `segments`.
    pub fn new(lineage: &'a Lineage, segments: &[Arc<Segment>], slots: &[u32], stamps: Stamps) -> io::Result<Self> {
        let starts = first_slots(segments);
        let mut ordinals = vec![NONE; segments.iter().map(|segment| segment.facts.len()).sum()];
        let mut summary =
            Summary { commits: lineage.commits().end, broken_refs: lineage.broken_refs, ..Summary::default() };
        let mut facts: Vec<&Facts> = Vec::with_capacity(slots.len());
        let mut subject_terms = Vec::with_capacity(slots.len());
        for (commit, &slot) in lineage.commits().zip(slots) {
            let (segment, document) = locate(&starts, slot);
            let (own, lengths) = (&segments[segment].facts[document], segments[segment].lengths[document]);
            summary.lengths.iter_mut().zip(lengths).for_each(|(total, length)| *total += u64::from(length));
            summary.boundaries += u32::from(own.has(Flag::Boundary));
            summary.incomplete += u32::from(own.has(Flag::Incomplete));
            ordinals[slot as usize] = commit;
            facts.push(own);
            subject_terms.push(lengths[Field::Subject as usize]);
        }
        let state = format!("{CONTENT_VERSION} {} {} {}", stamps.refs, summary.commits, summary.incomplete);
        summary.id = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(state.as_bytes()));

        let id_of = |commit: Ordinal| patchsleuth_domain::CommitId(lineage.ids[commit as usize]);
        let mut by_prefix: Vec<(u64, Ordinal)> =
            lineage.commits().map(|commit| (prefix(id_of(commit)), commit)).collect();
        by_prefix.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| id_of(a.1).cmp(&id_of(b.1))));
        let find = |prefix: u64| {
            let at = (prefix != 0).then(|| by_prefix.binary_search_by_key(&prefix, |entry| entry.0).ok())??;
            Some(by_prefix[at].1)
        };
        let reverted_by = twins::reverts(&facts, find);
        let next_twin = twins::rings(lineage, &facts, &subject_terms, &reverted_by, find);
        let node = |at: usize| Node {
            slot: slots[at],
            next_twin: next_twin[at],
            reverted_by: reverted_by[at],
            brought_from: lineage.brought_from[at],
        };

        let id = summary.id.clone();
        let segments = segments.iter().map(|segment| segment.name.clone()).collect();
        let manifest = Manifest { summary, refs_stamp: stamps.refs, packs_stamp: stamps.packs, segments };
        Ok(Self {
            lineage,
            id,
            by_id: by_prefix.iter().map(|entry| entry.1).collect(),
            children: (lineage.commits().zip(lineage.parent_starts.windows(2)))
                .flat_map(|(commit, parents)| (parents[0]..parents[1]).map(move |_| commit))
                .collect(),
            times: facts.iter().map(|facts| facts.committed).collect(),
            nodes: (0..slots.len()).map(node).collect(),
            ordinals,
            json: [
                ("manifest", serde_json::to_vec(&manifest)?),
                ("main_line", serde_json::to_vec(&lineage.branches.first().or(lineage.tags.first()))?),
                ("branches", serde_json::to_vec(&lineage.branches)?),
                ("tags", serde_json::to_vec(&lineage.tags)?),
            ],
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn draft(&self) -> Draft<'_> {
        let columns = Draft::default()
            .with("ids", &self.lineage.ids)
            .with("by_id", &self.by_id)
            .with("parent_starts", &self.lineage.parent_starts)
            .with("parents", &self.lineage.parents)
            .with("children", &self.children)
            .with("times", &self.times)
            .with("nodes", &self.nodes)
            .with("ordinals", &self.ordinals);
        self.json.iter().fold(columns, |draft, (name, bytes)| draft.with(name, bytes))
    }
}
