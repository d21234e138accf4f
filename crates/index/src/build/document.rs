//! Turns one commit into terms and facts. The work for each commit is capped; a change here needs a new
//! `CONTENT_VERSION`.

use bstr::ByteSlice;
use patchsleuth_domain::{
    CommitId, PathKind,
    mention::{self, Mention},
};
use patchsleuth_history::{Change, Commit, ObjectId, Objects, Unreadable, enclosing_header, is_binary, quick_edits};
use patchsleuth_syntax::{Language, is_comment};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::message;
use crate::{
    Facts, Field, Flag, Key,
    terms::{MAX_BLOB_BYTES, MAX_LINE_BYTES, Terms},
};

const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// The limits on files whose paths are indexed, and on files whose content is indexed.
const MAX_FILES: usize = 1000;
const MAX_FILES_READ: usize = 64;
/// The limits on changed text in one file and in the whole commit. A fix rarely reaches a hundredth of this.
const MAX_FILE_EDIT_BYTES: usize = 16 << 10;
const MAX_EDIT_BYTES: usize = 48 << 10;

#[derive(Default)]
pub struct Document {
    pub terms: [Terms; Field::COUNT],
    pub facts: Facts,
    /// The first object that could not be read.
    pub lacking: Option<ObjectId>,
    /// Sums of the hashes of the removed and the added source lines.
    balance: [u64; 2],
    squeezed: Vec<u8>,
    /// The language of the file that is being read.
    language: Option<Language>,
}

impl Document {
    /// Reads a commit into this document, reusing its buffers.
    pub fn read(&mut self, objects: &mut Objects, id: CommitId, boundary: bool) {
        self.terms.iter_mut().for_each(Terms::clear);
        (self.facts, self.lacking, self.balance) = (Facts::default(), None, [0, 0]);
        self.facts.set(Flag::Boundary, boundary);
        let outcome = objects.commit(id).and_then(|commit| {
            self.add_message(&commit);
            // As in `git log -p`, a merge has no change of its own.
            if boundary || commit.parents.len() > 1 { Ok(()) } else { self.add_changes(objects, &commit) }
        });
        outcome.unwrap_or_else(|cause| self.mark(cause));
        if self.facts.has(Flag::Incomplete) {
            (self.facts.patch, self.facts.source_patch) = (0, 0);
        }
    }

    fn mark(&mut self, cause: Unreadable) {
        match cause {
            Unreadable::TooLarge(_) => self.facts.set(Flag::Capped, true),
            Unreadable::Missing(id) => {
                self.facts.set(Flag::Incomplete, true);
                self.lacking.get_or_insert(id);
            }
        }
    }

    fn add_key(&mut self, key: Key<'_>) {
        self.terms[Field::Key as usize].add_exact(&key.term());
    }

