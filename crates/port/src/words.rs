//! A three-way merge within lines, for when the fix and the target changed different words of them.

use bstr::ByteSlice;

use crate::text;

const COMMENT_MARKS: [&str; 4] = ["//", "/*", "*/", "#"];

/// `None` if both sides changed the same words, or added words in the same place.
pub fn merge(base: &[u8], fix: &[u8], target: &[u8]) -> Option<Vec<u8>> {
    // A comment marker that the target adds or drops would turn the fix's words from code into comment, or back.
    let marks = |text: &[u8]| COMMENT_MARKS.map(|mark| text.find_iter(mark).count());
    if marks(base) != marks(target) {
        return None;
    }
    let [base, fix, target] = [base, fix, target].map(|text| text::words(text).collect::<Vec<_>>());
    let side = |words: &[&[u8]]| -> Vec<_> {
        text::edits(&base, words).into_iter().map(|edit| (edit.old, words[edit.new].concat())).collect()
    };
    let mut changes = [side(&fix), side(&target)].concat();
    changes.sort_by_key(|(old, _)| (old.start, old.end));
    changes.dedup();
    if changes.windows(2).any(|pair| pair[0].0.end > pair[1].0.start || pair[0].0 == pair[1].0) {
        return None;
    }
    let (mut merged, mut next) = (Vec::new(), 0);
    for (old, new) in changes {
        merged.extend(base[next..old.start].concat());
        merged.extend(new);
        next = old.end;
    }
    merged.extend(base[next..].concat());
    Some(merged)
}
