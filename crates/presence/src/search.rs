//! Which files of a tree may be the one that the fix changed.

use std::cmp::Reverse;

use bstr::{BString, ByteSlice};
use patchsleuth_domain::PathKind;

const MAX_NAMESAKES: usize = 12;
const MAX_RELATIVES: usize = 40;

/// The files to be checked: a commit's, or a folder's.
pub trait Tree {
    /// `None` for a file that is not there or cannot be read.
    fn read(&self, path: &[u8]) -> Option<Vec<u8>>;
    /// Every file's path. It is asked for only when a file is not where the fix has it.
    fn paths(&self) -> &[BString];
    /// Whether the file is there and its content is still to come. The search then goes no further, so that a
    /// remote tree is asked for no more files than are needed.
    fn awaits(&self, _path: &[u8]) -> bool {
        false
    }
}

/// Whether the file is part of what runs. Maven keeps the templates of a project's web site among its sources.
pub fn is_program(path: &[u8]) -> bool {
    PathKind::of(path).ships() && !(path.contains_str("src/site/") && path.ends_with(b".vm"))
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

/// Other files with the same name, those with the longest common end of the path first.
pub fn namesakes<'a>(wanted: &[u8], paths: &'a [BString]) -> Vec<&'a BString> {
    let mut found: Vec<&BString> =
        paths.iter().filter(|path| file_name(path) == file_name(wanted) && *path != wanted).collect();
    found.sort_by_cached_key(|path| {
        (Reverse(path.rsplit_str("/").zip(wanted.rsplit_str("/")).take_while(|(a, b)| a == b).count()), *path)
    });
    found.truncate(MAX_NAMESAKES);
    found
}

/// Files of the same type under another name, those whose paths are most alike first.
pub fn relatives<'a>(wanted: &[u8], paths: &'a [BString]) -> Vec<&'a BString> {
    let Some(dot) = wanted.rfind_byte(b'.') else { return Vec::new() };
    let fits =
        |path: &&BString| path.ends_with(&wanted[dot..]) && file_name(path) != file_name(wanted) && is_program(path);
    let shared = |a: &[u8], b: &[u8]| a.windows(4).filter(|piece| b.contains_str(piece)).count();
    let mut found: Vec<&BString> = paths.iter().filter(fits).collect();
    found.sort_by_cached_key(|path| {
        (Reverse(shared(wanted, path) + 2 * shared(file_name(wanted), file_name(path))), *path)
    });
    found.truncate(MAX_RELATIVES);
    found
}
