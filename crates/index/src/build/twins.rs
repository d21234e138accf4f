//! Links equivalent commits ("twins", see [`Graph::twins`](crate::Graph::twins)), and links commits to their reverts.

use foldhash::HashMap;

use super::lineage::Lineage;
use crate::{Facts, Flag, Ordinal, graph::NONE};

/// A patch that recurs more often than this is routine, not a backport.
const MAX_GROUP: usize = 32;
/// Different fixes to one file may well share a subject as short as "Fix buffer overflow".
const MIN_SUBJECT_TERMS: u16 = 4;
const MAX_SECONDS_APART: u32 = 180 * 86_400;

/// Returns each commit's revert, or `NONE`. A revert that was itself reverted does not count.
pub fn reverts(facts: &[&Facts], find: impl Fn(u64) -> Option<Ordinal>) -> Vec<Ordinal> {
    let mut reverted_by = vec![NONE; facts.len()];
    for revert in (0..facts.len()).rev() {
        if let Some(target) =
            find(facts[revert].reverts).filter(|&target| (target as usize) < revert && reverted_by[revert] == NONE)
        {
            reverted_by[target as usize] = revert as Ordinal;
        }
    }
    reverted_by
}

/// Links each group of equivalent commits into a circular list, and returns every commit's successor in its list.
pub fn rings(
    lineage: &Lineage,
    facts: &[&Facts],
    subject_terms: &[u16],
    reverted_by: &[Ordinal],
    find: impl Fn(u64) -> Option<Ordinal>,
) -> Vec<Ordinal> {
    let main_tip = lineage.branches.first().map_or(0, |branch| branch.commit as usize);
    let mut next: Vec<Ordinal> = lineage.commits().collect();
    let ring = |next: &[Ordinal], start: usize| -> Vec<usize> {
        let rest = std::iter::successors(Some(next[start] as usize), |&at| Some(next[at] as usize));
        [start].into_iter().chain(rest.take_while(|&at| at != start)).collect()
    };
    // Swapping the successors of members of two circular lists merges the lists.
    let mut join = |earlier: usize, later: usize| {
        if lineage.lanes[earlier] == lineage.lanes[later] || (later <= main_tip && reverted_by[earlier] != NONE) {
            return;
        }
        let members = ring(&next, earlier);
        if !members.contains(&later) && members.len() + ring(&next, later).len() <= MAX_GROUP {
            next.swap(earlier, later);
        }
    };
    for (commit, own) in facts.iter().enumerate() {
        if let Some(origin) = find(own.picked_from) {
            join(commit.min(origin as usize), commit.max(origin as usize));
        }
    }
    let mut last: HashMap<u64, u32> = HashMap::default();
    let mut join_by = |key: &dyn Fn(&Facts) -> u64, fits: &dyn Fn(usize, usize) -> bool| {
        last.clear();
        for (later, key) in facts.iter().map(|own| key(own)).enumerate().filter(|entry| entry.1 != 0) {
            if let Some(earlier) = last.insert(key, later as u32).filter(|&earlier| fits(earlier as usize, later)) {
                join(earlier as usize, later);
            }
        }
    };
    let both = |a: u32, b: u32| if a == 0 || b == 0 { 0 } else { u64::from(a) << 32 | u64::from(b) };
    let near = |a: usize, b: usize| facts[a].committed.abs_diff(facts[b].committed) < MAX_SECONDS_APART;
    join_by(&|own| own.patch, &|_, _| true);
    join_by(&|own| own.source_patch, &|a, b| near(a, b) || facts[a].added.saturating_add(facts[a].removed) > 4);
    join_by(&|own| both(own.subject, own.authored), &|a, b| facts[a].author == facts[b].author);
    let specific = |commit: usize| subject_terms[commit] >= MIN_SUBJECT_TERMS || facts[commit].has(Flag::NamesTicket);
    join_by(&|own| both(own.subject, own.source_paths), &|a, b| b > main_tip && near(a, b) && specific(a));
    next
}
