//! Maven's "Version Order Specification".

use std::cmp::Ordering;

use super::{Number, runs};

/// Maven's known qualifiers, in order. The empty one is the release. Unknown qualifiers sort after these,
/// alphabetically.
const KNOWN: [&str; 7] = ["alpha", "beta", "milestone", "rc", "snapshot", "", "sp"];
const RELEASE: usize = 5;

/// The variants are in ascending order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Token {
    DotWord(usize, String),
    DashWord(usize, String),
    DashNumber(Number),
    DotNumber(Number),
}

impl Token {
    fn new(text: &str, after_dash: bool, before_number: bool) -> Self {
        let word = match text {
            "a" if before_number => "alpha",
            "b" if before_number => "beta",
            "m" if before_number => "milestone",
            "cr" => "rc",
            "ga" | "final" | "release" => "",
            other => other,
        };
        let place = KNOWN.iter().position(|known| *known == word).unwrap_or(KNOWN.len());
        match (Number::parse(text), after_dash) {
            (Some(number), true) => Self::DashNumber(number),
            (Some(number), false) => Self::DotNumber(number),
            (None, true) => Self::DashWord(place, word.into()),
            (None, false) => Self::DotWord(place, word.into()),
        }
    }

    /// Compares a version that continues with this token against one that ends here.
    fn against_nothing(&self) -> Ordering {
        match self {
            Self::DotWord(place, _) | Self::DashWord(place, _) => place.cmp(&RELEASE),
            Self::DashNumber(number) | Self::DotNumber(number) => number.cmp(&Number::default()),
        }
    }
}

pub(super) fn tokens(version: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    for (group, dashed) in version.to_ascii_lowercase().split('-').enumerate() {
        for (place, dotted) in dashed.split('.').enumerate() {
            let mut rest = if dotted.is_empty() { "0" } else { dotted };
            let mut after_dash = group > 0 && place == 0;
            while let Some(first) = runs(rest).next() {
                // Everything up to the next digit is one word, whatever its characters.
                let word = || rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len());
                let text;
                (text, rest) = rest.split_at(if Number::parse(first).is_some() { first.len() } else { word() });
                if after_dash {
                    drop_empty_end(&mut tokens);
                }
                tokens.push(Token::new(text, after_dash, !rest.is_empty()));
                after_dash = true;
            }
        }
    }
    drop_empty_end(&mut tokens);
    tokens
}

fn drop_empty_end(tokens: &mut Vec<Token>) {
    while tokens.len() > 1 && tokens.last().is_some_and(|last| last.against_nothing().is_eq()) {
        tokens.pop();
    }
}

pub(super) fn compare(a: &[Token], b: &[Token]) -> Ordering {
    let pairs = (0..a.len().max(b.len())).map(|at| match (a.get(at), b.get(at)) {
        (Some(ours), None) => ours.against_nothing(),
        (None, Some(theirs)) => theirs.against_nothing().reverse(),
        (ours, theirs) => ours.cmp(&theirs),
    });
    pairs.fold(Ordering::Equal, Ordering::then)
}
