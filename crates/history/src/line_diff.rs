//! Compares two texts line by line: exactly for display, and quickly for the index.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;
use gix_imara_diff::{Algorithm, Diff, InternedInput};
use patchsleuth_domain::{Hunk, Line, LineKind};

use crate::enclosing_header;

const CONTEXT: usize = 3;
/// How many lines around the changes are diffed too, so that a hunk can slide to its most readable position.
const MARGIN: usize = 200;
/// After a difference, the texts are taken to agree again where this many bytes match from the start of a line.
const ANCHOR: usize = 160;

/// The byte ranges of some whole lines of the old text, and of the new lines that replace them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The hunks of a unified diff, with three lines of context.
pub fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let (head, tail) = far_from_changes(old, new);
    hunks_between(old, new, head, tail)
}

/// Like [`hunks`], but skips the first `head` and the last `tail` bytes of both texts.
fn hunks_between(old: &[u8], new: &[u8], head: usize, tail: usize) -> Vec<Hunk> {
    let skipped = memchr::memchr_iter(b'\n', &old[..head]).count();
    let near = [&old[head..old.len() - tail], &new[head..new.len() - tail]];
    let [old_starts, new_starts] =
        near.map(|text| line_starts(text).into_iter().map(|at| head + at).collect::<Vec<_>>());
    let old_lines = old_starts.len() - 1;
    let lines = |text: &[u8], starts: &[usize], range: Range<usize>, kind| -> Vec<Line> {
        range.map(|line| Line { kind, text: text[starts[line]..starts[line + 1]].into() }).collect()
    };
    let changes = changed_lines(near[0], near[1]);
    // Among repeated lines a change can slide to the edge of the diffed range. Its hunk would then lack context, which
    // git takes to mean the end of the file, so diff the whole texts instead.
    let at_cut =
        |lines: &Range<usize>| head > 0 && lines.start < CONTEXT || tail > 0 && lines.end + CONTEXT > old_lines;
    if changes.iter().any(|(removed, _)| at_cut(removed)) {
        return hunks_between(old, new, 0, 0);
    }
    let mut hunks = Vec::new();
    for group in changes.chunk_by(|a, b| b.0.start - a.0.end <= 2 * CONTEXT) {
        let (first_old, first_new) = &group[0];
        let lead = first_old.start.min(CONTEXT);
        let (mut body, mut at) = (Vec::new(), first_old.start - lead);
        for (removed, added) in group {
            body.extend(lines(old, &old_starts, at..removed.start, LineKind::Context));
            body.extend(lines(old, &old_starts, removed.clone(), LineKind::Removed));
            body.extend(lines(new, &new_starts, added.clone(), LineKind::Added));
            at = removed.end;
        }
        body.extend(lines(old, &old_starts, at..old_lines.min(at + CONTEXT), LineKind::Context));
        let (text, start) =
            if first_new.is_empty() { (old, old_starts[first_old.start]) } else { (new, new_starts[first_new.start]) };
        hunks.push(Hunk {
            old_offset: (skipped + first_old.start - lead) as u32,
            new_offset: (skipped + first_new.start - lead) as u32,
            header: enclosing_header(text, start).unwrap_or_default().into(),
            lines: body,
        });
    }
    hunks
}

/// How many bytes of whole lines at the start and at the end are the same in both texts, and need not be diffed.
fn far_from_changes(old: &[u8], new: &[u8]) -> (usize, usize) {
    let start = common_prefix(old, new);
    let end = common_suffix(&old[start..], &new[start..]);
    let head = memchr::memrchr_iter(b'\n', &old[..start]).nth(MARGIN).map_or(0, |at| at + 1);
    let tail = memchr::memchr_iter(b'\n', &old[old.len() - end..]).nth(MARGIN).map_or(0, |at| end - at - 1);
    (head, tail)
}

/// Returns a correct, though not always minimal, list of edits, stopping once they cover `budget` bytes.
///
/// Unchanged stretches are skipped by comparing bytes, so the cost depends on the size of the change, not of the file.
pub fn quick_edits(old: &[u8], new: &[u8], budget: usize) -> Vec<Edit> {
    let mut edits = Vec::new();
    let (mut at_old, mut at_new, mut spent) = (0, 0, 0);
    while spent < budget {
        let same = common_prefix(&old[at_old..], &new[at_new..]);
        if at_old + same == old.len() && at_new + same == new.len() {
            break;
        }
        let same = memchr::memrchr(b'\n', &old[at_old..at_old + same]).map_or(0, |end| end + 1);
        (at_old, at_new) = (at_old + same, at_new + same);
        let (old_length, new_length) = until_agreement(&old[at_old..], &new[at_new..], budget - spent);
        let (removed, added) = (&old[at_old..at_old + old_length], &new[at_new..at_new + new_length]);
        let one_line = |text: &[u8]| memchr::memchr(b'\n', text).is_none_or(|end| end + 1 == text.len());
        if removed.is_empty() || added.is_empty() || (one_line(removed) && one_line(added)) {
            edits.push(Edit { old: at_old..at_old + old_length, new: at_new..at_new + new_length });
        } else {
            let (old_starts, new_starts) = (line_starts(removed), line_starts(added));
            edits.extend(changed_lines(removed, added).into_iter().map(|(old, new)| Edit {
                old: at_old + old_starts[old.start]..at_old + old_starts[old.end],
                new: at_new + new_starts[new.start]..at_new + new_starts[new.end],
            }));
        }
        (at_old, at_new, spent) = (at_old + old_length, at_new + new_length, spent + old_length + new_length);
    }
    edits
}

