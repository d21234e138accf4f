//! A fix that is ready to be searched for: a plain value that is built once and can be stored.

use std::{collections::BTreeSet, sync::Arc};

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use patchsleuth_domain::{CommitId, Doubt, PathKind};
use patchsleuth_syntax::{ItemKind, bare_name};
use serde::{Deserialize, Serialize};

use crate::{
    Draft, FixedRelease, ParseCache, Recent, ReleaseKind, SourceFile, SourceTree,
    draft::{DraftFile, FixCommit},
    found::FileResult,
    guess::Lean,
    known::ResultCache,
    paths::{family, file_name, is_named_after, is_test_or_backup, overlap},
    place::{Place, PlaceResult},
    release,
    source::is_distinctive,
};

/// A change with more places than this is a release or a rewrite.
const MAX_PLACES: usize = 1500;
/// How many of a file's statements are kept to recognise copies of it.
const SAMPLE: usize = 96;
/// The fraction of those statements that makes a file at another path a copy.
const SAME_FILE: f64 = 0.3;
/// How many of a file's words are kept for a text search for edited copies, and the fewest that can tell anything.
const MAX_WORDS: usize = 32;
const MIN_WORDS: usize = 4;

/// The places that a fix edits, with the states of each that are known to be fixed or flawed.
#[derive(Serialize, Deserialize)]
pub struct PreparedFix {
    /// The commit from which the rest of the fix was found.
    pub pick: CommitId,
    pub parts: Vec<FixCommit>,
    pub(crate) files: Vec<PreparedFile>,
    /// What could not be read of the fix itself. Any gap prevents a proof.
    pub gaps: Vec<Doubt>,
    /// Sorted hashes of the names of upstream's files in the fix's languages.
    upstream_names: Vec<u32>,
    pub(crate) known: ResultCache,
    /// Recent results, keyed by file index and content digest. Results for a user's own files stay here, and never
    /// reach the disk.
    #[serde(skip)]
    results: Recent<(usize, u128), FileResult, 4096>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PreparedFile {
    pub path: String,
    /// Every path that the file has had, as bytes.
    pub paths: Vec<Vec<u8>>,
    pub fate: FileFate,
    pub places: Vec<Place>,
    /// Hashes of the whole file, without comments and layout, in each version that is known to be fixed.
    fixed_shapes: Vec<u64>,
    /// Digests of some distinctive statements, which recognise a copy at another path.
    sample: Vec<u64>,
    /// The longest words of some distinctive statements.
    words: Vec<String>,
    /// Upstream's other files with a similar name. They are not copies of this one.
    siblings: Vec<Vec<u8>>,
    /// The siblings that were added between the fix and its release. Flawed code may have been copied into them.
    newcomers: Vec<Vec<u8>>,
}

/// What the fix does to a file.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileFate {
    Edited,
    /// A new file. The rest of the fix depends on it, so a partial copy may not omit it.
    Added,
    Deleted,
}

/// One of the fix's files, as a fixed release has it.
struct Released {
    path: BString,
    source: Arc<SourceFile>,
    kind: ReleaseKind,
    same_names: Vec<BString>,
}

impl Draft {
    /// Finishes the draft. `upstream` lists the paths of the tree that the fix was made in.
    pub fn prepare(mut self, upstream: &[BString], releases: &[FixedRelease], sources: &ParseCache) -> PreparedFix {
        if self.files.iter().map(|file| file.places.len()).sum::<usize>() > MAX_PLACES {
            self.note_gap(format!("the fix edits over {MAX_PLACES} places, which is too many to look for"));
            self.files.clear();
        }
        let versions = |file: &DraftFile| -> Vec<Released> {
            releases.iter().filter_map(|release| file.find_in(*release, upstream, sources)).collect()
        };
        let released: Vec<Vec<Released>> = self.files.iter().map(versions).collect();
        SourceFile::parse_all(released.iter().flatten().map(|released| &released.source));
        let files = self
            .files
            .iter()
            .zip(&released)
            .map(|(draft, released)| (draft.prepare(upstream, released), (draft, released)));
        let (files, versions): (Vec<_>, Vec<_>) = files.filter(|(file, _)| !file.places.is_empty()).unzip();
        let (parts, gaps) = (self.parts, self.gaps);
        let families: HashSet<_> = files.iter().map(|file: &PreparedFile| family(&file.paths[0])).collect();
        let names = upstream.iter().filter(|path| families.contains(&family(path))).map(|path| name_hash(path));
        let upstream_names = Vec::from_iter(names.collect::<BTreeSet<u32>>());
        let fix = PreparedFix {
            pick: self.pick,
            parts,
            files,
            gaps,
            upstream_names,
            known: ResultCache::default(),
            results: Recent::default(),
        };
        // Most files that will be checked equal one of these versions, so cache their results while they are parsed.
        for (number, (draft, released)) in versions.into_iter().enumerate() {
            for source in [&draft.first, &draft.last].into_iter().chain(released.iter().map(|own| &own.source)) {
                fix.known.keep_result(number, &fix.read(number, source));
            }
        }
        fix
    }
}

