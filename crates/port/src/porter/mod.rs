//! Ports the commits of a fix one after another, file by file.

mod vetting;

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BStr, BString, ByteSlice};
use patchsleuth_domain::{Adaptation, PathKind, PortState, PortedFile, RejectedHunk, Warning};

use self::vetting::Landing;
use crate::{
    Blobs, Entry, File, FileListing,
    merge::Change,
    moves::{self, Fingerprint},
    needs::MissingName,
    text::{self, Edit},
};

/// A change to one file of the target. A side is `None` where the file does not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileEdit {
    pub path: BString,
    pub before: Option<File>,
    pub after: Option<File>,
}

/// The result of porting one commit.
#[derive(Debug, Default)]
pub struct Step {
    pub files: Vec<PortedFile>,
    /// The changes to the target, deletions first. A file that conflicts has none.
    pub edits: Vec<FileEdit>,
    pub warnings: Vec<Warning>,
    /// What the fix's code uses and the target lacks. The files that use it conflict.
    pub missing: BTreeSet<MissingName>,
    /// The names that the fix's code adds to the target.
    pub introduced: BTreeSet<String>,
}

impl Step {
    pub fn is_whole(&self) -> bool {
        self.files.iter().all(|file| file.state != PortState::Conflict)
    }
}

/// Holds the target in memory, with the commits that were ported so far.
pub struct Porter<'a> {
    blobs: &'a dyn Blobs,
    /// The target's files. The blob ids of those in `written` are out of date.
    target: FileListing,
    written: BTreeMap<BString, File>,
    excluded: &'a [BString],
}

/// What porting one file of the fix would do.
#[derive(Default)]
struct Plan {
    writes: BTreeMap<BString, Option<File>>,
    adaptations: BTreeSet<Adaptation>,
    rejected: Vec<RejectedHunk>,
    lacking: BTreeSet<String>,
}

type Refusal = &'static str;

impl<'a> Porter<'a> {
    /// Changes to the `excluded` files and folders are left out.
    pub fn new(blobs: &'a dyn Blobs, target: FileListing, excluded: &'a [BString]) -> Self {
        Self { blobs, target, written: BTreeMap::new(), excluded }
    }

    /// Ports the difference between a commit's parent and the commit.
    pub fn port(&mut self, base: &FileListing, fix: &FileListing) -> Step {
        let mut step = Step::default();
        let mut originals: BTreeMap<BString, Option<File>> = BTreeMap::new();
        let mut landings = Vec::new();
        for (old, new) in self.changed_files(base, fix) {
            let Some(path) = new.or(old) else { continue };
            let excluded = self.excluded.iter().any(|folder| is_within(path, folder));
            let planned = if excluded { Ok(Plan::default()) } else { self.plan(base, fix, old, new) };
            let planned = planned.and_then(|plan| {
                let shared = plan.writes.keys().any(|path| originals.contains_key(path));
                let moved = plan.adaptations.contains(&Adaptation::MovedFile);
                if shared && moved {
                    Err("another file of the fix has the same counterpart in the target")
                } else {
                    Ok(plan)
                }
            });
            let mut plan = planned.unwrap_or_else(|reason| Plan {
                rejected: vec![RejectedHunk { reason: reason.into(), hunk: String::new() }],
                ..Plan::default()
            });
            plan.writes.retain(|path, file| self.file(path.as_bstr()).ok().as_ref() != Some(file));
            let state = match (PathKind::is_prose(path), plan.rejected.is_empty()) {
                _ if excluded => PortState::LeftOut,
                (true, false) => PortState::LeftOut,
                (_, false) => PortState::Conflict,
                _ if plan.writes.is_empty() => PortState::Present,
                _ => PortState::Ported,
            };
            if state != PortState::Ported {
                plan = Plan { rejected: plan.rejected, ..Plan::default() };
            }
            landings.push(Landing { old, new, homes: plan.writes.keys().cloned().collect(), lacking: plan.lacking });
            step.files.push(PortedFile {
                path: path.to_string(),
                state,
                ported_to: plan.writes.keys().map(ToString::to_string).collect(),
                adaptations: plan.adaptations.into_iter().collect(),
                rejected: plan.rejected,
            });
            for (path, file) in plan.writes {
                originals.entry(path.clone()).or_insert_with(|| self.file(path.as_bstr()).ok().flatten());
                self.write(path, file);
            }
        }
        // Any file of the commit may define a name, so names are checked after all files are written.
        for (at, landing) in landings.iter().enumerate() {
            self.vet(landing, [base, fix], &originals, &mut step, at);
        }
        for (landing, _) in landings.iter().zip(&step.files).filter(|(_, file)| file.state == PortState::Conflict) {
            landing.homes.iter().for_each(|home| self.write(home.clone(), originals[home].clone()));
        }
        for (path, before) in originals {
            let after = self.written.get(&path).cloned();
            step.edits.extend((before != after).then_some(FileEdit { path, before, after }));
        }
        step.edits.sort_by_key(|edit| edit.after.is_some());
        step
    }

