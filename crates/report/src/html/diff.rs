//! Lays out a commit's diff as table rows, with the changed part of each edited line marked.

use std::borrow::Cow;

use bstr::ByteSlice;
use patchsleuth_domain::{CommitView, FilePatch, Hunk, Line, LineKind, shorten};

/// The most rows shown for one commit. Source files come first, so that tests and documents are cut before them.
const MAX_ROWS: usize = 1500;
const MAX_WIDTH: usize = 400;

pub struct CommitDiff<'a> {
    pub files: Vec<FileDiff<'a>>,
    pub files_left_out: u32,
}

pub struct FileDiff<'a> {
    pub path: Cow<'a, str>,
    /// The kind of change, or why the diff is not shown in full.
    pub note: &'a str,
    pub is_open: bool,
    pub rows: Vec<DiffRow>,
}

/// A hunk's heading, or one line.
pub struct DiffRow {
    pub class: &'static str,
    pub old_number: Option<u32>,
    pub new_number: Option<u32>,
    /// The text before the marked part, or all of it if nothing is marked.
    pub start: String,
    /// The marked part, and the text after it.
    pub marked: Option<(String, String)>,
}

impl<'a> CommitDiff<'a> {
    pub fn of(commit: &'a CommitView) -> Self {
        let mut files: Vec<&FilePatch> = commit.files.iter().collect();
        files.sort_by_key(|file| !file.kind().ships());
        let mut diff = Self { files: Vec::new(), files_left_out: commit.files_left_out };
        let mut room = MAX_ROWS;
        for file in files {
            if room == 0 {
                diff.files_left_out += 1;
                continue;
            }
            let rows: Vec<DiffRow> = file.hunks.iter().flat_map(rows).take(room + 1).collect();
            let change = if rows.len() > room { "cut short" } else { file.change.as_str() };
            room = room.saturating_sub(rows.len().max(1));
            let note = file.unread.as_deref().unwrap_or(change);
            diff.files.push(FileDiff { path: file.path.to_str_lossy(), note, is_open: file.kind().ships(), rows });
        }
        diff
    }
}

fn rows(hunk: &Hunk) -> Vec<DiffRow> {
    let heading = DiffRow { class: "hunk", old_number: None, new_number: None, start: hunk.heading(), marked: None };
    let mut rows = vec![heading];
    let (mut old, mut new) = (hunk.old_offset, hunk.new_offset);
    for run in hunk.lines.chunk_by(|a, b| (a.kind == LineKind::Context) == (b.kind == LineKind::Context)) {
        let removed = run.iter().filter(|line| line.kind == LineKind::Removed).count();
        for (at, line) in run.iter().enumerate() {
            let number = |count: &mut u32, other_side| {
                *count += u32::from(line.kind != other_side);
                (line.kind != other_side).then_some(*count)
            };
            // Removed and added lines are paired only where there are as many of each.
            let partner = (run.len() == 2 * removed).then(|| &run[(at + removed) % run.len()]);
            let (start, marked) = split_at_difference(line, partner);
            rows.push(DiffRow {
                class: line.kind.as_str(),
                old_number: number(&mut old, LineKind::Added),
                new_number: number(&mut new, LineKind::Removed),
                start: format!("{}{start}", line.kind.sign()),
                marked,
            });
        }
    }
    rows
}

fn shown(line: &Line) -> String {
    shorten(&line.text.trim_end().to_str_lossy().replace('\t', "    "), MAX_WIDTH)
}

/// Splits a line into the prefix that it shares with its partner, the part that differs, and the shared suffix.
fn split_at_difference(line: &Line, partner: Option<&Line>) -> (String, Option<(String, String)>) {
    let text = shown(line);
    let Some(other) = partner.map(shown) else { return (text, None) };
    let width = |(own, other): (char, char)| (own == other).then(|| own.len_utf8());
    let start: usize = text.chars().zip(other.chars()).map_while(width).sum();
    let tail: usize = text[start..].chars().rev().zip(other[start..].chars().rev()).map_while(width).sum();
    let end = text.len() - tail;
    (text[..start].into(), Some((text[start..end].into(), text[end..].into())))
}
