//! The files and blobs of a repository, as porting needs them.

use std::collections::BTreeMap;

use bstr::BString;
use patchsleuth_history::is_binary;

/// Every file of a revision, by its path.
pub type FileListing = BTreeMap<BString, Entry>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    /// Git's file mode.
    pub mode: u32,
    pub blob: [u8; 20],
}

pub trait Blobs {
    /// `None` where the content is missing or too large to read.
    fn read(&self, blob: &[u8; 20]) -> Option<Vec<u8>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub mode: u32,
    pub content: BString,
}

impl File {
    /// Whether it is a plain file of lines, as opposed to a link or binary data.
    pub fn is_text(&self) -> bool {
        self.mode & 0o170000 == 0o100000 && !is_binary(&self.content)
    }
}
