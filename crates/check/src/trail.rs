//! Follows lines of code back through the versions of a file, past reformatting, renamed variables and moves.

use std::ops::Range;

use bstr::ByteSlice;
use gix_imara_diff::{Algorithm, Diff, InternedInput};
use xxhash_rust::xxh3::xxh3_64;

/// The similarity at which two lines count as one edited line: within the same hunk, and anywhere else.
const EDITED: f64 = 0.55;
const MOVED: f64 = 0.8;
/// A shorter line is too common to be followed to another place.
const MIN_MOVED_WORDS: usize = 4;
/// How many lines on each side are used to find where a block of code moved.
const BLOCK: usize = 6;

/// One version of a file, as hashes of its lines without white space.
pub struct HashedLines {
    text: Vec<u8>,
    starts: Vec<usize>,
    keys: Vec<u64>,
}

/// Where a line came from in an older version. Numbers are line indexes in that version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ancestor {
    Same(usize),
    Edited(usize),
    /// The line replaced other code, which may have had the flaw in another form.
    Rewritten,
    Inserted,
}

impl HashedLines {
    pub fn of(text: Vec<u8>) -> Self {
        let (mut starts, mut keys, mut squeezed) = (vec![0], Vec::new(), Vec::new());
        for line in text.lines_with_terminator() {
            squeezed.clear();
            squeezed.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
            starts.push(starts[keys.len()] + line.len());
            keys.push(xxh3_64(&squeezed));
        }
        Self { text, starts, keys }
    }

    pub fn count(&self) -> usize {
        self.keys.len()
    }

    pub fn line(&self, at: usize) -> &[u8] {
        &self.text[self.starts[at]..self.starts[at + 1]]
    }

    /// Finds each of these lines in `older`.
    pub fn ancestors(&self, lines: &[usize], older: &Self) -> Vec<Ancestor> {
        let mut input = InternedInput::default();
        input.update_before(older.keys.iter().copied());
        input.update_after(self.keys.iter().copied());
        let widen = |range: Range<u32>| range.start as usize..range.end as usize;
        let diff = Diff::compute(Algorithm::Histogram, &input);
        let hunks: Vec<_> = diff.hunks().map(|hunk| (widen(hunk.before), widen(hunk.after))).collect();
        let ancestor = |&at: &usize| match hunks.iter().rfind(|(_, new)| new.start <= at) {
            None => Ancestor::Same(at),
            Some((old, new)) if at >= new.end => Ancestor::Same(old.end + at - new.end),
            Some((old, _)) => {
                let wanted = pieces(self.line(at));
                // Only a line that has left its old place can have moved here.
                let left = hunks.iter().flat_map(|(old, _)| old.clone()).filter(|_| is_distinct(self.line(at)));
                let has_left = |line: usize| hunks.iter().any(|(old, _)| old.contains(&line));
                let found = older
                    .closest(&wanted, old.clone(), EDITED)
                    .or_else(|| older.closest(&wanted, left, MOVED))
                    .or_else(|| self.moved_with_block(at, older, &has_left));
                match found {
                    Some(found) if older.keys[found] == self.keys[at] => Ancestor::Same(found),
                    Some(found) => Ancestor::Edited(found),
                    None if old.is_empty() => Ancestor::Inserted,
                    None => Ancestor::Rewritten,
                }
            }
        };
        lines.iter().map(ancestor).collect()
    }

    /// Finds the line in the `older` version of another file, if that file's `newer` version no longer has it.
    pub fn moved_from(&self, at: usize, older: &Self, newer: Option<&Self>) -> Option<usize> {
        let line = self.line(at);
        let has_left = |line: usize| newer.is_none_or(|newer| !newer.keys.contains(&older.keys[line]));
        let alone = words(line).max_by_key(|word| word.len()).filter(|_| is_distinct(line)).and_then(|longest| {
            let with_word = older.text.find_iter(longest).map(|at| older.starts.partition_point(|&start| start <= at));
            older.closest(&pieces(line), with_word.map(|next| next - 1).filter(|&line| has_left(line)), MOVED)
        });
        alone.or_else(|| self.moved_with_block(at, older, &has_left))
    }

    /// Finds a line through its neighbours, for when it is too short or too changed to be found alone.
    fn moved_with_block(&self, at: usize, older: &Self, has_left: &dyn Fn(usize) -> bool) -> Option<usize> {
        let around = |lines: &Self, at: usize| at.saturating_sub(BLOCK)..lines.count().min(at + BLOCK + 1);
        let neighbours = around(self, at).filter(|&own| own != at && is_distinct(self.line(own)));
        let keys: Vec<u64> = neighbours.map(|own| self.keys[own]).collect();
        let anchors = (0..older.count()).filter(|&line| keys.contains(&older.keys[line]) && has_left(line));
        older.closest(&pieces(self.line(at)), anchors.flat_map(|anchor| around(older, anchor)), EDITED)
    }

    fn closest(&self, wanted: &[u64], among: impl Iterator<Item = usize>, least: f64) -> Option<usize> {
        let scored = among.map(|at| (likeness(wanted, &pieces(self.line(at))), at)).filter(|found| found.0 >= least);
        scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1))).map(|found| found.1)
    }
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_distinct(line: &[u8]) -> bool {
    words(line).count() >= MIN_MOVED_WORDS
}

/// Sorted hashes of the line's words, in lower case and split at underscores, so that a renamed variable keeps most of
/// them.
fn pieces(line: &[u8]) -> Vec<u64> {
    let hash = |word: &[u8]| {
        word.iter().fold(0u64, |sum, byte| sum.wrapping_mul(131).wrapping_add(byte.to_ascii_lowercase().into()))
    };
    let mut pieces: Vec<u64> = words(line).map(hash).collect();
    pieces.sort_unstable();
    pieces
}

/// Dice's coefficient of two sorted lists.
fn likeness(a: &[u64], b: &[u64]) -> f64 {
    let (mut rest, mut shared) = (b, 0);
    for piece in a {
        rest = &rest[rest.partition_point(|other| other < piece)..];
        if rest.first() == Some(piece) {
            (rest, shared) = (&rest[1..], shared + 1);
        }
    }
    f64::from(2 * shared) / (a.len() + b.len()).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::{Ancestor::*, *};

    #[test]
    fn a_line_is_followed_through_layout_renames_and_moves() {
        let old =
            "move_me(first, second, third);\na();\nb();\nc();\ncopy(conn->buffer, input, size);\nd();\nold();\ne();\n";
        let new = "a ( );\nb();\nc();\ncopy(data->buffer, input, size);\nd();\nfresh(x);\ne();\nadded();\nmove_me(first, second, third);\n";
        let [old, new] = [old, new].map(|text| HashedLines::of(text.into()));
        assert_eq!(new.ancestors(&[0, 3, 5, 7, 8], &old), [Same(1), Edited(4), Rewritten, Inserted, Same(0)]);
        assert_eq!(new.moved_from(3, &old, None), Some(4));
        assert_eq!(new.moved_from(8, &old, None), Some(0));
        assert_eq!(new.moved_from(8, &old, Some(&new)), None);
    }

    #[test]
    fn a_short_line_moves_only_with_its_block() {
        let block = HashedLines::of("report(data, bad, input);\nfree(buf);\n".into());
        let sources = ["a();\nreport(data, bad, input);\nfree(buf);\n", "a();\nb();\nfree(buf);\n"];
        assert_eq!(sources.map(|older| block.moved_from(1, &HashedLines::of(older.into()), None)), [Some(2), None]);
    }
}
