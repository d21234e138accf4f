//! Picks the release that introduced the flaw, from those that introduced some of its lines.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{seeds::Kind, walk::Seen};

/// Fitted by `training/origins.py`, in the order of [`Clues::features`].
const WEIGHTS: [f64; FEATURES] = [
    0.33, 0.34, 0.52, 0.27, -0.15, -0.04, 0.02, 0.0, -0.18, -0.29, -0.55, -0.27, 2.27, 0.01, 1.15, -1.16, 0.4, 0.51,
    -2.02, -0.18, 0.49, -0.59, 0.1, 1.05,
];
const FEATURES: usize = 24;
/// A commit whose relevance is at least this fraction of the highest is a candidate start even with no other evidence.
const CLOSELY_RELATED: f64 = 0.95;
const KINDS: [Kind; 4] = [Kind::Removed, Kind::Guarded, Kind::Near, Kind::Function];

/// The history of one seed line. An age is a number of releases, counted down from the highest that lacks the fix.
pub struct Past {
    pub kind: Kind,
    pub weight: f64,
    /// How closely the line's terms match the fix's edits and message.
    pub relevance: f64,
    /// The age of the oldest release that has the line, or zero if none has it.
    pub age: usize,
    /// The age of the oldest release that has the line unedited.
    pub exact_age: usize,
    /// Whether the line replaced other code when it was introduced.
    pub replaced: bool,
}

impl Past {
    pub fn of(kind: Kind, weight: f64, relevance: f64, seen: &[Seen]) -> Self {
        let age_of = |test: fn(Seen) -> bool| seen.iter().rposition(|own| test(*own)).map_or(0, |oldest| oldest + 1);
        let age = age_of(Seen::is_there);
        Self {
            kind,
            weight,
            relevance,
            age,
            exact_age: age_of(|own| own == Seen::Same),
            replaced: seen.get(age) == Some(&Seen::Rewritten),
        }
    }
}

#[derive(Default)]
pub struct Clues {
    pub lines: Vec<Past>,
    /// The ages of the commits that the fix's message cites, and of the identifiers in the edited lines.
    pub blamed: Vec<usize>,
    pub names: Vec<usize>,
    /// The age and relevance (0 to 1) of each commit that introduced the fix's terms into its files.
    pub related: Vec<(usize, f64)>,
}

/// A candidate for the age of the flaw, with the features that score it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub age: usize,
    pub features: [f64; FEATURES],
}

impl Start {
    fn score(&self) -> f64 {
        self.features.iter().zip(WEIGHTS).map(|(feature, weight)| feature * weight).sum()
    }
}

/// Returns the age with the highest expected gain, which rewards an exact match and overlap with the true range
/// equally. If the candidates are far apart and none stands out, that is one in the middle.
pub fn pick(starts: &[Start]) -> Option<usize> {
    let odds: Vec<(usize, f64)> = starts.iter().map(|start| (start.age, start.score().exp())).collect();
    let gain =
        |own: usize, right: usize| f64::from(own == right) + (2 * own.min(right)) as f64 / (own + right).max(1) as f64;
    let worth = |own: usize| odds.iter().map(|&(right, odds)| odds * gain(own, right)).sum::<f64>();
    starts.iter().map(|start| start.age).max_by(|&a, &b| worth(a).total_cmp(&worth(b)))
}

impl Clues {
    pub fn starts(&self) -> Vec<Start> {
        let lines = self.lines.iter().flat_map(|line| [line.age, line.exact_age]);
        let related = self.related.iter().filter(|own| own.1 >= CLOSELY_RELATED).map(|own| own.0);
        let mut ages: Vec<usize> = lines.chain(related).chain(self.blamed.iter().chain(&self.names).copied()).collect();
        ages.sort_unstable();
        ages.dedup();
        ages.into_iter().map(|age| Start { age, features: self.features(age) }).collect()
    }

    fn features(&self, age: usize) -> [f64; FEATURES] {
        let share = |kinds: &[Kind], test: &dyn Fn(&Past) -> bool| {
            let own = || self.lines.iter().filter(|line| kinds.contains(&line.kind));
            let all: f64 = own().map(|line| line.weight).sum();
            own().filter(|line| test(line)).map(|line| line.weight / all).sum::<f64>()
        };
        let among = |ages: &[usize], test: &dyn Fn(usize) -> bool| {
            ages.iter().filter(|own| test(**own)).count() as f64 / ages.len().max(1) as f64
        };
        let relevant = |order: Ordering| {
            let weight = |line: &Past| line.weight * line.relevance;
            let own: f64 = self.lines.iter().filter(|line| line.age.cmp(&age) == order).map(weight).sum();
            own / self.lines.iter().map(weight).sum::<f64>().max(f64::MIN_POSITIVE)
        };
        let by_kind = |test: &dyn Fn(&Past) -> bool| KINDS.map(|kind| share(&[kind], test));
        let others = [
            share(&KINDS[..2], &|line| line.exact_age == age && line.age != age),
            share(&KINDS, &|line| line.age == age && line.replaced),
            among(&self.blamed, &|own| own == age),
            among(&self.blamed, &|own| own < age),
            among(&self.names, &|own| own == age),
            among(&self.names, &|own| own < age),
            f64::from(age == 0),
            f64::from(self.lines.iter().all(|line| line.age <= age)),
            relevant(Ordering::Equal),
            relevant(Ordering::Greater),
            relevant(Ordering::Less),
            self.related.iter().filter(|own| own.0 == age).map(|own| own.1 * own.1).fold(0.0, f64::max),
        ];
        let all = [by_kind(&|line| line.age == age), by_kind(&|line| line.age > age), by_kind(&|line| line.age < age)];
        std::array::from_fn(|at| all.as_flattened().iter().chain(&others).nth(at).copied().unwrap_or(0.0))
    }
}
