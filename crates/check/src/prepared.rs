//! A fix that is ready to be looked for: a plain value, built once.

use std::{collections::BTreeSet, sync::Arc};

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use patchsleuth_domain::{CommitId, Doubt};
use patchsleuth_syntax::{ItemKind, bare_name};
use serde::{Deserialize, Serialize};

use crate::{
    Draft, FixedRelease, ParseCache, Recent, ReleaseKind, SourceFile,
    draft::{DraftFile, FixCommit},
    found::Reading,
    known::Known,
    paths::{family, file_name, is_named_after, is_set_aside, overlap},
    place::{Place, Sighting},
    release,
    source::is_telling,
};

/// More places than this are a release or a rewrite.
const MAX_PLACES: usize = 1500;
const SAMPLE: usize = 96;
/// The share of a file's statements that makes a file at another path a copy of it.
const SAME_FILE: f64 = 0.3;

#[derive(Serialize, Deserialize)]
pub struct PreparedFix {
    /// The commit that it was grown from.
    pub pick: CommitId,
    pub parts: Vec<FixCommit>,
    pub(crate) files: Vec<PreparedFile>,
    /// What could not be read of the fix itself.
    pub gaps: Vec<Doubt>,
    /// Hashes of the names of upstream's files in the fix's languages, in order.
    pub(crate) upstream_names: Vec<u32>,
    pub(crate) known: Known,
    /// By the file's number and the content that was judged. A user's own files are remembered only here.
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
    /// Those of them that came between the fix and its release, and so may have taken flawed code along.
    newcomers: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fate {
    Edited,
    /// A new file, which the other places need.
    Added,
    Deleted,
}

/// One file as a release has it.
struct Released {
    path: BString,
    source: Arc<SourceFile>,
    kind: ReleaseKind,
    namesakes: Vec<BString>,
}

impl Draft {
    /// `upstream` lists the tree that the fix was made in.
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
            known: Known::default(),
            readings: Recent::default(),
        };
        // Most copies are one of the versions that have just been parsed.
        for (number, (draft, released)) in versions.into_iter().enumerate() {
            for source in [&draft.first, &draft.last].into_iter().chain(released.iter().map(|own| &own.source)) {
                fix.known.keep_reading(number, &fix.read(number, source));
            }
        }
        fix
    }
}

pub(crate) fn name_hash(path: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(file_name(path)) as u32
}

fn sample(sources: [&SourceFile; 2]) -> Vec<u64> {
    // Unrelated files import the same things.
    let statements = sources.into_iter().map(SourceFile::code).flat_map(|code| {
        code.statements.iter().filter(|own| is_telling(own) && code.items[own.item].kind != ItemKind::Import)
    });
    statements.map(|own| own.digest).collect::<BTreeSet<u64>>().into_iter().take(SAMPLE).collect()
}

fn is_kin(sample: &[u64], source: &SourceFile) -> bool {
    let own: HashSet<u64> = source.code().statements.iter().map(|own| own.digest).collect();
    sample.iter().filter(|digest| own.contains(digest)).count() as f64 >= SAME_FILE * sample.len().max(1) as f64
}

impl DraftFile {
    /// The file in a release, where it may have moved to another folder.
    fn find_in(
        &self,
        FixedRelease { tree, kind }: FixedRelease,
        upstream: &[BString],
        sources: &ParseCache,
    ) -> Option<Released> {
        let own = &self.paths[0];
        let open = |path: &BString| {
            let source = sources.get(own, &tree.read(path).ok()?);
            let namesakes = tree.paths().iter().filter(|other| file_name(other) == file_name(own)).cloned().collect();
            Some(Released { path: path.clone(), source, kind, namesakes })
        };
        open(own).or_else(|| {
            let is_new = |path: &&BString| is_named_after(path, own) && !upstream.contains(path);
            let mut moved = tree.paths().iter().filter(is_new).filter(|path| !is_set_aside(path)).filter_map(open);
            moved.find(|moved| is_kin(&sample([&self.first, &self.last]), &moved.source))
        })
    }

