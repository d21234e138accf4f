//! Ports a fix to another commit, from the original or from whichever of its backports fits best.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use bstr::{BString, ByteVec};
use patchsleuth_domain::{CommitId, PortState, PortedCommit, Warning};
use patchsleuth_history::{ObjectId, Objects, blob_id};
use patchsleuth_index::{CommitSet, Generation, Ordinal};
use patchsleuth_port::{Blobs, Entry, FileEdit, FileListing, MissingName, Porter, is_within, mail};
use patchsleuth_shard::Opened;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use crate::{best_series::best_series, prerequisite, revision};

const MAX_COMMITS: usize = 64;
const MAX_FILE_BYTES: usize = 8 << 20;
const MAX_CHANGED_FILES: usize = 1000;
/// With more prerequisite commits, the result would be an upgrade rather than a patch.
const MAX_PREREQUISITES: usize = 3;
const MAX_PREREQUISITE_FILES: u32 = 20;
/// The patch and the changed files travel in one message.
const MAX_RESULT_BYTES: usize = 48 << 20;

struct Reader(RefCell<Objects>);

impl Blobs for Reader {
    fn read(&self, blob: &[u8; 20]) -> Option<Vec<u8>> {
        Some(self.0.borrow_mut().blob(ObjectId::from(*blob), MAX_FILE_BYTES).ok()?.to_vec())
    }
}

impl Reader {
    fn tree(&self, commit: CommitId) -> Result<FileListing, Status> {
        let files = revision::files(&mut self.0.borrow_mut(), commit)?.into_iter();
        Ok(files.map(|(path, entry)| (path, Entry { mode: entry.mode, blob: blob_id(entry.id).0 })).collect())
    }
}

#[derive(Default)]
struct Attempt {
    commits: Vec<PortedCommit>,
    warnings: Vec<Warning>,
    patch: BString,
    edits: Vec<FileEdit>,
    /// The names that the target lacks, each with the commit that uses it.
    missing: Vec<(CommitId, MissingName)>,
    new_names: BTreeSet<String>,
    prerequisites: usize,
}

impl Attempt {
    /// The cost of the attempt: conflicting files first, then prerequisite commits, then adaptations.
    fn cost(&self) -> (usize, usize, usize) {
        let files = || self.commits.iter().flat_map(|commit| &commit.files);
        let conflicts = files().filter(|file| file.state == PortState::Conflict).count();
        (conflicts, self.prerequisites, files().map(|file| file.adaptations.len()).sum())
    }
}

struct Target<'a> {
    reader: &'a Reader,
    tree: FileListing,
    generation: &'a Generation,
    history: CommitSet,
    excluded: Vec<BString>,
}

pub fn port(opened: &Opened, request: pb::PortFixRequest) -> Result<pb::PortFixResponse, Status> {
    let (reader, graph) = (Reader(RefCell::new(opened.repository.objects())), opened.generation.graph());
    let commit: CommitId = decode(request.target)?;
    let (tree, history) = (reader.tree(commit)?, graph.ancestors(graph.find(commit)));
    let (generation, excluded) = (&opened.generation, decode(request.excluded)?);
    let target = Target { reader: &reader, tree, generation, history, excluded };
    let resolve = |name: &String| {
        let unreachable = |unknown| reader.0.borrow_mut().commit_starting(name).ok_or(unknown);
        opened.resolve(name).map(|commit| graph.id(commit)).or_else(unreachable)
    };

    let best = best_series(request.series, (0, 0, 0), |position, series| {
        if series.commits.len() > MAX_COMMITS {
            return Err(Status::invalid_argument(format!("at most {MAX_COMMITS} commits can be ported at once")));
        }
        let series = series.commits.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
        let attempt =
            target.attempt(&series).map(|alone| target.with_prerequisites(alone, &series, request.with_prerequisites));
        // A backport that the target already has may be a partial one, so it cannot show that nothing is left to do.
        let attempt = if position == 0 { Some(attempt?) } else { attempt.ok().filter(|own| !own.edits.is_empty()) };
        Ok(attempt.map(|attempt| (attempt.cost(), attempt)))
    })?;
    best.ok_or_else(|| Status::invalid_argument("there is no commit to port")).and_then(response)
}

