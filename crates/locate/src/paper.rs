//! PatchRecall as published (Dihan, Awal and Ahsan, arXiv:2604.10481): a weighted sum of two normalised scores.

use patchsleuth_domain::Advisory;

use crate::{Precedent, Revision, precedent};

/// The paper's weight of the precedents.
pub const ALPHA: f32 = 0.4;

/// Each file's score by its code and by similar past changes, from 0 to 1. A file that was not retrieved scores 0.
pub struct Streams {
    pub code: Vec<f32>,
    pub history: Vec<f32>,
}

impl Streams {
    pub fn of(revision: &Revision<'_>, advisory: &Advisory, precedents: &[Precedent]) -> Self {
        let terms = precedent::counted_terms(&advisory.text());
        let code = revision.score(terms.iter().map(|(term, count)| (term.as_str(), *count)));
        Self { code: min_max(code), history: min_max(precedent::votes(revision, precedents)) }
    }

    pub fn mixed(&self, alpha: f32) -> Vec<f32> {
        self.code.iter().zip(&self.history).map(|(code, history)| alpha * history + (1.0 - alpha) * code).collect()
    }
}

/// Min-max scales the positive scores. The lowest stays just above 0, so that it ranks above files that were not
/// retrieved.
fn min_max(scores: Vec<f32>) -> Vec<f32> {
    const EPSILON: f32 = 1e-6;
    let brought = scores.iter().copied().filter(|&score| score > 0.0);
    let (low, high) = brought.fold((f32::MAX, 0.0), |(low, high), score| (score.min(low), score.max(high)));
    scores
        .into_iter()
        .map(|score| if score > 0.0 { (score - low + EPSILON) / (high - low + EPSILON) } else { 0.0 })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hybrid_score_is_the_papers() {
        let streams = Streams { code: min_max(vec![2.0, 6.0, 4.0, 0.0]), history: min_max(vec![9.0, 0.0, 1.0, 5.0]) };
        for (mixed, expected) in streams.mixed(ALPHA).into_iter().zip([0.4, 0.6, 0.3, 0.2]) {
            assert!((mixed - expected).abs() < 1e-4, "{mixed} {expected}");
        }
    }
}
