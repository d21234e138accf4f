//! Estimates the commit that brought the flaw in, from the history of the lines that the fix changes.

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use patchsleuth_check::file_name;
use patchsleuth_domain::{FileChange, FilePatch, LineKind, Origin};
use patchsleuth_index::{CommitSet, Field, Flag, Key, Ordinal, terms};

use crate::{
    Case,
    change::{is_code, is_name, line_ends, line_key, words},
};

const MAX_RENAMES: usize = 4;
const MAX_NAMES: usize = 8;

impl Case<'_> {
    /// The commit that first used a name which both the flawed lines and the advisory have, since a refactoring
    /// rewrites lines and keeps names. Without such a name, the commit that wrote those lines.
    pub(crate) fn origin(&self, fix: Ordinal) -> Option<Ordinal> {
        self.traced_origin(fix).map(|(commit, _)| commit)
    }

    /// The origin, and whether it was found by a name.
    pub(crate) fn traced_origin(&self, fix: Ordinal) -> Option<(Ordinal, bool)> {
        let change = self.change(fix);
        let edited = change.files.iter().filter(|file| file.change != FileChange::Added);
        let text = self.advisory.text();
        let spoken: HashSet<&[u8]> = words(text.as_bytes()).collect();
        let stem = |file: &FilePatch| file_name(&file.path).split_str(".").next().map(<[u8]>::to_vec);
        let file =
            edited.max_by_key(|file| (stem(file).is_some_and(|stem| spoken.contains(&*stem)), file.hunks.len()))?;
        let lines = flawed_lines(file);
        let keys: HashSet<u64> = lines.iter().filter_map(|line| line_key(line)).collect();
        let ends: HashSet<_> = lines.iter().map(|line| line_ends(line)).collect();
        let earlier = self.graph.ancestors(self.graph.parents(fix).first().copied());
        let has_lines = |text: &[u8]| {
            let likely = text.lines().filter(|line| ends.contains(&line_ends(line)));
            let found: HashSet<u64> = likely.filter_map(line_key).filter(|key| keys.contains(key)).collect();
            !found.is_empty() && 2 * found.len() >= keys.len()
        };

        let names = lines
            .iter()
            .flat_map(|line| words(line))
            .map(|word| word.trim_start_with(|c| c == '_'))
            .filter(|word| is_name(word) && spoken.contains(word));
        let history = self.lookup(Key::Path(&file.old_path));
        let uses = names.take(MAX_NAMES).filter_map(|name| {
            self.adding(name).into_iter().filter(|c| earlier.contains(*c) && history.binary_search(c).is_ok()).min()
        });
        let written = || Some((self.first_with(&file.old_path, &earlier, &has_lines)?, false));
        let origin = uses.max().map(|commit| (commit, true)).or_else(written);
        origin.filter(|&(origin, _)| !self.generation.facts(origin).has(Flag::Boundary))
    }

    /// Whether the commit writes new code, rather than moving or rewriting old code.
    pub(crate) fn is_addition(&self, commit: Ordinal) -> bool {
        let facts = self.generation.facts(commit);
        facts.removed <= 2 + facts.added / 20 && !facts.has(Flag::Capped) && !facts.has(Flag::Incomplete)
    }

    pub(crate) fn describe_origin(&self, commit: Ordinal) -> Origin {
        let first_release = self.releases.first_with(commit).map(|release| release.tag.clone());
        Origin { commit: self.graph.id(commit), subject: self.subject(commit), first_release, estimate: true }
    }

    /// The commits that add a line of code with this identifier.
    pub(crate) fn adding(&self, identifier: &[u8]) -> Vec<Ordinal> {
        self.generation.having(&[Field::Added], terms::whole(&identifier.to_str_lossy())).unwrap_or_default()
    }

    /// Bisects a file's history among `earlier`, through renames, for the first version that passes the test.
    pub(crate) fn first_with(
        &self,
        path: &BString,
        earlier: &CommitSet,
        test: &dyn Fn(&[u8]) -> bool,
    ) -> Option<Ordinal> {
        let (mut path, mut first) = (path.clone(), None);
        for _ in 0..MAX_RENAMES {
            let mut history = self.lookup(Key::Path(&path));
            history.retain(|&commit| earlier.contains(commit) && first.is_none_or(|first| commit < first));
            let at = history.partition_point(|&commit| !self.tree(commit).text(&path).is_some_and(|text| test(&text)));
            let Some(&commit) = history.get(at) else { break };
            first = Some(commit);
            let moved =
                self.graph.parents(commit).first().filter(|_| !self.is_addition(commit) || at == 0).map(|&parent| {
                    let had_it =
                        |old: &BString| *old != path && self.tree(parent).text(old).is_some_and(|text| test(&text));
                    let related =
                        self.files(commit).into_iter().filter(|file| file_name(&file.path) == file_name(&path));
                    related.map(|file| file.renamed_from.unwrap_or(file.path)).find(had_it)
                });
            let Some(old_path) = moved.flatten() else { break };
            path = old_path;
        }
        first
    }
}

/// The lines that the fix removes; where it only adds, the line after each addition, which is the one that it guards.
fn flawed_lines(file: &FilePatch) -> Vec<&[u8]> {
    let telling = |line: &&[u8]| is_code(&file.path, line) && line_key(line).is_some();
    let removed: Vec<&[u8]> = file.lines(LineKind::Removed).filter(telling).collect();
    let guarded = file.hunks.iter().filter_map(|hunk| {
        let first = hunk.lines.iter().position(|line| line.kind == LineKind::Added)?;
        let near = hunk.lines[first..].iter().chain(hunk.lines[..first].iter().rev());
        near.filter(|line| line.kind == LineKind::Context).map(|line| line.text.as_slice()).find(telling)
    });
    if removed.is_empty() { guarded.collect() } else { removed }
}