    fn prepare(&self, upstream: &[BString], releases: &[Released]) -> PreparedFile {
        let mut drafts: Vec<_> = self.places.iter().filter_map(|draft| Some((draft, draft.prepare()?))).collect();
        // With parts from two branches, the last version has only some of the fix.
        let is_whole = drafts.iter().all(|(_, place)| place.proof_in(&self.last).is_some());
        let mut fixed_shapes = Vec::from_iter(is_whole.then(|| self.last.shape()));
        let mut paths: Vec<Vec<u8>> = self.paths.iter().map(|path| path.to_vec()).collect();
        for Released { path, source, kind, .. } in releases {
            let mut is_whole = true;
            for (draft, place) in &mut drafts {
                let state = release::state_in(source, *kind, draft, place);
                // A function that is gone may have moved to another file. A declaration that is gone was dropped.
                is_whole &= state.is_some() || place.name.is_none() && place.flaw_in(source).is_none();
                place.fixed.extend(state.filter(|state| !place.fixed.contains(state)));
            }
            fixed_shapes.extend(is_whole.then(|| source.shape()));
            paths.extend(Some(path.to_vec()).filter(|path| !paths.contains(path)));
        }
        let is_sibling =
            |other: &&BString| !paths.contains(other) && paths.iter().any(|own| is_named_after(other, own));
        let newcomers =
            releases.iter().flat_map(|own| &own.namesakes).filter(is_sibling).filter(|own| !upstream.contains(own));
        PreparedFile {
            newcomers: newcomers.clone().map(|path| path.to_vec()).collect(),
            path: self.paths[0].to_string(),
            fate: match (self.first.text.is_empty(), self.last.text.is_empty()) {
                (_, true) => Fate::Deleted,
                (true, _) => Fate::Added,
                _ => Fate::Edited,
            },
            places: drafts.into_iter().map(|(_, place)| place).collect(),
            fixed_shapes,
            sample: sample([&self.first, &self.last]),
            siblings: upstream.iter().filter(is_sibling).chain(newcomers).map(|path| path.to_vec()).collect(),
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

    pub fn is_newcomer(&self, path: &[u8]) -> bool {
        self.newcomers.iter().any(|own| path.ends_with(own))
    }

    /// Whether a plain text search leaves it open that the file has flawed code.
    pub fn may_be_flawed(&self, text: &[u8]) -> bool {
        let mut flaws = self.places.iter().filter(|place| !place.is_import).flat_map(|place| &place.flaws);
        flaws.any(|flaw| flaw.words.iter().all(|word| text.contains_str(word)))
    }

    /// Whether it has the name of a function that the fix edits.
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

    /// The files that it edits, where upstream has them.
    pub fn paths(&self) -> Vec<BString> {
        self.files.iter().flat_map(|file| &file.paths).map(|path| path.as_bstr().to_owned()).collect()
    }

    /// Whether it has judged more of the repository since this was last asked, and so is worth storing again.
    pub fn has_learnt(&self) -> bool {
        self.known.take_growth()
    }

    pub(crate) fn read(&self, number: usize, source: &SourceFile) -> Arc<Reading> {
        if let Some(known) = self.known.reading(number, source.digest) {
            return known;
        }
        self.readings.get_or((number, source.digest), || {
            let file = &self.files[number];
            let mut sightings: Vec<Sighting> = file.places.iter().map(|place| place.sight(source)).collect();
            let is_known = file.fixed_shapes.contains(&source.shape());
            // Code that has only changed its shape is not gone.
            if file.fate == Fate::Deleted && !is_known {
                sightings.iter_mut().for_each(|sighting| sighting.proved = false);
            }
            Reading { content: source.digest, sightings, is_known, is_kin: is_kin(&file.sample, source) }
        })
    }
}
