//! Groups the recalled commits into candidates.

use std::cell::LazyCell;

use patchsleuth_domain::mention::Mention;
use patchsleuth_index::{Error, Flag, Key, Ordinal, Sample};

use crate::{context::RankingContext, present, recall};

const AT_ONCE: u32 = 2 * 3600;
const NO_ROW: u32 = u32::MAX;

/// One candidate: a commit, its equivalent commits such as cherry-picks, and the merges that brought them in.
pub struct Group {
    /// The original commit, which represents the group.
    pub lead: Ordinal,
    /// The lead, followed by its equivalent commits.
    pub twins: Vec<Ordinal>,
    /// The merges of their pull requests, which may contain other changes too.
    pub merges: Vec<Ordinal>,
}

impl Group {
    pub fn members(&self) -> impl Iterator<Item = Ordinal> + use<'_> {
        self.twins.iter().chain(&self.merges).copied()
    }
}

pub struct Pool {
    pub groups: Vec<Group>,
    /// By ordinal, a row number for each commit that is in some group, and `NO_ROW` for the others.
    rows: Vec<u32>,
    pub row_count: usize,
    pub members: Sample,
}

impl Pool {
    /// Builds the pool of candidates. The `wanted` commits are included whatever their score.
    pub fn recall(context: &RankingContext, wanted: &[Ordinal]) -> Result<Self, Error> {
        let graph = context.graph;
        let mut pool = Self {
            groups: Vec::new(),
            rows: vec![NO_ROW; graph.commits().len()],
            row_count: 0,
            members: Sample::default(),
        };
        for commit in recall::commits(context)? {
            // Commits at a shallow boundary are skipped, because their diff is unknown.
            graph
                .changes_of(commit)
                .filter(|&part| graph.parents(part).len() < 2 && !context.generation.facts(part).has(Flag::Boundary))
                .for_each(|part| pool.add(context, part));
        }
        wanted.iter().for_each(|&commit| pool.add(context, commit));
        pool.members = context.generation.sample(pool.groups.iter().flat_map(Group::members));
        Ok(pool)
    }

    fn add(&mut self, context: &RankingContext, commit: Ordinal) {
        let is_merge = context.graph.parents(commit).len() > 1;
        if if is_merge { self.position(commit).is_some() } else { self.row(commit).is_some() } {
            return;
        }
        let lead = lead(context, commit);
        let twins: Vec<Ordinal> = [lead].into_iter().chain(context.graph.twins(lead)).collect();
        let merges = twins.iter().filter_map(|&twin| context.graph.merged_by(twin)).collect();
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

    /// Returns the index of the group that has this commit as its lead or as an equivalent.
    pub fn position(&self, commit: Ordinal) -> Option<usize> {
        self.groups.iter().position(|group| group.twins.contains(&commit))
    }
}

/// Picks the commit that represents a group of equivalents, normally the original. An embargoed fix lands on several
/// branches at once, or reaches the default branch last. In that case it picks one that shipped in the advisory's
/// release: on the newest branch, and not marked as a cherry-pick.
fn lead(context: &RankingContext, commit: Ordinal) -> Ordinal {
    let (graph, original) = (context.graph, present::original(context.generation, commit));
    let latest = graph.times()[original as usize].saturating_add(AT_ONCE);
    let naming = LazyCell::new(|| {
        context.generation.lookup(Key::InMessage(&Mention::Commit(graph.id(original).short()))).unwrap_or_default()
    });
    let is_copy =
        |twin| context.generation.facts(twin).picked_from != 0 || (twin != original && naming.contains(&twin));
    let shipped = |&twin: &Ordinal| {
        context.windows.holding(twin) != 0 && graph.times()[twin as usize] <= latest && !is_copy(twin)
    };
    if shipped(&original) {
        return original;
    }
    graph
        .twins(original)
        .filter(shipped)
        .max_by_key(|&twin| (context.releases.first_position(twin), twin))
        .unwrap_or(original)
}
