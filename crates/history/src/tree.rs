//! Lists and compares trees, and detects renames.

use std::cmp::Ordering;

use bstr::{BString, ByteSlice};
use foldhash::{HashMap, HashSet};
use gix::{ObjectId, objs::Kind};

use crate::{Objects, Unreadable, object::MAX_OBJECT};

/// No file system supports deeper trees, so they can only be crafted to overflow the stack.
const MAX_DEPTH: usize = 200;
/// Renames are found by content only among this many pairs of files, each of at most `MAX_COMPARED` bytes.
const MAX_PAIRS: usize = 16;
const MAX_COMPARED: usize = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub mode: u32,
    pub id: ObjectId,
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        self.mode & 0o170_000 == 0o040_000
    }

    pub fn is_submodule(&self) -> bool {
        self.mode & 0o170_000 == 0o160_000
    }

    pub fn is_symlink(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: BString,
    pub renamed_from: Option<BString>,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Objects {
    /// The files that differ, in path order, and at most `limit` of them. No `old` tree means the empty one.
    pub fn changes(&mut self, old: Option<ObjectId>, new: ObjectId, limit: usize) -> Result<Vec<Change>, Unreadable> {
        let folders_left = limit.saturating_mul(16);
        let mut comparison = Comparison { objects: self, path: Vec::new(), changes: Vec::new(), limit, folders_left };
        comparison.compare(old, Some(new), 0)?;
        Ok(comparison.changes)
    }

    /// The files of a tree, in path order, and at most `limit` of them.
    pub fn files(&mut self, tree: ObjectId, limit: usize) -> Result<Vec<(BString, Entry)>, Unreadable> {
        Ok(self.changes(None, tree, limit)?.into_iter().filter_map(|file| Some((file.path, file.new?))).collect())
    }

    pub fn entry(&mut self, tree: ObjectId, path: &[u8]) -> Result<Option<Entry>, Unreadable> {
        let mut found = Entry { mode: 0o040_000, id: tree };
        for name in path.split_str("/") {
            if !found.is_folder() || found.id.is_empty_tree() {
                return Ok(None);
            }
            let folder = self.read_as(Kind::Tree, found.id, MAX_OBJECT)?;
            let mut rest = folder.as_slice();
            match std::iter::from_fn(|| rest.split_off(..entry_length(rest)?).map(parse)).find(|entry| entry.0 == name)
            {
                Some((_, entry)) => found = entry,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    /// Turns a deletion and an addition into a rename if they have the same content, the same file name, or mostly the
    /// same lines.
    pub fn pair_renames(&mut self, changes: &mut Vec<Change>) {
        if changes.iter().all(|change| change.new.is_some()) || changes.iter().all(|change| change.old.is_some()) {
            return;
        }
        pair_by(changes, |change| change.old.or(change.new).map(|entry| entry.id));
        pair_by(changes, |change| change.path.rsplit_str("/").next().map(<[u8]>::to_vec));
        let (deleted, added) = (one_sided(changes, true), one_sided(changes, false));
        if deleted.len() * added.len() <= MAX_PAIRS {
            for (from, to) in deleted.iter().flat_map(|&from| added.iter().map(move |&to| (from, to))) {
                if let (Some(old), None, Some(new)) = (changes[from].old, changes[to].old, changes[to].new)
                    && self.mostly_alike(old.id, new.id)
                {
                    pair(changes, from, to);
                }
            }
        }
        changes.retain(|change| change.old.is_some() || change.new.is_some());
    }

    fn mostly_alike(&mut self, old: ObjectId, new: ObjectId) -> bool {
        let (Ok(old), Ok(new)) = (self.blob(old, MAX_COMPARED), self.blob(new, MAX_COMPARED)) else { return false };
        let (old, new): (HashSet<_>, HashSet<_>) = (old.lines().collect(), new.lines().collect());
        2 * old.intersection(&new).count() > old.len().max(new.len())
    }
}

fn one_sided(changes: &[Change], deleted: bool) -> Vec<usize> {
    (0..changes.len())
        .filter(|&at| changes[at].old.is_some() == deleted && changes[at].new.is_some() != deleted)
        .collect()
}

fn pair_by<K: std::hash::Hash + Eq>(changes: &mut [Change], key: impl Fn(&Change) -> K) {
    let mut deleted: HashMap<K, usize> =
        one_sided(changes, true).into_iter().map(|at| (key(&changes[at]), at)).collect();
    for to in one_sided(changes, false) {
        if let Some(from) = deleted.remove(&key(&changes[to])) {
            pair(changes, from, to);
        }
    }
}

fn pair(changes: &mut [Change], from: usize, to: usize) {
    changes[to].old = changes[from].old.take();
    changes[to].renamed_from = Some(changes[from].path.clone());
}

/// An entry is `MODE NAME\0HASH`.
fn entry_length(tree: &[u8]) -> Option<usize> {
    Some(memchr::memchr(0, tree)? + 21).filter(|&length| length <= tree.len())
}

fn parse(entry: &[u8]) -> (&[u8], Entry) {
    let (label, id) = (&entry[..entry.len() - 21], &entry[entry.len() - 20..]);
    let (mode, name) = label.split_at(label.iter().position(|&byte| byte == b' ').map_or(0, |space| space + 1));
    let mode =
        mode.iter().filter(|digit| digit.is_ascii_digit()).fold(0, |mode, digit| mode << 3 | u32::from(digit & 7));
    (name, Entry { mode, id: ObjectId::from_bytes_or_panic(id) })
}

/// Git sorts a folder as if its name ended in a slash.
fn order(a: &(&[u8], Entry), b: &(&[u8], Entry)) -> Ordering {
    let slash = |entry: &Entry| entry.is_folder().then_some(&b'/');
    a.0.iter().chain(slash(&a.1)).cmp(b.0.iter().chain(slash(&b.1)))
}

struct Comparison<'a> {
    objects: &'a mut Objects,
    path: Vec<u8>,
    changes: Vec<Change>,
    limit: usize,
    /// Limits the work on trees with many nested empty folders, which the limit on files would not.
    folders_left: usize,
}

impl Comparison<'_> {
    fn compare(&mut self, old: Option<ObjectId>, new: Option<ObjectId>, depth: usize) -> Result<(), Unreadable> {
        if depth > MAX_DEPTH || self.folders_left == 0 {
            return Ok(());
        }
        self.folders_left -= 1;
        // Git knows the empty tree without storing it.
        let stored = [old, new].map(|id| id.filter(|id| !id.is_empty_tree()));
        let [old, new] = self.objects.versions(Kind::Tree, stored, MAX_OBJECT);
        let (old, new) = (old?, new?);
        let (mut old, mut new) = (old.as_slice(), new.as_slice());
        while self.changes.len() < self.limit && old != new {
            let same = crate::line_diff::common_prefix(old, new);
            let mut skipped = 0;
            while let Some(length) = entry_length(&old[skipped..same]) {
                skipped += length;
            }
            (old, new) = (&old[skipped..], &new[skipped..]);
            let (left, right) = (entry_length(old), entry_length(new));
            let side = match (left, right) {
                (Some(left), Some(right)) => order(&parse(&old[..left]), &parse(&new[..right])),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => break,
            };
            let before = left.filter(|_| side.is_le()).and_then(|length| old.split_off(..length)).map(parse);
            let after = right.filter(|_| side.is_ge()).and_then(|length| new.split_off(..length)).map(parse);
            let Some((name, entry)) = before.or(after) else { break };
            let (before, after) = (before.map(|side| side.1), after.map(|side| side.1));
            let folder_length = self.path.len();
            self.path.extend_from_slice(name);
            if entry.is_folder() {
                self.path.push(b'/');
                self.compare(before.map(|side| side.id), after.map(|side| side.id), depth + 1)?;
            } else {
                self.changes.push(Change {
                    path: self.path.as_slice().into(),
                    renamed_from: None,
                    old: before,
                    new: after,
                });
            }
            self.path.truncate(folder_length);
        }
        Ok(())
    }
}
