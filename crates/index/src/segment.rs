//! A segment: the facts of some commits and a tantivy segment of their terms, in one bundle.

use std::{
    fs::File,
    io,
    path::Path,
    sync::{Arc, OnceLock},
};

use tantivy::{
    Directory, Index, InvertedIndexReader, SegmentReader, Term,
    directory::{
        FileHandle, WatchCallback, WatchHandle, WritePtr,
        error::{DeleteError, OpenReadError, OpenWriteError},
    },
    schema::IndexRecordOption,
};

use crate::{
    Error, Facts,
    bundle::{Bundle, Column, damaged},
};

/// The parts of a commit that are indexed separately.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Subject,
    /// The rest of the message, without sign-off trailers.
    Body,
    Path,
    /// The headers of the changed functions.
    Header,
    /// Lines of source and configuration.
    Added,
    Removed,
    /// Changed lines of tests.
    Test,
    /// Changed lines of documents and changelogs.
    Doc,
    /// See [`Key`](crate::Key).
    Key,
}

impl Field {
    pub const COUNT: usize = Self::Key as usize + 1;
    pub const MESSAGE: &[Self] = &[Self::Subject, Self::Body];
    pub const DIFF: &[Self] = &[Self::Path, Self::Header, Self::Added, Self::Removed, Self::Test, Self::Doc];
}

/// The number of terms that a commit has in each field except `Key`.
pub type Lengths = [u16; Field::Key as usize];

/// A commit that lacked an object when it was indexed.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Lack {
    pub document: u32,
    pub object: [u8; 20],
}

pub struct Segment {
    pub name: String,
    pub facts: Column<Facts>,
    pub lengths: Column<Lengths>,
    pub lacks: Column<Lack>,
    bundle: Bundle,
    fields: OnceLock<tantivy::Result<Vec<Arc<InvertedIndexReader>>>>,
}

impl Segment {
    pub fn open(folder: &Path, name: &str) -> io::Result<Self> {
        let bundle = Bundle::open(&File::open(folder.join(name))?)?;
        let (facts, lengths) = (bundle.column::<Facts>("facts")?, bundle.column::<Lengths>("lengths")?);
        if facts.len() != lengths.len() {
            return Err(damaged("its columns differ in length"));
        }
        Ok(Self {
            name: name.to_owned(),
            facts,
            lengths,
            lacks: bundle.column("lacks")?,
            bundle,
            fields: OnceLock::new(),
        })
    }

    /// Calls `visit` with blocks of the documents that contain the term and, if `record` asks for them, its
    /// frequencies.
    pub fn postings(
        &self,
        field: Field,
        term: &str,
        record: IndexRecordOption,
        mut visit: impl FnMut(&[u32], &[u32]),
    ) -> Result<(), Error> {
        let fields = self.fields.get_or_init(|| self.open_fields()).as_ref().map_err(Clone::clone)?;
        let term = Term::from_field_text(tantivy::schema::Field::from_field_id(field as u32), term);
        if let Some(mut blocks) = fields[field as usize].read_block_postings(&term, record)? {
            while !blocks.docs().is_empty() {
                visit(blocks.docs(), blocks.freqs());
                blocks.advance();
            }
        }
        Ok(())
    }

    fn open_fields(&self) -> tantivy::Result<Vec<Arc<InvertedIndexReader>>> {
        let segments = Index::open(self.bundle.clone())?.searchable_segments()?;
        let reader = SegmentReader::open(segments.first().ok_or_else(|| damaged("it has no terms"))?)?;
        reader.schema().fields().map(|(field, _)| reader.inverted_index(field)).collect()
    }
}

/// Lets tantivy read its files straight from the bundle's mapping.
impl Directory for Bundle {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let bytes = self.bytes(&path.to_string_lossy()).map_err(|_| OpenReadError::FileDoesNotExist(path.into()))?;
        Ok(Arc::new(bytes))
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.get_file_handle(path).is_ok())
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let bytes = self.bytes(&path.to_string_lossy()).map_err(|_| OpenReadError::FileDoesNotExist(path.into()))?;
        Ok(bytes.to_vec())
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        Err(DeleteError::IoError { io_error: Arc::new(read_only()), filepath: path.into() })
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        Err(OpenWriteError::wrap_io_error(read_only(), path.into()))
    }

    fn atomic_write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(read_only())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

fn read_only() -> io::Error {
    io::ErrorKind::ReadOnlyFilesystem.into()
}
