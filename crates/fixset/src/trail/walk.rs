//! Traces the flawed lines back through the releases that lack the fix, from the highest version down.

use std::rc::Rc;

use bstr::BString;
use foldhash::{HashMap, HashSet};
use patchsleuth_check::{Ancestor, HashedLines, is_program};
use patchsleuth_domain::Language;
use patchsleuth_history::ObjectId;
use patchsleuth_index::{Key, Ordinal};

use super::seeds::Seed;
use crate::{change::line_key, context::FixContext};

/// Limits on the search for the file that some code was moved from.
const MAX_COMMITS: usize = 12;
const MAX_FILES: usize = 40;

/// The state of one traced line in one release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    Same,
    Edited,
    /// The line is missing, and other code is in its place.
    Rewritten,
    Absent,
}

impl Seen {
    pub fn is_there(self) -> bool {
        matches!(self, Self::Same | Self::Edited)
    }
}

/// The location of a traced line in one commit.
#[derive(Clone)]
pub struct Position {
    pub commit: Ordinal,
    pub path: BString,
    pub file: Rc<HashedLines>,
    pub line: usize,
    /// Whether the line is unchanged or edited at this location.
    seen: Seen,
}

pub struct Walk<'a> {
    context: &'a FixContext<'a>,
    files: HashMap<ObjectId, Rc<HashedLines>>,
    /// The oldest location at which each line was found.
    pub positions: Vec<Position>,
    /// Every file in which a traced line was found.
    pub paths: HashSet<BString>,
    is_alive: Vec<bool>,
}

impl<'a> Walk<'a> {
    /// Starts a walk from seeds, each paired with the commit that contains it. Returns `None` if any cannot be read.
    pub fn new(context: &'a FixContext<'a>, seeds: &[(Ordinal, Seed)]) -> Option<Self> {
        let (paths, is_alive) = (seeds.iter().map(|(_, seed)| seed.path.clone()).collect(), vec![true; seeds.len()]);
        let mut walk = Self { context, files: HashMap::default(), positions: Vec::new(), paths, is_alive };
        for (commit, Seed { path, line, .. }) in seeds {
            let file = walk.file(*commit, path).filter(|file| *line < file.count())?;
            walk.positions.push(Position { commit: *commit, path: path.clone(), file, line: *line, seen: Seen::Same });
        }
        Some(walk)
    }

    fn file(&mut self, commit: Ordinal, path: &[u8]) -> Option<Rc<HashedLines>> {
        let tree = self.context.commits.tree(commit);
        let id = tree.entry(path)?.id;
        if !self.files.contains_key(&id) {
            // Evict the file versions that no position refers to any more.
            self.files.retain(|_, file| Rc::strong_count(file) > 1);
            self.files.insert(id, Rc::new(HashedLines::of(tree.text(path)?)));
        }
        self.files.get(&id).cloned()
    }

    /// Looks for each line in the next release, and returns its state there. Tracing of a missing line stops only if
    /// the release is an ancestor of the fix, because a line that a side branch lacks may still be older than that
    /// branch.
    pub fn step(&mut self, release: Ordinal, is_ancestor: bool) -> Vec<Seen> {
        let mut seen = vec![Seen::Absent; self.positions.len()];
        let mut open: Vec<usize> = (0..seen.len()).filter(|&seed| self.is_alive[seed]).collect();
        while let Some(&first) = open.first() {
            let from = self.positions[first].clone();
            let seeds: Vec<usize> =
                open.extract_if(.., |seed| Rc::ptr_eq(&self.positions[*seed].file, &from.file)).collect();
            let lines: Vec<usize> = seeds.iter().map(|&seed| self.positions[seed].line).collect();
            let older = self.file(release, &from.path);
            let ancestors = match &older {
                Some(older) if Rc::ptr_eq(older, &from.file) => {
                    lines.iter().map(|&line| Ancestor::Same(line)).collect()
                }
                Some(older) => from.file.ancestors(&lines, older),
                None => vec![Ancestor::Inserted; lines.len()],
            };
            let mut lost = Vec::new();
            for (&seed, &ancestor) in seeds.iter().zip(&ancestors) {
                match (ancestor, &older) {
                    (Ancestor::Same(line), Some(file)) => self.reach(seed, release, &from.path, file, line, Seen::Same),
                    (Ancestor::Edited(line), Some(file)) => {
                        self.reach(seed, release, &from.path, file, line, Seen::Edited)
                    }
                    _ => lost.push(seed),
                }
            }
            self.follow_moves(&from, release, &mut lost, older.is_none());
            for (seed, ancestor) in seeds.into_iter().zip(ancestors) {
                seen[seed] = match ancestor {
                    _ if !lost.contains(&seed) => self.positions[seed].seen,
                    Ancestor::Rewritten => Seen::Rewritten,
                    _ => Seen::Absent,
                };
                self.is_alive[seed] = seen[seed].is_there() || !is_ancestor;
            }
        }
        seen
    }

