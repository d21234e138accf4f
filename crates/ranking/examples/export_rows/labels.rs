//! Checks a case's labels against git, and judges candidates by their content.

use patchsleuth_domain::{CommitId, PathKind};
use patchsleuth_evaluation::LabelledCase;
use patchsleuth_history::Objects;
use patchsleuth_index::{Flag, Generation, Graph, Ordinal};
use patchsleuth_ranking::training::{Diff, Lines, TrainingCandidate};

const MAX_SOURCES: usize = 50;

pub struct Labels {
    /// The labelled commits and their listed equivalents.
    commits: Vec<CommitId>,
    /// The commits inside labelled merges, for merges in which no single commit makes a substantial part of the change.
    parts: Vec<CommitId>,
    changes: Vec<Lines>,
}

impl Labels {
    /// Resolves a case's labels. Returns `None` if no labelled commit is on a branch or tag and changes code.
    pub fn of(case: &LabelledCase, generation: &Generation, objects: &mut Objects) -> Option<Self> {
        let graph = generation.graph();
        let mut labels = Self { commits: Vec::new(), parts: Vec::new(), changes: Vec::new() };
        let changes_code = |commit: Ordinal| {
            let facts = generation.facts(commit);
            let unread = facts.has(Flag::Capped) && facts.files_of(PathKind::Source) > 0;
            facts.added > 0 || facts.removed > 0 || unread
        };
        for fix in case.fixes.iter().filter_map(|label| graph.find_prefix(label.as_str())) {
            let parts: Vec<Ordinal> = graph.changes_of(fix).filter(|&part| changes_code(part)).collect();
            if parts.is_empty() {
                continue;
            }
            let mut lines = |commit: Ordinal| Diff::read(objects, graph.id(commit), MAX_SOURCES).lines();
            let change = lines(fix);
            if parts.len() == 1 || !parts.iter().any(|&part| lines(part).stand_for(&change)) {
                labels.parts.extend(parts.iter().map(|&part| graph.id(part)));
            }
            labels.commits.push(graph.id(fix));
            labels.changes.push(change);
        }
        let equivalents = case.equivalent.iter().filter_map(|label| graph.find_prefix(label.as_str()));
        labels.commits.extend(equivalents.map(|commit| graph.id(commit)));
        (!labels.changes.is_empty()).then_some(labels)
    }

    pub fn any_in(&self, graph: &Graph) -> bool {
        self.commits.iter().chain(&self.parts).any(|&commit| graph.find(commit).is_some())
    }

    /// Whether the candidate or an equivalent commit is labelled, or the candidate makes the same change as a labelled
    /// commit.
    pub fn is_right(&self, graph: &Graph, objects: &mut Objects, candidate: &TrainingCandidate) -> bool {
        let mut twins = graph.twins(candidate.lead).chain([candidate.lead]).map(|twin| graph.id(twin));
        // Ranking reads only the first few files. The rest are read only if those overlap with a label.
        let overlaps = |label: &&Lines| candidate.read.as_ref().is_some_and(|read| read.lines.shared_with(label) > 0);
        let mut is_made = |label| Diff::read(objects, graph.id(candidate.lead), MAX_SOURCES).lines().stand_for(label);
        twins.any(|twin| self.commits.contains(&twin) || self.parts.contains(&twin))
            || self.changes.iter().filter(overlaps).any(&mut is_made)
    }

    /// Whether the merge is labelled, or brought in a labelled commit.
    pub fn is_right_merge(&self, graph: &Graph, merge: Ordinal) -> bool {
        graph.brought_by(merge).chain([merge]).any(|commit| self.commits.contains(&graph.id(commit)))
    }
}