fn name_hash(path: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(file_name(path)) as u32
}

fn sample(sources: [&SourceFile; 2]) -> Vec<u64> {
    // Unrelated files import the same things.
    let statements = sources.into_iter().map(SourceFile::code).flat_map(|code| {
        code.statements.iter().filter(|own| is_distinctive(own) && code.items[own.item].kind != ItemKind::Import)
    });
    statements.map(|own| own.digest).collect::<BTreeSet<u64>>().into_iter().take(SAMPLE).collect()
}

fn sample_words(source: &SourceFile) -> Vec<String> {
    let statements = source.code().statements.iter().filter(|own| is_distinctive(own));
    let words = statements.filter_map(|own| source.text[own.word.clone()].to_str().ok());
    // In the order of their hashes, so that they come from all over the file.
    let words: BTreeSet<(u64, &str)> = words.map(|word| (xxhash_rust::xxh3::xxh3_64(word.as_bytes()), word)).collect();
    words.into_iter().take(MAX_WORDS).map(|(_, word)| word.to_owned()).collect()
}

fn is_similar(sample: &[u64], source: &SourceFile) -> bool {
    let own: HashSet<u64> = source.code().statements.iter().map(|own| own.digest).collect();
    sample.iter().filter(|digest| own.contains(digest)).count() as f64 >= SAME_FILE * sample.len().max(1) as f64
}

impl DraftFile {
    /// Finds the file in a release, where it may have moved to another folder.
    fn find_in(
        &self,
        FixedRelease { tree, kind }: FixedRelease,
        upstream: &[BString],
        sources: &ParseCache,
    ) -> Option<Released> {
        let own = &self.paths[0];
        let open = |path: &BString| {
            let source = sources.get(own, &tree.read(path).ok()?);
            let same_names = tree.paths().iter().filter(|other| file_name(other) == file_name(own)).cloned().collect();
            Some(Released { path: path.clone(), source, kind, same_names })
        };
        open(own).or_else(|| {
            let is_new = |path: &&BString| is_named_after(path, own) && !upstream.contains(path);
            let mut moved = tree.paths().iter().filter(is_new).filter(|path| !is_test_or_backup(path)).filter_map(open);
            moved.find(|moved| is_similar(&sample([&self.first, &self.last]), &moved.source))
        })
    }

    fn prepare(&self, upstream: &[BString], releases: &[Released]) -> PreparedFile {
        let mut drafts: Vec<_> = self.places.iter().filter_map(|draft| Some((draft, draft.prepare()?))).collect();
        // If the commits come from two branches, the last version of the file has only some of the fix.
        let is_whole = drafts.iter().all(|(_, place)| place.proof_in(&self.last).is_some());
        let mut fixed_shapes = Vec::from_iter(is_whole.then(|| self.last.shape()));
        let mut paths: Vec<Vec<u8>> = self.paths.iter().map(|path| path.to_vec()).collect();
        for Released { path, source, kind, .. } in releases {
            let mut is_whole = true;
            for (draft, place) in &mut drafts {
                let state = release::state_in(source, *kind, draft, place);
                // A missing function may have moved to another file. A missing declaration was simply dropped.
                is_whole &= state.is_some() || place.name.is_none() && place.flaw_in(source).is_none();
                place.fixed.extend(state.filter(|state| !place.fixed.contains(state)));
            }
            fixed_shapes.extend(is_whole.then(|| source.shape()));
            paths.extend(Some(path.to_vec()).filter(|path| !paths.contains(path)));
        }
        let is_sibling =
            |other: &&BString| !paths.contains(other) && paths.iter().any(|own| is_named_after(other, own));
        let newcomers =
            releases.iter().flat_map(|own| &own.same_names).filter(is_sibling).filter(|own| !upstream.contains(own));
        PreparedFile {
            newcomers: newcomers.clone().map(|path| path.to_vec()).collect(),
            path: self.paths[0].to_string(),
            fate: match (self.first.text.is_empty(), self.last.text.is_empty()) {
                (_, true) => FileFate::Deleted,
                (true, _) => FileFate::Added,
                _ => FileFate::Edited,
            },
            places: drafts.into_iter().map(|(_, place)| place).collect(),
            fixed_shapes,
            sample: sample([&self.first, &self.last]),
            words: sample_words(&self.first),
            siblings: upstream.iter().filter(is_sibling).chain(newcomers).map(|path| path.to_vec()).collect(),
            paths,
        }
    }
}

