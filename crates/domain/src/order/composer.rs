//! The order of PHP's `version_compare`, on which Composer's is built.

use super::{Number, runs};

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

pub(super) fn parts(version: &str) -> Vec<Part> {
    let part = |run: &str| match Number::parse(run) {
        Some(number) => Part::Number(number),
        None if run.starts_with('a') => Part::Alpha,
        None if run.starts_with('b') => Part::Beta,
        None if run.starts_with("rc") => Part::Candidate,
        None if run.starts_with('p') => Part::Patch,
        None => Part::Development,
    };
    runs(&version.to_ascii_lowercase()).filter(|run| run.starts_with(char::is_alphanumeric)).map(part).collect()
}

/// Without the zeros that end the release's numbers.
pub(super) fn normal(parts: &[Part]) -> (&[Part], &[Part]) {
    let (mut numbers, rest) = parts.split_at(parts.iter().take_while(|part| matches!(part, Part::Number(_))).count());
    while let Some(shorter) = numbers.strip_suffix(&[Part::Number(Number::default())]) {
        numbers = shorter;
    }
    (numbers, rest)
}
