//! A file that was compared with the fix, and the result.

use std::sync::Arc;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::place::PlaceResult;

/// A file of the tree that is a copy of one of the fix's files, or has some of its code.
pub(crate) struct FoundFile {
    /// The index of the fix's file that it was compared with.
    pub file: usize,
    pub path: BString,
    pub result: Arc<FileResult>,
    /// Whether it is a copy of that file. If so, every place in it must be proved.
    pub is_copy: bool,
}

/// The result of comparing one file's content with one of the fix's files.
#[derive(Serialize, Deserialize)]
pub(crate) struct FileResult {
    /// The digest of the content.
    pub content: u128,
    /// One result for each place in the fix's file.
    pub place_results: Vec<PlaceResult>,
    /// Whether the content equals a known fixed version of the file, token for token.
    pub is_known: bool,
    /// Whether the content shares many statements with the fix's file.
    pub is_similar: bool,
}