    fn add_message(&mut self, commit: &Commit) {
        let text = commit.message();
        let text = text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].trim_start();
        let (subject, body) = text.split_once('\n').unwrap_or((text, ""));
        self.terms[Field::Subject as usize].add_text(subject.as_bytes());
        for line in body.lines().filter(|line| !message::is_trailer(line)) {
            self.terms[Field::Body as usize].add_text(line.as_bytes());
        }
        for mention in mention::in_text(text.as_bytes()) {
            self.facts.set(Flag::NamesAdvisory, matches!(mention, Mention::Advisory(_)));
            self.facts.set(Flag::NamesTicket, matches!(mention, Mention::Ticket(_)));
            if matches!(&mention, Mention::Commit(hex) if hex.len() >= 16) {
                (self.facts.picked_from, self.facts.reverts) = (message::picked_from(text), message::reverts(text));
            }
            self.add_key(Key::InMessage(&mention));
        }
        let ((author, authored), (committer, committed)) = (commit.author(), commit.committer());
        let clamp = |seconds: i64| seconds.clamp(0, u32::MAX.into()) as u32;
        (self.facts.authored, self.facts.committed) = (clamp(authored), clamp(committed));
        self.facts.author = xxh3_64(author.as_bytes()) as u32;
        self.facts.subject = message::subject_hash(subject);
        self.facts.set(Flag::Applied, author != committer);
        self.facts.set(Flag::NamesVersion, message::names_version(subject));
    }

    fn add_changes(&mut self, objects: &mut Objects, commit: &Commit) -> Result<(), Unreadable> {
        let changes = objects.changes_of(commit, MAX_FILES)?;
        let mut files: Vec<(PathKind, &Change)> =
            changes.iter().map(|change| (PathKind::of(&change.path), change)).collect();
        // Source files come first, so that they are indexed even if the commit exceeds the limits.
        files.sort_by_key(|file| file.0);
        let mut budget = MAX_EDIT_BYTES;
        for (number, (kind, change)) in files.into_iter().enumerate() {
            self.add_path(kind, change);
            let wanted = !matches!(kind, PathKind::Generated | PathKind::Vendored)
                || change.new.is_some_and(|new| new.is_submodule());
            let room = number < MAX_FILES_READ && budget > 0;
            self.facts.set(Flag::Capped, wanted && !room);
            let content = match (wanted && room).then(|| objects.sides(change, MAX_BLOB_BYTES)).transpose() {
                Ok(sides) => sides.filter(|(old, new)| old != new && !is_binary(old) && !is_binary(new)),
                Err(cause) => {
                    self.mark(cause);
                    None
                }
            };
            self.language = Language::of(&change.path);
            let patch = match content {
                Some((old, new)) => self.add_edits(kind, [&old, &new], &mut budget),
                None => change.new.map_or(0, |new| xxh3_64(new.id.as_bytes())),
            };
            let patch = xxh3_64_with_seed(&change.path, patch);
            self.facts.patch = self.facts.patch.wrapping_add(patch);
            if kind == PathKind::Source {
                self.facts.source_patch = self.facts.source_patch.wrapping_add(patch);
            }
        }
        self.facts.set(Flag::Cosmetic, self.facts.added > 0 && self.balance[0] == self.balance[1]);
        Ok(())
    }

    fn add_path(&mut self, kind: PathKind, change: &Change) {
        self.facts.files[kind as usize] += 1;
        self.facts.new_files += u16::from(change.old.is_none());
        if kind == PathKind::Source {
            self.facts.source_paths = self.facts.source_paths.wrapping_add(xxh3_64(&change.path) as u32);
        }
        for path in change.renamed_from.iter().chain([&change.path]) {
            self.terms[Field::Path as usize].add_text(path);
            self.add_key(Key::Path(path));
            self.add_key(Key::FileName(path.rsplit_str("/").next().unwrap_or(path)));
        }
    }

    /// Indexes one file's edits, and returns a hash of them.
    fn add_edits(&mut self, kind: PathKind, [old, new]: [&[u8]; 2], budget: &mut usize) -> u64 {
        let allowed = (*budget).min(MAX_FILE_EDIT_BYTES);
        let (mut patch, mut spent, mut last_header) = (0u64, 0, None);
        for edit in quick_edits(old, new, allowed) {
            let (text, start) = if edit.new.is_empty() { (old, edit.old.start) } else { (new, edit.new.start) };
            let header = (kind == PathKind::Source).then(|| enclosing_header(text, start)).flatten();
            if let Some(header) = header.filter(|_| header != last_header) {
                self.terms[Field::Header as usize].add_text(header);
            }
            last_header = header;
            self.facts.edits += u16::from(kind == PathKind::Source);
            let place = header.map_or(0, xxh3_64);
            for (added, lines) in [(false, &old[edit.old]), (true, &new[edit.new])] {
                spent += lines.len();
                for line in
                    lines[..lines.len().min(allowed)].lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
                {
                    let hash = self.add_line(kind, added, line);
                    patch = patch.wrapping_add((hash ^ place).rotate_left(u32::from(added)));
                }
            }
        }
        self.facts.set(Flag::Capped, spent >= allowed);
        *budget -= spent.min(allowed);
        patch
    }

    /// Indexes one changed line, and returns a hash of it that ignores white space.
    fn add_line(&mut self, kind: PathKind, added: bool, line: &[u8]) -> u64 {
        if line.len() > MAX_LINE_BYTES {
            return xxh3_64(line);
        }
        self.squeezed.clear();
        self.squeezed.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
        let hash = xxh3_64(&self.squeezed);
        let field = match kind {
            PathKind::Test => Field::Test,
            PathKind::Doc | PathKind::Changelog => Field::Doc,
            _ if added => Field::Added,
            _ => Field::Removed,
        };
        self.terms[field as usize].add_text(line);
        if added {
            for id in mention::advisories_in(line) {
                self.add_key(if field == Field::Doc { Key::AdvisoryInDocs(&id) } else { Key::AdvisoryInCode(&id) });
            }
        }
        let count = |counter: &mut u16, on: bool| *counter = counter.saturating_add(u16::from(on));
        let facts = &mut self.facts;
        match kind {
            PathKind::Test => count(&mut facts.test_lines, added),
            PathKind::Changelog => count(&mut facts.changelog_lines, added),
            PathKind::Source if is_comment(self.language, line) => count(&mut facts.comments, true),
            PathKind::Source => {
                self.balance[usize::from(added)] = self.balance[usize::from(added)].wrapping_add(hash);
                count(if added { &mut facts.added } else { &mut facts.removed }, true);
                let word =
                    line.split(|byte| !byte.is_ascii_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
                count(
                    &mut facts.conditions,
                    added && matches!(word, b"if" | b"elif" | b"elsif" | b"unless" | b"assert"),
                );
                count(
                    &mut facts.exits,
                    added && matches!(word, b"return" | b"raise" | b"throw" | b"goto" | b"break" | b"die"),
                );
            }
            _ => {}
        }
        hash
    }
}
