//! Whether code that has no known state is more like the flaw or the fix. This may raise an alarm, and never clears.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    SourceFile,
    align::{find_item, phrases},
};

/// How far a place has gone from one side towards the other, as a share of the phrases that tell them apart.
const MOSTLY: f64 = 0.7;
const NEARLY_ALL: f64 = 0.85;
const HARDLY: f64 = 0.35;
/// The share of the unchanged statements around an edit that shows that this is the place.
const PLACED: f64 = 0.4;
/// How many phrases span the point at which code is inserted.
const SEAM: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Lean {
    Fixed,
    Flawed,
    /// The place is there, and its code is like neither side.
    Unclear,
    Missing,
}

pub(crate) struct Guess {
    pub lean: Lean,
    /// Whether the item has most of the place's code, and not only its name.
    pub is_alike: bool,
    /// Whether the fix adds code there, and all of it is in the item.
    pub has_written: bool,
    /// Whether it has hardly any of that code.
    pub has_lost_fix: bool,
    /// The statements that answer best to the edit.
    pub span: Range<usize>,
}

/// The phrases that tell a place's two sides apart.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sketch {
    /// Those that one side has more often, each with its count before and after the fix.
    telling: Vec<(u64, [u32; 2])>,
    /// Those of the edited statements and their neighbours that the fix leaves alone.
    around: Vec<u64>,
    /// Those of the whole item on either side, to find it under another name.
    whole: Vec<u64>,
    /// In statements.
    length: usize,
}

fn counts(tokens: &[u64]) -> HashMap<u64, u32> {
    let mut counts = HashMap::default();
    phrases(tokens).chain(tokens.iter().copied()).for_each(|phrase| *counts.entry(phrase).or_default() += 1);
    counts
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

impl Sketch {
    /// `sides` are the item's tokens before and after the fix, and `near` those of the edits with their neighbours.
    pub fn of(sides: [&[u64]; 2], near: &[&[u64]], length: usize) -> Self {
        let [before, after] = sides.map(counts);
        let both = |phrase: &u64| [&before, &after].map(|side| side.get(phrase).copied().unwrap_or(0));
        let all: HashSet<u64> = before.keys().chain(after.keys()).copied().collect();
        let around: HashSet<u64> = near.iter().flat_map(|tokens| phrases(tokens)).collect();
        let whole: HashSet<u64> = phrases(if sides[0].is_empty() { sides[1] } else { sides[0] }).collect();
        Self {
            telling: all.iter().map(|phrase| (*phrase, both(phrase))).filter(|(_, [old, new])| old != new).collect(),
            around: around.into_iter().filter(|phrase| !both(phrase).contains(&0)).collect(),
            whole: whole.into_iter().collect(),
            length,
        }
    }

    pub fn read(&self, name: Option<&str>, source: &SourceFile) -> Guess {
        let Some(item) = find_item(source, name, &self.whole.iter().copied().collect()) else {
            return Guess { lean: Lean::Missing, is_alike: false, has_written: false, has_lost_fix: false, span: 0..0 };
        };
        let (code, span) = (source.code(), source.span_of(item));
        let found = counts(code.tokens_of(span.clone()));
        let count = |phrase: &u64| found.get(phrase).copied().unwrap_or(0);
        let share = |side: usize| {
            let own = self.telling.iter().filter(|(_, counts)| counts[side] > counts[1 - side]);
            mean(own.map(|(phrase, counts)| {
                let (low, high) = (counts[1 - side], counts[side]);
                f64::from(count(phrase).clamp(low, high) - low) / f64::from(high - low)
            }))
        };
        let placed = mean(self.around.iter().map(|phrase| f64::from(count(phrase).min(1)))).is_none_or(|s| s >= PLACED);
        // Where a fix only adds, the old side has just the seam, which is back as soon as the new code moves.
        let sizes =
            [0, 1].map(|side| self.telling.iter().filter(|(_, counts)| counts[side] > counts[1 - side]).count());
        let share = |side: usize| share(side).filter(|_| side == 1 || sizes[0] > SEAM || sizes[1] <= 4 * SEAM);
        let lean = match (share(0).unwrap_or(0.0), share(1)) {
            (old, Some(new)) if new >= MOSTLY && old < new => Lean::Fixed,
            (old, Some(new)) if new <= HARDLY && placed || old >= MOSTLY && new < old => Lean::Flawed,
            (old, None) if old >= MOSTLY => Lean::Flawed,
            (old, None) if old <= HARDLY && placed => Lean::Fixed,
            _ => Lean::Unclear,
        };
        let is_alike = mean(self.whole.iter().map(|phrase| f64::from(count(phrase).min(1)))) >= Some(MOSTLY);
        let has_written = share(1) >= Some(NEARLY_ALL) && share(0).is_none_or(|old| old < MOSTLY);
        let has_lost_fix = lean == Lean::Flawed && share(0).is_none_or(|old| old >= HARDLY) && share(1) < Some(HARDLY);
        Guess { lean, is_alike, has_written, has_lost_fix, span: self.closest(source, span) }
    }

    fn closest(&self, source: &SourceFile, item: Range<usize>) -> Range<usize> {
        let wanted: HashSet<u64> = self.around.iter().copied().chain(self.telling.iter().map(|own| own.0)).collect();
        let fit = |at: usize| phrases(source.code().tokens_of(at..at + 1)).filter(|own| wanted.contains(own)).count();
        let (fits, length) = (Vec::from_iter(item.clone().map(fit)), self.length.clamp(1, item.len()));
        let best = fits.windows(length).enumerate().rev().max_by_key(|(_, fits)| fits.iter().sum::<usize>());
        let start = item.start + best.map_or(0, |(at, _)| at);
        start..item.end.min(start + length + 1)
    }
}
