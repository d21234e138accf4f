//! What a commit does to the program's code, in a form that can be compared with another commit's.

use bstr::BString;
use foldhash::HashSet;
use patchsleuth_check::{file_name, states_version};
use patchsleuth_domain::{FilePatch, Line, LineKind};
use patchsleuth_syntax::{Language, is_comment};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Shorter lines, such as `} else {`, are too common to identify a change.
const MIN_LINE: usize = 10;
/// Two changes that share fewer pieces are similar only by chance, unless they share every piece of the first.
const MIN_SHARED: usize = 6;
const FNV_PRIME: u64 = 0x100_0000_01b3;

#[derive(Default)]
pub struct CodeChange {
    /// The program files in which more than comments and version numbers change.
    pub files: Vec<FilePatch>,
    added: HashSet<u64>,
    removed: HashSet<u64>,
    /// The unchanged lines directly next to an edit.
    adjoining: HashSet<u64>,
    context: HashSet<u64>,
    headers: HashSet<u64>,
    /// Hashes of pairs of adjacent lines. `joined` has pairs that the commit adds together, and `parted` has pairs that
    /// it separates by inserting lines between them.
    joined: HashSet<u64>,
    parted: HashSet<u64>,
    /// The pieces (hashes of lines and of word pairs) that a hunk only adds or only removes, marked with which it does.
    pieces: HashSet<(LineKind, u64)>,
}

/// How much two changes have in common, from 0 to 1.
#[derive(Debug, Clone, Copy, Default)]
pub struct Likeness {
    /// The fraction of the first change that the second also makes.
    pub covered: f64,
    /// The fraction of the smaller change that the other also makes.
    pub contained: f64,
}

