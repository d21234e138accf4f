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
    /// With it, a file that upstream has too need not be sent.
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
        /// The release has it, give or take line ends.
        Same = "same",
        Modified = "modified",
        /// It lies among the copy's files, and is not known as upstream's source code.
        Other = "other",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CopiedFile {
    /// From the root of the scanned tree.
    pub path: String,
    /// Where it stands in upstream's layout. No two files of a copy share one.
    pub upstream_path: String,
    pub likeness: Likeness,
    /// Set if upstream's repository has this very content.
    pub blob: Option<BlobId>,
    /// A file with neither a blob nor content is unread, and nothing is cleared that depends on it.
    pub content: Option<FileContent>,
}

/// Files of one upstream that lie together in a scanned tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VendoredCopy {
    /// Its folder, which is `.` for the whole tree, or its first file where the folder would not tell it apart.
    pub path: String,
    /// The tag of the nearest release. `None` if upstream has no tags.
    pub release: Option<String>,
    /// That release, or the nearest commit.
    pub commit: CommitId,
    pub files: Vec<CopiedFile>,
}

/// What a scan reports of a copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CopySummary {
    pub commit: CommitId,
    /// How many of upstream's source files it has.
    pub files: u32,
    /// Those that differ from the nearest release, from the root of the scanned tree.
    pub modified: Vec<String>,
}

impl VendoredCopy {
    /// The files that are known as upstream's.
    pub fn members(&self) -> impl Iterator<Item = &CopiedFile> {
        self.files.iter().filter(|file| file.likeness != Likeness::Other)
    }

    pub fn summary(&self) -> CopySummary {
        let modified = self.members().filter(|file| file.likeness == Likeness::Modified);
        let modified = modified.map(|file| file.path.clone()).collect();
        CopySummary { commit: self.commit, files: self.members().count() as u32, modified }
    }

    /// Where a file of upstream is in the scanned tree, or would be: beside the files of its nearest folder.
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

/// A path as text. Bytes that are not UTF-8 are escaped, so that two files never get one name.
pub fn path_text(path: &[u8]) -> String {
    path.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// With its last `/`. It is empty for a file at the root.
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

/// What became of one advisory in a series of patches.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeriesItem {
    pub advisory: Option<String>,
    /// The copy.
    pub path: Option<String>,
    pub commits: Vec<CommitId>,
    /// `None` where there was no fix to port.
    pub fit: Option<Fit>,
    /// Why it is not in the series. Empty if it is.
    pub reason: String,
}

/// The answer for one advisory on one copy.
#[derive(Debug, Clone, PartialEq)]
pub struct CopyCheck {
    /// Its paths start at the root of the scanned tree.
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
