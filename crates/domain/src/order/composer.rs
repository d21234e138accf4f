//! Composer's version order, which is based on PHP's `version_compare`.

use std::cmp::Ordering;

use super::{Number, padded, runs};

/// The variants are in ascending order, and `End` pads the shorter version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    /// `dev`, and any word that PHP does not know.
    Development,
    Alpha,
    Beta,
    Candidate,
    End,
    Number(Number),
    Patch,
}

#[derive(Debug, Clone)]
pub(super) struct Parts {
    parts: Vec<Part>,
    /// Whether it has `ALPHA` or `BETA` in capitals. Composer knows these, but PHP treats both as one unknown word.
    is_in_capitals: bool,
}

impl Parts {
    pub fn of(version: &str) -> Self {
        let part = |run: &str| match Number::parse(run) {
            Some(number) => Part::Number(number),
            None if run.starts_with('a') => Part::Alpha,
            None if run.starts_with('b') => Part::Beta,
            None if run.starts_with("rc") => Part::Candidate,
            None if run.starts_with('p') => Part::Patch,
            None => Part::Development,
        };
        let lower = version.to_ascii_lowercase();
        let parts = runs(&lower).filter(|run| run.starts_with(char::is_alphanumeric)).map(part).collect();
        Self { parts, is_in_capitals: runs(version).any(|run| run.starts_with(['A', 'B'])) }
    }

    /// `None` where Composer and PHP may disagree.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let ((release, rest), (other_release, other_rest)) = (self.normal(), other.normal());
        let is_disputed = self.is_in_capitals
            && other.is_in_capitals
            && release == other_release
            && rest.first() != other_rest.first();
        (!is_disputed).then(|| padded(&self.parts, &other.parts, &Part::End))
    }

    /// Splits the version into its release numbers, without trailing zeros, and the rest.
    pub fn normal(&self) -> (&[Part], &[Part]) {
        let count = self.parts.iter().take_while(|part| matches!(part, Part::Number(_))).count();
        let (mut numbers, rest) = self.parts.split_at(count);
        while let Some(shorter) = numbers.strip_suffix(&[Part::Number(Number::default())]) {
            numbers = shorter;
        }
        (numbers, rest)
    }
}
