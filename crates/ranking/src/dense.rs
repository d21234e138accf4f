//! Dense retrieval: how the commits whose embeddings are nearest to the advisory's affect a ranking.

use std::collections::HashMap;

use patchsleuth_domain::{Evidence, Neighbour, Source};
use patchsleuth_index::{Graph, Ordinal};

/// The constant of reciprocal rank fusion, as in PatchHolmes.
const K: f32 = 60.0;
/// This many of the nearest commits become candidates, even if they share no words with the advisory.
const RECALLED: usize = 50;
/// A candidate's odds are divided by its dense rank to this power. docs/models.md says how it was chosen.
const STRENGTH: f64 = 0.3;

/// The commits that dense retrieval found. Only their ranks are used, because each model scales its cosines
/// differently.
pub struct DenseRanks {
    nearest: Vec<(Ordinal, f32)>,
    /// The rank of each commit, counted from 1.
    ranks: HashMap<Ordinal, usize>,
}

impl DenseRanks {
    pub fn of(graph: &Graph, neighbours: &[Neighbour]) -> Self {
        Self::ranked(neighbours.iter().filter_map(|near| Some((graph.find(near.commit)?, near.cosine))).collect())
    }

    fn ranked(nearest: Vec<(Ordinal, f32)>) -> Self {
        Self { ranks: nearest.iter().map(|near| near.0).zip(1..).collect(), nearest }
    }

    /// Returns the nearest commits as candidates. Merges are left out, because the commits that they brought in have
    /// their own vectors.
    pub fn recalled(&self, graph: &Graph) -> impl Iterator<Item = Ordinal> {
        self.nearest.iter().take(RECALLED).map(|near| near.0).filter(|&commit| graph.parents(commit).len() < 2)
    }

    fn best_rank(&self, commits: impl IntoIterator<Item = Ordinal>) -> Option<usize> {
        commits.into_iter().filter_map(|commit| self.ranks.get(&commit).copied()).min()
    }

    /// Shifts probability towards the candidates with better dense ranks, keeping the total. Each candidate is given as
    /// its equivalent commits and merges.
    ///
    /// Rank fusion would weigh the embedder as much as the ranker, and would lose the ranker's calibration.
    pub fn reweigh(&self, shares: &mut [f64], candidates: impl Iterator<Item: IntoIterator<Item = Ordinal>>) {
        if self.nearest.is_empty() {
            return;
        }
        let before: f64 = shares.iter().sum();
        for (share, commits) in shares.iter_mut().zip(candidates) {
            *share /= (self.best_rank(commits).unwrap_or(self.nearest.len() + 1) as f64).powf(STRENGTH);
        }
        let after = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        shares.iter_mut().for_each(|share| *share *= before / after);
    }

    /// Reciprocal rank fusion with a ranking that is best first. Scores are scaled so that first in both is 1.
    pub fn fuse(&self, lexical: Vec<(Ordinal, f32)>) -> Vec<(Ordinal, f32)> {
        if self.nearest.is_empty() {
            return lexical;
        }
        let mut scores: HashMap<Ordinal, f32> = HashMap::new();
        let mut order = Vec::new();
        for (rank, &(commit, _)) in lexical.iter().enumerate().chain(self.nearest.iter().enumerate()) {
            let score = scores.entry(commit).or_insert_with(|| {
                order.push(commit);
                0.0
            });
            *score += (K + 1.0) / 2.0 / (K + 1.0 + rank as f32);
        }
        // The sort is stable, so ties keep their lexical order.
        let mut fused: Vec<_> = order.into_iter().map(|commit| (commit, scores[&commit])).collect();
        fused.sort_by(|a, b| b.1.total_cmp(&a.1));
        fused
    }

    pub fn evidence(&self, commits: impl IntoIterator<Item = Ordinal>) -> Option<Evidence> {
        let rank = self.best_rank(commits)?;
        let (count, cosine) = (self.nearest.len(), self.nearest[rank - 1].1);
        let text = format!("the embedder ranks it {rank} of {count} by closeness in meaning (cosine {cosine:.2})");
        Some(Evidence::new(Source::Model, "dense_rank", text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fusion_adds_reciprocal_ranks_at_60() {
        let fused = DenseRanks::ranked(vec![(3, 0.9), (4, 0.8), (1, 0.1)]).fuse(vec![(1, 0.7), (2, 0.6), (3, 0.5)]);
        let expected = [(1, 1.0 / 61.0 + 1.0 / 63.0), (3, 1.0 / 63.0 + 1.0 / 61.0), (2, 1.0 / 62.0), (4, 1.0 / 62.0)];
        assert_eq!(fused.len(), expected.len());
        for ((commit, score), (expected_commit, sum)) in fused.into_iter().zip(expected) {
            assert!(commit == expected_commit && (score - sum * 30.5).abs() < 1e-6, "{commit} {score}");
        }
    }

    #[test]
    fn the_embedder_settles_a_close_call_and_leaves_a_clear_one() {
        let dense = DenseRanks::ranked(vec![(7, 0.9), (8, 0.8), (9, 0.7), (1, 0.6)]);
        for (mut shares, winner) in [([0.42, 0.38], 1), ([0.75, 0.05], 0)] {
            dense.reweigh(&mut shares, [vec![1], vec![2, 7]].into_iter());
            assert!(shares[winner] > shares[1 - winner] && (shares[0] + shares[1] - 0.8).abs() < 1e-9, "{shares:?}");
        }
    }
}