impl CodeChange {
    pub fn of(mut files: Vec<FilePatch>) -> Self {
        let changed = |line: &Line| line.kind != LineKind::Context;
        files.retain(|file| {
            let mut lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
            lines.any(|line| changed(line) && is_code(&file.path, &line.text) && !states_version(&line.text))
        });
        let mut change = Self::default();
        for (file, hunk) in files.iter().flat_map(|file| file.hunks.iter().map(move |hunk| (file, hunk))) {
            let lines: Vec<&Line> = hunk.lines.iter().filter(|line| is_code(&file.path, &line.text)).collect();
            if !lines.iter().any(|line| changed(line)) {
                continue;
            }
            change.headers.extend(line_key(&hunk.header));
            for (at, line) in lines.iter().enumerate() {
                let near = &lines[at.saturating_sub(1)..lines.len().min(at + 2)];
                match line.kind {
                    LineKind::Added => change.added.extend(line_key(&line.text)),
                    LineKind::Removed => change.removed.extend(line_key(&line.text)),
                    LineKind::Context if near.iter().any(|line| changed(line)) => {
                        change.adjoining.extend(line_key(&line.text))
                    }
                    LineKind::Context => change.context.extend(line_key(&line.text)),
                }
            }
            let seam = |above: &Line, below: &Line| Some(line_key(&above.text)? ^ xxh3_64(below.text.trim_ascii()));
            let runs: Vec<&[&Line]> = lines.chunk_by(|a, b| a.kind == b.kind).collect();
            for (at, run) in runs.iter().enumerate().filter(|(_, run)| run[0].kind == LineKind::Added) {
                change.joined.extend(run.windows(2).filter_map(|pair| seam(pair[0], pair[1])));
                let around = runs[..at].last().and_then(|above| above.last()).zip(runs.get(at + 1));
                change.parted.extend(around.and_then(|(above, below)| seam(above, below[0])));
            }
            let side = |kind| -> HashSet<u64> {
                lines.iter().filter(|line| line.kind == kind).flat_map(|line| pieces(&line.text)).collect()
            };
            let (added, removed) = (side(LineKind::Added), side(LineKind::Removed));
            change.pieces.extend(added.difference(&removed).map(|piece| (LineKind::Added, *piece)));
            change.pieces.extend(removed.difference(&added).map(|piece| (LineKind::Removed, *piece)));
        }
        Self { files, ..change }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Returns the changed paths, largest change first, with newly added files last.
    pub fn paths(&self) -> Vec<&BString> {
        let mut files: Vec<&FilePatch> = self.files.iter().collect();
        files.sort_by_key(|file| {
            (file.old_mode == 0, std::cmp::Reverse(file.hunks.iter().map(|h| h.lines.len()).sum::<usize>()))
        });
        files.into_iter().map(|file| &file.path).collect()
    }

    pub fn shares_file(&self, other: &Self) -> bool {
        self.files.iter().any(|own| other.files.iter().any(|file| file_name(&file.path) == file_name(&own.path)))
    }

    /// Whether both changes edit the same function or the same lines.
    pub fn shares_place(&self, other: &Self) -> bool {
        self.shares_file(other) && !self.headers.is_disjoint(&other.headers) || self.shares_lines(other)
    }

    /// Whether some line is removed by, or next to an edit of, both changes.
    pub fn shares_lines(&self, other: &Self) -> bool {
        let mut own = self.removed.iter().chain(&self.adjoining);
        own.any(|line| other.removed.contains(line) || other.adjoining.contains(line))
    }

    /// Whether both add and remove the same lines, in the same order.
    pub fn is_same(&self, other: &Self) -> bool {
        self.edited_lines().eq(other.edited_lines())
    }

    fn edited_lines(&self) -> impl Iterator<Item = (LineKind, &[u8])> {
        let lines = self.files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
        lines.filter(|line| line.kind != LineKind::Context).map(|line| (line.kind, line.text.trim_ascii()))
    }

    /// Whether `others` together add and remove every line that this change does.
    pub fn is_made_by(&self, others: &[&Self]) -> bool {
        self.added.iter().all(|line| others.iter().any(|other| other.added.contains(line)))
            && self.removed.iter().all(|line| others.iter().any(|other| other.removed.contains(line)))
    }

    /// Whether both changes remove at least three of the same lines.
    pub fn removes_same(&self, other: &Self) -> bool {
        let shared = self.removed.intersection(&other.removed).filter(|line| !other.added.contains(line));
        shared.count() >= 3
    }

    /// Whether this change alters, or inserts code among, the lines that an earlier one wrote.
    pub fn rewrites(&self, earlier: &Self) -> bool {
        let written = |line: &&u64| earlier.added.contains(line) && !earlier.removed.contains(line);
        let adjoining = self.adjoining.iter().filter(written).count();
        self.removed.iter().filter(written).any(|line| !self.added.contains(line))
            || adjoining > 0 && adjoining + self.context.iter().filter(written).count() >= 2
            || !self.parted.is_disjoint(&earlier.joined)
    }

    /// Whether this change is mostly a full or partial revert of an earlier one.
    pub fn undoes(&self, earlier: &Self) -> bool {
        let opposite = |kind| if kind == LineKind::Added { LineKind::Removed } else { LineKind::Added };
        let undone = self.pieces.iter().filter(|(kind, piece)| earlier.pieces.contains(&(opposite(*kind), *piece)));
        5 * undone.count() >= 4 * self.pieces.len().max(1)
    }

    pub fn likeness(&self, other: &Self) -> Likeness {
        let shared = self.pieces.intersection(&other.pieces).count();
        if shared == 0 || shared < MIN_SHARED.min(self.pieces.len()) {
            return Likeness::default();
        }
        let share = |of: usize| shared as f64 / of as f64;
        Likeness { covered: share(self.pieces.len()), contained: share(self.pieces.len().min(other.pieces.len())) }
    }
}

pub fn is_code(path: &[u8], line: &[u8]) -> bool {
    !line.trim_ascii().is_empty() && !is_comment(Language::of(path), line)
}

/// Hashes a line, ignoring white space and quotes. Returns `None` if the line is too short to be distinctive.
pub fn line_key(line: &[u8]) -> Option<u64> {
    let step = |(length, sum): (usize, u64), byte: &u8| (length + 1, (sum ^ u64::from(*byte)).wrapping_mul(FNV_PRIME));
    let (length, sum) = telling(line).fold((0, 1), step);
    (length >= MIN_LINE).then_some(sum)
}

/// Returns the first and last bytes that [`line_key`] would hash. Comparing these rules out most lines without hashing
/// them.
pub fn line_ends(line: &[u8]) -> [Option<u8>; 2] {
    [telling(line).next().copied(), telling(line).next_back().copied()]
}

fn telling(line: &[u8]) -> impl DoubleEndedIterator<Item = &u8> {
    line.iter().filter(|byte| !byte.is_ascii_whitespace() && !matches!(byte, b'"' | b'\''))
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|word| !word.is_empty())
}

/// Whether the word is spelled like an identifier and not like prose.
pub fn is_name(word: &[u8]) -> bool {
    word.len() > 5 && (word.contains(&b'_') || word[1..].iter().any(u8::is_ascii_uppercase))
}

fn pieces(line: &[u8]) -> impl Iterator<Item = u64> {
    let pairs = words(line).scan(0, |last, word| Some(xxh3_64_with_seed(word, std::mem::replace(last, xxh3_64(word)))));
    pairs.take(200).chain(line_key(line))
}