    fn reach(&mut self, seed: usize, commit: Ordinal, path: &BString, file: &Rc<HashedLines>, line: usize, seen: Seen) {
        let seen = seen.max(self.positions[seed].seen);
        self.positions[seed] = Position { commit, path: path.clone(), file: file.clone(), line, seen };
    }

    /// Looks for the `lost` lines in other files that were changed in the same commits as their file.
    fn follow_moves(&mut self, from: &Position, release: Ordinal, lost: &mut Vec<usize>, is_gone: bool) {
        if lost.is_empty() {
            return;
        }
        let context = self.context;
        let (newer, older) = (context.commits.lineage(from.commit), context.commits.lineage(release));
        let mut commits = context.commits.lookup(Key::Path(&from.path));
        commits.retain(|&commit| newer.earlier.contains(commit) && !older.earlier.contains(commit));
        commits.sort_by_key(|&commit| {
            if is_gone { i64::from(commit) } else { -i64::from(context.generation.facts(commit).removed) }
        });
        let changes = commits.into_iter().take(MAX_COMMITS).flat_map(|commit| context.commits.files(commit));
        let mut changes: Vec<_> = changes.filter(|change| change.old.is_some()).collect();
        changes.sort_by_key(|change| (change.path != from.path, change.new.is_some() && change.renamed_from.is_none()));
        let mut paths: Vec<BString> = Vec::new();
        for (is_renamed, path) in
            changes.into_iter().map(|own| (own.path == from.path, own.renamed_from.unwrap_or(own.path)))
        {
            let is_akin = Language::of(&path).is_some() == Language::of(&from.path).is_some() && is_program(&path);
            if path == from.path || !is_akin || paths.contains(&path) || paths.len() == MAX_FILES || lost.is_empty() {
                continue;
            }
            paths.push(path.clone());
            let Some(file) = self.file(release, &path) else { continue };
            let now = self.file(from.commit, &path);
            let lines: Vec<usize> = lost.iter().map(|&seed| self.positions[seed].line).collect();
            let moved: Vec<Option<usize>> =
                lines.iter().map(|&line| from.file.moved_from(line, &file, now.as_deref())).collect();
            // If most of the lines moved to this file, assume that the short ones moved with them.
            let count = moved.iter().flatten().count();
            let is_heir = is_renamed || is_gone && count > 0 || 2 * count > moved.len();
            let aligned = if is_heir { from.file.ancestors(&lines, &file) } else { Vec::new() };
            let mut places = moved.into_iter().enumerate().map(|(at, moved)| match aligned.get(at) {
                Some(Ancestor::Same(line) | Ancestor::Edited(line)) => Some(*line),
                _ => moved,
            });
            lost.retain(|&seed| {
                let Some(line) = places.next().flatten() else { return true };
                self.paths.insert(path.clone());
                let is_same = line_key(file.line(line)) == line_key(from.file.line(self.positions[seed].line));
                self.reach(seed, release, &path, &file, line, if is_same { Seen::Same } else { Seen::Edited });
                false
            });
        }
    }
}
