//! Reads the commits of a fix from git, and builds the `PreparedFix` that trees are checked against.

use std::{cell::RefCell, sync::Arc};

use foldhash::HashMap;
use patchsleuth_check::{
    Draft, FileEdit, FixCommit, FixedRelease, PreparedFix, ReleaseKind, Shipping, SourceFile, SourceTree, Survey,
};
use patchsleuth_domain::Language;
use patchsleuth_history::{Change, is_binary};
use patchsleuth_index::{Flag, Ordinal};

use crate::{
    Memory,
    commits::{CommitReader, MAX_LISTED_FILES},
    fix::Series,
    shipping::{changes_dependency, changes_what_runs},
    trees::{MAX_FILE_BYTES, unread},
};

/// A fix that changes more code than this is a release or a rewrite.
const MAX_FILES: usize = 200;
const MAX_BYTES: usize = 32 << 20;

pub struct Preparer<'a> {
    pub memory: &'a Memory,
    /// The prepared fixes that were used, by their key in the disk cache.
    used: RefCell<HashMap<String, Arc<PreparedFix>>>,
}

impl<'a> Preparer<'a> {
    pub fn new(memory: &'a Memory) -> Self {
        Self { memory, used: RefCell::default() }
    }

    pub fn survey(&self, commits: &CommitReader, series: &Series, tree: &dyn SourceTree) -> Survey {
        Survey::of(self.prepared(commits, series), tree, &self.memory.sources)
    }

    pub fn prepared(&self, commits: &CommitReader, series: &Series) -> Arc<PreparedFix> {
        let ids =
            |ordinals: &[Ordinal]| Vec::from_iter(ordinals.iter().map(|&commit| commits.graph.id(commit).to_string()));
        let (parts, required): (Vec<Ordinal>, Vec<bool>) = series.parts.iter().copied().unzip();
        let (release, announced) = series.release.unzip();
        let key = format!(
            "{:?}{required:?}{announced:?}",
            [&[series.lead], &parts[..], release.as_slice(), &series.later].map(ids)
        );
        let make = || self.memory.disk.read(&key).unwrap_or_else(|| self.prepare(commits, series));
        let prepared = self.memory.prepared.get_or(series.clone(), make);
        self.used.borrow_mut().insert(key, prepared.clone());
        prepared
    }

    fn prepare(&self, commits: &CommitReader, series: &Series) -> PreparedFix {
        let mut draft = Draft::new(commits.graph.id(series.lead));
        let mut budget = MAX_BYTES;
        let edits: Vec<_> =
            series.parts.iter().map(|part| self.edits(commits, part.0, &mut draft, &mut budget)).collect();
        SourceFile::parse_all(edits.iter().flatten().flat_map(|edit| [&edit.before, &edit.after]));
        for (&(commit, required), edits) in series.parts.iter().zip(edits) {
            let follows = |earlier: usize| commits.lineage(commit).earlier.contains(series.parts[earlier].0);
            draft.add(FixCommit { commit: commits.graph.id(commit), required }, edits, follows);
        }
        let first = series.release.map(|(commit, is_announced)| {
            (commit, if is_announced { ReleaseKind::Announced } else { ReleaseKind::First })
        });
        let released = first.into_iter().chain(series.later.iter().map(|&later| (later, ReleaseKind::Later)));
        let trees: Vec<_> = released.map(|(commit, kind)| (commits.tree(commit), kind)).collect();
        let releases = Vec::from_iter(trees.iter().map(|(tree, kind)| FixedRelease { tree, kind: *kind }));
        let upstream = commits.tree(series.parts.last().map_or(series.lead, |last| last.0));
        draft.prepare(upstream.paths(), &releases, &self.memory.sources)
    }

    fn edits(&self, commits: &CommitReader, commit: Ordinal, draft: &mut Draft, budget: &mut usize) -> Vec<FileEdit> {
        let counted = if changes_what_runs(commits, commit) { Shipping::Runs } else { Shipping::Builds };
        let mut files = commits.files(commit);
        let is_cut = files.len() >= MAX_LISTED_FILES || commits.generation.facts(commit).has(Flag::Boundary);
        // Renaming a source file to a non-source name disables it, so treat that as a deletion.
        for file in &mut files {
            if let Some(old) = file.renamed_from.take_if(|old| is_source(old) && !is_source(&file.path)) {
                (file.path, file.new) = (old, None);
            }
        }
        files.retain(|file| {
            Shipping::of(&file.path).is_some_and(|own| own <= counted || changes_dependency(commits, file))
        });
        files.retain(|file| file.old.map(|entry| entry.id) != file.new.map(|entry| entry.id));
        let too_large = format!("{} changes too much to be looked for", commits.short(commit));
        if is_cut || files.len() > MAX_FILES {
            draft.note_gap(too_large);
            return Vec::new();
        }
        let mut edits = Vec::new();
        for Change { path, renamed_from, old, new } in files {
            let file = Change { path: path.clone(), renamed_from: None, old, new };
            match commits.objects.borrow_mut().sides(&file, MAX_FILE_BYTES) {
                Ok((before, after)) if before.len() + after.len() > *budget => {
                    draft.note_gap(too_large);
                    break;
                }
                // Binary files are skipped, but a source file with a stray zero byte is still source.
                Ok((before, after)) if (is_binary(&before) || is_binary(&after)) && !is_source(&path) => {}
                Ok((before, after)) => {
                    *budget -= before.len() + after.len();
                    let [before, after] = [before, after].map(|text| self.memory.sources.get(&path, &text));
                    edits.push(FileEdit {
                        old_path: renamed_from.unwrap_or_else(|| path.clone()),
                        path,
                        before,
                        after,
                    });
                }
                Err(cause) => draft.note_gap(format!("the fix's own {path} was not read: {}", unread(cause).cause())),
            }
        }
        edits
    }
}

impl Drop for Preparer<'_> {
    /// Saves the prepared fixes that were used and have cached new results. A fix with unread files is not saved.
    fn drop(&mut self) {
        for (key, prepared) in self.used.take().into_iter().filter(|(_, own)| own.gaps.is_empty() && own.has_learnt()) {
            self.memory.disk.write(&key, &prepared);
        }
    }
}

fn is_source(path: &[u8]) -> bool {
    Language::of(path).is_some()
}
