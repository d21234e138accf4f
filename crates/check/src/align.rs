//! Matches up the statements and items of two versions of a file.

use std::ops::Range;

use foldhash::HashSet;
use gix_imara_diff::{Algorithm, Diff, InternedInput};
use patchsleuth_syntax::mix;
use xxhash_rust::xxh3::xxh3_64;

use crate::SourceFile;

/// The fraction of phrases that two items with different names must share to count as the same item.
const SAME_ITEM: f64 = 0.5;
/// How many short statements, such as block ends, are passed in search of a meaningful neighbour.
const MAX_NEIGHBOURS: usize = 6;

/// The statements of `old` are replaced by those of `new`.
pub(crate) struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Diffs two spans of statements. With `by_name`, statements match only if their functions have the same name.
pub(crate) fn edits(old: (&SourceFile, Range<usize>), new: (&SourceFile, Range<usize>), by_name: bool) -> Vec<Edit> {
    let keys = |(source, span): &(&SourceFile, Range<usize>)| -> Vec<u64> {
        let name = |item| source.name_of(item).filter(|_| by_name).map_or(0, |name| xxh3_64(name.as_bytes()));
        source.code().statements[span.clone()].iter().map(|own| mix(own.digest, name(own.item))).collect()
    };
    let mut input = InternedInput::default();
    input.update_before(keys(&old).into_iter());
    input.update_after(keys(&new).into_iter());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let shifted = |range: Range<u32>, by: usize| by + range.start as usize..by + range.end as usize;
    diff.hunks()
        .map(|hunk| Edit { old: shifted(hunk.before, old.1.start), new: shifted(hunk.after, new.1.start) })
        .collect()
}

/// Maps a span from one version of an item to another. It grows to cover any edit that crosses one of its ends.
pub(crate) fn map_span(span: &Range<usize>, from: (&SourceFile, usize), to: (&SourceFile, usize)) -> Range<usize> {
    let (old, new) = (from.0.span_of(from.1), to.0.span_of(to.1));
    let edits = edits((from.0, old.clone()), (to.0, new.clone()), false);
    let shift =
        |at: usize, edit: Option<&Edit>| edit.map_or(new.start + at - old.start, |e| e.new.end + at - e.old.end);
    let start = match edits.iter().rfind(|edit| edit.old.start <= span.start) {
        Some(edit) if span.start < edit.old.end || span.is_empty() && span.start == edit.old.end => edit.new.start,
        edit => shift(span.start, edit),
    };
    let end = match edits.iter().rfind(|edit| edit.old.start < span.end + usize::from(span.is_empty())) {
        Some(edit) if span.end <= edit.old.end => edit.new.end,
        edit => shift(span.end, edit),
    };
    start..end.max(start)
}

/// Extends the span by one meaningful statement on each side, without leaving the item.
pub(crate) fn with_neighbours(source: &SourceFile, item: usize, span: &Range<usize>) -> Range<usize> {
    let (code, whole) = (source.code(), source.span_of(item));
    let reach = |side: &mut dyn Iterator<Item = usize>| {
        let mut taken = 0;
        for at in side.take(MAX_NEIGHBOURS) {
            taken += 1;
            // Without a grammar a line may be half a statement, or a comment.
            if code.statements[at].tokens.len() > 2 && (code.parsed || taken >= 3) {
                break;
            }
        }
        taken
    };
    span.start - reach(&mut (whole.start..span.start).rev())..span.end + reach(&mut (span.end..whole.end))
}

/// Hashes each run of three tokens. Most runs survive an edit nearby.
pub(crate) fn phrases(tokens: &[u64]) -> impl Iterator<Item = u64> {
    tokens.windows(3).map(|run| mix(mix(run[0], run[1]), run[2]))
}

/// Finds the item with this name, or else the one that shares most of these phrases.
pub(crate) fn find_item(source: &SourceFile, name: Option<&str>, wanted: &HashSet<u64>) -> Option<usize> {
    let code = source.code();
    let likeness = |item: usize| {
        let own: HashSet<u64> = phrases(code.tokens_of(source.span_of(item))).collect();
        (
            item,
            own.intersection(wanted).count() as f64 / own.len().min(2 * wanted.len()).max(wanted.len()).max(1) as f64,
        )
    };
    let best = |items: &mut dyn Iterator<Item = usize>| items.map(likeness).max_by(|a, b| a.1.total_cmp(&b.1));
    let named = best(&mut (0..code.items.len()).filter(|&item| name.is_some() && source.name_of(item) == name));
    named.or_else(|| best(&mut (0..code.items.len())).filter(|found| found.1 >= SAME_ITEM)).map(|found| found.0)
}

/// Finds an item of `from` in another version of the file.
pub(crate) fn counterpart(from: &SourceFile, item: usize, to: &SourceFile) -> Option<usize> {
    find_item(to, from.name_of(item), &phrases(from.code().tokens_of(from.span_of(item))).collect())
}