    /// The old and the new path of each file that the fix changes. Deletions come first, to make room.
    fn changed_files<'t>(
        &self,
        base: &'t FileListing,
        fix: &'t FileListing,
    ) -> Vec<(Option<&'t BStr>, Option<&'t BStr>)> {
        let mut added: BTreeSet<&BString> = fix.keys().filter(|path| !base.contains_key(*path)).collect();
        let mut changed = Vec::new();
        for (path, entry) in base.iter().filter(|(path, entry)| fix.get(*path) != Some(entry)) {
            let new = fix.contains_key(path).then_some(path.as_bstr()).or_else(|| {
                let candidates = moves::candidates(path, added.iter().copied());
                let read = |other: &BStr| Some(self.read(&fix[other]).ok()?.content);
                moves::same_file(path, &self.read(entry).ok()?.content, candidates, read)
            });
            added.retain(|other| Some(other.as_bstr()) != new);
            changed.push((Some(path.as_bstr()), new));
        }
        changed.extend(added.into_iter().map(|path| (None, Some(path.as_bstr()))));
        changed.sort_by_key(|(_, new)| new.is_some());
        changed
    }

    fn plan(
        &self,
        base: &FileListing,
        fix: &FileListing,
        old: Option<&BStr>,
        new: Option<&BStr>,
    ) -> Result<Plan, Refusal> {
        let mut plan = Plan::default();
        let after = new.map(|new| self.read(&fix[new])).transpose()?;
        let Some(old) = old else {
            let (new, after) = new.zip(after).ok_or("it has no path")?;
            let path = moves::new_file_path(new, base, &self.target);
            plan.adaptations.extend((path != new).then_some(Adaptation::MovedFile));
            self.create(&mut plan, path, after)?;
            return Ok(plan);
        };
        let before = self.read(&base[old])?;
        let path = self.find_file(base, old, &before);
        plan.adaptations.extend(path.filter(|path| *path != old).map(|_| Adaptation::MovedFile));
        let current = path.map(|path| self.file(path)).transpose()?.flatten();
        let Some(after) = after else {
            if current.is_some_and(|file| text::squeezed(&file.content) != text::squeezed(&before.content)) {
                return Err("the fix deletes it, and it is different in the target");
            }
            plan.writes.extend(path.map(|path| (path.into(), None)));
            return Ok(plan);
        };

        let change = Change::new(&before.content, &after.content);
        let mut unplaced: Vec<_> =
            change.edits.iter().map(|edit| (edit.clone(), "the target has no such file".to_owned())).collect();
        if let Some((path, current)) = path.zip(current) {
            let mode = if before.mode == after.mode { current.mode } else { after.mode };
            let content = if current.content == before.content || current.content == after.content {
                unplaced.clear();
                after.content.clone()
            } else if before.content == after.content {
                current.content
            } else if [&before, &after, &current].iter().all(|file| file.is_text()) {
                let merged = change.merge(&change.edits, path, &current.content);
                plan.adaptations.extend(merged.adaptations);
                (unplaced, plan.lacking) = (merged.rejected, merged.lacking);
                merged.text.into()
            } else {
                return Err("it is not text, and it is different in the target");
            };
            match new.filter(|new| *new != old && *new != path) {
                Some(new) => {
                    plan.writes.insert(path.into(), None);
                    self.create(&mut plan, moves::new_file_path(new, base, &self.target), File { mode, content })?;
                }
                None => drop(plan.writes.insert(path.into(), Some(File { mode, content }))),
            }
        } else if !before.is_text() || unplaced.is_empty() {
            return Err("the target has no such file");
        }
        self.follow_moved_code(&mut plan, base, old, &change, unplaced);
        Ok(plan)
    }

    fn create(&self, plan: &mut Plan, path: BString, file: File) -> Result<(), Refusal> {
        if self.target.keys().any(|other| *other != path && (is_within(other, &path) || is_within(&path, other))) {
            return Err("the target has a file where it needs a folder, or a folder in its place");
        }
        if self.file(path.as_bstr())?.is_some_and(|current| current.content != file.content) {
            return Err("the fix adds it, and the target has a different file there");
        }
        plan.writes.insert(path, Some(file));
        Ok(())
    }

    fn find_file<'p>(&'p self, base: &FileListing, path: &'p BStr, file: &File) -> Option<&'p BStr> {
        if self.target.contains_key(path) {
            return Some(path);
        }
        let candidates = moves::candidates(path, self.target.keys().filter(|other| !base.contains_key(*other)));
        moves::same_file(path, &file.content, candidates, |other| Some(self.file(other).ok()??.content))
    }

    /// Looks in other files for the code of the edits that did not apply to their own file.
    fn follow_moved_code(
        &self,
        plan: &mut Plan,
        base: &FileListing,
        path: &BStr,
        change: &Change,
        edits: Vec<(Edit, String)>,
    ) {
        let searched = !edits.is_empty() && matches!(PathKind::of(path), PathKind::Source | PathKind::Test);
        let differs = |(other, entry): &(&BString, &Entry)| {
            searched && base.get(*other) != Some(entry) && *other != path && PathKind::of(other) == PathKind::of(path)
        };
        let fingerprint = |file: File| Fingerprint::of(&text::lines(&file.content));
        let around =
            |edit: &Edit| &change.base[edit.old.start.saturating_sub(5)..(edit.old.end + 5).min(change.base.len())];
        // Looking for a few words is much quicker than taking every file's fingerprint.
        let words = Vec::from_iter(edits.iter().map(|(edit, _)| moves::longest_words(around(edit))));
        let may_hold = |file: &File| {
            let has_half = |words: &Vec<&[u8]>| {
                2 * words.iter().filter(|own| file.content.contains_str(own)).count() >= words.len()
            };
            file.is_text() && words.iter().any(has_half)
        };
        let others: Vec<_> = moves::candidates(path, self.target.iter().filter(differs).map(|(other, _)| other))
            .into_iter()
            .filter(|other| !plan.writes.contains_key(*other))
            .filter_map(|other| Some((other, fingerprint(self.file(other).ok()?.filter(may_hold)?))))
            .collect();
        let stayed = self.file(path).ok().flatten().map_or_else(|| Fingerprint::of(&[]), fingerprint);
        let mut homes: BTreeMap<&BStr, Vec<Edit>> = BTreeMap::new();
        for (edit, reason) in edits {
            let code = Fingerprint::of(around(&edit)).without(&stayed);
            // If the base has this code in that file too, it is a duplicate that the fix left alone, and not moved
            // code.
            let is_copy = |other: &BStr| {
                let beside = base.get(other).and_then(|entry| self.read(entry).ok());
                beside.is_some_and(|file| code.found_in(&fingerprint(file)) >= 0.5)
            };
            let scored = others.iter().map(|(other, lines)| (*other, code.found_in(lines)));
            let likely = scored.filter(|&(other, found)| code.lines() >= 3 && found >= 0.7 && !is_copy(other));
            match moves::clear_winner(likely.collect()) {
                Some(home) => homes.entry(home).or_default().push(edit),
                None => plan.rejected.push(change.rejection(&edit, reason)),
            }
        }
        for (home, edits) in homes {
            let Ok(Some(current)) = self.file(home) else { unreachable!("it was read above") };
            let merged = change.merge(&edits, home, &current.content);
            plan.adaptations.extend(merged.adaptations.into_iter().chain([Adaptation::MovedCode]));
            plan.lacking.extend(merged.lacking);
            plan.rejected.extend(merged.rejected.into_iter().map(|(edit, reason)| change.rejection(&edit, reason)));
            plan.writes.insert(home.into(), Some(File { content: merged.text.into(), ..current }));
        }
    }

    fn read(&self, entry: &Entry) -> Result<File, Refusal> {
        let content =
            self.blobs.read(&entry.blob).ok_or("it is a submodule, too large, or missing from the repository")?;
        Ok(File { mode: entry.mode, content: content.into() })
    }

    fn file(&self, path: &BStr) -> Result<Option<File>, Refusal> {
        match self.written.get(path) {
            Some(file) => Ok(Some(file.clone())),
            None => self.target.get(path).map(|entry| self.read(entry)).transpose(),
        }
    }

    fn write(&mut self, path: BString, file: Option<File>) {
        match file {
            Some(file) => {
                self.target.insert(path.clone(), Entry { mode: file.mode, blob: [0; 20] });
                self.written.insert(path, file);
            }
            None => {
                self.target.remove(&path);
                self.written.remove(&path);
            }
        }
    }
}

pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    let folder = folder.strip_suffix(b"/").unwrap_or(folder);
    let folder = folder.strip_prefix(b"./").unwrap_or(folder);
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
}
