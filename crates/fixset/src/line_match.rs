//! Compares whole lines to tell whether a release has a commit's edits. It is far cheaper than parsing, and is used
//! only for warnings.

use bstr::ByteSlice;
use patchsleuth_domain::{FileChange, Hunk, LineKind};
use patchsleuth_index::Ordinal;

use crate::{change::is_code, commits::CommitReader};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineMatch {
    /// Most of the edited code is as it was before the commit.
    Before,
    /// All of the edited code is as the commit left it.
    After,
    Unclear,
}

/// The lines of one edit before and after it, with the unchanged line on each side.
type Sides<'a> = [Vec<&'a [u8]>; 2];

pub fn match_lines(commits: &CommitReader, commit: Ordinal, release: Ordinal) -> LineMatch {
    let (fixed, release) = (commits.tree(commit), commits.tree(release));
    let mut matches = Vec::new();
    for file in commits.change(commit).files.iter().filter(|file| file.change != FileChange::Added) {
        let fixed = fixed.text(&file.path).unwrap_or_default();
        let released = release.text(&file.old_path).or_else(|| release.text(&file.path)).unwrap_or_default();
        matches.extend(match_edits(&file.path, &file.hunks, &fixed, &released));
    }
    let count = |wanted| matches.iter().filter(|&&own| own == wanted).count();
    if 2 * count(LineMatch::Before) > matches.len() {
        LineMatch::Before
    } else if !matches.is_empty() && count(LineMatch::After) == matches.len() {
        LineMatch::After
    } else {
        LineMatch::Unclear
    }
}

fn match_edits(path: &[u8], hunks: &[Hunk], fixed: &[u8], released: &[u8]) -> Vec<LineMatch> {
    let [fixed, released] = [fixed, released]
        .map(|text| Vec::from_iter(text.lines().filter(|line| is_code(path, line)).map(<[u8]>::trim_ascii)));
    let has = |text: &[&[u8]], lines: &[&[u8]]| text.windows(lines.len().max(1)).any(|window| window == lines);
    let edits = hunks.iter().flat_map(|hunk| edits_of(path, hunk));
    // Skip edits whose old lines also occur in the fixed file, because they cannot distinguish fixed from unfixed code.
    let telling = edits.filter(|[before, _]| !has(&fixed, before));
    let judge = |[before, after]: Sides| match (has(&released, &before), has(&released, &after)) {
        (true, false) => LineMatch::Before,
        (false, true) => LineMatch::After,
        _ => LineMatch::Unclear,
    };
    telling.map(judge).collect()
}

fn edits_of<'a>(path: &[u8], hunk: &'a Hunk) -> Vec<Sides<'a>> {
    let lines = Vec::from_iter(hunk.lines.iter().filter(|line| is_code(path, &line.text)));
    let (mut edits, mut start) = (Vec::new(), 0_usize);
    for run in lines.chunk_by(|a, b| (a.kind == LineKind::Context) == (b.kind == LineKind::Context)) {
        if run[0].kind != LineKind::Context {
            let near = &lines[start.saturating_sub(1)..lines.len().min(start + run.len() + 1)];
            let without =
                |kind| near.iter().filter(|line| line.kind != kind).map(|line| line.text.trim_ascii()).collect();
            edits.push([without(LineKind::Added), without(LineKind::Removed)]);
        }
        start += run.len();
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::{LineMatch::*, *};

    #[test]
    fn an_edit_is_placed_by_its_lines_whatever_the_layout_and_comments() {
        let (old, new) = ("open();\ncopy(n);\nclose();\n", "open();\ncheck(n);\ncopy(n);\nclose();\n");
        let hunks = patchsleuth_history::hunks(old.as_bytes(), new.as_bytes());
        for (released, expected) in [
            (old, Before),
            ("  open();\r\n\r\n  // why\r\n  copy(n);\r\n", Before),
            (new, After),
            ("open();\nverify(n);\ncopy(n);\n", Unclear),
            ("", Unclear),
        ] {
            assert_eq!(match_edits(b"a.c", &hunks, new.as_bytes(), released.as_bytes()), [expected], "{released}");
        }
        assert_eq!(match_edits(b"a.c", &hunks, [new, old].concat().as_bytes(), old.as_bytes()), []);
    }
}
