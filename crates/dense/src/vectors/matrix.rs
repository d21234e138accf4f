//! The local vector store: one append-only file for each [`Space`], memory-mapped and searched exhaustively.
//!
//! A file is [`MAGIC`], the number of dimensions, then rows of a commit's 20 bytes and its unit vector, all
//! little-endian. Readers take no lock: they map whole rows only, and whole rows are never rewritten.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use memmap2::{Mmap, MmapOptions};
use patchsleuth_domain::{CommitId, Neighbour, RepoId};

use crate::vectors::{Among, Space, VectorStoreError, key};

/// Its last byte is the format's version.
const MAGIC: &[u8; 8] = b"PSVECTR1";
const HEADER: usize = MAGIC.len() + size_of::<u32>();

#[derive(Clone)]
pub struct Matrices {
    pub folder: PathBuf,
}

impl Matrices {
    pub async fn add(&self, space: &Space, vectors: Vec<(CommitId, Vec<f32>)>) -> Result<(), VectorStoreError> {
        let path = self.path(space);
        blocking(move || append(&path, &vectors)).await
    }

    pub async fn stored(&self, space: &Space, among: Among<'_>) -> Result<HashSet<CommitId>, VectorStoreError> {
        let (path, only) = (self.path(space), set_of(among));
        blocking(move || {
            let matrix = Matrix::open(&path)?;
            Ok(matrix.iter().flat_map(|matrix| matrix.rows(&only)).map(|(commit, _)| commit).collect())
        })
        .await
    }

    pub async fn count(&self, space: &Space) -> Result<u64, VectorStoreError> {
        let path = self.path(space);
        let rows = |(_, shape): (File, Shape)| ((shape.length - HEADER) / row_size(shape.dimensions)) as u64;
        blocking(move || Ok(Shape::open(&path)?.map_or(0, rows))).await
    }

    pub async fn score(
        &self,
        space: &Space,
        query: Vec<f32>,
        among: Among<'_>,
    ) -> Result<Vec<Neighbour>, VectorStoreError> {
        let (path, only) = (self.path(space), set_of(among));
        blocking(move || {
            let Some(matrix) = Matrix::open(&path)? else { return Ok(Vec::new()) };
            matrix.shape.expect(query.len())?;
            let mut seen = HashSet::new();
            let latest = matrix.rows(&only).rev().filter(|(commit, _)| seen.insert(*commit));
            Ok(latest.map(|(commit, vector)| Neighbour { commit, cosine: dot(vector, &query) }).collect())
        })
        .await
    }

    pub async fn remove(&self, repository: &RepoId) -> Result<(), VectorStoreError> {
        match tokio::fs::remove_dir_all(self.folder.join(key(&repository.0))).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn path(&self, space: &Space) -> PathBuf {
        self.folder.join(key(&space.repository.0)).join(key(space.model.as_bytes())).with_extension("matrix")
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, VectorStoreError> + Send + 'static,
) -> Result<T, VectorStoreError> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}

fn set_of(among: Among) -> Option<HashSet<CommitId>> {
    match among {
        Among::All => None,
        Among::Only(commits) => Some(commits.iter().copied().collect()),
    }
}

#[derive(Clone, Copy)]
struct Shape {
    dimensions: usize,
    /// The file's length up to the last whole row. Anything after that is a write in progress, or an interrupted one.
    length: usize,
}

impl Shape {
    /// Returns `None` for a file that is missing, damaged or in another format, since vectors can be computed again.
    fn open(path: &Path) -> io::Result<Option<(File, Self)>> {
        let mut header = [0; HEADER];
        let file = match File::open(path).and_then(|mut file| file.read_exact(&mut header).map(|()| file)) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof) => {
                return Ok(None);
            }
            file => file?,
        };
        let Some(&[a, b, c, d]) = header.strip_prefix(MAGIC) else { return Ok(None) };
        let dimensions = u32::from_le_bytes([a, b, c, d]) as usize;
        let length = file.metadata()?.len() as usize;
        let length = length - length.saturating_sub(HEADER) % row_size(dimensions);
        Ok(Some((file, Self { dimensions, length })))
    }

    fn expect(self, given: usize) -> Result<(), VectorStoreError> {
        if given == self.dimensions {
            Ok(())
        } else {
            Err(VectorStoreError::Dimensions { stored: self.dimensions, given })
        }
    }
}

