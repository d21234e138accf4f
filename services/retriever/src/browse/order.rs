//! Orders a query's matches by how likely each is to be the fix.

use std::collections::HashMap;

use patchsleuth_domain::{Advisory, CommitId, Profile, Ranking};
use patchsleuth_index::Ordinal;
use patchsleuth_shard::Opened;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use crate::search::search;

const RANKED: u32 = 300;
/// In reciprocal rank fusion, the larger this is, the less the very first places count.
const FUSION_OFFSET: f32 = 10.0;

/// Sorts by the ranker's order, then by distance in time from its top candidate. With no advisory, the newest come
/// first. If the matches are already ordered `by_relevance`, the two orders are fused with equal weight.
pub fn likeliest_first(
    opened: &Opened,
    advisory: Option<&Advisory>,
    mut matches: Vec<Ordinal>,
    by_relevance: bool,
) -> Result<Vec<Ordinal>, Status> {
    let graph = opened.generation.graph();
    let Some(advisory) = advisory else {
        if !by_relevance {
            matches.sort_by_key(|&commit| std::cmp::Reverse((graph.times()[commit as usize], commit)));
        }
        return Ok(matches);
    };
    let (advisory, profile) = (advisory.clone().encode(), Profile::Default.encode());
    let request = pb::SearchRequest { advisory, profile, top: RANKED, ..Default::default() };
    let Ranking { candidates, .. } = decode(search(opened, request)?.ranking)?;
    let ranks: HashMap<CommitId, usize> = candidates.iter().enumerate().map(|(at, it)| (it.commit, at)).collect();
    let favourite = candidates.first().and_then(|best| graph.find(best.commit));
    let time = |commit: Ordinal| graph.times()[commit as usize];
    let mut likeliest = matches.clone();
    likeliest.sort_by_cached_key(|&commit| {
        let rank = graph.twins(commit).chain([commit]).filter_map(|copy| ranks.get(&graph.id(copy))).min();
        let distance = time(commit).abs_diff(favourite.map_or(u32::MAX, time));
        (rank.copied().unwrap_or(usize::MAX), distance, !graph.on_main_line(commit))
    });
    if by_relevance {
        let mut scores: HashMap<Ordinal, f32> = HashMap::new();
        for (at, &commit) in matches.iter().enumerate().chain(likeliest.iter().enumerate()) {
            *scores.entry(commit).or_default() += 1.0 / (FUSION_OFFSET + at as f32);
        }
        likeliest.sort_by(|a, b| scores[b].total_cmp(&scores[a]));
    }
    Ok(likeliest)
}
