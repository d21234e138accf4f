//! Which commits of the repository contain which commits of the fix.

use patchsleuth_index::Ordinal;

use crate::{context::FixContext, fix::Fix};

/// Records, for every commit of the repository, which commits of the fix it contains and has not reverted.
pub struct Holders {
    commits: Vec<Ordinal>,
    marks: Vec<u64>,
}

impl Holders {
    pub fn holds(&self, tip: Ordinal, commit: Ordinal) -> bool {
        self.commits.iter().position(|&own| own == commit).is_some_and(|bit| self.marks[tip as usize] >> bit & 1 == 1)
    }

    pub fn holds_any(&self, tip: Ordinal) -> bool {
        self.marks[tip as usize] != 0
    }
}

pub fn holders_of(context: &FixContext, fix: &Fix) -> Holders {
    let commits: Vec<Ordinal> = fix.commits().take(u64::BITS as usize).collect();
    let mut marks = vec![0u64; context.graph.commits().len()];
    commits.iter().enumerate().for_each(|(bit, &commit)| marks[commit as usize] |= 1 << bit);
    context
        .graph
        .spread_to_children(&mut marks, commits.iter().copied().min().unwrap_or(0), |own, parent| own | parent);
    for (bit, &commit) in commits.iter().enumerate() {
        let reverts = context.graph.all_reverts_of(commit);
        if !reverts.is_empty() {
            context.graph.descendants(reverts).iter().for_each(|later| marks[later as usize] &= !(1 << bit));
        }
    }
    Holders { commits, marks }
}
