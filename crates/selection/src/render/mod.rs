//! Writes a commit, or one file of it, for a model to read. Budgets are in characters and are never exceeded.

mod priority;

use std::collections::BTreeMap;

use bstr::ByteSlice;
use patchsleuth_domain::{
    CommitPage, CommitView, Day, FileChange, FilePatch, LineKind, ListedCommit, printable, shorten,
};
pub use priority::{FileTag, RankedFile, prioritise};

pub const COMMIT_BUDGET: usize = 8_000;
pub const FILE_BUDGET: usize = 16_000;

/// Writes the message, the list of files, and as much of the diff as fits. Each file is shown whole, or else without
/// context lines, or else only named. The first file is always shown, truncated if necessary.
pub fn commit(view: &CommitView, description: &str, budget: usize) -> String {
    const POINTER: &str = "\nToo long to show here; use read_file_diff for: ";
    let files = prioritise(&view.files, description);
    // A long message or list of files may not crowd out the diff, but may use room that the diff does not need.
    let blocks: Vec<_> = files.iter().map(|ranked| diff(ranked.file, Context::Kept)).collect();
    let diff_length: usize = blocks.iter().map(|block| length(block)).sum();
    let mut page = head(view, &files, budget - diff_length.min(budget / 2));
    let mut room = budget - length(&page);
    if diff_length > room {
        room = room.saturating_sub(POINTER.len() + 200);
    }
    let mut left_out = Vec::new();
    for (at, (ranked, whole)) in files.iter().zip(blocks).enumerate() {
        let block = if length(&whole) <= room { whole } else { diff(ranked.file, Context::Dropped) };
        match room.checked_sub(length(&block)) {
            Some(left) => {
                page += &block;
                room = left;
            }
            None => {
                if at == 0 {
                    page += &shorten(&block, std::mem::take(&mut room));
                }
                left_out.push(path(ranked.file));
            }
        }
    }
    if !left_out.is_empty() {
        page += &shorten(&format!("{POINTER}{}", left_out.join(", ")), budget - length(&page));
    }
    page
}

/// The message and the list of files, with no diff.
pub fn overview(view: &CommitView, description: &str, budget: usize) -> String {
    head(view, &prioritise(&view.files, description), budget)
}

/// One file's diff. The error, for a path that the commit does not change, lists those that it does.
pub fn file_diff(view: &CommitView, wanted: &str, budget: usize) -> Result<String, String> {
    const CUT: &str = "\n[The rest of this diff is too long to show.]";
    let wanted = wanted.trim();
    let find = |wanted: &str| {
        let by_old_path = || view.files.iter().find(|file| file.old_path == wanted);
        view.files.iter().find(|file| path(file) == wanted).or_else(by_old_path)
    };
    let unprefixed = ["a/", "b/", "./", "/"].iter().find_map(|prefix| wanted.strip_prefix(prefix));
    let Some(file) = find(wanted).or_else(|| find(unprefixed?)) else {
        let paths: Vec<_> = prioritise(&view.files, wanted).iter().map(|ranked| path(ranked.file)).collect();
        let correction = format!("The commit does not change that file. It changes: {}", paths.join(", "));
        return Err(shorten(&correction, budget.min(1_000)));
    };
    let whole = diff(file, Context::Kept);
    let block = if length(&whole) <= budget { whole } else { diff(file, Context::Dropped) };
    let block = if length(&block) <= budget { block } else { shorten(&block, budget.saturating_sub(CUT.len())) + CUT };
    Ok(shorten(&block, budget))
}

