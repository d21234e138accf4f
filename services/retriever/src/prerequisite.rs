//! Finds the earlier commit that adds a name which a fix uses and a target lacks.

use patchsleuth_domain::CommitId;
use patchsleuth_history::Objects;
use patchsleuth_index::{CommitSet, Generation, Key, Ordinal};
use patchsleuth_port::{MissingName, has_word};

const MAX_FILE_BYTES: usize = 8 << 20;
const MAX_COMMITS_READ: usize = 2000;

/// The last commit before `fix`, and not in the target's history, that brought the name into the file that defines it.
pub fn adding(
    generation: &Generation,
    objects: &mut Objects,
    missing: &MissingName,
    fix: CommitId,
    target_history: &CommitSet,
) -> Option<Ordinal> {
    let graph = generation.graph();
    let earlier = graph.ancestors(graph.parents(graph.find(fix)?).iter().copied());
    let mut has_it = |commit: Ordinal| {
        let tree = objects.commit(graph.id(commit)).ok()?.tree;
        let Some(file) = objects.entry(tree, &missing.defined_in).ok()? else { return Some(false) };
        Some(has_word(&objects.blob(file.id, MAX_FILE_BYTES).ok()?, &missing.name))
    };
    let changes = generation.lookup(Key::Path(&missing.defined_in)).ok()?.into_iter().rev();
    changes.filter(|&commit| earlier.contains(commit) && !target_history.contains(commit)).take(MAX_COMMITS_READ).find(
        |&commit| matches!(graph.parents(commit), &[parent] if has_it(parent) == Some(false) && has_it(commit) == Some(true)),
    )
}
