//! Groups the recalled commits into candidates.

use std::cell::LazyCell;

use patchsleuth_domain::mention::Mention;
use patchsleuth_index::{Error, Flag, Key, Ordinal, Sample};

use crate::{context::RankingContext, present, recall};

const AT_ONCE: u32 = 2 * 3600;
const NO_ROW: u32 = u32::MAX;

/// A change with its twins, and the merges that brought them in.
pub struct Group {
    /// The original change.
    pub lead: Ordinal,
    /// The lead, then its twins.
    pub twins: Vec<Ordinal>,
    /// Merges of pull requests, which may hold other changes too.
    pub merges: Vec<Ordinal>,
}

impl Group {
    pub fn members(&self) -> impl Iterator<Item = Ordinal> + use<'_> {
        self.twins.iter().chain(&self.merges).copied()
    }
}

pub struct Pool {
    pub groups: Vec<Group>,
    /// By ordinal: a number for each commit that is a member of some group.
    rows: Vec<u32>,
    pub row_count: usize,
    pub members: Sample,
}

impl Pool {
    /// `wanted` commits are in the pool whatever their score.
    pub fn recall(case: &RankingContext, wanted: &[Ordinal]) -> Result<Self, Error> {
        let graph = case.graph;
        let mut pool = Self {
            groups: Vec::new(),
            rows: vec![NO_ROW; graph.commits().len()],
            row_count: 0,
            members: Sample::default(),
        };
        for commit in recall::commits(case)? {
            // A cut-off commit's change is not known.
            graph
                .changes_of(commit)
                .filter(|&part| graph.parents(part).len() < 2 && !case.generation.facts(part).has(Flag::Boundary))
                .for_each(|part| pool.add(case, part));
        }
        wanted.iter().for_each(|&commit| pool.add(case, commit));
        pool.members = case.generation.sample(pool.groups.iter().flat_map(Group::members));
        Ok(pool)
    }

    fn add(&mut self, case: &RankingContext, commit: Ordinal) {
        let is_merge = case.graph.parents(commit).len() > 1;
        if if is_merge { self.position(commit).is_some() } else { self.row(commit).is_some() } {
            return;
        }
        let lead = lead(case, commit);
        let twins: Vec<Ordinal> = [lead].into_iter().chain(case.graph.twins(lead)).collect();
        let merges = twins.iter().filter_map(|&twin| case.graph.merged_by(twin)).collect();
        let group = Group { lead, twins, merges };
        for member in group.members() {
            if self.rows[member as usize] == NO_ROW {
                self.rows[member as usize] = self.row_count as u32;
                self.row_count += 1;
            }
        }
        self.groups.push(group);
    }

    #[inline]
    pub fn row(&self, commit: Ordinal) -> Option<usize> {
        Some(self.rows[commit as usize]).filter(|&row| row != NO_ROW).map(|row| row as usize)
    }

    /// The group that has this commit as its lead or as a twin.
    pub fn position(&self, commit: Ordinal) -> Option<usize> {
        self.groups.iter().position(|group| group.twins.contains(&commit))
    }
}

/// The original among twins. A fix under embargo lands on several branches at once, or reaches the main line last, so
/// there the twin that shipped in the advisory's release is taken: on the newest line, and not marked as a copy.
fn lead(case: &RankingContext, commit: Ordinal) -> Ordinal {
    let (graph, original) = (case.graph, present::original(case.generation, commit));
    let latest = graph.times()[original as usize].saturating_add(AT_ONCE);
    let naming = LazyCell::new(|| {
        case.generation.lookup(Key::InMessage(&Mention::Commit(graph.id(original).short()))).unwrap_or_default()
    });
    let is_copy = |twin| case.generation.facts(twin).picked_from != 0 || (twin != original && naming.contains(&twin));
    let shipped =
        |&twin: &Ordinal| case.windows.holding(twin) != 0 && graph.times()[twin as usize] <= latest && !is_copy(twin);
    if shipped(&original) {
        return original;
    }
    graph
        .twins(original)
        .filter(shipped)
        .max_by_key(|&twin| (case.releases.first_position(twin), twin))
        .unwrap_or(original)
}
