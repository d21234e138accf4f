//! Guesses whether code in no known state is closer to the flaw or to the fix. A guess may raise an alarm, and never
//! clears.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    SourceFile,
    align::{find_item, phrases},
};

/// Thresholds on the fraction of one side's distinguishing phrases that the code has. The sides are before and after
/// the fix.
const MOSTLY: f64 = 0.7;
const NEARLY_ALL: f64 = 0.85;
const HARDLY: f64 = 0.35;
/// The fraction of the unchanged phrases around an edit that must be present for the code to count as that place.
const MIN_CONTEXT: f64 = 0.4;
/// How many phrases span the point at which code is inserted.
const INSERTION_PHRASES: usize = 2;

/// Which side of the fix one place resembles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Lean {
    Fixed,
    Flawed,
    /// The place was found, but its code resembles neither side.
    Unclear,
    Missing,
}

pub(crate) struct Guess {
    pub lean: Lean,
    /// Whether the item has most of the place's code, rather than only its name.
    pub is_alike: bool,
    /// Whether the fix adds code here, and the item has nearly all of it.
    pub has_added_code: bool,
    /// Whether the item looks flawed, and has hardly any of the added code.
    pub has_lost_fix: bool,
    /// The statements that best match the edited ones.
    pub span: Range<usize>,
}

/// The phrases that distinguish a place before the fix from the same place after it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct PhraseProfile {
    /// Phrases and tokens whose count the fix changes, with the counts before and after.
    changed: Vec<(u64, [u32; 2])>,
    /// Phrases in and next to the edits that the fix leaves unchanged.
    around: Vec<u64>,
    /// All phrases of the item, which find it under another name.
    whole: Vec<u64>,
    /// The length of the edit with its neighbours, in statements.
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

impl PhraseProfile {
    /// `sides` has the item's tokens before and after the fix. `near` has the old tokens of each edit and its
    /// neighbours.
    pub fn of(sides: [&[u64]; 2], near: &[&[u64]], length: usize) -> Self {
        let [before, after] = sides.map(counts);
        let both = |phrase: &u64| [&before, &after].map(|side| side.get(phrase).copied().unwrap_or(0));
        let all: HashSet<u64> = before.keys().chain(after.keys()).copied().collect();
        let around: HashSet<u64> = near.iter().flat_map(|tokens| phrases(tokens)).collect();
        let whole: HashSet<u64> = phrases(if sides[0].is_empty() { sides[1] } else { sides[0] }).collect();
        Self {
            changed: all.iter().map(|phrase| (*phrase, both(phrase))).filter(|(_, [old, new])| old != new).collect(),
            around: around.into_iter().filter(|phrase| !both(phrase).contains(&0)).collect(),
            whole: whole.into_iter().collect(),
            length,
        }
    }

    /// Finds the place in a file, and guesses which side of the fix it is on.
    pub fn read(&self, name: Option<&str>, source: &SourceFile) -> Guess {
        let Some(item) = find_item(source, name, &self.whole.iter().copied().collect()) else {
            return Guess {
                lean: Lean::Missing,
                is_alike: false,
                has_added_code: false,
                has_lost_fix: false,
                span: 0..0,
            };
        };
        let (code, span) = (source.code(), source.span_of(item));
        let found = counts(code.tokens_of(span.clone()));
        let count = |phrase: &u64| found.get(phrase).copied().unwrap_or(0);
        let share = |side: usize| {
            let own = self.changed.iter().filter(|(_, counts)| counts[side] > counts[1 - side]);
            mean(own.map(|(phrase, counts)| {
                let (low, high) = (counts[1 - side], counts[side]);
                f64::from(count(phrase).clamp(low, high) - low) / f64::from(high - low)
            }))
        };
        let has_context =
            mean(self.around.iter().map(|phrase| f64::from(count(phrase).min(1)))).is_none_or(|s| s >= MIN_CONTEXT);
        // If a fix only adds code, the old side has only the phrases across the insertion point. Those reappear
        // whenever the new code moves, so they are ignored.
        let sizes =
            [0, 1].map(|side| self.changed.iter().filter(|(_, counts)| counts[side] > counts[1 - side]).count());
        let share = |side: usize| {
            share(side).filter(|_| side == 1 || sizes[0] > INSERTION_PHRASES || sizes[1] <= 4 * INSERTION_PHRASES)
        };
        let lean = match (share(0).unwrap_or(0.0), share(1)) {
            (old, Some(new)) if new >= MOSTLY && old < new => Lean::Fixed,
            (old, Some(new)) if new <= HARDLY && has_context || old >= MOSTLY && new < old => Lean::Flawed,
            (old, None) if old >= MOSTLY => Lean::Flawed,
            (old, None) if old <= HARDLY && has_context => Lean::Fixed,
            _ => Lean::Unclear,
        };
        let is_alike = mean(self.whole.iter().map(|phrase| f64::from(count(phrase).min(1)))) >= Some(MOSTLY);
        let has_added_code = share(1) >= Some(NEARLY_ALL) && share(0).is_none_or(|old| old < MOSTLY);
        let has_lost_fix = lean == Lean::Flawed && share(0).is_none_or(|old| old >= HARDLY) && share(1) < Some(HARDLY);
        Guess { lean, is_alike, has_added_code, has_lost_fix, span: self.closest(source, span) }
    }

    /// The window of statements in the item that shares most phrases with the edit.
    fn closest(&self, source: &SourceFile, item: Range<usize>) -> Range<usize> {
        let wanted: HashSet<u64> = self.around.iter().copied().chain(self.changed.iter().map(|own| own.0)).collect();
        let fit = |at: usize| phrases(source.code().tokens_of(at..at + 1)).filter(|own| wanted.contains(own)).count();
        let (fits, length) = (Vec::from_iter(item.clone().map(fit)), self.length.clamp(1, item.len()));
        let best = fits.windows(length).enumerate().rev().max_by_key(|(_, fits)| fits.iter().sum::<usize>());
        let start = item.start + best.map_or(0, |(at, _)| at);
        start..item.end.min(start + length + 1)
    }
}
