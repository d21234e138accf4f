//! A bundle is an immutable, memory-mapped file of named sections. Segments and generations are both stored as bundles.
//!
//! The sections come first, each aligned to 8 bytes and in the machine's byte order. A JSON table of contents follows,
//! then its length. Opening a bundle verifies its checksum, so that a damaged one is rebuilt and never read.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufWriter, Write},
    marker::PhantomData,
    ops::{Deref, Range},
    path::Path,
};

use bytemuck::Pod;
use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tantivy::directory::OwnedBytes;

use crate::{CONTENT_VERSION, FORMAT_VERSION};

#[derive(Serialize, Deserialize)]
struct Contents {
    format: u32,
    content: u32,
    sections: BTreeMap<String, Range<usize>>,
    /// Absent in older segments.
    checksum: Option<u64>,
}

#[derive(Default)]
pub struct Draft<'a> {
    sections: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Draft<'a> {
    pub fn with<T: Pod>(mut self, name: &'a str, values: &'a [T]) -> Self {
        self.sections.push((name, bytemuck::cast_slice(values)));
        self
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        write_atomically(path, |file| self.write(file))
    }

    /// Builds the bundle in memory, without a file.
    pub fn in_memory(&self) -> io::Result<Bundle> {
        let mut bytes = Vec::new();
        self.write(&mut bytes)?;
        // A memory map is aligned for every column type, while a `Vec<u8>` may not be.
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(&bytes);
        Bundle::new(map.make_read_only()?)
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let checksum = Some(checksum(self.sections.iter().map(|section| section.1)));
        let mut contents =
            Contents { format: FORMAT_VERSION, content: CONTENT_VERSION, sections: BTreeMap::new(), checksum };
        let mut at = 0;
        for (name, bytes) in &self.sections {
            let padded = bytes.len().next_multiple_of(8);
            out.write_all(bytes)?;
            out.write_all(&[0; 8][..padded - bytes.len()])?;
            contents.sections.insert((*name).to_owned(), at..at + bytes.len());
            at += padded;
        }
        let table = serde_json::to_vec(&contents)?;
        out.write_all(&table)?;
        out.write_all(&(table.len() as u32).to_le_bytes())
    }
}

/// Writes a file so that, after a crash, it has either its old content or all of the new.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut file = BufWriter::new(File::create(&draft)?);
    write(&mut file)?;
    file.into_inner()?.sync_data()?;
    std::fs::rename(draft, path)
}

#[derive(Debug, Clone)]
pub struct Bundle {
    sections: BTreeMap<String, OwnedBytes>,
}

impl Bundle {
    pub fn open(file: &File) -> io::Result<Self> {
        // SAFETY: bundles are renamed into place complete and never written again.
        Self::new(unsafe { Mmap::map(file) }?)
    }

    fn new(map: Mmap) -> io::Result<Self> {
        let (rest, length) = map.split_last_chunk::<4>().ok_or_else(|| damaged("it is cut off"))?;
        let start =
            rest.len().checked_sub(u32::from_le_bytes(*length) as usize).ok_or_else(|| damaged("it is cut off"))?;
        let contents: Contents = serde_json::from_slice(&rest[start..])?;
        if (contents.format, contents.content) != (FORMAT_VERSION, CONTENT_VERSION) {
            return Err(damaged("another version of patchsleuth wrote it"));
        }
        if contents.sections.values().any(|range| range.start > range.end || range.end > start) {
            return Err(damaged("a section lies outside it"));
        }
        if contents
            .checksum
            .is_some_and(|sum| sum != checksum(contents.sections.values().map(|range| &map[range.clone()])))
        {
            return Err(damaged("its checksum is wrong"));
        }
        let bytes = OwnedBytes::new(Mapped(map));
        Ok(Self { sections: contents.sections.into_iter().map(|(name, range)| (name, bytes.slice(range))).collect() })
    }

    pub fn bytes(&self, name: &str) -> io::Result<OwnedBytes> {
        self.sections.get(name).cloned().ok_or_else(|| damaged(&format!("it has no section {name}")))
    }

    pub fn column<T: Pod>(&self, name: &str) -> io::Result<Column<T>> {
        let bytes = self.bytes(name)?;
        bytemuck::try_cast_slice::<u8, T>(&bytes).map_err(|_| damaged(&format!("its section {name} is misshapen")))?;
        Ok(Column(bytes, PhantomData))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.bytes(name)?)?)
    }
}

fn checksum<'a>(sections: impl Iterator<Item = &'a [u8]>) -> u64 {
    sections.map(xxhash_rust::xxh3::xxh3_64).fold(0, u64::wrapping_add)
}

pub fn damaged(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("an index file cannot be used: {cause}"))
}

/// A section seen as a slice of plain values.
pub struct Column<T>(OwnedBytes, PhantomData<T>);

impl<T: Pod> Deref for Column<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(self.0.as_slice())
    }
}

struct Mapped(Mmap);

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

// SAFETY: a mapping stays at its address when the value that owns it moves.
unsafe impl stable_deref_trait::StableDeref for Mapped {}
