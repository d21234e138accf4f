//! Finds every copy of a fix's files in a tree, and says what they prove.

use std::sync::Arc;

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{Doubt, Language, PathKind, Presence};

use crate::{
    ParseCache, PreparedFix, SourceFile, SourceTree, Unread,
    found::FoundFile,
    guess::Lean,
    paths::{family, file_name, is_named_after, is_same_path, is_test_or_backup, same_language_files},
    place::{Place, PlaceResult},
    prepared::FileFate,
};

/// If more files than this have the wanted name, as with `index.js`, a text search picks the ones to parse.
const MAX_PARSED_SAME_NAMES: usize = 8;
/// How many files with similar paths are read to find code that has moved.
const MAX_NEAR: usize = 40;
/// How many files are read to show that flawed code is nowhere in the tree.
const MAX_READ: usize = 5000;
/// How many files with unrelated names are searched for flawed code.
const MAX_STRAYS: usize = 1000;

/// The result of comparing one tree with one prepared fix.
pub struct Survey {
    pub fix: Arc<PreparedFix>,
    pub(crate) copies: Vec<FoundFile>,
    pub(crate) unread: Vec<(BString, Unread)>,
    /// Whether [`Self::sweep`] has searched the whole tree for flawed code that moved to another file.
    swept: bool,
}

/// One place of the fix in one file of the tree, with its result.
#[derive(Clone, Copy)]
pub(crate) struct Spot<'a> {
    pub found: &'a FoundFile,
    pub place: &'a Place,
    pub result: &'a PlaceResult,
}

impl Spot<'_> {
    pub fn is_proved(&self) -> bool {
        self.found.result.is_known || self.result.proved
    }
}

impl Survey {
    pub fn of(fix: Arc<PreparedFix>, tree: &dyn SourceTree, sources: &ParseCache) -> Self {
        if let Some(copies) = tree.identity().and_then(|tree| fix.known.copies(&tree)) {
            return Self { fix, copies, unread: Vec::new(), swept: false };
        }
        let unlisted = tree.paths().iter().filter(|path| path.ends_with(b"/") && !is_test_or_backup(path));
        let unread = unlisted.map(|path| (path.clone(), Unread::Link)).collect();
        let mut survey = Self { fix, copies: Vec::new(), unread, swept: false };
        (0..survey.fix.files.len()).for_each(|file| survey.find_copies(file, tree, sources));
        if survey.unread.is_empty() && survey.spots().all(|spot| spot.is_proved() || spot.result.flawed.is_none()) {
            survey.find_moved(tree, sources, MAX_NEAR);
        }
        if survey.is_fixed_so_far() {
            survey.find_strays(tree, sources);
        }
        survey.remember(tree.identity());
        for found in survey.copies.iter().filter(|found| tree.is_upstreams(&found.path)) {
            survey.fix.known.keep_result(found.file, &found.result);
        }
        survey
    }

    /// Caches the survey, unless a file could not be read: it may be readable next time.
    fn remember(&self, tree: Option<String>) {
        if let Some(tree) = tree.filter(|_| self.unread.is_empty()) {
            self.fix.known.keep_copies(tree, &self.copies);
        }
    }

    /// Searches the whole tree for code that is missing from its own file. This is slow, and only a clearance needs it.
    pub fn sweep(&mut self, tree: &dyn SourceTree, sources: &ParseCache) {
        if self.unread.is_empty() && !std::mem::replace(&mut self.swept, true) {
            let name = tree.identity().map(|tree| tree + " swept");
            if let Some(copies) = name.as_ref().and_then(|name| self.fix.known.copies(name)) {
                self.copies = copies;
            } else if self.find_moved(tree, sources, MAX_READ) {
                self.remember(name);
            }
        }
    }

    /// Compares the files that are named like the fix's file at index `number`.
    fn find_copies(&mut self, number: usize, tree: &dyn SourceTree, sources: &ParseCache) {
        let fix = self.fix.clone();
        let file = &fix.files[number];
        let any_path = |test: &dyn Fn(&[u8]) -> bool| file.paths.iter().any(|own| test(own));
        let (mut named, mut texts) = (Vec::new(), Vec::new());
        for path in tree.paths() {
            if any_path(&|own| own.strip_prefix(path.as_slice()).is_some_and(|rest| rest.starts_with(b"/"))) {
                self.unread.push((path.clone(), Unread::Link));
            } else if any_path(&|own| is_named_after(path, own) && (path == own || !is_test_or_backup(path))) {
                // Upstream's own build output and vendored code ship too, and may be stale.
                let stale =
                    matches!(PathKind::of(path), PathKind::Generated | PathKind::Vendored) || file.is_newcomer(path);
                let sibling = file.is_sibling(path);
                let same_name = !sibling && any_path(&|own| file_name(path) == file_name(own));
                named.extend((!sibling || stale).then_some((path, same_name)));
            }
        }
        self.unread.extend(named.get(MAX_READ).map(|(path, _)| ((*path).clone(), Unread::TooMany)));
        for &(path, same_name) in named.iter().take(MAX_READ) {
            let own = same_name && any_path(&|own| is_same_path(path, own));
            match tree.read(path) {
                Ok(text) => {
                    let likely = same_name && (named.len() <= MAX_PARSED_SAME_NAMES || file.is_mentioned(&text));
                    if own || likely || file.may_be_flawed(&text) {
                        texts.push((path, own, same_name, sources.get(&file.paths[0], &text)));
                    } else {
                        self.add_if_edited_copy(number, path, &text, sources);
                    }
                }
                Err(cause) if cause == Unread::Awaited || !file.is_sibling(path) => {
                    self.unread.push((path.clone(), cause))
                }
                Err(_) => {}
            }
        }
        SourceFile::parse_all(
            texts.iter().map(|text| &text.3).filter(|own| fix.known.result(number, own.digest).is_none()),
        );
        for (path, own, same_name, source) in texts {
            let result = fix.read(number, &source);
            let mut places = file.places.iter().zip(&result.place_results);
            let has_place =
                places.any(|(place, seen)| place.name.is_some() && !place.flaws.is_empty() && seen.is_alike);
            let is_copy = own || !file.is_sibling(path) && (result.is_similar || same_name && has_place);
            self.copies.push(FoundFile { file: number, path: path.clone(), result, is_copy });
        }
    }

