//! What is stored about each commit beside its terms. Facts depend on the commit alone, never on the refs.

use bytemuck::{Pod, Zeroable};
use patchsleuth_domain::{CommitId, PathKind};

#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
pub struct Facts {
    /// A hash of the paths, function headers and changed lines, without white space. 0 where it is not known.
    pub patch: u64,
    /// Like `patch`, but over source files only, so that a backport may differ in its tests and changelog.
    pub source_patch: u64,
    /// The first eight bytes of the hash that the message says this commit was cherry-picked from, or 0.
    pub picked_from: u64,
    /// The first eight bytes of the hash that the message says this commit reverts, or 0.
    pub reverts: u64,
    /// Unix times.
    pub authored: u32,
    pub committed: u32,
    /// Hashes of the author, subject and source paths. The subject's hash ignores backport markers, and is 0 for a
    /// short subject.
    pub author: u32,
    pub subject: u32,
    pub source_paths: u32,
    pub flags: u16,
    /// Changed files, by [`PathKind`].
    pub files: [u16; 7],
    pub new_files: u16,
    /// Changed lines of source that are neither blank nor comments.
    pub added: u16,
    pub removed: u16,
    pub comments: u16,
    /// The numbers of added source lines that test a condition, and that exit (`return`, `throw` and the like).
    pub conditions: u16,
    pub exits: u16,
    pub edits: u16,
    pub test_lines: u16,
    pub changelog_lines: u16,
    /// Fills the record to a multiple of eight bytes.
    unused: u16,
}

#[derive(Debug, Clone, Copy)]
pub enum Flag {
    /// The commit's parents are not in the repository, so its diff is unknown.
    Boundary,
    /// An object that the commit needs is missing.
    Incomplete,
    /// Only part of a very large change was read.
    Capped,
    /// The source changes only in white space or in the order of its lines.
    Cosmetic,
    NamesAdvisory,
    NamesTicket,
    /// Someone other than the author committed it.
    Applied,
    /// The subject has a version number.
    NamesVersion,
}

impl Facts {
    #[inline]
    pub fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u16 & 1 == 1
    }

    pub(crate) fn set(&mut self, flag: Flag, on: bool) {
        self.flags |= u16::from(on) << flag as u16;
    }

    pub fn files_of(&self, kind: PathKind) -> u16 {
        self.files[kind as usize]
    }

    pub fn file_count(&self) -> u32 {
        self.files.iter().copied().map(u32::from).sum()
    }
}

/// The first eight bytes of a hash, as [`Facts`] store it.
pub fn prefix(id: CommitId) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| id.0[at]))
}
