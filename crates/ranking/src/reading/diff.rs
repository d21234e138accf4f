//! The part of a commit that the second stage reads: its message, and the edits of its first few files.

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{CommitId, PathKind};
use patchsleuth_history::{Bytes, Objects, enclosing_header, is_binary, quick_edits};
use patchsleuth_syntax::{Language, is_comment};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const MAX_MESSAGE_BYTES: usize = 4 << 10;
const MAX_PATHS: usize = 60;
const MAX_BLOB_BYTES: usize = 768 << 10;
const MAX_EDIT_BYTES: usize = 6 << 10;
const MAX_LINE_BYTES: usize = 400;
const CONTEXT_LINES: usize = 4;
/// Shorter lines, such as a closing brace, are in every change.
const MIN_TELLING_LINE: usize = 4;

#[derive(Default)]
pub struct Diff {
    pub message: String,
    pub paths: Vec<BString>,
    pub files: Vec<File>,
    /// Whether all the changed source was read.
    pub whole: bool,
}

pub struct File {
    pub path: BString,
    pub kind: PathKind,
    pub language: Option<Language>,
    /// The content after the change.
    pub content: Bytes,
    pub edits: Vec<Edit>,
}

#[derive(Default)]
pub struct Edit {
    pub header: BString,
    /// The unchanged lines on both sides.
    pub context: BString,
    /// Lines of code, trimmed.
    pub removed: Vec<BString>,
    pub added: Vec<BString>,
    pub added_comments: BString,
}

impl Diff {
    /// Reads up to `max_sources` source files, plus one manifest and one changelog. Unreadable files are left out.
    pub fn read(objects: &mut Objects, id: CommitId, max_sources: usize) -> Self {
        let Ok(commit) = objects.commit(id) else { return Self::default() };
        let mut message = commit.message().into_owned();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let Ok(changes) = objects.changes_of(&commit, MAX_PATHS.max(max_sources)) else {
            return Self { message, ..Self::default() };
        };
        let mut diff = Self { message, whole: changes.len() < MAX_PATHS, ..Self::default() };
        for change in changes {
            let kind = PathKind::of(&change.path);
            let room = match kind {
                PathKind::Source => max_sources,
                PathKind::Config | PathKind::Changelog => 1,
                _ => 0,
            };
            let sides = (diff.files.iter().filter(|file| file.kind == kind).count() < room)
                .then(|| objects.sides(&change, MAX_BLOB_BYTES).ok())
                .flatten()
                .filter(|(old, new)| !is_binary(old) && !is_binary(new));
            match sides {
                Some((old, new)) => {
                    let (file, whole) = File::of(change.path.clone(), &old, new);
                    diff.whole &= whole || !kind.ships();
                    diff.files.push(file);
                }
                None => diff.whole &= !kind.ships(),
            }
            diff.paths.push(change.path);
        }
        diff
    }

    pub fn subject(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default()
    }

    pub fn files_of(&self, kind: PathKind) -> impl Iterator<Item = &File> + Clone {
        self.files.iter().filter(move |file| file.kind == kind)
    }

    pub fn source_edits(&self) -> impl Iterator<Item = &Edit> + Clone {
        self.files_of(PathKind::Source).flat_map(|file| &file.edits)
    }

    /// Hashes the changed source lines, ignoring their location.
    pub fn lines(&self) -> Lines {
        self.hashed(|_, _| 0)
    }

    /// Hashes the changed source lines together with their file and function.
    pub fn placed_lines(&self) -> Lines {
        self.hashed(|file, edit| xxh3_64_with_seed(&file.path, xxh3_64(&edit.header)))
    }

    fn hashed(&self, place: impl Fn(&File, &Edit) -> u64) -> Lines {
        let mut hashes = Vec::new();
        for (file, edit) in self.files_of(PathKind::Source).flat_map(|f| f.edits.iter().map(move |edit| (f, edit))) {
            let seed = place(file, edit);
            for (added, lines) in [(0, &edit.removed), (1, &edit.added)] {
                let telling = lines.iter().map(|line| squeezed(line)).filter(|line| line.len() >= MIN_TELLING_LINE);
                hashes.extend(telling.map(|line| xxh3_64_with_seed(&line, seed) << 1 | added));
            }
        }
        hashes.sort_unstable();
        hashes.dedup();
        Lines(hashes)
    }
}

impl File {
    /// Diffs one file. Also returns whether all of its edits were read.
    pub(super) fn of(path: BString, old: &[u8], new: Bytes) -> (Self, bool) {
        let (kind, language) = (PathKind::of(&path), Language::of(&path));
        let (mut edits, mut spent, mut all_lines) = (Vec::new(), 0, true);
        for ranges in quick_edits(old, &new, MAX_EDIT_BYTES) {
            spent += ranges.old.len() + ranges.new.len();
            let (text, start) =
                if ranges.new.is_empty() { (old, ranges.old.start) } else { (&new[..], ranges.new.start) };
            let mut edit = Edit { header: enclosing_header(text, start).unwrap_or_default().into(), ..Edit::default() };
            let above = new[..ranges.new.start].lines().rev().take(CONTEXT_LINES);
            for line in above.chain(new[ranges.new.end..].lines().take(CONTEXT_LINES)) {
                edit.context.extend(line[..line.len().min(MAX_LINE_BYTES)].iter().chain(b"\n"));
            }
            for (added, text) in [(false, &old[ranges.old]), (true, &new[ranges.new])] {
                for line in text[..text.len().min(MAX_EDIT_BYTES)].lines().map(<[u8]>::trim_ascii) {
                    all_lines &= line.len() <= MAX_LINE_BYTES;
                    let line = &line[..line.len().min(MAX_LINE_BYTES)];
                    match (added, kind == PathKind::Source && is_comment(language, line)) {
                        _ if line.is_empty() => {}
                        (true, true) => edit.added_comments.extend(line.iter().chain(b"\n")),
                        (true, false) => edit.added.push(line.into()),
                        (false, true) => {}
                        (false, false) => edit.removed.push(line.into()),
                    }
                }
            }
            edits.push(edit);
        }
        (Self { path, kind, language, content: new, edits }, all_lines && spent < MAX_EDIT_BYTES)
    }
}

pub fn squeezed(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

/// Sorted hashes of changed lines. The lowest bit says whether the line was added.
pub struct Lines(Vec<u64>);

impl Lines {
    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.iter().filter(|line| other.0.binary_search(line).is_ok()).count()
    }

    /// Whether most of these lines are in the other change too, and make up at least a fifth of it.
    pub fn stand_for(&self, other: &Self) -> bool {
        let shared = self.shared_with(other);
        shared > 0 && 5 * shared >= 3 * self.0.len() && 5 * shared >= other.0.len()
    }

    /// Whether this change adds a line that the other removes.
    pub fn adds_any_of(&self, other: &Self) -> bool {
        self.0.iter().any(|&line| line & 1 == 1 && other.0.binary_search(&(line ^ 1)).is_ok())
    }

    /// Counts the lines that this change adds and the other removes. Lines that either change only moves are not
    /// counted.
    pub fn removed_by(&self, other: &Self) -> usize {
        let has = |lines: &Self, line: u64| lines.0.binary_search(&line).is_ok();
        let added = self.0.iter().filter(|&&line| line & 1 == 1 && !has(self, line ^ 1));
        added.filter(|&&line| has(other, line ^ 1) && !has(other, line)).count()
    }
}
