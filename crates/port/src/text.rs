//! Lines and words, and the differences between sequences of them.

use std::ops::Range;

use bstr::ByteSlice;
use gix_imara_diff::{Algorithm, Diff, InternedInput};

/// The items of `old` are replaced by those of `new`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn edits<T: AsRef<[u8]>>(old: &[T], new: &[T]) -> Vec<Edit> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(T::as_ref));
    input.update_after(new.iter().map(T::as_ref));
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let range = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Edit { old: range(hunk.before), new: range(hunk.after) }).collect()
}

/// For each item of `old`, its index in `new`, or `None` if the edits remove it.
pub fn kept(edits: &[Edit], old_length: usize) -> Vec<Option<usize>> {
    let mut places = Vec::with_capacity(old_length);
    let mut next = 0;
    for edit in edits {
        places.extend((next..edit.new.start).map(Some));
        places.extend(edit.old.clone().map(|_| None));
        next = edit.new.end;
    }
    places.extend((next..next + old_length - places.len()).map(Some));
    places
}

pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

pub fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

pub fn indent(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

pub fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Identifiers and numbers, runs of white space, and single marks. Together they are the whole text.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&a, &b| (in_word(a) && in_word(b)) || (a.is_ascii_whitespace() && b.is_ascii_whitespace()))
}

pub fn is_identifier(word: &[u8]) -> bool {
    word.first().is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b'_')
}

/// Uses the comment markers that most languages share, since a port compares single lines, often across files.
pub fn is_comment(line: &[u8]) -> bool {
    patchsleuth_syntax::is_comment(None, line)
}

/// The line without its white space.
pub fn squeezed(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

/// How well a line identifies a position in a file: 0 for a brace, and most for a long statement.
pub fn weight(line: &[u8]) -> usize {
    line.iter().filter(|&&byte| in_word(byte)).take(30).count()
}

/// Whether the name stands in the text as a word of its own.
pub fn has_word(text: &[u8], name: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| !in_word(byte));
    text.find_iter(name).any(|at| is_edge(text[..at].last()) && is_edge(text.get(at + name.len())))
}
