//! The scores of one run, each with a bootstrap interval. All are percentages.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::CaseOutcome;

pub const CUTOFFS: [u32; 5] = [1, 3, 5, 10, 100];
const RESAMPLES: usize = 2000;
const CALIBRATION_BINS: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    pub cases: usize,
    pub failed: usize,
    pub metrics: Vec<Estimate>,
    /// The expected calibration error of the top candidate's confidence, over five bins of equal width.
    pub calibration_error: f64,
    pub median_ms: f64,
    pub model: Spending,
    /// The number of cases with each error, and with each warning. A run can score well and still have problems.
    pub errors: BTreeMap<String, usize>,
    pub warnings: BTreeMap<String, usize>,
}

/// A run's total use of a language model.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Spending {
    pub cases: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` unless the cost of every conversation is known.
    pub cost: Option<f64>,
}

impl Spending {
    fn of(outcomes: &[CaseOutcome]) -> Self {
        let used = || outcomes.iter().flat_map(|outcome| outcome.model);
        Self {
            cases: used().count(),
            input_tokens: used().map(|usage| usage.input_tokens).sum(),
            output_tokens: used().map(|usage| usage.output_tokens).sum(),
            cost: used().try_fold(0.0, |sum, usage| Some(sum + usage.cost?)),
        }
    }
}

/// A score, and the 95% percentile interval of its value over resamples of the cases.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Estimate {
    pub name: String,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Summary {
    pub fn of(outcomes: &[CaseOutcome], cutoffs: &[u32]) -> Self {
        let mean = |name: String, score: &dyn Fn(&CaseOutcome) -> f64| {
            Estimate::of(name, &outcomes.iter().map(score).collect::<Vec<_>>())
        };
        let mut metrics = Vec::new();
        for &cutoff in cutoffs {
            metrics.extend(mean(format!("recall@{cutoff}"), &|outcome| outcome.within(cutoff).into()));
        }
        // At a cutoff of 1, NDCG is recall.
        for &cutoff in cutoffs.iter().filter(|cutoff| **cutoff > 1) {
            metrics.extend(mean(format!("ndcg@{cutoff}"), &|outcome| discounted_gain(outcome, cutoff)));
        }
        metrics.extend(mean("mrr".into(), &reciprocal_rank));
        metrics.extend(mean("found".into(), &|outcome| outcome.found.into()));
        let found = outcomes.iter().filter(|outcome| outcome.found).map(|outcome| outcome.within(1).into());
        metrics.extend(Estimate::of("found_precision".into(), &found.collect::<Vec<_>>()));

        let mut seconds: Vec<f64> = outcomes.iter().map(|outcome| outcome.seconds).collect();
        seconds.sort_by(f64::total_cmp);
        Self {
            cases: outcomes.len(),
            failed: outcomes.iter().filter(|outcome| outcome.failed).count(),
            metrics,
            calibration_error: calibration_error(outcomes),
            median_ms: 1000.0 * quantile(&seconds, 0.5),
            model: Spending::of(outcomes),
            errors: tally(outcomes.iter().flat_map(|outcome| &outcome.error)),
            warnings: tally(outcomes.iter().flat_map(|outcome| &outcome.warnings)),
        }
    }
}

impl Estimate {
    /// Returns the mean of the scores with its interval. `None` if there are no scores.
    pub(crate) fn of(name: String, scores: &[f64]) -> Option<Self> {
        if scores.is_empty() {
            return None;
        }
        // Sorted and seeded, so that the same outcomes give the same interval in any order.
        let mut scores = scores.to_vec();
        scores.sort_by(f64::total_cmp);
        let mut random = fastrand::Rng::with_seed(0);
        let percent = |sum: f64| 100.0 * sum / scores.len() as f64;
        let mut resample = || percent(scores.iter().map(|_| scores[random.usize(..scores.len())]).sum());
        let mut means: Vec<f64> = (0..RESAMPLES).map(|_| resample()).collect();
        means.sort_by(f64::total_cmp);
        let value = percent(scores.iter().sum());
        Some(Self { name, value, low: quantile(&means, 0.025), high: quantile(&means, 0.975) })
    }
}

/// NDCG for one case. Its labels are all versions of one answer, so only the first correct candidate counts, and the
/// ideal gain is 1.
fn discounted_gain(outcome: &CaseOutcome, cutoff: u32) -> f64 {
    outcome.rank.filter(|_| outcome.within(cutoff)).map_or(0.0, |rank| 1.0 / (f64::from(rank.get()) + 1.0).log2())
}

pub(crate) fn reciprocal_rank(outcome: &CaseOutcome) -> f64 {
    outcome.rank.map_or(0.0, |rank| 1.0 / f64::from(rank.get()))
}

fn tally<'a>(names: impl Iterator<Item = &'a String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    counts
}

fn calibration_error(outcomes: &[CaseOutcome]) -> f64 {
    let mut gaps = [0.0; CALIBRATION_BINS];
    for outcome in outcomes {
        let bin = ((outcome.confidence * CALIBRATION_BINS as f64) as usize).min(CALIBRATION_BINS - 1);
        gaps[bin] += outcome.confidence - f64::from(outcome.within(1));
    }
    100.0 * gaps.iter().map(|gap| gap.abs()).sum::<f64>() / outcomes.len().max(1) as f64
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return 0.0 };
    let at = share * last as f64;
    let (below, above) = (sorted[at.floor() as usize], sorted[at.ceil() as usize]);
    below + (above - below) * at.fract()
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;
    use crate::LabelledCase;

    #[test]
    fn scores_match_a_worked_example_and_errors_are_misses() {
        let at = |rank, confidence, found| CaseOutcome {
            rank: NonZeroU32::new(rank),
            confidence,
            found,
            ..CaseOutcome::default()
        };
        let failed = CaseOutcome::failed(&LabelledCase::default(), "no repository".into());
        let summary = Summary::of(&[at(1, 0.9, true), at(3, 0.9, true), at(20, 0.3, false), failed], &[1, 10]);
        let scores: Vec<_> =
            summary.metrics.iter().map(|metric| format!("{} {:.2}", metric.name, metric.value)).collect();
        let expected =
            ["recall@1 25.00", "recall@10 50.00", "ndcg@10 37.50", "mrr 34.58", "found 50.00", "found_precision 50.00"];
        assert_eq!(scores, expected);
        assert_eq!((summary.cases, summary.failed), (4, 1));
        assert!((summary.calibration_error - 27.5).abs() < 1e-9);
    }

    #[test]
    fn the_interval_agrees_with_the_normal_approximation() {
        let hits: Vec<f64> = (0..809).map(|case| f64::from(case < 485)).collect();
        let estimate = Estimate::of(String::new(), &hits).unwrap();
        let margin = 196.0 * (0.5995 * 0.4005 / 809.0f64).sqrt();
        assert!((estimate.low - (59.95 - margin)).abs() < 0.4, "{estimate:?}");
        assert!((estimate.high - (59.95 + margin)).abs() < 0.4, "{estimate:?}");
    }
}
