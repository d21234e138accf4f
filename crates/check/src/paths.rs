//! The tree that is checked, and tests for which of its files may be a copy of one that the fix edits.

use std::cmp::Reverse;

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{Language, PathKind};

/// A commit's files, or a folder's.
pub trait SourceTree {
    /// Every file. A path that ends in `/` is a folder that could not be listed.
    fn paths(&self) -> &[BString];
    fn read(&self, path: &[u8]) -> Result<Vec<u8>, Unread>;
    /// A unique key for the tree's content, if the tree is in the repository. Results for such a tree are cached on
    /// disk.
    fn identity(&self) -> Option<String> {
        None
    }
    /// Whether the repository has this file's content too. Results for such a file are cached on disk.
    fn is_upstreams(&self, _path: &[u8]) -> bool {
        false
    }
    /// Whether the file is an edited one that is listed under upstream's name for it, and really has another name.
    fn is_renamed(&self, _path: &[u8]) -> bool {
        false
    }
    /// Whether files can be read directly, without asking a client to upload them.
    fn is_at_hand(&self) -> bool {
        self.identity().is_some()
    }
}

/// Why a file could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    TooLarge,
    Link,
    MissingBlob,
    /// The client did not send it, and gave no reason.
    Withheld,
    /// The client has not been asked for it yet.
    Awaited,
    TooMany,
}

impl Unread {
    pub fn cause(self) -> &'static str {
        match self {
            Self::TooLarge => "it is over 2 MiB",
            Self::Link => "it is a link, or lies behind one",
            Self::MissingBlob => "the repository lacks its content",
            Self::Withheld | Self::Awaited => "it is too large, or is a link that leaves the folder",
            Self::TooMany => "too many files could be copies",
        }
    }
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

/// Counts the trailing components that two paths share.
pub(crate) fn overlap(a: &[u8], b: &[u8]) -> usize {
    a.rsplit_str("/").zip(b.rsplit_str("/")).take_while(|(a, b)| a == b).count()
}

/// Whether `path` is `wanted`, perhaps under another root. A name with no folder must match exactly, since any project
/// could have it.
pub(crate) fn is_same_path(path: &[u8], wanted: &[u8]) -> bool {
    path == wanted || wanted.contains(&b'/') && path.strip_suffix(wanted).is_some_and(|root| root.ends_with(b"/"))
}

/// Whether the file has the wanted name, or a variant of it such as `zlib_inflate.c` or `jquery-1.2.js`.
pub(crate) fn is_named_after(path: &[u8], wanted: &[u8]) -> bool {
    let (name, wanted) = (file_name(path), file_name(wanted));
    let Some((own, _)) = wanted.rsplit_once_str(".") else { return name == wanted };
    let has_stem = || {
        if own.len() > 3 {
            name.contains_str(own)
        } else {
            name.split(|byte| b"._-".contains(byte)).any(|word| word == own)
        }
    };
    name == wanted || !own.is_empty() && has_stem() && family(name) == family(wanted)
}

/// A key that is equal for files that can hold the same code, such as C and C++ files.
pub(crate) fn family(path: &[u8]) -> Option<&[u8]> {
    match Language::of(path) {
        Some(Language::C | Language::Cpp) => Some(b"c"),
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => Some(b"js"),
        _ => file_name(path).rsplit_once_str(".").map(|(_, extension)| extension),
    }
}

/// Whether a check ignores the file, because it is a test or a backup and so does not ship.
pub(crate) fn is_test_or_backup(path: &[u8]) -> bool {
    // A package may itself be called `test`.
    let packaged = ["node_modules/", "vendor/", "third_party/"].iter().find_map(|folder| path.rsplit_once_str(folder));
    let packaged =
        packaged.filter(|(above, _)| !PathKind::serves_tests(&[above, &b"a"[..]].concat())).map(|(_, rest)| rest);
    let inside = packaged.and_then(|rest| rest.splitn_str(2 + usize::from(rest.starts_with(b"@")), "/").last());
    PathKind::serves_tests(inside.unwrap_or(path)) || is_backup(path)
}

/// Whether the file is under `.pc`, where quilt keeps each file as it was before a patch.
pub fn is_backup(path: &[u8]) -> bool {
    path.starts_with(b".pc/") || path.contains_str("/.pc/")
}

/// The files in the same language as `wanted`, the most similar paths first.
pub(crate) fn same_language_files<'a>(wanted: &[u8], paths: &'a [BString]) -> Vec<&'a BString> {
    let own = family(wanted);
    let fits = |path: &&BString| own.is_some() && family(path) == own && !is_test_or_backup(path);
    let shared = |a: &[u8], b: &[u8]| a.windows(4).filter(|piece| b.contains_str(piece)).count();
    let mut found: Vec<&BString> = paths.iter().filter(fits).collect();
    found.sort_by_cached_key(|path| {
        (Reverse(shared(wanted, path) + 2 * shared(file_name(wanted), file_name(path))), *path)
    });
    found
}
