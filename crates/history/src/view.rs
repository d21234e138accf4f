//! Reads a commit with its diff, within limits.

use gix::objs::Kind;
use patchsleuth_domain::{CommitId, CommitView, FileChange, FilePatch};

use crate::{Bytes, Change, Entry, Objects, Unreadable, hunks, is_binary};

const MAX_FILES: usize = 1000;
const MAX_COUNTED_FILES: usize = 100_000;
const MAX_FILE_BYTES: usize = 4 << 20;
/// The limit for the changed lines of all files together.
const MAX_DIFF_BYTES: usize = 4 << 20;

impl Objects {
    /// The commit and its changes against its first parent.
    pub fn view(&mut self, id: CommitId) -> Result<CommitView, Unreadable> {
        let commit = self.commit(id)?;
        let mut changes = self.changes_of(&commit, MAX_COUNTED_FILES)?;
        let files_left_out = changes.len().saturating_sub(MAX_FILES) as u32;
        changes.truncate(MAX_FILES);
        let mut budget = MAX_DIFF_BYTES;
        let mut files = Vec::new();
        for change in changes {
            let patch = self.patch(change, budget.min(MAX_FILE_BYTES));
            budget = budget
                .saturating_sub(patch.hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| line.text.len()).sum());
            files.push(patch);
        }
        let (author, authored) = commit.author();
        let (author, message) = (author.into_owned(), commit.message().into_owned());
        Ok(CommitView { commit: id, parents: commit.parents, author, authored, message, files, files_left_out })
    }

    /// Returns the files that a commit changes against its first parent. Content is read only to detect renames.
    pub fn changes_of(&mut self, commit: &crate::Commit, limit: usize) -> Result<Vec<Change>, Unreadable> {
        let before = commit.parents.first().map(|&parent| self.commit(parent)).transpose()?.map(|parent| parent.tree);
        let mut changes = self.changes(before, commit.tree, limit)?;
        self.pair_renames(&mut changes);
        Ok(changes)
    }

    /// One file's diff, if neither side is over `limit` bytes.
    pub fn patch(&mut self, change: Change, limit: usize) -> FilePatch {
        let (hunks, unread) = match self.sides(&change, limit) {
            Ok((old, new)) if is_binary(&old) || is_binary(&new) => (Vec::new(), Some("binary")),
            Ok((old, new)) => (hunks(&old, &new), None),
            Err(Unreadable::TooLarge(_)) => (Vec::new(), Some("too large")),
            Err(Unreadable::Missing(_)) => (Vec::new(), Some("missing")),
        };
        let mode = |entry: Option<Entry>| entry.map_or(0, |entry| entry.mode);
        FilePatch {
            change: match (change.old, change.new, &change.renamed_from) {
                (None, ..) => FileChange::Added,
                (_, None, _) => FileChange::Deleted,
                (.., Some(_)) => FileChange::Renamed,
                _ => FileChange::Modified,
            },
            old_path: change.renamed_from.unwrap_or_else(|| change.path.clone()),
            path: change.path,
            old_mode: mode(change.old),
            new_mode: mode(change.new),
            unread: unread.map(str::to_owned),
            hunks,
        }
    }

    /// Returns the content before and after the change, as git would diff it. Both are empty if the content did not
    /// change.
    pub fn sides(&mut self, change: &Change, limit: usize) -> Result<(Bytes, Bytes), Unreadable> {
        if change.old.map(|entry| entry.id) == change.new.map(|entry| entry.id) {
            return Ok(Default::default());
        }
        let file = |entry: Option<Entry>| entry.filter(|entry| !entry.is_submodule()).map(|entry| entry.id);
        let [old, new] = self.versions(Kind::Blob, [file(change.old), file(change.new)], limit);
        let content = |entry: Option<Entry>, read| match entry.filter(Entry::is_submodule) {
            Some(entry) => Ok(format!("Subproject commit {}\n", entry.id).into_bytes().into()),
            None => read,
        };
        let new = content(change.new, new)?;
        Ok((content(change.old, old)?, new))
    }
}
