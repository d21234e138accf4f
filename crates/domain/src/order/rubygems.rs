//! The order of `Gem::Version`.

use super::{Number, runs};

/// Any word comes before any number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Segment {
    Word(String),
    Number(Number),
}

pub(super) fn segments(version: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    let mut is_release = true;
    for run in runs(&version.replace('-', ".pre.")).filter(|run| *run != ".") {
        if let Some(number) = Number::parse(run) {
            segments.push(Segment::Number(number));
            continue;
        }
        if !run.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        // Zeros before the first word do not count: `1.0.a` is `1.a`.
        while is_release && segments.last() == Some(&Segment::Number(Number::default())) {
            segments.pop();
        }
        is_release = false;
        segments.push(Segment::Word(run.into()));
    }
    Some(segments)
}
