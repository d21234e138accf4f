//! The learned model, as `training/train.py` writes it: boosted trees and a linear term for the first stage, a network
//! for the second, and the calibration.
//!
//! A candidate's score is its log-odds against "none of these", whose score is 0. So one softmax both orders the
//! candidates and gives the probability that the fix is not among them.

use std::sync::LazyLock;

use patchsleuth_domain::Verdict;
use serde::Deserialize;

use crate::{Family, Table, features::squashed, network::Network};

/// Keeps the odds finite, however far an input lies from the training data.
const MAX_SCORE: f64 = 200.0;

#[derive(Deserialize)]
pub struct Model {
    /// A hash of all learned parameters. Any cache key of a ranking must include it.
    pub version: String,
    /// How many candidates the second stage reads.
    pub(crate) shortlist: usize,
    pub(crate) first: Stage,
    pub(crate) second: Network,
    /// The weight of the second stage in the score of a shortlisted candidate. The first stage has the remaining
    /// weight.
    pub(crate) second_share: f32,
    calibration: Calibration,
    link: LinkCurve,
    /// The verdict is `found` at or above the first confidence, and `not_found` below the second.
    found: f64,
    not_found: f64,
}

#[derive(Deserialize)]
pub(crate) struct Stage {
    features: Vec<String>,
    bias: f32,
    /// The linear weight of each feature.
    weights: Vec<f32>,
    /// Each tree's nodes in depth-first order, so that a node's left child follows it.
    trees: Vec<Vec<Node>>,
}

/// A bit for each node of a tree.
type Leaves = u32;

/// The feature, the threshold, the right child (0 in a leaf), and the mean score beneath the node.
#[derive(Deserialize, Clone, Copy)]
struct Node(u16, f32, u16, f32);

/// A logistic regression, fitted on predictions for repositories that the ranker was not trained on.
#[derive(Deserialize)]
struct Calibration {
    /// The weights of two log-odds of the best candidate: against all alternatives, and against the runner-up.
    own: f64,
    margin: f64,
    bias: f64,
    ceiling: f64,
    /// Features of the best candidate that indicate how reliable its share is, with their weights.
    trust: Vec<(String, f32)>,
}

/// A logistic regression, fitted on correct and wrong links that were added to the training cases.
#[derive(Deserialize)]
struct LinkCurve {
    own: f64,
    rival: f64,
    bias: f64,
    ceiling: f64,
}

impl Model {
    pub fn built_in() -> &'static Self {
        static MODEL: LazyLock<Model> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../model.json")).expect("a test reads the built-in model")
        });
        &MODEL
    }

    /// Returns each candidate's calibrated probability of being the fix. A higher share gives a higher probability.
    pub(crate) fn confidences(&self, table: &Table, shares: &[f64]) -> Vec<f64> {
        let Calibration { own, margin, bias, ceiling, trust } = &self.calibration;
        let Some(best) = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])) else { return Vec::new() };
        let trust: f32 = trust.iter().map(|(name, weight)| weight * squashed(table.values(name)[best])).sum();
        let share = shares[best].clamp(1e-9, 1.0 - 1e-4);
        let second = (0..shares.len()).filter(|&row| row != best).map(|row| shares[row]).fold(1e-4 * share, f64::max);
        let odds = own * (share / (1.0 - share)).ln() + margin * (share / second).ln() + bias + f64::from(trust);
        let confidence = ceiling / (1.0 + (-odds).exp());
        // Only the best candidate is calibrated. The others divide the remaining probability, and stay below the best.
        let scale = ((1.0 - confidence) / (1.0 - share)).min(confidence / share);
        (0..shares.len()).map(|row| if row == best { confidence } else { shares[row] * scale }).collect()
    }

    /// The probability that a linked commit is the fix, from its share and that of the best commit that is not linked.
    pub(crate) fn link_confidence(&self, share: f64, rival_share: f64) -> f64 {
        let LinkCurve { own, rival, bias, ceiling } = self.link;
        let share = share.clamp(1e-9, 1.0 - 1e-4);
        ceiling / (1.0 + (-(own * (share / (1.0 - share)).ln() + rival * rival_share + bias)).exp())
    }

    /// The verdict for a best candidate of this confidence.
    pub fn verdict(&self, confidence: f64) -> Verdict {
        if confidence >= self.found {
            Verdict::Found
        } else if confidence >= self.not_found {
            Verdict::Uncertain
        } else {
            Verdict::NotFound
        }
    }
}

