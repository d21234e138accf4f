//! The three-way merge of one text file.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use patchsleuth_domain::{Adaptation, Hunk, Language, Line, LineKind, RejectedHunk};
use patchsleuth_syntax::{Names, is_comment};

use crate::{
    imports,
    place::{Placement, Versions},
    text::{self, Edit},
};

/// What a fix does to one file.
pub struct Change<'a> {
    pub base: Vec<&'a [u8]>,
    fix: Vec<&'a [u8]>,
    pub edits: Vec<Edit>,
}

#[derive(Debug, Default)]
pub struct Merged {
    /// The target with the edits that could be placed.
    pub text: Vec<u8>,
    pub adaptations: BTreeSet<Adaptation>,
    pub rejected: Vec<(Edit, String)>,
    /// Names that the new lines use and the target's file lacks.
    pub lacking: BTreeSet<String>,
}

impl<'a> Change<'a> {
    pub fn new(base: &'a [u8], fix: &'a [u8]) -> Self {
        let (base, fix) = (text::lines(base), text::lines(fix));
        Self { edits: text::edits(&base, &fix), base, fix }
    }

    /// Applies some of this change's edits to the target.
    pub fn merge(&self, edits: &[Edit], path: &[u8], target: &[u8]) -> Merged {
        let lines = text::lines(target);
        let versions = Versions::new(&self.base, &self.fix, &lines);
        let mut merged = Merged::default();
        let mut placed = Vec::new();
        for edit in edits {
            match versions.place(edit) {
                Placement::Present => {}
                Placement::Replace { lines, with, adaptations } => placed.push((lines, with, adaptations, edit)),
                Placement::Rejected(reason) => merged.rejected.push((edit.clone(), reason)),
            }
        }
        placed.sort_by_key(|(lines, ..)| (lines.start, lines.end));
        let mut next = 0;
        for (replaced, with, adaptations, edit) in placed {
            if replaced.start < next {
                merged.rejected.push((edit.clone(), "another hunk changes the same lines of the target".into()));
                continue;
            }
            merged.text.extend(lines[next..replaced.start].concat());
            next = replaced.end;
            merged.lacking.extend(versions.lacking_names(&with));
            merged.adaptations.extend(adaptations);
            let crlf = self.ends_in_crlf(edit, &lines, replaced.start);
            self.append(&mut merged.text, &with, crlf);
            let at_the_end = next == lines.len() && edit.new.end == self.fix.len() && !with.is_empty();
            if at_the_end && self.fix.last().is_some_and(|line| !line.ends_with(b"\n")) {
                merged.text.truncate(text::without_ending(&merged.text).len());
            }
        }
        merged.text.extend(lines[next..].concat());
        for (edit, reason) in std::mem::take(&mut merged.rejected) {
            if self.changes_only_comments(&edit, path) && !versions.stands_as_code(&edit) {
                merged.adaptations.insert(Adaptation::SkippedComment);
            } else if let Some(text) = self.with_imports_of(&edit, path, &merged.text) {
                merged.text = text;
                merged.adaptations.insert(Adaptation::AddedImport);
            } else {
                merged.rejected.push((edit, reason));
            }
        }
        merged
    }

    fn changes_only_comments(&self, edit: &Edit, path: &[u8]) -> bool {
        let language = Language::of(path);
        let [removed, added] = [&self.base[edit.old.clone()], &self.fix[edit.new.clone()]];
        // Opening or closing a comment turns other lines on or off.
        let is_whole =
            |lines: &[&[u8]]| lines.concat().find_iter("/*").count() == lines.concat().find_iter("*/").count();
        let is_idle = |line: &&[u8]| text::is_blank(line) || is_comment(language, line);
        language.is_some() && is_whole(removed) && is_whole(added) && removed.iter().chain(added).all(is_idle)
    }

    /// Applies an edit that only adds imports, which need no exact position. `None` for any other edit.
    fn with_imports_of(&self, edit: &Edit, path: &[u8], target: &[u8]) -> Option<Vec<u8>> {
        let mut added = edit.old.is_empty().then(|| Names::read(path, &self.fix.concat()))??.imports;
        added.retain(|import| edit.new.start <= import.lines.start && import.lines.end <= edit.new.end);
        let is_import = |at: usize| added.iter().any(|import| import.lines.contains(&at));
        (!added.is_empty() && edit.new.clone().all(|at| is_import(at) || text::is_blank(self.fix[at]))).then_some(())?;
        added.iter().try_fold(target.to_vec(), |target, import| {
            let statement = self.fix[import.lines.clone()].concat();
            let is_there = text::lines(&target).iter().any(|line| line.trim_ascii_end() == statement.trim_ascii_end());
            if is_there { Some(target) } else { imports::insert(path, &target, &statement) }
        })
    }

    /// New lines end as the fix wrote them, unless the target's lines end differently from the base's.
    fn ends_in_crlf(&self, edit: &Edit, target: &[&[u8]], place: usize) -> bool {
        let near = |lines: &[&[u8]], at: usize| {
            let ended = lines[..lines.len().min(at + 1)].iter().rfind(|line| line.ends_with(b"\n"));
            ended.is_some_and(|line| line.ends_with(b"\r\n"))
        };
        let theirs = near(target, place);
        if theirs == near(&self.base, edit.old.start) { near(&self.fix, edit.new.start) } else { theirs }
    }

    fn append(&self, text: &mut Vec<u8>, lines: &[u8], crlf: bool) {
        let ending: &[u8] = if crlf { b"\r\n" } else { b"\n" };
        for line in lines.lines() {
            if text.last().is_some_and(|&byte| byte != b'\n') {
                text.extend(ending);
            }
            text.extend([line, ending].concat());
        }
    }

    /// Formats an edit that could not be applied as a hunk of the fix.
    pub fn rejection(&self, edit: &Edit, reason: String) -> RejectedHunk {
        let line = |kind| move |text: &&[u8]| Line { kind, text: (*text).into() };
        let removed = self.base[edit.old.clone()].iter().map(line(LineKind::Removed));
        let lines = removed.chain(self.fix[edit.new.clone()].iter().map(line(LineKind::Added))).collect();
        let hunk =
            Hunk { old_offset: edit.old.start as u32, new_offset: edit.new.start as u32, header: "".into(), lines };
        let shown = hunk
            .lines
            .iter()
            .map(|line| format!("\n{}{}", line.kind.sign(), text::without_ending(&line.text).as_bstr()));
        RejectedHunk { reason, hunk: hunk.heading() + &shown.collect::<String>() }
    }
}
