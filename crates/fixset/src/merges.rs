//! A linked merge or pull request stands for all the code that it brings in.

use std::rc::Rc;

use patchsleuth_index::Ordinal;

use crate::Case;

impl Case<'_> {
    /// The commits of a merge that change what runs. The merge itself stands for them where they are too many, and
    /// follows them where it adds code of its own. Any other commit is its own list.
    pub(crate) fn commits_of_merge(&self, merge: Ordinal) -> Vec<Ordinal> {
        let is_plain = |&inner: &Ordinal| self.graph.parents(inner).len() == 1 && self.changes_what_runs(inner);
        let mut commits: Vec<Ordinal> = self.graph.pull_request(merge).filter(is_plain).collect();
        let changes: Vec<_> = commits.iter().map(|&inner| self.change(inner)).collect();
        if commits.is_empty() || !self.change(merge).is_made_by(&Vec::from_iter(changes.iter().map(Rc::as_ref))) {
            commits.push(merge);
        }
        commits
    }

    /// Whether a commit on another branch makes the same change, and not a further one. Branches that are never
    /// merged have a fix each. Where they meet, two commits are one change only if they edit the same functions.
    pub(crate) fn is_port_of(&self, original: Ordinal, other: Ordinal) -> bool {
        let (own, theirs) = (self.change(original), self.change(other));
        let (later, other_later) = (&self.lineage(original).later, &self.lineage(other).later);
        if !later.iter().any(|commit| other_later.contains(commit)) {
            return own.shares_file(&theirs) || own.likeness(&theirs).contained >= 0.5;
        }
        let [names, other_names] = [original, other].map(|commit| {
            let change = self.change(commit);
            let names = change.files.iter().flat_map(|file| self.functions_in(commit, file, &mut { usize::MAX }));
            names.collect::<Vec<_>>()
        });
        own.likeness(&theirs).contained >= 0.6
            && own.shares_place(&theirs)
            && other_names.iter().all(|name| names.contains(name))
    }
}