/// Returns how many bytes of each text come before they match again. It searches at most `budget` bytes.
fn until_agreement(old: &[u8], new: &[u8], budget: usize) -> (usize, usize) {
    let texts = [old, new];
    let mut seen: [HashMap<&[u8], usize>; 2] = Default::default();
    let mut at = [0, 0];
    loop {
        for side in 0..2 {
            let rest = &texts[side][at[side]..];
            let line = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
            // The whole line must match, or two long lines that start alike would agree without being equal.
            let anchor = &rest[..rest.len().min(ANCHOR.max(line))];
            if let Some(&other) = seen[1 - side].get(anchor) {
                return if side == 0 { (at[0], other) } else { (other, at[1]) };
            }
            seen[side].entry(anchor).or_insert(at[side]);
            at[side] += line;
        }
        if at[0] + at[1] >= budget {
            return at.into();
        }
    }
}

/// Ranges of old lines, each with the new lines that replace it.
fn changed_lines(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let mut input = InternedInput::default();
    input.update_before(old.lines_with_terminator());
    input.update_after(new.lines_with_terminator());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| (widen(hunk.before), widen(hunk.after))).collect()
}

/// Returns the offset of each line, followed by the length of the text.
fn line_starts(text: &[u8]) -> Vec<usize> {
    let mut starts = vec![0];
    starts.extend(memchr::memchr_iter(b'\n', text).map(|end| end + 1));
    if starts.last() != Some(&text.len()) {
        starts.push(text.len());
    }
    starts
}

pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    fn blocks<const N: usize>(a: &[u8], b: &[u8]) -> usize {
        N * a.as_chunks::<N>().0.iter().zip(b.as_chunks::<N>().0).take_while(|(a, b)| a == b).count()
    }
    let mut same = blocks::<512>(a, b);
    same += blocks::<16>(&a[same..], &b[same..]);
    same + blocks::<1>(&a[same..], &b[same..])
}

fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_rchunks::<64>().1.iter().rev().zip(b.as_rchunks::<64>().1.iter().rev());
    let same = 64 * blocks.take_while(|(a, b)| a == b).count();
    same + a.iter().rev().zip(b.iter().rev()).skip(same).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_edits_turn_the_old_text_into_the_new() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let line = |random: &mut fastrand::Rng| {
                format!("{}\n", random.alphabetic().to_string().repeat(random.usize(..30)))
            };
            let old: Vec<String> = (0..random.usize(..80)).map(|_| line(&mut random)).collect();
            let mut new = old.clone();
            for _ in 0..random.usize(..5) {
                let start = random.usize(..=new.len());
                let end = new.len().min(start + random.usize(..4));
                new.splice(start..end, (0..random.usize(..4)).map(|_| line(&mut random)).collect::<Vec<_>>());
            }
            let (old, new) = (old.concat(), new.concat() + ["", "tail"][random.usize(..2)]);
            let mut rebuilt = old.clone();
            for edit in quick_edits(old.as_bytes(), new.as_bytes(), usize::MAX).into_iter().rev() {
                rebuilt.replace_range(edit.old, &new[edit.new]);
            }
            assert_eq!(rebuilt, new);
        }
    }

    #[test]
    fn a_change_in_a_long_file_keeps_its_place_and_context() {
        let old: String = (0..2000).map(|number| format!("{number}\n")).collect();
        for (from, to, heading, first) in [
            ("\n1000\n", "\nx\n", "@@ -998,7 +998,7 @@", "997\n"),
            ("\n1000\n", "\n", "@@ -998,7 +998,6 @@", "997\n"),
            ("\n1999\n", "\n1999", "@@ -1997,4 +1997,4 @@", "1996\n"),
        ] {
            let hunks = hunks(old.as_bytes(), old.replace(from, to).as_bytes());
            assert_eq!((hunks.len(), hunks[0].heading().as_str()), (1, heading));
            assert_eq!(hunks[0].lines[0].text, first);
        }
    }

    #[test]
    fn a_change_among_repeated_lines_keeps_its_context() {
        let table = |row: &str, rows: usize| {
            format!("size = {rows}\n{}table\n{}end\nof\nthe\nfile\n", "other\n".repeat(20), row.repeat(rows))
        };
        for row in ["  0,\n", "a\nb\n", "{\n  0,\n},\n"] {
            for (old, new) in [(table(row, 300), table(row, 301)), (table(row, 301), table(row, 300))] {
                let last = hunks(old.as_bytes(), new.as_bytes()).pop().unwrap();
                assert_eq!(last.lines.iter().rev().take_while(|line| line.kind == LineKind::Context).count(), CONTEXT);
            }
        }
    }

    #[test]
    fn long_lines_that_start_alike_are_an_edit() {
        let (old, new) = ("x".repeat(300) + "a\n", "x".repeat(300) + "b\n");
        assert_eq!(quick_edits(old.as_bytes(), new.as_bytes(), 1000), [Edit { old: 0..302, new: 0..302 }]);
    }

    #[test]
    fn distant_changes_are_separate_and_small() {
        let old: String = (0..500).map(|number| format!("line number {number}\n")).collect();
        let new = old.replace("number 7\n", "seven\n").replace("number 400\n", "number 400\nextra\n");
        let edits = quick_edits(old.as_bytes(), new.as_bytes(), 1000);
        let texts: Vec<_> = edits.into_iter().map(|edit| (&old[edit.old], &new[edit.new])).collect();
        assert_eq!(texts, [("line number 7\n", "line seven\n"), ("", "extra\n")]);
        let headings: Vec<_> = hunks(old.as_bytes(), new.as_bytes()).iter().map(Hunk::heading).collect();
        assert_eq!(headings, ["@@ -5,7 +5,7 @@", "@@ -399,6 +399,7 @@"]);
    }
}
