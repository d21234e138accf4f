//! Follows a fix through reverts: earlier attempts that were taken back, and a fix that was taken back and made again.

use patchsleuth_domain::Role;
use patchsleuth_index::{Key, Ordinal};

use crate::{
    Case,
    fix::{Fix, Part},
};

const MAX_ROUNDS: usize = 4;
const MAX_READ: usize = 8;
const MAX_DAYS: i64 = 180;

impl Case<'_> {
    pub(crate) fn with_reverts(&self, mut part: Part) -> Fix {
        let mut undone = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let lineage = self.lineage(part.commit);
            let Some(revert) = self.graph.reverted_by(part.commit).filter(|&revert| lineage.later.contains(revert))
            else {
                undone.extend(self.attempts_before(part.commit, |commit| lineage.earlier.contains(commit)));
                break;
            };
            let after_revert = self.graph.descendants([revert]);
            // A revert on a side branch takes nothing from the others.
            if self.graph.on_main_line(part.commit) && !self.graph.on_main_line(revert) {
                break;
            }
            undone.push(revert);
            let shipped = |commit| lineage.later.contains(commit) && !after_revert.contains(commit);
            if self.releases.all().iter().any(|release| shipped(release.commit) && !release.version.is_prerelease()) {
                break;
            }
            let later = self.neighbours(part.commit).into_iter().filter(|&c| c != revert && after_revert.contains(c));
            let own = self.change(part.commit);
            let again = later.take(MAX_READ).find(|&commit| {
                let other = self.change(commit);
                own.likeness(&other).contained >= 0.5 && own.shares_place(&other)
                    || own.shares_lines(&other) && self.share_subject(part.commit, commit)
            });
            let Some(again) = again else {
                part.role = Role::Reverted;
                break;
            };
            undone.push(part.commit);
            part = self.original(again);
        }
        undone.sort_unstable();
        undone.dedup();
        Fix { parts: vec![part], undone, merges: Vec::new() }
    }

    /// Earlier changes to the same lines that were reverted before the fix, each with its revert.
    fn attempts_before(&self, fix: Ordinal, is_earlier: impl Fn(Ordinal) -> bool) -> Vec<Ordinal> {
        let reverted =
            |attempt| Some([attempt, self.graph.reverted_by(attempt).filter(|&r| r != fix && is_earlier(r))?]);
        let pairs = self.neighbours(fix).into_iter().rev().filter_map(reverted).take(MAX_READ);
        pairs.filter(|&[attempt, _]| self.change(fix).shares_lines(&self.change(attempt))).flatten().collect()
    }

    /// The changes to the commit's main file around its time, parents first.
    fn neighbours(&self, commit: Ordinal) -> Vec<Ordinal> {
        let mut others =
            self.change(commit).paths().first().map(|path| self.lookup(Key::Path(path))).unwrap_or_default();
        others.retain(|&other| other != commit && self.days(commit, other).abs() <= MAX_DAYS && self.is_focused(other));
        others
    }

    pub(crate) fn share_subject(&self, a: Ordinal, b: Ordinal) -> bool {
        let subject = self.generation.facts(a).subject;
        subject != 0 && subject == self.generation.facts(b).subject
    }
}