    /// Looks for the flawed code under any file name: in bundles, amalgamations, and files that upstream does not have.
    /// From a client's folder it asks only for build output and vendored code, since the rest is the user's own.
    fn find_strays(&mut self, tree: &dyn SourceTree, sources: &ParseCache) {
        let (fix, is_folder) = (self.fix.clone(), !tree.is_at_hand());
        let families: Vec<_> =
            fix.files.iter().map(|file| Language::of(&file.paths[0]).and(family(&file.paths[0]))).collect();
        let is_foreign = |path: &&BString| {
            let is_upstreams = || fix.has_upstream_name(tree, path);
            family(path).is_some()
                && families.contains(&family(path))
                && match PathKind::of(path) {
                    PathKind::Generated => true,
                    PathKind::Vendored => !is_upstreams(),
                    kind => kind == PathKind::Source && !is_folder && !is_upstreams(),
                }
        };
        let mut paths: Vec<&BString> =
            tree.paths().iter().filter(is_foreign).filter(|path| !is_test_or_backup(path)).collect();
        paths.sort_by_key(|path| path.find_iter("/").count());
        for path in paths.into_iter().take(MAX_STRAYS) {
            let text = match tree.read(path) {
                Ok(text) => text,
                Err(cause) => {
                    self.unread.extend((cause == Unread::Awaited).then(|| (path.clone(), cause)));
                    continue;
                }
            };
            for (number, file) in fix.files.iter().enumerate().filter(|(number, _)| families[*number] == family(path)) {
                let is_judged = self.copies.iter().any(|found| found.file == number && found.path == *path);
                if !is_judged && file.may_be_flawed(&text) {
                    let result = fix.read(number, &sources.get(&file.paths[0], &text));
                    let is_copy = file.is_edited_copy(path, &result);
                    self.copies.push(FoundFile { file: number, path: path.clone(), result, is_copy });
                } else if !is_judged {
                    self.add_if_edited_copy(number, path, &text, sources);
                }
            }
        }
    }

    /// Looks in up to `limit` other files for each missing file or function. Returns whether any was missing.
    fn find_moved(&mut self, tree: &dyn SourceTree, sources: &ParseCache, limit: usize) -> bool {
        let (fix, mut searched) = (self.fix.clone(), false);
        for (number, file) in fix.files.iter().enumerate() {
            let is_lost = |spot: Spot| {
                spot.found.file == number && spot.place.name.is_some() && spot.result.lean == Lean::Missing
            };
            let has_copy = self.has_copy(number);
            if file.fate == FileFate::Deleted || has_copy && !self.spots().any(is_lost) {
                continue;
            }
            searched = true;
            let others = same_language_files(&file.paths[0], tree.paths());
            self.unread.extend(others.get(limit).filter(|_| self.swept).map(|&path| (path.clone(), Unread::TooMany)));
            for path in others.into_iter().take(limit) {
                if self.copies.iter().any(|found| found.file == number && found.path == *path) {
                    continue;
                }
                match tree.read(path) {
                    Ok(text) if file.may_be_flawed(&text) || !self.swept && file.is_mentioned(&text) => {
                        let result = fix.read(number, &sources.get(&file.paths[0], &text));
                        let is_copy = !has_copy && result.is_similar && !file.is_sibling(path);
                        self.copies.push(FoundFile { file: number, path: path.clone(), result, is_copy });
                    }
                    Ok(text) if !fix.has_upstream_name(tree, path) => {
                        self.add_if_edited_copy(number, path, &text, sources)
                    }
                    Err(cause) if self.swept || cause == Unread::Awaited => self.unread.push((path.clone(), cause)),
                    _ => {}
                }
            }
        }
        searched
    }

