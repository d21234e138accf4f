//! Picks the seeds: the lines of the code before the fix that represent the flaw, and that are traced back.

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use patchsleuth_domain::{FileChange, FilePatch, Hunk, LineKind};

use crate::change::{is_code, line_key, words};

const MAX_OF_A_KIND: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The fix removes or rewrites the line.
    Removed,
    /// The line is next to code that the fix adds, and shares an identifier with it.
    Guarded,
    /// The line is only next to an edit.
    Near,
    /// The line is the header of the edited function.
    Function,
}

pub struct Seed {
    pub kind: Kind,
    pub path: BString,
    /// The line number, counted from 0.
    pub line: usize,
    /// One divided by the number of seeds of this kind in the hunk, so that a long edit does not outweigh a short one.
    pub weight: f64,
}

/// Returns the seeds in one file of the fix. `old` is the file's text before the fix.
pub fn of(file: &FilePatch, old: &[u8]) -> Vec<Seed> {
    let lines: Vec<&[u8]> = old.lines().collect();
    let added: HashSet<u64> = file.lines(LineKind::Added).filter_map(line_key).collect();
    let mut seeds = Vec::new();
    for hunk in file.hunks.iter().filter(|_| file.change != FileChange::Added) {
        let mut own = in_hunk(&file.path, hunk, &added);
        let header = hunk.header.trim_ascii();
        let mut above = 0..lines.len().min(hunk.old_offset as usize);
        let opens = above.rfind(|&at| !header.is_empty() && lines[at].trim_ascii().starts_with(header));
        own.extend(opens.filter(|_| !own.is_empty()).map(|line| (Kind::Function, line)));
        for &(kind, line) in &own {
            let weight = 1.0 / own.iter().filter(|other| other.0 == kind).count() as f64;
            let is_new = seeds.iter().all(|seed: &Seed| seed.line != line);
            if line < lines.len() && is_new && seeds.iter().filter(|seed| seed.kind == kind).count() < MAX_OF_A_KIND {
                seeds.push(Seed { kind, path: file.old_path.clone(), line, weight });
            }
        }
    }
    seeds
}

fn in_hunk(path: &[u8], hunk: &Hunk, added: &HashSet<u64>) -> Vec<(Kind, usize)> {
    let edits = || hunk.lines.iter().filter(|line| line.kind != LineKind::Context && is_code(path, &line.text));
    let is_name = |word: &&[u8]| word.len() > 2 && !matches!(*word, b"return" | b"else" | b"int" | b"NULL" | b"null");
    let written = edits().filter(|line| line.kind == LineKind::Added);
    let names: HashSet<&[u8]> = written.flat_map(|line| words(&line.text)).filter(is_name).collect();
    let old = hunk.lines.iter().filter(|line| line.kind != LineKind::Added && edits().next().is_some());
    let kinds = (hunk.old_offset as usize..).zip(old).filter_map(|(at, line)| {
        let key = line_key(&line.text)
            .filter(|_| is_code(path, &line.text) && !line.text.trim_ascii().starts_with(b"#include"))?;
        let is_guarded = words(&line.text).any(|word| names.contains(word));
        Some(match line.kind {
            // A line that is only moved or indented is not the flaw itself.
            LineKind::Removed if !added.contains(&key) => (Kind::Removed, at),
            _ if is_guarded => (Kind::Guarded, at),
            _ => (Kind::Near, at),
        })
    });
    kinds.collect()
}
