//! Reads the commits of a fix from git, and prepares them to be looked for.

use std::sync::Arc;

use patchsleuth_check::{Draft, FileEdit, Part, PreparedFix, Recent, Shipping, Source, Sources, Tree};
use patchsleuth_history::{Change, is_binary};
use patchsleuth_index::{Flag, Ordinal};

use crate::{
    Case,
    trees::{MAX_FILE_BYTES, unread},
};

/// A fix that changes more code than this is a release or a rewrite.
const MAX_FILES: usize = 200;
const MAX_BYTES: usize = 32 << 20;

/// What is worth keeping between questions about one state of a repository.
#[derive(Default)]
pub struct Memory {
    pub(crate) sources: Sources,
    prepared: Recent<Series, PreparedFix, 64>,
}

/// A fix as one line of history has it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Series {
    /// The primary part, or its port.
    pub lead: Ordinal,
    /// In the order in which they apply, each with whether it is required.
    pub parts: Vec<(Ordinal, bool)>,
    /// The release whose code counts as fixed too.
    pub release: Option<Ordinal>,
}

impl Case<'_> {
    pub(crate) fn prepared(&self, series: &Series) -> Arc<PreparedFix> {
        self.memory.prepared.get_or(series.clone(), || {
            let mut draft = Draft::new(self.graph.id(series.lead));
            let mut budget = MAX_BYTES;
            let edits: Vec<_> = series.parts.iter().map(|part| self.edits(part.0, &mut draft, &mut budget)).collect();
            Source::parse_all(edits.iter().flatten().flat_map(|edit| [&edit.before, &edit.after]));
            for (&(commit, required), edits) in series.parts.iter().zip(edits) {
                let follows = |earlier: usize| self.lineage(commit).earlier.contains(series.parts[earlier].0);
                draft.add(Part { commit: self.graph.id(commit), required }, edits, follows);
            }
            let release = series.release.map(|release| self.tree(release));
            let upstream = self.tree(series.parts.last().map_or(series.lead, |last| last.0));
            draft.prepare(upstream.paths(), release.as_ref().map(|tree| tree as &dyn Tree), &self.memory.sources)
        })
    }

    /// Whether the commit changes what runs, in more than comments and version strings.
    pub(crate) fn changes_what_runs(&self, commit: Ordinal) -> bool {
        let is_other = |file: &Change| {
            Shipping::of(&file.path) == Some(Shipping::Runs) && !patchsleuth_check::is_program(&file.path)
        };
        !self.change(commit).is_empty() || self.files(commit).iter().any(is_other)
    }

    fn edits(&self, commit: Ordinal, draft: &mut Draft, budget: &mut usize) -> Vec<FileEdit> {
        let counted = if self.changes_what_runs(commit) { Shipping::Runs } else { Shipping::Builds };
        let mut files = self.files(commit);
        let is_cut = files.len() >= Self::MAX_LISTED_FILES || self.generation.facts(commit).has(Flag::Boundary);
        files.retain(|file| Shipping::of(&file.path).is_some_and(|own| own <= counted));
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
    patchsleuth_domain::Language::of(path).is_some()
}
