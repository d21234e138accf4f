//! Follows a fix through reverts: earlier attempts that were reverted, and a fix that was reverted and applied again.

use patchsleuth_domain::Role;
use patchsleuth_index::{Key, Ordinal};

use crate::{
    commits::CommitReader,
    context::FixContext,
    copies::original_part,
    fix::{Fix, Part},
};

const MAX_ROUNDS: usize = 4;
const MAX_READ: usize = 8;
const MAX_DAYS: i64 = 180;

pub fn with_reverts(context: &FixContext, mut part: Part) -> Fix {
    let mut undone = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let lineage = context.commits.lineage(part.commit);
        let Some(revert) = context.graph.reverted_by(part.commit).filter(|&revert| lineage.later.contains(revert))
        else {
            undone.extend(attempts_before(&context.commits, part.commit, |commit| lineage.earlier.contains(commit)));
            break;
        };
        let after_revert = context.graph.descendants([revert]);
        // A revert on a side branch does not undo the fix on the default branch.
        if context.graph.on_main_line(part.commit) && !context.graph.on_main_line(revert) {
            break;
        }
        undone.push(revert);
        let shipped = |commit| lineage.later.contains(commit) && !after_revert.contains(commit);
        if context
            .claims
            .releases
            .all()
            .iter()
            .any(|release| shipped(release.commit) && !release.version.is_prerelease())
        {
            break;
        }
        let later =
            neighbours(&context.commits, part.commit).into_iter().filter(|&c| c != revert && after_revert.contains(c));
        let own = context.commits.change(part.commit);
        let again = later.take(MAX_READ).find(|&commit| {
            let other = context.commits.change(commit);
            own.likeness(&other).contained >= 0.5 && own.shares_place(&other)
                || own.shares_lines(&other) && context.commits.share_subject(part.commit, commit)
        });
        let Some(again) = again else {
            part.role = Role::Reverted;
            break;
        };
        undone.push(part.commit);
        part = original_part(context, again);
    }
    undone.sort_unstable();
    undone.dedup();
    Fix { parts: vec![part], undone, merges: Vec::new() }
}

/// Returns earlier commits that edited the same lines and were reverted before the fix, each followed by its revert.
fn attempts_before(commits: &CommitReader, fix: Ordinal, is_earlier: impl Fn(Ordinal) -> bool) -> Vec<Ordinal> {
    let reverted =
        |attempt| Some([attempt, commits.graph.reverted_by(attempt).filter(|&r| r != fix && is_earlier(r))?]);
    let pairs = neighbours(commits, fix).into_iter().rev().filter_map(reverted).take(MAX_READ);
    pairs.filter(|&[attempt, _]| commits.change(fix).shares_lines(&commits.change(attempt))).flatten().collect()
}

/// Returns the other commits that edit this commit's most changed file at around the same time, parents first.
fn neighbours(commits: &CommitReader, commit: Ordinal) -> Vec<Ordinal> {
    let mut others =
        commits.change(commit).paths().first().map(|path| commits.lookup(Key::Path(path))).unwrap_or_default();
    others
        .retain(|&other| other != commit && commits.days(commit, other).abs() <= MAX_DAYS && commits.is_focused(other));
    others
}
