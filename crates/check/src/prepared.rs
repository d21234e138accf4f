//! A fix that is ready to be looked for: a plain value, built once.

use std::{collections::BTreeSet, sync::Arc};

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use patchsleuth_domain::{CommitId, Doubt, Language};
use serde::{Deserialize, Serialize};

use crate::{
    Draft, Recent, Source, Sources, Tree,
    draft::DraftFile,
    paths::{file_name, is_named_after, is_set_aside, overlap},
    place::{Place, Sighting},
    release,
    source::is_telling,
};

/// More places than this are a release or a rewrite.
const MAX_PLACES: usize = 1500;
const SAMPLE: usize = 96;
/// The share of a file's statements that makes a file at another path a copy of it.
const SAME_FILE: f64 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part {
    pub commit: CommitId,
    /// Whether the flaw stands without it. The others repair or refine the fix, and a proof needs them too.
    pub required: bool,
}

#[derive(Serialize, Deserialize)]
pub struct PreparedFix {
    /// The commit that it was grown from.
    pub pick: CommitId,
    pub parts: Vec<Part>,
    pub(crate) files: Vec<PreparedFile>,
    /// What could not be read of the fix itself.
    pub gaps: Vec<Doubt>,
    /// By the file's number and the content that was judged.
    #[serde(skip)]
    readings: Recent<(usize, u128), Reading, 4096>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PreparedFile {
    pub path: String,
    /// Every path that it has had, as bytes.
    pub paths: Vec<Vec<u8>>,
    pub fate: Fate,
    pub places: Vec<Place>,
    /// The whole file where it is known to be fixed, without comments and layout.
    fixed_shapes: Vec<u64>,
    sample: Vec<u64>,
    /// Upstream's other files with a like name. They are no copies of this one.
    siblings: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fate {
    Edited,
    /// New code, which the other places need.
    Added,
    Deleted,
}

/// One file of a tree, judged.
pub(crate) struct Reading {
    /// One for each place.
    pub sightings: Vec<Sighting>,
    /// Whether it is a known fixed version of the file, token for token.
    pub is_known: bool,
    /// Whether it has much of the same code.
    pub is_kin: bool,
}

impl Draft {
    /// `upstream` lists the tree that the fix was made in. `release` is the first on this line to have the fix.
    pub fn prepare(mut self, upstream: &[BString], release: Option<&dyn Tree>, sources: &Sources) -> PreparedFix {
        if self.files.iter().map(|file| file.places.len()).sum::<usize>() > MAX_PLACES {
            self.note_gap(format!("the fix edits over {MAX_PLACES} places, which is too many to look for"));
            self.files.clear();
        }
        let released: Vec<_> = self.files.iter().map(|file| file.find_in(release?, upstream, sources)).collect();
        Source::parse_all(released.iter().flatten().map(|(_, source)| source));
        let files = self.files.iter().zip(released).map(|(file, released)| file.prepare(upstream, released));
        let files = files.filter(|file| !file.places.is_empty()).collect();
        PreparedFix { pick: self.pick, parts: self.parts, files, gaps: self.gaps, readings: Recent::default() }
    }
}

fn sample(sources: [&Source; 2]) -> Vec<u64> {
    let statements = sources.into_iter().flat_map(|source| &source.code().statements).filter(|own| is_telling(own));
    statements.map(|own| own.digest).collect::<BTreeSet<u64>>().into_iter().take(SAMPLE).collect()
}

fn is_kin(sample: &[u64], source: &Source) -> bool {
    let own: HashSet<u64> = source.code().statements.iter().map(|own| own.digest).collect();
    sample.iter().filter(|digest| own.contains(digest)).count() as f64 >= SAME_FILE * sample.len().max(1) as f64
}

impl DraftFile {
    /// The file in a release, where it may have moved to another folder.
    fn find_in(&self, release: &dyn Tree, upstream: &[BString], sources: &Sources) -> Option<(BString, Arc<Source>)> {
        let own = &self.paths[0];
        let open = |path: &BString| Some((path.clone(), sources.get(own, &release.read(path).ok()?)));
        open(own).or_else(|| {
            let is_new = |path: &&BString| file_name(path) == file_name(own) && !upstream.contains(path);
            let mut moved = release.paths().iter().filter(is_new).filter(|path| !is_set_aside(path)).filter_map(open);
            moved.find(|(_, source)| is_kin(&sample([&self.first, &self.last]), source))
        })
    }

    fn prepare(&self, upstream: &[BString], released: Option<(BString, Arc<Source>)>) -> PreparedFile {
        let (mut places, mut all_released) = (Vec::new(), true);
        for (draft, mut place) in self.places.iter().filter_map(|draft| Some((draft, draft.prepare()?))) {
            let state = released.as_ref().and_then(|(_, release)| release::state_in(release, draft, &place));
            all_released &= state.is_some();
            place.fixed.extend(state.filter(|state| !place.fixed.contains(state)));
            places.push(place);
        }
        // With parts from two branches, the last version has only some of the fix.
        let last = Some(&self.last).filter(|last| places.iter().all(|place| place.proof_in(last).is_some()));
        let release = released.as_ref().filter(|_| all_released).map(|(_, source)| source);
        let mut paths: Vec<Vec<u8>> = self.paths.iter().map(|path| path.to_vec()).collect();
        paths.extend(released.as_ref().map(|(path, _)| path.to_vec()).filter(|path| !paths.contains(path)));
        let is_sibling =
            |other: &&BString| !paths.contains(other) && paths.iter().any(|own| is_named_after(other, own));
        PreparedFile {
            path: self.paths[0].to_string(),
            fate: match (self.first.text.is_empty(), self.last.text.is_empty()) {
                (_, true) => Fate::Deleted,
                (true, _) if Language::of(&self.paths[0]).is_some() => Fate::Added,
                _ => Fate::Edited,
            },
            places,
            fixed_shapes: last.into_iter().chain(release).map(|source| source.shape()).collect(),
            sample: sample([&self.first, &self.last]),
            siblings: upstream.iter().filter(is_sibling).map(|path| path.to_vec()).collect(),
            paths,
        }
    }
}

impl PreparedFile {
    /// Whether the path fits another of upstream's files better than this one.
    pub fn is_sibling(&self, path: &[u8]) -> bool {
        let own = self.paths.iter().map(|own| overlap(path, own)).max();
        self.paths.iter().all(|own| own != path)
            && self.siblings.iter().any(|sibling| sibling == path || Some(overlap(path, sibling)) > own)
    }

    /// Whether a plain text search leaves it open that the file has flawed code.
    pub fn may_be_flawed(&self, text: &[u8]) -> bool {
        let mut flaws = self.places.iter().filter(|place| !place.is_import).flat_map(|place| &place.flaws);
        flaws.any(|flaw| flaw.words.iter().all(|word| text.contains_str(word)))
    }

    /// Whether it has the name of a function that the fix edits.
    pub fn is_mentioned(&self, text: &[u8]) -> bool {
        let mut names = self.places.iter().filter_map(|place| place.name.as_deref()?.rsplit(['.', ':']).next());
        names.any(|name| text.contains_str(name))
    }
}

impl PreparedFix {
    /// Whether the commits change nothing but tests, documents, tools, comments and version strings.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.gaps.is_empty()
    }

    /// The files that it edits, where upstream has them.
    pub fn paths(&self) -> Vec<BString> {
        self.files.iter().flat_map(|file| &file.paths).map(|path| path.as_bstr().to_owned()).collect()
    }

    pub(crate) fn read(&self, number: usize, source: &Source) -> Arc<Reading> {
        self.readings.get_or((number, source.digest), || {
            let file = &self.files[number];
            let mut sightings: Vec<Sighting> = file.places.iter().map(|place| place.sight(source)).collect();
            let is_known = file.fixed_shapes.contains(&source.shape());
            // Code that has only changed its shape is not gone.
            if file.fate == Fate::Deleted && !is_known {
                sightings.iter_mut().for_each(|sighting| sighting.proved = false);
            }
            Reading { sightings, is_known, is_kin: is_kin(&file.sample, source) }
        })
    }
}
