//! The tree that is checked, and which of its files may be a copy of one that the fix edits.

use std::cmp::Reverse;

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{Language, PathKind};

/// A commit's files, or a folder's.
pub trait SourceTree {
    /// Every file. A path that ends in `/` is a folder that could not be listed.
    fn paths(&self) -> &[BString];
    fn read(&self, path: &[u8]) -> Result<Vec<u8>, Unread>;
    /// A name that only this content has, if it is the repository's own. What is found in it is then stored.
    fn identity(&self) -> Option<String> {
        None
    }
    /// Whether the repository has this file's content too. What is found in it is then stored.
    fn is_upstreams(&self, _path: &[u8]) -> bool {
        false
    }
    /// Whether the file is an edited one that is listed under upstream's name for it, and really has another name.
    fn is_renamed(&self, _path: &[u8]) -> bool {
        false
    }
    /// Whether any file can be read without asking its owner to send it.
    fn is_at_hand(&self) -> bool {
        self.identity().is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    TooLarge,
    Link,
    MissingBlob,
    /// A folder's sender gives no cause.
    Withheld,
    /// A folder's sender has yet to be asked for it.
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

/// How many parts two paths share at their ends.
pub(crate) fn overlap(a: &[u8], b: &[u8]) -> usize {
    a.rsplit_str("/").zip(b.rsplit_str("/")).take_while(|(a, b)| a == b).count()
}

/// Whether the path is the wanted one, perhaps under another root. A bare name could be any project's.
pub(crate) fn is_own(path: &[u8], wanted: &[u8]) -> bool {
    path == wanted || wanted.contains(&b'/') && path.strip_suffix(wanted).is_some_and(|root| root.ends_with(b"/"))
}

/// Whether the name is the wanted one, or an ornament of it, such as `zlib_inflate.c` or `jquery-1.2.js`.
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

/// The same for files that can hold the same code.
pub(crate) fn family(path: &[u8]) -> Option<&[u8]> {
    match Language::of(path) {
        Some(Language::C | Language::Cpp) => Some(b"c"),
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => Some(b"js"),
        _ => file_name(path).rsplit_once_str(".").map(|(_, extension)| extension),
    }
}

/// Tests do not ship, and quilt keeps each file as it was before a patch under `.pc`.
pub(crate) fn is_set_aside(path: &[u8]) -> bool {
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

/// The other files in the same language, those whose paths are most alike first.
pub(crate) fn relatives<'a>(wanted: &[u8], paths: &'a [BString]) -> Vec<&'a BString> {
    let own = family(wanted);
    let fits = |path: &&BString| own.is_some() && family(path) == own && !is_set_aside(path);
    let shared = |a: &[u8], b: &[u8]| a.windows(4).filter(|piece| b.contains_str(piece)).count();
    let mut found: Vec<&BString> = paths.iter().filter(fits).collect();
    found.sort_by_cached_key(|path| {
        (Reverse(shared(wanted, path) + 2 * shared(file_name(wanted), file_name(path))), *path)
    });
    found
}
