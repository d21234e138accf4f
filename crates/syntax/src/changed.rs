//! Names the functions that one file's patch changes.

use std::cell::LazyCell;

use bstr::ByteSlice;
use patchsleuth_domain::{FilePatch, LineKind};

use crate::{
    excerpt::excerpt,
    outline::{enclosing, functions},
};

/// The functions with an added or removed line, in the patch's order. `old` and `new` are the file's whole text on
/// each side. `budget` is how many bytes may still be parsed. Past it, or without a grammar for the file, the names
/// come from the hunk headers.
pub fn changed_functions(patch: &FilePatch, old: &[u8], new: &[u8], budget: &mut usize) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let mut note = |name: Option<String>| names.extend(name.filter(|name| !names.contains(name)));
    let edits = edited_lines(patch);
    let outline = |path: &[u8], text: &[u8], side: usize, budget: &mut usize| {
        let text = excerpt(text, &edits.iter().map(|(_, at)| at[side]).collect::<Vec<_>>());
        *budget = budget.checked_sub(text.len())?;
        functions(path, &text)
    };
    let Some(after) = outline(&patch.path, new, 1, budget) else {
        patch.hunks.iter().for_each(|hunk| note(name_in_header(&hunk.header)));
        return names;
    };
    // Parsing is slow, and the new version alone usually shows which function a removed line was in.
    let before = LazyCell::new(|| outline(&patch.old_path, old, 0, budget).unwrap_or_default());
    for &(kind, [old_line, new_line]) in &edits {
        let function = match kind {
            LineKind::Removed => enclosing(&after, new_line)
                .filter(|function| function.lines.start < new_line)
                .or_else(|| enclosing(&before, old_line)),
            _ => enclosing(&after, new_line),
        };
        note(function.map(|function| function.name.clone()));
    }
    names
}

/// Each added or removed line that is not blank, with its line numbers in the old and the new file.
fn edited_lines(patch: &FilePatch) -> Vec<(LineKind, [u32; 2])> {
    let mut edits = Vec::new();
    for hunk in &patch.hunks {
        let mut at = [hunk.old_offset, hunk.new_offset];
        for line in &hunk.lines {
            edits.extend((line.kind != LineKind::Context && !line.text.trim().is_empty()).then_some((line.kind, at)));
            at[0] += u32::from(line.kind != LineKind::Added);
            at[1] += u32::from(line.kind != LineKind::Removed);
        }
    }
    edits
}

/// The function that a hunk header opens: the word after `sub`, `def` and the like, or before the parameters.
pub fn name_in_header(header: &[u8]) -> Option<String> {
    fn words(text: &str) -> Vec<&str> {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_.:$".contains(c));
        words.map(|word| word.trim_matches([':', '.'])).filter(|word| !word.is_empty()).collect()
    }
    let header = header.to_str_lossy();
    let head = words(header.split('(').next()?);
    let keyword = |word: &str| matches!(word, "sub" | "def" | "defp" | "fn" | "fun" | "func" | "function" | "proc");
    let announced = head.windows(2).find(|pair| keyword(pair[0])).map(|pair| pair[1]);
    let name = announced.or_else(|| head.last().copied().filter(|_| header.contains('(')))?;
    (!keyword(name) && !matches!(name, "if" | "for" | "while" | "switch" | "import")).then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use patchsleuth_domain::{FileChange, Hunk, Line};

    use super::*;

    fn changed(path: &str, diff: &str) -> Vec<String> {
        let kind = |line: &str| *LineKind::ALL.iter().find(|kind| line.starts_with(kind.sign())).unwrap();
        let lines: Vec<_> = diff.split_inclusive('\n').map(|l| Line { kind: kind(l), text: l[1..].into() }).collect();
        let without = |kind| lines.iter().filter(|l| l.kind != kind).flat_map(|l| l.text.to_vec()).collect::<Vec<_>>();
        let (old, new) = (without(LineKind::Added), without(LineKind::Removed));
        let patch = FilePatch {
            path: path.into(),
            old_path: path.into(),
            change: FileChange::Modified,
            old_mode: 0o100644,
            new_mode: 0o100644,
            unread: None,
            hunks: vec![Hunk { old_offset: 0, new_offset: 0, header: "sub from_header {".into(), lines }],
        };
        changed_functions(&patch, &old, &new, &mut 1000)
    }

    #[test]
    fn edited_and_deleted_functions_are_named_and_their_neighbours_are_not() {
        let diff = "+import x\n-def gone():\n-    pass\n def kept():\n     pass\n def edited():\n-    a()\n     b()\n";
        assert_eq!(changed("a.py", diff), ["gone", "edited"]);
    }

    #[test]
    fn other_languages_use_the_hunk_header() {
        assert_eq!(changed("a.pl", "+check();\n"), ["from_header"]);
        assert_eq!(name_in_header(b"public static int Parse(string s)").as_deref(), Some("Parse"));
        assert_eq!(name_in_header(b"use strict;"), None);
    }
}
