//! A source tree that is scanned, and the copies of other projects that are found in it.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{Check, CommitId, Invalid};

/// The hash that git gives a file's content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlobId(pub [u8; 20]);

/// One file of a scanned tree.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TreeEntry {
    /// From the root of the tree, with `/` between the parts. A folder that was not listed ends in `/`.
    pub path: String,
    /// The file's git hash. If upstream has the same blob, the content need not be sent.
    pub blob: Option<BlobId>,
    /// Why it cannot be read.
    pub problem: Option<String>,
}

/// A file's bytes, which are stored as base 64.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileContent(pub Vec<u8>);

impl fmt::Display for FileContent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl FromStr for FileContent {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        BASE64_STANDARD.decode(text).map(Self).map_err(|error| Invalid(error.to_string()))
    }
}

serde_as_text!(FileContent);

named_enum! {
    /// How a file of a copy compares with the nearest release.
    Likeness {
        /// Identical to the release's file, apart from line endings.
        Same = "same",
        Modified = "modified",
        /// A file in the copy's folders that is not recognised as upstream's source code.
        Other = "other",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CopiedFile {
    /// From the root of the scanned tree.
    pub path: String,
    /// The file's path in upstream's layout. It is unique within a copy.
    pub upstream_path: String,
    pub likeness: Likeness,
    /// Set if upstream's repository has exactly this content.
    pub blob: Option<BlobId>,
    /// If both this and `blob` are `None`, the file is unread, and nothing that depends on it is cleared.
    pub content: Option<FileContent>,
}

/// A copy of one upstream project inside a scanned tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VendoredCopy {
    /// The copy's folder, which is `.` for the whole tree. If the folder would be ambiguous, its first file instead.
    pub path: String,
    /// The tag of the nearest release. `None` if upstream has no tags.
    pub release: Option<String>,
    /// The commit of that release, or else the nearest commit.
    pub commit: CommitId,
    pub files: Vec<CopiedFile>,
}

/// What a scan reports of a copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CopySummary {
    pub commit: CommitId,
    /// How many of upstream's source files it has.
    pub files: u32,
    /// The files that differ from the nearest release, relative to the root of the scanned tree.
    pub modified: Vec<String>,
}

impl VendoredCopy {
    /// Returns the files that are recognised as upstream's.
    pub fn members(&self) -> impl Iterator<Item = &CopiedFile> {
        self.files.iter().filter(|file| file.likeness != Likeness::Other)
    }

    pub fn summary(&self) -> CopySummary {
        let modified = self.members().filter(|file| file.likeness == Likeness::Modified);
        let modified = modified.map(|file| file.path.clone()).collect();
        CopySummary { commit: self.commit, files: self.members().count() as u32, modified }
    }

    /// Maps an upstream path to a path in the scanned tree. A file that the copy lacks is placed beside the files from
    /// its nearest upstream folder.
    pub fn local_path(&self, upstream_path: &str) -> String {
        if let Some(file) = self.files.iter().find(|file| file.upstream_path == upstream_path) {
            return file.path.clone();
        }
        let beside = |folder: &str| {
            let neighbour = self.members().find(|file| folder_of(&file.upstream_path) == folder)?;
            Some(format!("{}{}", folder_of(&neighbour.path), &upstream_path[folder.len()..]))
        };
        let own_folder = match self.members().next() {
            Some(only) if only.path == self.path => folder_of(&only.path).to_owned(),
            _ if self.path == "." => String::new(),
            _ => format!("{}/", self.path),
        };
        folders_above(upstream_path).find_map(beside).unwrap_or(own_folder + upstream_path)
    }
}

/// Converts a path to text. Bytes that are not UTF-8 are escaped, so that distinct paths stay distinct.
pub fn path_text(path: &[u8]) -> String {
    path.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// Returns a path's folder with its trailing `/`, or an empty string for a file at the root.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The file's folder, then each one above it, up to the root.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| folder.strip_suffix('/').map(folder_of))
}

named_enum! {
    /// How a fix applies to a copy.
    Fit {
        Clean = "clean",
        /// It applies after changes to its context, names or layout.
        Adapted = "adapted",
        Conflict = "conflict",
    }
}

/// The commits to cherry-pick into a copy, in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Picks {
    pub commits: Vec<CommitId>,
    pub fit: Fit,
}

/// The outcome for one advisory when a patch series is built.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeriesItem {
    pub advisory: Option<String>,
    /// The path of the vendored copy.
    pub path: Option<String>,
    pub commits: Vec<CommitId>,
    /// `None` where there was no fix to port.
    pub fit: Option<Fit>,
    /// Why the fix was left out of the series. Empty if it was included.
    pub reason: String,
}

/// The answer for one advisory on one copy.
#[derive(Debug, Clone, PartialEq)]
pub struct CopyCheck {
    /// The check, with paths relative to the root of the scanned tree.
    pub check: Check,
    /// Whether the nearest release has the fix already.
    pub inherited: bool,
    pub picks: Option<Picks>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_goes_beside_its_neighbours() {
        let file = |path: &str, upstream_path: &str| CopiedFile {
            path: path.into(),
            upstream_path: upstream_path.into(),
            likeness: Likeness::Same,
            blob: None,
            content: None,
        };
        let files = vec![file("ext/z/z_read.c", "src/read.c")];
        let copy = VendoredCopy { path: "ext/z".into(), release: None, commit: CommitId([0; 20]), files };
        for (upstream, local) in [
            ("src/read.c", "ext/z/z_read.c"),
            ("src/new.c", "ext/z/new.c"),
            ("src/deep/new.c", "ext/z/deep/new.c"),
            ("include/new.h", "ext/z/include/new.h"),
        ] {
            assert_eq!(copy.local_path(upstream), local);
        }
    }
}
