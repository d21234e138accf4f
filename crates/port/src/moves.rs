//! Finds where a file, a folder or a stretch of code stands in another tree.

use std::cmp::Reverse;

use bstr::{BStr, BString, ByteSlice};
use foldhash::{HashMap, HashSet};

use crate::{FileListing, text};

/// The most files that are read to find one.
const MAX_CANDIDATES: usize = 1500;

/// The distinctive lines of a text, as a set.
pub struct Fingerprint(HashSet<Vec<u8>>);

impl Fingerprint {
    /// Comments are left out, since a licence would make all small files alike.
    pub fn of(lines: &[&[u8]]) -> Self {
        Self(distinctive(lines).map(text::squeezed).collect())
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.retain(|line| !other.0.contains(line));
        self
    }

    pub fn lines(&self) -> usize {
        self.0.len()
    }

    /// The fraction of these lines that the other text has too.
    pub fn found_in(&self, other: &Self) -> f32 {
        self.0.intersection(&other.0).count() as f32 / self.0.len().max(1) as f32
    }

    pub fn likeness(&self, other: &Self) -> f32 {
        2.0 * self.0.intersection(&other.0).count() as f32 / (self.0.len() + other.0.len()).max(1) as f32
    }
}

/// The longest word of each line that a [`Fingerprint`] counts.
pub fn longest_words<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    distinctive(lines).filter_map(|line| text::words(line).max_by_key(|word| word.len())).collect()
}

fn distinctive<'a>(lines: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    lines.iter().copied().filter(|line| text::weight(line) > 3 && !text::is_comment(line))
}

fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
}

fn stem_and_extension(path: &[u8]) -> (&[u8], &[u8]) {
    let name = split(path).1;
    name.rsplit_once_str(".").unwrap_or((name, b""))
}

/// Picks the paths that the file could have moved to, the likeliest first.
pub fn candidates<'a>(path: &[u8], among: impl Iterator<Item = &'a BString>) -> Vec<&'a BStr> {
    let (stem, extension) = stem_and_extension(path);
    let parts: HashSet<&[u8]> = text::words(path).collect();
    let related = |other: &&BString| stem_and_extension(other).0 == stem || stem_and_extension(other).1 == extension;
    let mut found: Vec<&BStr> = among.filter(related).map(|other| other.as_bstr()).collect();
    found.sort_by_cached_key(|other| {
        let shared = text::words(other).filter(|word| word.len() > 1 && parts.contains(word)).count();
        Reverse((stem_and_extension(other).0 == stem, shared))
    });
    found.truncate(MAX_CANDIDATES);
    found
}

/// Picks the candidate that is the same file. One with the same name needs less matching content.
pub fn same_file<'a>(
    path: &[u8],
    content: &[u8],
    candidates: Vec<&'a BStr>,
    read: impl Fn(&BStr) -> Option<BString>,
) -> Option<&'a BStr> {
    let wanted = Fingerprint::of(&text::lines(content));
    let scored = candidates.into_iter().filter_map(|other| {
        let bonus = if stem_and_extension(other).0 == stem_and_extension(path).0 { 0.25 } else { 0.0 };
        let theirs = read(other)?;
        let same = theirs == content && !content.is_empty();
        Some((other, bonus + if same { 1.0 } else { wanted.likeness(&Fingerprint::of(&text::lines(&theirs))) }))
    });
    clear_winner(scored.filter(|&(_, score)| score >= 0.5).collect())
}

/// Returns the highest score's item, or `None` for a tie: a guess between two copies could leave the one in use
/// unfixed.
pub fn clear_winner<T: Copy>(mut scored: Vec<(T, f32)>) -> Option<T> {
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (best, score) = *scored.first()?;
    scored.get(1).is_none_or(|rival| rival.1 < score).then_some(best)
}

/// The target's path for a file that the fix adds: in the folder that has its neighbours.
pub fn new_file_path(path: &[u8], base: &FileListing, target: &FileListing) -> BString {
    let (folder, name) = split(path);
    if target.keys().any(|other| split(other).0 == folder) {
        return path.into();
    }
    let neighbours: HashSet<&[u8]> =
        base.keys().map(|other| split(other)).filter(|other| other.0 == folder).map(|other| other.1).collect();
    let mut votes: HashMap<&[u8], f32> = HashMap::default();
    for (folder, name) in target.keys().filter(|other| !base.contains_key(*other)).map(|other| split(other)) {
        if neighbours.contains(name) {
            *votes.entry(folder).or_default() += 1.0;
        }
    }
    votes.retain(|_, count| *count * 2.0 >= neighbours.len() as f32);
    [clear_winner(votes.into_iter().collect()).unwrap_or(folder), name].concat().into()
}
