//! Picks the release in which the flaw came in, among those in which some of its lines did.

use serde::{Deserialize, Serialize};

use super::{seeds::Kind, walk::Seen};

/// Fitted by `training/origins.py`, in the order of [`Clues::features`].
const WEIGHTS: [f64; FEATURES] = [
    0.7, 0.91, 0.3, 0.49, -0.35, -0.53, -0.28, 0.0, -0.35, -0.38, -0.02, -0.48, 1.39, 0.26, 1.06, -1.09, 1.49, 0.29,
    -1.01, 0.11,
];
const FEATURES: usize = 20;
const KINDS: [Kind; 4] = [Kind::Removed, Kind::Guarded, Kind::Near, Kind::Function];

/// One line's past. Releases are counted from the highest that lacks the fix.
pub struct Past {
    pub kind: Kind,
    pub weight: f64,
    /// How many releases have it, up to the oldest that does. Zero if it is newer than them all.
    pub age: usize,
    /// The same, for the line exactly as it is.
    pub exact_age: usize,
    /// Whether it took the place of other code.
    pub replaced: bool,
}

impl Past {
    pub fn of(kind: Kind, weight: f64, seen: &[Seen]) -> Self {
        let age_of = |test: fn(Seen) -> bool| seen.iter().rposition(|own| test(*own)).map_or(0, |oldest| oldest + 1);
        let age = age_of(Seen::is_there);
        Self {
            kind,
            weight,
            age,
            exact_age: age_of(|own| own == Seen::Same),
            replaced: seen.get(age) == Some(&Seen::Rewritten),
        }
    }
}

#[derive(Default)]
pub struct Clues {
    pub lines: Vec<Past>,
    /// The ages of the commits that the fix's message blames, and of the names in the edited lines.
    pub blamed: Vec<usize>,
    pub names: Vec<usize>,
}

/// One age that the flaw may have, and what speaks for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub age: usize,
    pub features: [f64; FEATURES],
}

impl Start {
    pub fn score(&self) -> f64 {
        self.features.iter().zip(WEIGHTS).map(|(feature, weight)| feature * weight).sum()
    }
}

impl Clues {
    pub fn starts(&self) -> Vec<Start> {
        let lines = self.lines.iter().flat_map(|line| [line.age, line.exact_age]);
        let mut ages: Vec<usize> = lines.chain(self.blamed.iter().chain(&self.names).copied()).collect();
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
        ];
        let all = [by_kind(&|line| line.age == age), by_kind(&|line| line.age > age), by_kind(&|line| line.age < age)];
        std::array::from_fn(|at| all.as_flattened().iter().chain(&others).nth(at).copied().unwrap_or(0.0))
    }
}
