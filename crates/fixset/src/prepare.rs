//! Reads the commits of a fix from git, and prepares them to be looked for.

use std::sync::Arc;

use patchsleuth_check::{
    Draft, FileEdit, Part, PreparedFix, Release, Shipping, Source, SourceTree, Survey, Word, is_manifest,
    states_version,
};
use patchsleuth_domain::{Language, LineKind};
use patchsleuth_history::{Change, is_binary};
use patchsleuth_index::{Flag, Ordinal};

use crate::{
    Case,
    change::is_code,
    trees::{MAX_FILE_BYTES, unread},
};

/// A fix that changes more code than this is a release or a rewrite.
const MAX_FILES: usize = 200;
const MAX_BYTES: usize = 32 << 20;

/// A fix as one line of history has it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Series {
    /// The primary part, or its port.
    pub lead: Ordinal,
    /// In the order in which they apply, each with whether it is required.
    pub parts: Vec<(Ordinal, bool)>,
    /// The release whose code counts as fixed too, and whether the advisory calls it fixed.
    pub release: Option<(Ordinal, bool)>,
    /// Later releases whose code the advisory calls fixed. A match with them is no proof.
    pub later: Vec<Ordinal>,
}

impl Series {
    pub fn of(lead: Ordinal, parts: Vec<(Ordinal, bool)>) -> Self {
        Self { lead, parts, release: None, later: Vec::new() }
    }
}

impl Case<'_> {
    pub(crate) fn survey(&self, series: &Series, tree: &dyn SourceTree) -> Survey {
        Survey::of(self.prepared(series), tree, &self.memory.sources)
    }

    pub(crate) fn prepared(&self, series: &Series) -> Arc<PreparedFix> {
        let ids = |commits: &[Ordinal]| Vec::from_iter(commits.iter().map(|&commit| self.graph.id(commit).to_string()));
        let (parts, required): (Vec<Ordinal>, Vec<bool>) = series.parts.iter().copied().unzip();
        let (release, announced) = series.release.unzip();
        let key = format!(
            "{:?}{required:?}{announced:?}",
            [&[series.lead], &parts[..], release.as_slice(), &series.later].map(ids)
        );
        let make = || self.memory.disk.read(&key).unwrap_or_else(|| self.prepare(series));
        let prepared = self.memory.prepared.get_or(series.clone(), make);
        self.used.borrow_mut().insert(key, prepared.clone());
        prepared
    }

    /// Stores the fixes that were used, with what they have found. One that was not all read is not kept.
    pub(crate) fn store_prepared(&self) {
        for (key, prepared) in self.used.take().into_iter().filter(|(_, own)| own.gaps.is_empty() && own.has_learnt()) {
            self.memory.disk.write(&key, &prepared);
        }
    }

    fn prepare(&self, series: &Series) -> PreparedFix {
        let mut draft = Draft::new(self.graph.id(series.lead));
        let mut budget = MAX_BYTES;
        let edits: Vec<_> = series.parts.iter().map(|part| self.edits(part.0, &mut draft, &mut budget)).collect();
        Source::parse_all(edits.iter().flatten().flat_map(|edit| [&edit.before, &edit.after]));
        for (&(commit, required), edits) in series.parts.iter().zip(edits) {
            let follows = |earlier: usize| self.lineage(commit).earlier.contains(series.parts[earlier].0);
            draft.add(Part { commit: self.graph.id(commit), required }, edits, follows);
        }
        let first = series
            .release
            .map(|(commit, is_announced)| (commit, if is_announced { Word::Announced } else { Word::First }));
        let commits = first.into_iter().chain(series.later.iter().map(|&later| (later, Word::Later)));
        let trees: Vec<_> = commits.map(|(commit, word)| (self.tree(commit), word)).collect();
        let releases = Vec::from_iter(trees.iter().map(|(tree, word)| Release { tree, word: *word }));
        let upstream = self.tree(series.parts.last().map_or(series.lead, |last| last.0));
        draft.prepare(upstream.paths(), &releases, &self.memory.sources)
    }

    /// Whether the commit changes what runs, in more than comments and version strings.
    pub(crate) fn changes_what_runs(&self, commit: Ordinal) -> bool {
        let is_other = |file: &Change| {
            Shipping::of(&file.path) == Some(Shipping::Runs) && !patchsleuth_check::is_program(&file.path) && {
                let patch = self.objects.borrow_mut().patch(file.clone(), MAX_FILE_BYTES);
                let mut lines = patch.lines(LineKind::Added).chain(patch.lines(LineKind::Removed));
                patch.unread.is_some() || lines.any(|line| is_code(&file.path, line) && !states_version(line))
            }
        };
        !self.change(commit).is_empty() || self.files(commit).iter().any(is_other)
    }

    /// Whether it does that, or changes the version of a dependency.
    pub(crate) fn changes_what_ships(&self, commit: Ordinal) -> bool {
        let is_shipped = |file: &Change| Shipping::of(&file.path).is_some() && self.changes_dependency(file);
        self.changes_what_runs(commit) || self.files(commit).iter().any(is_shipped)
    }

    fn changes_dependency(&self, file: &Change) -> bool {
        is_manifest(&file.path) && {
            let patch = self.objects.borrow_mut().patch(file.clone(), MAX_FILE_BYTES);
            let kept =
                |line: &[u8]| patch.lines(LineKind::Added).any(|new| new.trim_ascii().starts_with(line.trim_ascii()));
            patch
                .lines(LineKind::Removed)
                .any(|line| line.iter().any(u8::is_ascii_digit) && !states_version(line) && !kept(line))
        }
    }

    fn edits(&self, commit: Ordinal, draft: &mut Draft, budget: &mut usize) -> Vec<FileEdit> {
        let counted = if self.changes_what_runs(commit) { Shipping::Runs } else { Shipping::Builds };
        let mut files = self.files(commit);
        let is_cut = files.len() >= Self::MAX_LISTED_FILES || self.generation.facts(commit).has(Flag::Boundary);
        // A file that is renamed out of its language is switched off.
        for file in &mut files {
            if let Some(old) = file.renamed_from.take_if(|old| is_source(old) && !is_source(&file.path)) {
                (file.path, file.new) = (old, None);
            }
        }
        files
            .retain(|file| Shipping::of(&file.path).is_some_and(|own| own <= counted || self.changes_dependency(file)));
        files.retain(|file| file.old.map(|entry| entry.id) != file.new.map(|entry| entry.id));
        let too_large = format!("{} changes too much to be looked for", self.short(commit));
        if is_cut || files.len() > MAX_FILES {
            draft.note_gap(too_large);
            return Vec::new();
        }
        let mut edits = Vec::new();
        for Change { path, renamed_from, old, new } in files {
            let file = Change { path: path.clone(), renamed_from: None, old, new };
            match self.objects.borrow_mut().sides(&file, MAX_FILE_BYTES) {
                Ok((before, after)) if before.len() + after.len() > *budget => {
                    draft.note_gap(too_large);
                    break;
                }
                // A stray zero byte does not make source a picture.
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

fn is_source(path: &[u8]) -> bool {
    Language::of(path).is_some()
}