fn row_size(dimensions: usize) -> usize {
    size_of::<CommitId>() + dimensions * size_of::<f32>()
}

struct Matrix {
    shape: Shape,
    bytes: Mmap,
}

impl Matrix {
    fn open(path: &Path) -> io::Result<Option<Self>> {
        let Some((file, shape)) = Shape::open(path)? else { return Ok(None) };
        // SAFETY: writers only append, cut off a partial last row, or replace the file by a rename.
        let bytes = unsafe { MmapOptions::new().len(shape.length).map(&file)? };
        Ok(Some(Self { shape, bytes }))
    }

    fn rows(&self, only: &Option<HashSet<CommitId>>) -> impl DoubleEndedIterator<Item = (CommitId, &[u8])> {
        let rows = self.bytes[HEADER..].chunks_exact(row_size(self.shape.dimensions));
        rows.filter_map(<[u8]>::split_first_chunk)
            .map(|(commit, vector)| (CommitId(*commit), vector))
            .filter(move |(commit, _)| only.as_ref().is_none_or(|only| only.contains(commit)))
    }
}

fn append(path: &Path, vectors: &[(CommitId, Vec<f32>)]) -> Result<(), VectorStoreError> {
    let dimensions = vectors.first().map_or(0, |(_, vector)| vector.len());
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    let shape = match Shape::open(path)? {
        Some((_, shape)) => shape,
        None => {
            let mut fresh = tempfile::NamedTempFile::new_in(folder)?;
            fresh.write_all(&[&MAGIC[..], &(dimensions as u32).to_le_bytes()].concat())?;
            fresh.persist(path).map_err(io::Error::from)?;
            Shape { dimensions, length: HEADER }
        }
    };
    shape.expect(dimensions)?;
    let rows = vectors
        .iter()
        .flat_map(|(commit, vector)| commit.0.into_iter().chain(vector.iter().flat_map(|value| value.to_le_bytes())));
    let mut file = File::options().append(true).open(path)?;
    file.set_len(shape.length as u64)?;
    file.write_all(&rows.collect::<Vec<u8>>())?;
    Ok(file.sync_data()?)
}

/// The dot product. It keeps eight partial sums, because the compiler may not reorder a single float sum to vectorise
/// it.
fn dot(stored: &[u8], query: &[f32]) -> f32 {
    let ((stored, stored_rest), (query, query_rest)) =
        (stored.as_chunks::<4>().0.as_chunks::<8>(), query.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (stored, query) in stored.iter().zip(query) {
        for lane in 0..8 {
            sums[lane] += f32::from_le_bytes(stored[lane]) * query[lane];
        }
    }
    let rest = stored_rest.iter().zip(query_rest).map(|(stored, query)| f32::from_le_bytes(*stored) * query);
    sums.into_iter().chain(rest).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commits(path: &Path) -> Vec<u8> {
        Matrix::open(path)
            .unwrap()
            .iter()
            .flat_map(|matrix| matrix.rows(&None))
            .map(|(commit, _)| commit.0[0])
            .collect()
    }

    #[test]
    fn a_write_cut_short_at_any_byte_loses_only_its_own_row() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("m.matrix");
        let row = |number| (CommitId([number; 20]), vec![0.6, 0.8]);
        append(&path, &[row(1), row(2)]).unwrap();
        let whole = fs::read(&path).unwrap();
        for length in 0..=whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            let kept = &[1, 2][..length.saturating_sub(HEADER) / row_size(2)];
            assert_eq!(commits(&path), kept);
            append(&path, &[row(3)]).unwrap();
            assert_eq!(commits(&path), [kept, &[3]].concat());
        }
    }
}
