//! The tree that is checked, and which of its files may be a copy of one that the fix edits.

use std::cmp::Reverse;

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{Language, PathKind};

/// A commit's files, or a folder's.
pub trait Tree {
    /// Every file. A path that ends in `/` is a folder that could not be listed.
    fn paths(&self) -> &[BString];
    fn read(&self, path: &[u8]) -> Result<Vec<u8>, Unread>;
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
    let parts = name.rsplit_once_str(".").zip(wanted.rsplit_once_str("."));
    name == wanted
        || parts.is_some_and(|(other, own)| other.1 == own.1 && own.0.len() > 3 && other.0.contains_str(own.0))
}

/// Tests do not ship, and quilt keeps each file as it was before a patch under `.pc`.
pub(crate) fn is_set_aside(path: &[u8]) -> bool {
    PathKind::serves_tests(path) || path.rsplit_str("/").skip(1).any(|folder| folder == b".pc")
}

/// The other files in the same language, those whose paths are most alike first.
pub(crate) fn relatives<'a>(wanted: &[u8], paths: &'a [BString]) -> Vec<&'a BString> {
    let family = |path: &[u8]| match Language::of(path) {
        Some(Language::C | Language::Cpp) => Some(b"c".to_vec()),
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => Some(b"js".to_vec()),
        _ => file_name(path).rsplit_once_str(".").map(|(_, extension)| extension.to_vec()),
    };
    let own = family(wanted);
    let fits = |path: &&BString| own.is_some() && family(path) == own && !is_set_aside(path);
    let shared = |a: &[u8], b: &[u8]| a.windows(4).filter(|piece| b.contains_str(piece)).count();
    let mut found: Vec<&BString> = paths.iter().filter(fits).collect();
    found.sort_by_cached_key(|path| {
        (Reverse(shared(wanted, path) + 2 * shared(file_name(wanted), file_name(path))), *path)
    });
    found
}
