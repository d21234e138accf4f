//! Answers with a pull request's merge where the fix may be in several of its commits, or in all of them together.

use foldhash::HashMap;
use patchsleuth_index::{Generation, Ordinal};

use crate::pool::Pool;

/// A pull request is shown as its merge if its other commits have more than this fraction of its total probability.
const SPREAD: f64 = 0.05;

/// Returns, for each row of the pool, the merge of its pull request, if that is one person's single piece of work.
///
/// A merge of several people's commits only joins branches. So does one whose branch contains a release or continues
/// afterwards: its commits are unrelated fixes.
pub fn merges(generation: &Generation, pool: &Pool) -> Vec<Option<Ordinal>> {
    let graph = generation.graph();
    let (mut goes_on, mut tagged) = (vec![false; graph.commits().len()], vec![false; graph.commits().len()]);
    graph
        .commits()
        .filter_map(|commit| graph.parents(commit).first())
        .for_each(|&parent| goes_on[parent as usize] = true);
    graph.tags().iter().for_each(|tag| tagged[tag.commit as usize] = true);
    let merge_of = |commit: Ordinal| {
        let author = generation.facts(commit).author;
        let belongs = |part: Ordinal| {
            !tagged[part as usize] && (graph.parents(part).len() > 1 || generation.facts(part).author == author)
        };
        let ends_branch = |merge: Ordinal| graph.parents(merge).iter().skip(1).all(|&tip| !goes_on[tip as usize]);
        graph.merged_by(commit).filter(|&merge| ends_branch(merge) && graph.brought_by(merge).all(belongs))
    };
    pool.groups.iter().map(|group| merge_of(group.lead)).collect()
}

/// How a row of the pool appears in the results.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Itself,
    /// As this merge, which represents the row and the other commits of its pull request.
    Merge(Ordinal),
    /// Not at all, because the row with this number represents it.
    Within(usize),
}

/// Where probability is spread over several commits of a pull request, moves it all to the likeliest, to be shown as
/// the merge.
pub fn fold(generation: &Generation, pool: &Pool, shares: &mut [f64]) -> Vec<Shown> {
    let mut parts: HashMap<Ordinal, Vec<usize>> = HashMap::default();
    for (row, merge) in merges(generation, pool).into_iter().enumerate() {
        if let Some(merge) = merge {
            parts.entry(merge).or_default().push(row);
        }
    }
    let mut shown = vec![Shown::Itself; shares.len()];
    for (merge, mut rows) in parts {
        rows.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        let (best, total) = (rows[0], rows.iter().map(|&row| shares[row]).sum::<f64>());
        if total - shares[best] > SPREAD * total {
            rows.iter().for_each(|&row| (shown[row], shares[row]) = (Shown::Within(best), 0.0));
            (shown[best], shares[best]) = (Shown::Merge(merge), total);
        }
    }
    shown
}
