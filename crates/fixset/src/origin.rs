//! Estimates the commit that introduced the flaw, from the history of the lines that the fix changes.

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use patchsleuth_check::file_name;
use patchsleuth_domain::{FileChange, FilePatch, LineKind, Origin};
use patchsleuth_index::{CommitSet, Flag, Key, Ordinal};

use crate::{
    change::{is_code, is_name, line_ends, line_key, words},
    commits::CommitReader,
    context::FixContext,
};

const MAX_RENAMES: usize = 4;
const MAX_NAMES: usize = 8;

/// Returns the commit that first used an identifier found in both the flawed lines and the advisory, because
/// refactoring rewrites lines but keeps names. Without such an identifier, it returns the commit that wrote those
/// lines.
pub fn flaw_origin(context: &FixContext, fix: Ordinal) -> Option<Ordinal> {
    traced_origin(context, fix).map(|(commit, _)| commit)
}

/// Like [`flaw_origin`], and also returns whether the commit was found by an identifier.
pub fn traced_origin(context: &FixContext, fix: Ordinal) -> Option<(Ordinal, bool)> {
    let change = context.commits.change(fix);
    let edited = change.files.iter().filter(|file| file.change != FileChange::Added);
    let text = context.advisory.text();
    let spoken: HashSet<&[u8]> = words(text.as_bytes()).collect();
    let stem = |file: &FilePatch| file_name(&file.path).split_str(".").next().map(<[u8]>::to_vec);
    let file = edited.max_by_key(|file| (stem(file).is_some_and(|stem| spoken.contains(&*stem)), file.hunks.len()))?;
    let lines = flawed_lines(file);
    let keys: HashSet<u64> = lines.iter().filter_map(|line| line_key(line)).collect();
    let ends: HashSet<_> = lines.iter().map(|line| line_ends(line)).collect();
    let earlier = context.graph.ancestors(context.graph.parents(fix).first().copied());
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
    let history = context.commits.lookup(Key::Path(&file.old_path));
    // In a shallow clone, the earliest visible use of a name may not be its first.
    let is_whole = context.generation.summary().boundaries == 0;
    let uses = names.take(if is_whole { MAX_NAMES } else { 0 }).filter_map(|name| {
        context
            .commits
            .adding(name)
            .into_iter()
            .filter(|c| earlier.contains(*c) && history.binary_search(c).is_ok())
            .min()
    });
    let written = || Some((first_with(&context.commits, &file.old_path, &earlier, &has_lines)?, false));
    let origin = uses.max().map(|commit| (commit, true)).or_else(written);
    origin.filter(|&(origin, _)| !context.generation.facts(origin).has(Flag::Boundary))
}

pub fn describe_origin(context: &FixContext, commit: Ordinal) -> Origin {
    let first_release = context.claims.releases.first_with(commit).map(|release| release.tag.clone());
    Origin { commit: context.graph.id(commit), subject: context.commits.subject(commit), first_release, estimate: true }
}

/// Returns the first commit among `earlier` whose version of the file passes `test`. It bisects, and follows renames.
pub fn first_with(
    commits: &CommitReader,
    path: &BString,
    earlier: &CommitSet,
    test: &dyn Fn(&[u8]) -> bool,
) -> Option<Ordinal> {
    let (mut path, mut first) = (path.clone(), None);
    for _ in 0..MAX_RENAMES {
        let mut history = commits.lookup(Key::Path(&path));
        history.retain(|&commit| earlier.contains(commit) && first.is_none_or(|first| commit < first));
        let at = history.partition_point(|&commit| !commits.tree(commit).text(&path).is_some_and(|text| test(&text)));
        let Some(&commit) = history.get(at) else { break };
        first = Some(commit);
        let moved =
            commits.graph.parents(commit).first().filter(|_| !commits.is_addition(commit) || at == 0).map(|&parent| {
                let had_it =
                    |old: &BString| *old != path && commits.tree(parent).text(old).is_some_and(|text| test(&text));
                let related =
                    commits.files(commit).into_iter().filter(|file| file_name(&file.path) == file_name(&path));
                related.map(|file| file.renamed_from.unwrap_or(file.path)).find(had_it)
            });
        let Some(old_path) = moved.flatten() else { break };
        path = old_path;
    }
    first
}

/// Returns the lines that the fix removes. If it only adds code, it returns the line after each addition, which the new
/// code guards.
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