    /// One renamed variable hides the flaw from an exact search, so a file that resembles the fix's is compared too.
    fn add_if_edited_copy(&mut self, number: usize, path: &BString, text: &[u8], sources: &ParseCache) {
        let file = &self.fix.files[number];
        if !file.is_sibling(path) && file.may_be_edited_copy(text) {
            let result = self.fix.read(number, &sources.get(&file.paths[0], text));
            if file.is_edited_copy(path, &result) {
                self.copies.push(FoundFile { file: number, path: path.clone(), result, is_copy: true });
            }
        }
    }

    fn has_copy(&self, file: usize) -> bool {
        self.spots().any(|spot| spot.found.file == file)
    }

    /// The places that count: those in each copy, and those in other files that are flawed or have moved there from a
    /// copy.
    pub(crate) fn spots(&self) -> impl Iterator<Item = Spot<'_>> {
        self.copies.iter().flat_map(move |found| {
            let places = self.fix.files[found.file].places.iter().zip(&found.result.place_results).enumerate();
            places.filter(move |(at, _)| self.counts(found, *at)).map(move |(_, (place, result))| Spot {
                found,
                place,
                result,
            })
        })
    }

    fn counts(&self, found: &FoundFile, at: usize) -> bool {
        let place = &self.fix.files[found.file].places[at];
        let peers = || self.copies.iter().filter(|other| other.file == found.file);
        let is_lost =
            |found: &FoundFile| found.result.place_results[at].lean == Lean::Missing && !found.result.is_known;
        let has_moved_to = |found: &FoundFile| {
            !found.is_copy && found.result.place_results[at].proved && place.name.is_some() && place.shows_code()
        };
        if found.is_copy {
            !is_lost(found) || !peers().any(has_moved_to)
        } else if found.result.place_results[at].flawed.is_some() {
            !place.is_import
        } else {
            has_moved_to(found) && peers().any(|other| other.is_copy && is_lost(other))
        }
    }

    /// The indexes of the fix's files of which nothing was found in the tree.
    pub(crate) fn lacking(&self) -> impl Iterator<Item = usize> {
        (0..self.fix.files.len()).filter(|&file| self.fix.files[file].fate != FileFate::Deleted && !self.has_copy(file))
    }

    /// Whether every place that was found is proved, so that only missing files can prevent a proof.
    pub fn is_fixed_so_far(&self) -> bool {
        let only_imports = self.fix.files.iter().flat_map(|file| &file.places).all(|place| place.is_import);
        let shows = |spot: Spot| {
            let deleted = self.fix.files[spot.found.file].fate == FileFate::Deleted;
            spot.found.result.is_known && !deleted || spot.place.shows_code() && (only_imports || !spot.place.is_import)
        };
        self.was_all_read() && self.spots().all(|spot| spot.is_proved()) && self.spots().any(shows)
    }

    pub fn was_all_read(&self) -> bool {
        self.unread.is_empty() && self.fix.gaps.is_empty()
    }

    /// The proof that the fix is present. A missing file is skipped only after a sweep found its flawed code nowhere.
    pub fn presence(&self) -> Result<Presence, Vec<Doubt>> {
        let skipped = |file: usize| self.swept && self.fix.files[file].fate == FileFate::Edited;
        if self.is_fixed_so_far() && self.lacking().all(skipped) {
            Ok(Presence::FixedState)
        } else {
            Err(self.doubts())
        }
    }

    /// Whether everything was read, and nothing that was found resembles the flawed code.
    pub fn shows_no_flaw(&self) -> bool {
        let is_flawed = |spot: Spot| {
            !spot.is_proved()
                && !spot.place.is_import
                && (spot.result.flawed.is_some() || spot.result.lean == Lean::Flawed)
        };
        self.was_all_read() && !self.spots().any(is_flawed)
    }

    pub(crate) fn lacks_flaw(&self) -> bool {
        self.swept && self.shows_no_flaw()
    }

    /// Whether proving a backport is enough for this fix: the backport must edit every unproved place that the tree
    /// has.
    pub fn is_covered_by(&self, port: &PreparedFix) -> bool {
        let is_edited = |spot: &Spot| {
            let own = &self.fix.files[spot.found.file];
            let same_file = |path: &[u8]| file_name(path) == file_name(&own.paths[0]);
            port.files.iter().any(|file| {
                let mut names = file.places.iter().map(|place| &place.name);
                (spot.place.name.is_some() || same_file(&file.paths[0])) && names.any(|name| *name == spot.place.name)
            })
        };
        let mut open = self.spots().filter(|spot| !spot.is_proved() && !spot.place.is_import);
        self.unread.is_empty()
            && open.all(|spot| spot.result.lean == Lean::Missing && spot.result.flawed.is_none() || is_edited(&spot))
    }

    /// For each unproved place, returns upstream's path for its file and the lines that were found.
    pub fn unproved(&self) -> impl Iterator<Item = (&[u8], &[String])> {
        let open = self.spots().filter(|spot| !spot.is_proved());
        open.map(|spot| (&self.fix.files[spot.found.file].paths[0][..], &spot.result.quote[..]))
    }
}