impl Target<'_> {
    fn attempt(&self, series: &[CommitId]) -> Result<Attempt, Status> {
        let (mut porter, mut attempt) =
            (Porter::new(self.reader, self.tree.clone(), &self.excluded), Attempt::default());
        for &commit in series {
            let unreadable = |cause| Status::failed_precondition(format!("cannot port {}: {cause}", commit.short()));
            let original = self.reader.0.borrow_mut().view(commit).map_err(|cause| unreadable(cause.to_string()))?;
            if original.files.len() + original.files_left_out as usize > MAX_CHANGED_FILES {
                return Err(unreadable(format!("it changes more than {MAX_CHANGED_FILES} files")));
            }
            let base = original.parents.first().map(|&parent| self.reader.tree(parent)).transpose()?;
            let (subject, fix) = (original.subject().to_owned(), self.reader.tree(commit)?);
            let step = porter.port(&base.unwrap_or_default(), &fix);
            if !step.is_whole() && self.holds(commit) {
                let message = format!("the target has {}, and has changed that code since", commit.short());
                attempt.warnings.push(Warning::new("changed_since_fix", message));
            }
            if !step.edits.is_empty() {
                attempt.patch.push_str(mail(original, &step.edits).map_err(|invalid| unreadable(invalid.0))?);
            }
            attempt.commits.push(PortedCommit { commit, subject, files: step.files });
            attempt.warnings.extend(step.warnings);
            attempt.edits.extend(step.edits);
            attempt.missing.extend(step.missing.into_iter().map(|missing| (commit, missing)));
            attempt.new_names.extend(step.introduced);
        }
        for folder in &self.excluded {
            let mut files = attempt.commits.iter().flat_map(|commit| &commit.files);
            if !files.any(|file| is_within(file.path.as_bytes(), folder)) {
                attempt.warnings.push(Warning::new("nothing_excluded", format!("the fix changes nothing in {folder}")));
            }
        }
        Ok(attempt)
    }

    /// If the target lacks names that the series uses, tries again with the commits that add them. Returns `alone`,
    /// with warnings, if that is not allowed or still conflicts.
    fn with_prerequisites(&self, mut alone: Attempt, series: &[CommitId], is_allowed: bool) -> Attempt {
        let (graph, mut earlier) = (self.generation.graph(), BTreeMap::new());
        let is_small = |&commit: &Ordinal| self.generation.facts(commit).file_count() <= MAX_PREREQUISITE_FILES;
        let tell = |code, earlier: &BTreeMap<Ordinal, String>, fate: &str| -> Vec<_> {
            let message =
                |(&commit, name)| format!("{} adds {name}, which the target lacks; {fate}", graph.id(commit).short());
            earlier.iter().map(|entry| Warning::new(code, message(entry))).collect()
        };
        let mut missing = alone.missing.clone();
        while self.add_origins(&missing, &mut earlier) && is_allowed {
            if earlier.len() > MAX_PREREQUISITES || !earlier.keys().all(is_small) {
                break;
            }
            let longer: Vec<_> = earlier.keys().map(|&commit| graph.id(commit)).chain(series.iter().copied()).collect();
            let Ok(mut attempt) = self.attempt(&longer) else { break };
            if attempt.cost().0 == 0 {
                attempt.warnings.extend(tell("prerequisite", &earlier, "it is ported first"));
                return Attempt { prerequisites: earlier.len(), ..attempt };
            }
            missing = attempt.missing;
        }
        alone.warnings.extend(tell("missing_prerequisite", &earlier, "it was not ported"));
        alone
    }

    /// Records the commits that add the missing names, and returns whether any of them is new.
    fn add_origins(&self, missing: &[(CommitId, MissingName)], earlier: &mut BTreeMap<Ordinal, String>) -> bool {
        let (known, objects) = (earlier.len(), &mut *self.reader.0.borrow_mut());
        for (user, name) in missing.iter().take(MAX_COMMITS) {
            if let Some(commit) = prerequisite::adding(self.generation, objects, name, *user, &self.history) {
                earlier.entry(commit).or_insert_with(|| name.name.clone());
            }
        }
        earlier.len() > known
    }

    fn holds(&self, commit: CommitId) -> bool {
        self.generation.graph().find(commit).is_some_and(|commit| self.history.contains(commit))
    }
}

fn response(mut attempt: Attempt) -> Result<pb::PortFixResponse, Status> {
    if attempt.cost().0 > 0 {
        attempt.patch.clear();
    }
    attempt.warnings.extend(Warning::crlf(&attempt.patch));
    let added = attempt.edits.iter().filter(|edit| edit.before.is_none()).map(|edit| edit.path.to_vec()).collect();
    let file = |edit: FileEdit| {
        let (mode, content) = edit.after.map(|file| (file.mode, file.content.into())).unwrap_or_default();
        pb::TreeFile { path: edit.path.into(), mode, content }
    };
    let files: Vec<_> = attempt.edits.into_iter().map(file).collect();
    if attempt.patch.len() + files.iter().map(|file| file.content.len()).sum::<usize>() > MAX_RESULT_BYTES {
        return Err(Status::failed_precondition(format!(
            "the fix changes over {} MiB of files",
            MAX_RESULT_BYTES >> 20
        )));
    }
    let Attempt { commits, warnings, patch, new_names, .. } = attempt;
    Ok(pb::PortFixResponse {
        commits: commits.encode(),
        warnings: warnings.encode(),
        patch: patch.into(),
        files,
        added,
        new_names: new_names.into_iter().collect(),
    })
}