/// Writes a query's results, one commit per line. `number` is the page number.
pub fn page(page: &CommitPage, number: u32) -> String {
    let line = |ListedCommit { commit, subject, date, first_release, note }: &ListedCommit| {
        let release = first_release.as_ref().map(|tag| format!(" in {}", shorten(tag, 40))).unwrap_or_default();
        printable(&format!("{} {date}{release} {} [{}]", commit.short(), shorten(subject, 100), shorten(note, 100)))
    };
    let mut lines: Vec<_> = page.commits.iter().map(line).collect();
    if !page.seen.is_empty() {
        let hashes: Vec<_> = page.seen.iter().map(|commit| commit.short()).collect();
        lines.push(format!("Candidates that match: {}", hashes.join(" ")));
    }
    lines.extend(page.has_more.then(|| format!("There are more on page {}.", number.max(1) + 1)));
    if lines.is_empty() { "No commit matches.".into() } else { lines.join("\n") }
}

/// How many files of each kind a commit changes, as in `2src/1test`.
pub fn tally(view: &CommitView) -> String {
    let mut counts = BTreeMap::new();
    view.files.iter().for_each(|file| *counts.entry(FileTag::of(&file.path)).or_insert(0) += 1);
    let short = |tag: FileTag| if tag == FileTag::Source { "src" } else { tag.name() };
    let parts = counts.into_iter().map(|(tag, count)| format!("{count}{}", short(tag)));
    let parts: Vec<_> =
        parts.chain((view.files_left_out > 0).then(|| format!("{}more", view.files_left_out))).collect();
    if parts.is_empty() { "no files".into() } else { parts.join("/") }
}

fn head(view: &CommitView, files: &[RankedFile<'_>], budget: usize) -> String {
    const NOTE_ROOM: usize = 40;
    let merge = if view.parents.len() > 1 { ", a merge shown against its first parent" } else { "" };
    let mut page = format!("commit {} of {}{merge}\n", view.commit.short(), Day::containing(view.authored));
    let lines: Vec<_> = files.iter().map(manifest_line).collect();
    let manifest_length: usize = lines.iter().map(|line| length(line)).sum();
    let message_room = budget.saturating_sub(length(&page) + manifest_length.min(budget / 2) + 2 * NOTE_ROOM);
    page += &shorten(view.message.trim(), message_room);
    page += "\n\nFiles:\n";
    let mut room = budget.saturating_sub(length(&page) + NOTE_ROOM);
    let mut unlisted = files.len() + view.files_left_out as usize;
    for line in &lines {
        let Some(left) = room.checked_sub(length(line)) else { break };
        page += line;
        (room, unlisted) = (left, unlisted - 1);
    }
    if unlisted > 0 {
        page += &format!("and {unlisted} more\n");
    }
    shorten(&page, budget)
}

fn manifest_line(ranked: &RankedFile<'_>) -> String {
    let RankedFile { file, tag, added, removed, .. } = ranked;
    let size = file.unread.clone().unwrap_or_else(|| format!("+{added} -{removed}"));
    format!("{} ({}, {size})\n", path(file), tag.name())
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Kept,
    Dropped,
}

fn diff(file: &FilePatch, context: Context) -> String {
    let mut block = format!("\n=== {}", path(file));
    match file.change {
        FileChange::Modified => {}
        FileChange::Renamed => block += &format!(" (renamed from {})", printable(&file.old_path.to_str_lossy())),
        change => block += &format!(" ({change})"),
    }
    if file.old_mode != file.new_mode && file.old_mode.min(file.new_mode) != 0 {
        block += &format!(" (mode {:o} to {:o})", file.old_mode, file.new_mode);
    }
    match &file.unread {
        Some(reason) => block += &format!(" ({reason})"),
        None if context == Context::Dropped => block += " (context lines dropped)",
        None => {}
    }
    block.push('\n');
    for hunk in &file.hunks {
        block += &(hunk.heading() + "\n");
        for line in hunk.lines.iter().filter(|line| context == Context::Kept || line.kind != LineKind::Context) {
            block.push(line.kind.sign());
            block += line.text.to_str_lossy().trim_end_matches(['\n', '\r']);
            block.push('\n');
        }
    }
    block
}

fn path(file: &FilePatch) -> String {
    printable(&file.path.to_str_lossy())
}

fn length(text: &str) -> usize {
    text.chars().count()
}
