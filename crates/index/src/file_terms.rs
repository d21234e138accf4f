//! Stores the terms of files by blob, so that each blob is read once however many revisions contain it.
//!
//! A revision is searched by looking up the query's terms in each of its blobs. So there are no postings to filter, and
//! the statistics are exactly those of the revision.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;
use bytemuck::{Pod, Zeroable};
use patchsleuth_history::{ObjectId, Objects, Unreadable, is_binary};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    Store,
    bundle::{Bundle, Column, Draft, damaged},
    definition::defined_name,
    terms::{MAX_BLOB_BYTES, MAX_LINE_BYTES, Terms},
};

/// Limits the memory needed to write one part (one file of this store).
const MAX_PART_TERMS: usize = 8 << 20;
/// From this many parts on, a new part absorbs the smallest ones.
const MAX_PARTS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TermId(u32);

impl TermId {
    pub fn used(term: &str) -> Self {
        Self(xxh3_64(term.as_bytes()) as u32)
    }

    /// Returns the id of the term as a definition: the whole name of a function, class or macro that a file defines.
    pub fn defined(term: &str) -> Self {
        Self(xxh3_64_with_seed(term.as_bytes(), 1) as u32)
    }
}

/// The terms of one blob. Binary and very large blobs have none.
#[derive(Debug, Clone, Copy, Default)]
pub struct BlobTerms<'a> {
    pub length: u32,
    terms: &'a [u32],
    counts: &'a [u16],
}

impl BlobTerms<'_> {
    pub fn count(&self, term: TermId) -> u16 {
        self.terms.binary_search(&term.0).map_or(0, |at| self.counts[at])
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Record {
    blob: [u8; 20],
    start: u32,
    end: u32,
    length: u32,
}

struct Part {
    path: PathBuf,
    /// Sorted by blob id.
    records: Column<Record>,
    terms: Column<u32>,
    counts: Column<u16>,
}

impl Part {
    fn open(path: &Path) -> io::Result<Self> {
        let bundle = Bundle::open(&File::open(path)?)?;
        let (terms, counts) = (bundle.column("terms")?, bundle.column("counts")?);
        let part = Self { path: path.into(), records: bundle.column("records")?, terms, counts };
        if part.terms.len() == part.counts.len() { Ok(part) } else { Err(damaged("its columns differ in length")) }
    }

    fn read(&self, record: &Record) -> Option<BlobTerms<'_>> {
        let range = record.start as usize..record.end as usize;
        Some(BlobTerms { length: record.length, terms: self.terms.get(range.clone())?, counts: &self.counts[range] })
    }
}

pub struct FileTerms {
    /// The largest first.
    parts: Vec<Part>,
    unusable: Vec<PathBuf>,
}

impl FileTerms {
    pub fn open(store: &Store) -> Self {
        let (mut parts, mut unusable) = (Vec::new(), Vec::new());
        for path in folder(store).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            match Part::open(&path) {
                Ok(part) => parts.push(part),
                Err(_) => unusable.push(path),
            }
        }
        parts.sort_by_key(|part| std::cmp::Reverse(part.terms.len()));
        Self { parts, unusable }
    }

    /// Returns the blob's terms, or `None` if it has not been indexed.
    pub fn of(&self, blob: ObjectId) -> Option<BlobTerms<'_>> {
        self.parts.iter().find_map(|part| {
            let at = part.records.binary_search_by(|record| record.blob[..].cmp(blob.as_bytes())).ok()?;
            part.read(&part.records[at])
        })
    }

    /// Indexes the blobs that are new, and returns their number. A blob that is missing from git is retried on a later
    /// call.
    pub fn update(
        store: &Store,
        objects: &mut Objects,
        blobs: impl IntoIterator<Item = ObjectId>,
    ) -> io::Result<usize> {
        let known = Self::open(store);
        let mut wanted: Vec<_> = blobs.into_iter().filter(|&blob| known.of(blob).is_none()).collect();
        if wanted.is_empty() {
            return Ok(0);
        }
        let _lock = store.lock()?;
        let (known, folder) = (Self::open(store), folder(store));
        fs::create_dir_all(&folder)?;
        known.unusable.iter().try_for_each(fs::remove_file)?;
        wanted.sort_unstable();
        wanted.dedup();
        let (mut draft, mut added) = (PartDraft::default(), 0);
        for blob in wanted.into_iter().filter(|&blob| known.of(blob).is_none()) {
            let content = match objects.blob(blob, MAX_BLOB_BYTES) {
                Err(Unreadable::Missing(_)) => continue,
                read => read.ok().filter(|content| !is_binary(content)).unwrap_or_default(),
            };
            draft.add_text(std::array::from_fn(|at| blob.as_bytes()[at]), &content);
            added += 1;
            if draft.terms.len() > MAX_PART_TERMS {
                std::mem::take(&mut draft).save(&folder)?;
            }
        }
        let small = known.parts.iter().skip(MAX_PARTS / 2).filter(|part| part.terms.len() < MAX_PART_TERMS / 4);
        let absorbed: Vec<_> = small.filter(|_| added > 0 && known.parts.len() >= MAX_PARTS).collect();
        for part in &absorbed {
            part.records.iter().for_each(|record| draft.add(record.blob, part.read(record).unwrap_or_default()));
        }
        draft.save(&folder)?;
        absorbed.iter().try_for_each(|part| fs::remove_file(&part.path))?;
        Ok(added)
    }
}

fn folder(store: &Store) -> PathBuf {
    store.folder().join("files")
}

#[derive(Default)]
struct PartDraft {
    records: Vec<Record>,
    terms: Vec<u32>,
    counts: Vec<u16>,
}

impl PartDraft {
    fn add_text(&mut self, blob: [u8; 20], text: &[u8]) {
        let (mut all, mut name, mut ids) = (Terms::default(), Terms::default(), Vec::new());
        for line in text.lines().filter(|line| line.len() <= MAX_LINE_BYTES) {
            all.add_text(line);
            if let Some(defined) = defined_name(line) {
                name.clear();
                name.add_text(defined);
                ids.extend(name.iter().last().map(TermId::defined));
            }
        }
        ids.extend(all.iter().map(TermId::used));
        ids.sort_unstable();
        let runs = ids.chunk_by(|a, b| a == b).map(|run| (run[0].0, u16::try_from(run.len()).unwrap_or(u16::MAX)));
        let (terms, counts): (Vec<_>, Vec<_>) = runs.unzip();
        self.add(blob, BlobTerms { length: all.count() as u32, terms: &terms, counts: &counts });
    }

    fn add(&mut self, blob: [u8; 20], found: BlobTerms<'_>) {
        let start = self.terms.len() as u32;
        self.terms.extend(found.terms);
        self.counts.extend(found.counts);
        self.records.push(Record { blob, start, end: self.terms.len() as u32, length: found.length });
    }

    fn save(mut self, folder: &Path) -> io::Result<()> {
        if self.records.is_empty() {
            return Ok(());
        }
        self.records.sort_unstable_by_key(|record| record.blob);
        let name = format!("{:016x}.terms", xxh3_64(bytemuck::cast_slice(&self.records)));
        let draft = Draft::default().with("records", &self.records).with("terms", &self.terms);
        draft.with("counts", &self.counts).save(&folder.join(name))
    }
}
