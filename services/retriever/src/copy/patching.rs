//! Ports fixes, one after another, to a vendored copy that is held in memory under upstream's paths.

use std::{cell::RefCell, collections::HashMap};

use bstr::{BString, ByteSlice};
use patchsleuth_check::Shipping;
use patchsleuth_domain::{CommitId, Fit, Folder, Picks, PortState, VendoredCopy};
use patchsleuth_history::{Objects, blob_id, hash_blob};
use patchsleuth_port::{Blobs, Entry, File, FileEdit, FileListing, Porter};
use patchsleuth_shard::Opened;

use crate::revision;

const PLAIN_FILE: u32 = 0o100_644;

pub struct Patched<'a> {
    pub objects: RefCell<Objects>,
    pub copy: &'a VendoredCopy,
    tree: FileListing,
    /// The contents that upstream does not have.
    own: HashMap<[u8; 20], Vec<u8>>,
}

impl Blobs for Patched<'_> {
    fn read(&self, blob: &[u8; 20]) -> Option<Vec<u8>> {
        let stored = || Some(self.objects.borrow_mut().blob((*blob).into(), Folder::MAX_FILE_BYTES).ok()?.to_vec());
        self.own.get(blob).cloned().or_else(stored)
    }
}

/// What porting the commits of one fix would do.
#[derive(Default)]
pub struct Trial {
    pub steps: Vec<(CommitId, Vec<FileEdit>)>,
    /// Upstream's path for each file that conflicts, and the reason.
    pub conflicts: Vec<(String, String)>,
    is_adapted: bool,
}

impl Trial {
    pub fn fit(&self) -> Fit {
        match self.conflicts.is_empty() && self.steps.iter().any(|(_, edits)| !edits.is_empty()) {
            true if self.is_adapted => Fit::Adapted,
            true => Fit::Clean,
            false => Fit::Conflict,
        }
    }
}

impl<'a> Patched<'a> {
    pub fn new(opened: &Opened, copy: &'a VendoredCopy) -> Self {
        let mut patched =
            Self { objects: opened.repository.objects().into(), copy, tree: FileListing::new(), own: HashMap::new() };
        for file in &copy.files {
            let blob = match &file.content {
                Some(content) => patched.keep(content.0.clone()),
                None => file.blob.map(|blob| blob.0).unwrap_or_default(),
            };
            patched.tree.insert(file.upstream_path.as_str().into(), Entry { mode: PLAIN_FILE, blob });
        }
        patched
    }

    /// Returns how well the commits apply, and which of them to cherry-pick: those that the copy does not have yet.
    pub fn picks(&self, mut commits: Vec<CommitId>) -> Picks {
        let trial = self.try_out(&commits);
        let is_present = |commit: &CommitId| trial.steps.iter().any(|(own, edits)| own == commit && edits.is_empty());
        let fit = trial.fit();
        commits.retain(|commit| fit == Fit::Conflict || !is_present(commit));
        Picks { commits, fit }
    }

    /// Ports the commits without changing the copy.
    pub fn try_out(&self, commits: &[CommitId]) -> Trial {
        let mut trial = Trial::default();
        let Some(sides) = commits.iter().map(|&commit| self.sides(commit)).collect::<Option<Vec<_>>>() else {
            trial.conflicts.push(("the fix".into(), "it is too large, or the repository lacks it".into()));
            return trial;
        };
        // A copy seldom has upstream's tests and documents, and needs none of them.
        let changed = sides.iter().flat_map(|(base, fix)| [(base, fix), (fix, base)]);
        let changed = changed.flat_map(|(one, other)| one.iter().filter(|(path, own)| other.get(*path) != Some(own)));
        let excluded =
            Vec::from_iter(changed.map(|(path, _)| path.clone()).filter(|path| Shipping::of(path).is_none()));
        let mut porter = Porter::new(self, self.tree.clone(), &excluded);
        for (&commit, (base, fix)) in commits.iter().zip(&sides) {
            let step = porter.port(base, fix);
            for file in step.files {
                let is_conflict = file.state == PortState::Conflict && !self.is_left_out(&file.path);
                trial.is_adapted |= is_conflict || !file.adaptations.is_empty();
                // Conflicts in build files are ignored, since the project that vendors a copy builds it with its own.
                if is_conflict && Shipping::of(file.path.as_bytes()) == Some(Shipping::Runs) {
                    let why = file.rejected.into_iter().next().map(|hunk| hunk.reason).unwrap_or_default();
                    trial.conflicts.push((file.path, why));
                }
            }
            trial.steps.push((commit, step.edits));
        }
        trial
    }

    pub fn apply(&mut self, edits: &[FileEdit]) {
        for FileEdit { path, after, .. } in edits {
            match after.as_ref().map(|file| Entry { mode: file.mode, blob: self.keep(file.content.to_vec()) }) {
                Some(entry) => self.tree.insert(path.clone(), entry),
                None => self.tree.remove(path),
            };
        }
    }

    /// The file with the commit's change merged in, and markers where that conflicts.
    pub fn with_markers(&self, commit: CommitId, path: &str) -> Option<FileEdit> {
        let (base, fix) = self.sides(commit)?;
        let [base, own, fixed] =
            [&base, &self.tree, &fix].map(|tree| self.read(&tree.get(path.as_bytes().as_bstr())?.blob));
        let (base, own, fixed) = (base.unwrap_or_default(), own?, fixed.unwrap_or_default());
        let line_end = if own.contains_str("\r\n") { "\r\n" } else { "\n" };
        let [base, ours, theirs] = [&base, &own, &fixed].map(|text| text.replace("\r\n", "\n"));
        let merged = diffy::merge_bytes(&base, &ours, &theirs).unwrap_or_else(|marked| marked).replace("\n", line_end);
        let [before, after] = [own, merged].map(|text| Some(File { mode: PLAIN_FILE, content: text.into() }));
        (before != after).then(|| FileEdit { path: path.into(), before, after })
    }

    fn keep(&mut self, content: Vec<u8>) -> [u8; 20] {
        let blob = hash_blob(&content).0;
        self.own.insert(blob, content);
        blob
    }

    /// Whether the nearest release has the file and the copy omits it.
    fn is_left_out(&self, path: &str) -> bool {
        let objects = &mut *self.objects.borrow_mut();
        let released = objects.commit(self.copy.commit).and_then(|commit| objects.entry(commit.tree, path.as_bytes()));
        !self.tree.contains_key(path.as_bytes().as_bstr()) && matches!(released, Ok(Some(_)))
    }

    /// The files before and after a commit. Modes are left alone, since a copy's are not known.
    fn sides(&self, commit: CommitId) -> Option<(FileListing, FileListing)> {
        let objects = &mut *self.objects.borrow_mut();
        let parent = *objects.commit(commit).ok()?.parents.first()?;
        let entry = |(path, own): (BString, patchsleuth_history::Entry)| {
            let mode = if own.is_symlink() || own.is_submodule() { own.mode } else { PLAIN_FILE };
            (path, Entry { mode, blob: blob_id(own.id).0 })
        };
        let mut tree = |commit| Some(revision::files(objects, commit).ok()?.into_iter().map(entry).collect());
        tree(parent).zip(tree(commit))
    }
}
