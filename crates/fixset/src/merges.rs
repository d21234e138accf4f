//! Treats a linked merge or pull request as all the code changes that it brings in.

use std::rc::Rc;

use patchsleuth_index::Ordinal;
use patchsleuth_syntax::bare_name;

use crate::{
    change::words, commits::CommitReader, context::FixContext, functions::functions_in, shipping::changes_what_ships,
};

/// Returns the commits of a merge that change shipped code. It returns the merge itself if they are too many, and
/// appends it if it adds code of its own. For any other commit, it returns just that commit.
pub fn commits_of_merge(commits: &CommitReader, merge: Ordinal) -> Vec<Ordinal> {
    let is_plain = |&inner: &Ordinal| commits.graph.parents(inner).len() == 1 && changes_what_ships(commits, inner);
    let mut merged: Vec<Ordinal> = commits.graph.pull_request(merge).filter(is_plain).collect();
    let changes: Vec<_> = merged.iter().map(|&inner| commits.change(inner)).collect();
    if merged.is_empty() || !commits.change(merge).is_made_by(&Vec::from_iter(changes.iter().map(Rc::as_ref))) {
        merged.push(merge);
    }
    merged
}

/// Whether `other` is a backport of `original` rather than an additional change. Release branches that are never merged
/// each have their own fix. Elsewhere, two commits are the same change only if they edit the same functions.
pub fn is_port_of(context: &FixContext, original: Ordinal, other: Ordinal) -> bool {
    let (own, theirs) = (context.commits.change(original), context.commits.change(other));
    let (later, other_later) = (&context.commits.lineage(original).later, &context.commits.lineage(other).later);
    let are_lines = context.is_maintained(original) && context.is_maintained(other);
    let [names, other_names] = [original, other].map(|commit| {
        let change = context.commits.change(commit);
        let names =
            change.files.iter().flat_map(|file| functions_in(&context.commits, commit, file, &mut { usize::MAX }));
        names.collect::<Vec<_>>()
    });
    if are_lines && !later.iter().any(|commit| other_later.contains(commit)) {
        // An older branch may have the code under another function name, but not one that exists, unchanged, beside the
        // original.
        let texts = Vec::from_iter(own.files.iter().filter_map(|file| context.commits.tree(original).text(&file.path)));
        let is_left_alone = |name: &String| {
            let own_name = bare_name(name).as_bytes();
            !names.contains(name) && texts.iter().any(|text| words(text).any(|word| word == own_name))
        };
        let is_further = !other_names.is_empty() && other_names.iter().all(is_left_alone);
        return !is_further && (own.shares_file(&theirs) || own.likeness(&theirs).contained >= 0.5);
    }
    own.likeness(&theirs).contained >= 0.6
        && own.shares_place(&theirs)
        && other_names.iter().all(|name| names.contains(name))
}
