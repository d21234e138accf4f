//! Whether two runs over the same cases differ by more than chance.

use std::collections::HashMap;

use serde::Serialize;

use crate::{CaseOutcome, Estimate, metrics::reciprocal_rank};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    pub cases: usize,
    pub cutoffs: Vec<Disagreement>,
    /// The second run's MRR minus the first's, with a paired bootstrap interval.
    pub mrr_change: Estimate,
}

/// The cases that only one of the runs gets right within a cutoff.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Disagreement {
    pub cutoff: u32,
    pub first_recall: f64,
    pub second_recall: f64,
    pub only_first: usize,
    pub only_second: usize,
    /// McNemar's exact test, two-sided.
    pub p_value: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum Unpaired {
    #[error("the runs are not over the same cases: {0:?} is in only one of them")]
    Lone(String),
    #[error("the runs hold no cases")]
    Empty,
}

impl Comparison {
    pub fn of(first: &[CaseOutcome], second: &[CaseOutcome], cutoffs: &[u32]) -> Result<Self, Unpaired> {
        let pairs = paired(first, second)?;
        let count =
            |test: &dyn Fn(&CaseOutcome, &CaseOutcome) -> bool| pairs.iter().filter(|(a, b)| test(a, b)).count();
        let percent = |count: usize| 100.0 * count as f64 / pairs.len() as f64;
        let at = |&cutoff: &u32| {
            let only_first = count(&|a, b| a.within(cutoff) && !b.within(cutoff));
            let only_second = count(&|a, b| !a.within(cutoff) && b.within(cutoff));
            Disagreement {
                cutoff,
                first_recall: percent(count(&|a, _| a.within(cutoff))),
                second_recall: percent(count(&|_, b| b.within(cutoff))),
                only_first,
                only_second,
                p_value: mcnemar(only_first, only_second),
            }
        };
        let changes: Vec<f64> = pairs.iter().map(|(a, b)| reciprocal_rank(b) - reciprocal_rank(a)).collect();
        let mrr_change = Estimate::of("mrr_change".into(), &changes).ok_or(Unpaired::Empty)?;
        Ok(Self { cases: pairs.len(), cutoffs: cutoffs.iter().map(at).collect(), mrr_change })
    }
}

/// Pairs the outcomes by case. A case missing from one run is an error, because dropping it would flatter that run.
fn paired<'a>(
    first: &'a [CaseOutcome],
    second: &'a [CaseOutcome],
) -> Result<Vec<(&'a CaseOutcome, &'a CaseOutcome)>, Unpaired> {
    let named = first.iter().chain(second).all(|outcome| !outcome.repo.is_empty());
    let key = |outcome: &'a CaseOutcome| (&outcome.id, named.then_some(&outcome.repo));
    let mut waiting = HashMap::new();
    if let Some(repeated) = second.iter().find_map(|outcome| waiting.insert(key(outcome), outcome)) {
        return Err(Unpaired::Lone(repeated.id.clone()));
    }
    let pair = |a: &'a CaseOutcome| waiting.remove(&key(a)).map(|b| (a, b)).ok_or_else(|| Unpaired::Lone(a.id.clone()));
    let pairs = first.iter().map(pair).collect::<Result<_, _>>()?;
    waiting.values().map(|outcome| &outcome.id).min().map_or(Ok(pairs), |id| Err(Unpaired::Lone(id.clone())))
}

/// McNemar's exact test: the probability that fair coins split at least this unevenly. Terms are computed as
/// logarithms, because 2^-n underflows.
fn mcnemar(b: usize, c: usize) -> f64 {
    let n = (b + c) as f64;
    let mut log_term = -n * std::f64::consts::LN_2;
    let mut tail = log_term.exp();
    for k in 1..=b.min(c) {
        log_term += ((n - k as f64 + 1.0) / k as f64).ln();
        tail += log_term.exp();
    }
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;

    fn run(ranks: &[(&str, u32)]) -> Vec<CaseOutcome> {
        ranks
            .iter()
            .map(|&(id, rank)| CaseOutcome { id: id.into(), rank: NonZeroU32::new(rank), ..CaseOutcome::default() })
            .collect()
    }

    #[test]
    fn the_test_is_the_exact_binomial() {
        for (b, c, p) in [(0, 0, 1.0), (5, 5, 1.0), (0, 5, 0.0625), (9, 1, 22.0 / 1024.0), (2000, 2100, 0.122)] {
            assert!((mcnemar(b, c) - p).abs() < p * 2e-3, "{b} {c}: {}", mcnemar(b, c));
        }
    }

    #[test]
    fn cases_pair_by_id_in_any_order() {
        let comparison = Comparison::of(&run(&[("a", 1), ("b", 0)]), &run(&[("b", 1), ("a", 2)]), &[1, 10]).unwrap();
        let splits: Vec<_> = comparison.cutoffs.iter().map(|at| (at.only_first, at.only_second)).collect();
        assert_eq!(splits, [(1, 1), (0, 1)]);
        assert_eq!(comparison.mrr_change.value, 25.0);
    }

    #[test]
    fn runs_over_different_cases_are_refused() {
        let (short, long) = (run(&[("a", 1)]), run(&[("a", 1), ("b", 1)]));
        for (first, second) in [(&short, &long), (&long, &short)] {
            assert!(matches!(Comparison::of(first, second, &[1]), Err(Unpaired::Lone(id)) if id == "b"));
        }
    }
}