/// Converts scores to probabilities. They sum to less than 1, and the remainder is the probability of "none of these".
pub(crate) fn softmax(scores: &[f32]) -> Vec<f64> {
    let odds: Vec<f64> = scores.iter().map(|&score| f64::from(score).min(MAX_SCORE).exp()).collect();
    let total = 1.0 + odds.iter().sum::<f64>();
    odds.into_iter().map(|odds| odds / total).collect()
}

impl Stage {
    pub(crate) fn scores(&self, table: &Table) -> Vec<f32> {
        let columns = self.columns(table);
        let mut scores = vec![self.bias; table.rows];
        for (column, weight) in columns.iter().zip(&self.weights) {
            scores.iter_mut().zip(*column).for_each(|(score, &value)| *score += weight * squashed(value));
        }
        let mut open = vec![0; table.rows];
        for tree in &self.trees {
            add_tree(tree, &columns, &mut open, &mut scores);
        }
        scores
    }

    /// Returns what each feature family adds to one candidate's score: its linear terms relative to the pool's average,
    /// plus the change in value at each tree split on one of its features.
    pub(crate) fn contributions(&self, table: &Table, row: usize) -> [f64; Family::ALL.len()] {
        let columns = self.columns(table);
        let families: Vec<_> =
            self.features.iter().map(|name| table.column(name).map_or(0, |column| column.family as usize)).collect();
        let mut sums = [0.0; Family::ALL.len()];
        for ((column, weight), &family) in columns.iter().zip(&self.weights).zip(&families) {
            let average = column.iter().map(|&value| squashed(value)).sum::<f32>() / column.len() as f32;
            sums[family] += f64::from(weight * (squashed(column[row]) - average));
        }
        for tree in &self.trees {
            let mut at = 0;
            while let Some(next) = step(tree, at, &columns, row) {
                sums[families[usize::from(tree[at].0)]] += f64::from(tree[next].3 - tree[at].3);
                at = next;
            }
        }
        sums
    }

    fn columns<'a>(&self, table: &'a Table) -> Vec<&'a [f32]> {
        self.features.iter().map(|name| table.values(name)).collect()
    }
}

/// Adds one tree's output to every row's score. Each split is tested on all rows at once, without branching: a row that
/// goes right removes the left subtree from its set of `open` leaves, and the first leaf that remains is the row's.
fn add_tree(tree: &[Node], columns: &[&[f32]], open: &mut [Leaves], scores: &mut [f32]) {
    let leaves = (0..).zip(tree).fold(0, |leaves, (at, node)| leaves | Leaves::from(node.2 == 0) << at);
    open.fill(leaves);
    for (at, &Node(feature, threshold, right, _)) in (0..).zip(tree).filter(|(_, node)| node.2 != 0) {
        let without_left: Leaves = !((1 << right) - (1 << at));
        for (open, &value) in open.iter_mut().zip(columns[usize::from(feature)]) {
            *open &= if value <= threshold { Leaves::MAX } else { without_left };
        }
    }
    scores.iter_mut().zip(open).for_each(|(score, open)| *score += tree[open.trailing_zeros() as usize].3);
}

#[inline]
fn step(tree: &[Node], at: usize, columns: &[&[f32]], row: usize) -> Option<usize> {
    let Node(feature, threshold, right, _) = tree[at];
    (right != 0).then(|| if columns[usize::from(feature)][row] <= threshold { at + 1 } else { right.into() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::UNKNOWN;

    #[test]
    fn each_tree_gives_the_leaf_that_walking_it_reaches() {
        let (model, mut random) = (&Model::built_in().first, fastrand::Rng::with_seed(3));
        let column = |_| (0..40).map(|_| [UNKNOWN, 0.0, 8.0 * random.f32().powi(3)][random.usize(..3)]).collect();
        let columns: Vec<Vec<f32>> = model.features.iter().map(column).collect();
        let columns: Vec<&[f32]> = columns.iter().map(Vec::as_slice).collect();
        for tree in &model.trees {
            assert!(tree.len() <= Leaves::BITS as usize);
            let mut scores = [0.0; 40];
            add_tree(tree, &columns, &mut [0; 40], &mut scores);
            for (row, score) in scores.into_iter().enumerate() {
                let leaf = std::iter::successors(Some(0), |&at| step(tree, at, &columns, row)).last().unwrap();
                assert_eq!(score, tree[leaf].3);
            }
        }
    }
}
