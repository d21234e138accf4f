//! The files at one commit, with their terms, and the history that led there.

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{CommitId, PathKind};
use patchsleuth_history::{Entry, ObjectId, Objects};
use patchsleuth_index::{BlobTerms, Error, FileTerms, Generation, Ordinal, Store, TermId, bm25::idf};

const MAX_FILES: usize = 500_000;
const K1: f32 = 1.2;
const B: f32 = 0.75;

pub struct Revision<'a> {
    /// The index as of this revision, so that later commits cannot affect any statistic.
    pub(crate) past: Generation,
    /// The text files, in order of path.
    pub(crate) files: Vec<File<'a>>,
    /// How many files are left out because the repository lacks their content.
    pub missing: usize,
}

pub(crate) struct File<'a> {
    pub path: BString,
    pub kind: PathKind,
    pub blob: ObjectId,
    pub terms: BlobTerms<'a>,
}

impl File<'_> {
    /// The folder, the name up to its first dot, and the extension.
    pub fn parts(&self) -> (&[u8], &[u8], &[u8]) {
        let (folder, name) = self.path.rsplit_once_str("/").unwrap_or((b"", &self.path));
        let stem = name.split_str(".").find(|part| !part.is_empty()).unwrap_or(name);
        (folder, stem, name.rsplit_once_str(".").map_or(&[], |(_, extension)| extension))
    }
}

/// BM25's term-frequency factor, for a text that is `length` times as long as the average.
pub(crate) fn saturated(count: f32, length: f32) -> f32 {
    count / (count + K1 * (1.0 - B + B * length))
}

fn searched_files(objects: &mut Objects, commit: CommitId) -> Result<Vec<(BString, Entry)>, Error> {
    let tree = objects.commit(commit)?.tree;
    let mut files = objects.files(tree, MAX_FILES)?;
    files.retain(|(path, entry)| {
        !entry.is_submodule() && !entry.is_symlink() && PathKind::of(path) != PathKind::Generated
    });
    files.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(files)
}

/// Indexes the commit's files that are not indexed yet, and returns how many there were.
pub fn index_files(store: &Store, objects: &mut Objects, commit: CommitId) -> Result<usize, Error> {
    let blobs = searched_files(objects, commit)?.into_iter().map(|(_, entry)| entry.id);
    Ok(FileTerms::update(store, objects, blobs)?)
}

impl<'a> Revision<'a> {
    /// [`index_files`] must have run for the commit.
    pub fn open(
        generation: &Generation,
        terms: &'a FileTerms,
        objects: &mut Objects,
        at: Ordinal,
    ) -> Result<Self, Error> {
        let (mut files, mut missing) = (Vec::new(), 0);
        for (path, entry) in searched_files(objects, generation.graph().id(at))? {
            match terms.of(entry.id) {
                Some(terms) if terms.length > 0 => {
                    files.push(File { kind: PathKind::of(&path), path, blob: entry.id, terms })
                }
                Some(_) => {}
                None => missing += 1,
            }
        }
        Ok(Self { past: generation.rewound(at)?, files, missing })
    }

    pub fn path(&self, file: usize) -> &BString {
        &self.files[file].path
    }

    pub(crate) fn find(&self, path: &[u8]) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_slice().cmp(path)).ok()
    }

    /// The files that have a term, each with how often.
    pub(crate) fn holders(&self, term: TermId) -> Vec<(usize, f32)> {
        let counts = self.files.iter().map(|file| f32::from(file.terms.count(term)));
        counts.enumerate().filter(|&(_, count)| count > 0.0).collect()
    }

    /// BM25 for every file.
    pub(crate) fn score<'t>(&self, terms: impl IntoIterator<Item = (&'t str, f32)>) -> Vec<f32> {
        let average = self.files.iter().map(|file| file.terms.length as f32).sum::<f32>() / self.files.len() as f32;
        let mut scores = vec![0.0; self.files.len()];
        for (term, weight) in terms {
            let holders = self.holders(TermId::used(term));
            let weight = weight * idf(holders.len() as u32, self.files.len() as u32);
            for (file, count) in holders {
                scores[file] += weight * saturated(count, self.files[file].terms.length as f32 / average);
            }
        }
        scores
    }

    /// For every file, sums `weight * worth(n)` over the terms that it has, where `n` is how many source files have the
    /// term.
    pub(crate) fn tally(&self, terms: impl IntoIterator<Item = (TermId, f32)>, worth: impl Fn(u32) -> f32) -> Vec<f32> {
        let mut sums = vec![0.0; self.files.len()];
        for (term, weight) in terms {
            let holders = self.holders(term);
            let shipped = holders.iter().filter(|(file, _)| self.files[*file].kind == PathKind::Source).count();
            holders.iter().for_each(|(file, _)| sums[*file] += weight * worth(shipped.max(1) as u32));
        }
        sums
    }
}