impl PreparedFile {
    /// Whether the path matches another of upstream's files better than it matches this one.
    pub fn is_sibling(&self, path: &[u8]) -> bool {
        let own = self.paths.iter().map(|own| overlap(path, own)).max();
        self.paths.iter().all(|own| own != path)
            && self.siblings.iter().any(|sibling| sibling == path || Some(overlap(path, sibling)) > own)
    }

    pub fn is_newcomer(&self, path: &[u8]) -> bool {
        self.newcomers.iter().any(|own| path.ends_with(own))
    }

    /// A quick text search. If it returns false, the text has none of this file's flaws, imports aside.
    pub fn may_be_flawed(&self, text: &[u8]) -> bool {
        let mut flaws = self.places.iter().filter(|place| !place.is_import).flat_map(|place| &place.flaws);
        flaws.any(|flaw| flaw.words.iter().all(|word| text.contains_str(word)))
    }

    /// A quick text search for a copy that was edited, so that it has no flaw exactly: it has most of this file's words.
    pub fn may_be_edited_copy(&self, text: &[u8]) -> bool {
        let mut absent = self.words.iter().filter(|word| !text.contains_str(word));
        self.words.len() >= MIN_WORDS && absent.nth(2 * self.words.len() / 5).is_none()
    }

    /// Whether a file under another name is a copy that has some code that the fix edits, and so needs a proof too.
    pub fn is_edited_copy(&self, path: &[u8], result: &FileResult) -> bool {
        // A build wraps its sources, so even fixed code is in no known state there.
        let is_built = PathKind::of(path) == PathKind::Generated;
        let has_place = |(place, seen): (&Place, &PlaceResult)| {
            let is_there = seen.lean != Lean::Missing && !(is_built && seen.lean == Lean::Fixed);
            is_there && !place.is_import && !place.flaws.is_empty()
        };
        result.is_similar && !self.is_sibling(path) && self.places.iter().zip(&result.place_results).any(has_place)
    }

    /// Whether the text has the name of a function that the fix edits.
    pub fn is_mentioned(&self, text: &[u8]) -> bool {
        let mut names = self
            .places
            .iter()
            .filter_map(|place| bare_name(place.name.as_deref()?).trim_end_matches(')').rsplit('(').next());
        names.any(|name| text.contains_str(name))
    }
}

impl PreparedFix {
    /// Whether the commits change nothing but tests, documents, tools, comments and version strings.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.gaps.is_empty()
    }

    /// Upstream's paths for the files that the fix edits.
    pub fn paths(&self) -> Vec<BString> {
        self.files.iter().flat_map(|file| &file.paths).map(|path| path.as_bstr().to_owned()).collect()
    }

    /// Whether the file really has the name of one of upstream's, and is not merely listed under it.
    pub(crate) fn has_upstream_name(&self, tree: &dyn SourceTree, path: &[u8]) -> bool {
        self.upstream_names.binary_search(&name_hash(path)).is_ok() && !tree.is_renamed(path)
    }

    /// Whether new results were cached since the last call, so that the fix is worth storing again.
    pub fn has_learnt(&self) -> bool {
        self.known.take_changed()
    }

    /// Compares a file with the fix's file at index `number`, or returns the cached result.
    pub(crate) fn read(&self, number: usize, source: &SourceFile) -> Arc<FileResult> {
        if let Some(known) = self.known.result(number, source.digest) {
            return known;
        }
        self.results.get_or((number, source.digest), || {
            let file = &self.files[number];
            let mut place_results: Vec<PlaceResult> = file.places.iter().map(|place| place.result_in(source)).collect();
            let is_known = file.fixed_shapes.contains(&source.shape());
            // If the fix deletes a file that is still here, its code may only have been reworded, so nothing in it is
            // proved.
            if file.fate == FileFate::Deleted && !is_known {
                place_results.iter_mut().for_each(|result| result.proved = false);
            }
            FileResult { content: source.digest, place_results, is_known, is_similar: is_similar(&file.sample, source) }
        })
    }
}
