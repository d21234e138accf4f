//! One team's decisions, and which of them are in force.

use std::collections::{BTreeSet, HashMap};

use patchsleuth_domain::{Advisory, DecisionKind, TeamDecision};

#[derive(Default)]
pub struct Book {
    stamp: String,
    decisions: Vec<TeamDecision>,
    by_id: HashMap<String, usize>,
    /// Indexes into `decisions`, by advisory id or alias in upper case.
    by_advisory: HashMap<String, Vec<usize>>,
}

/// The decisions in force about which commits do and do not fix one advisory.
#[derive(Debug, Default)]
pub struct OnCommits {
    pub fixes: Vec<TeamDecision>,
    pub rejections: Vec<TeamDecision>,
}

impl Book {
    /// Builds the book from the log's entries. An entry that repeats an id can only withdraw that decision.
    pub(crate) fn new(stamp: String, entries: Vec<TeamDecision>) -> Self {
        let mut book = Self { stamp, ..Self::default() };
        for entry in entries {
            let at = *book.by_id.entry(entry.id.clone()).or_insert(book.decisions.len());
            match book.decisions.get_mut(at) {
                Some(known) => known.withdrawn = known.withdrawn.take().or(entry.withdrawn),
                None => {
                    entry.ids().for_each(|id| book.by_advisory.entry(id.to_ascii_uppercase()).or_default().push(at));
                    book.decisions.push(entry);
                }
            }
        }
        book
    }

    /// A version marker that changes with every decision and withdrawal.
    pub fn stamp(&self) -> &str {
        &self.stamp
    }

    /// Returns every decision, in the order in which they were stored.
    pub fn all(&self) -> &[TeamDecision] {
        &self.decisions
    }

    pub fn get(&self, id: &str) -> Option<&TeamDecision> {
        self.by_id.get(id).map(|&at| &self.decisions[at])
    }

    /// Returns the decisions in force for these advisory ids, oldest first. For each commit or product, only the latest
    /// decision that is not withdrawn counts.
    pub fn in_force<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Vec<&TeamDecision> {
        let places = BTreeSet::from_iter(ids.filter_map(|id| self.by_advisory.get(&id.to_ascii_uppercase())).flatten());
        let mut live =
            Vec::from_iter(places.into_iter().map(|&at| &self.decisions[at]).filter(|one| one.withdrawn.is_none()));
        live.sort_by_key(|one| one.made.time);
        let mut subjects = BTreeSet::new();
        live.reverse();
        live.retain(|one| subjects.insert((one.commit, &one.product, &one.within)));
        live.reverse();
        live
    }

    /// Prefers fixes recorded for this repository, and falls back to those of any repository, because a commit hash is
    /// the same in every clone and fork.
    pub fn on_commits(&self, advisory: &Advisory, repository: &str) -> OnCommits {
        let in_force = self.in_force(advisory.ids());
        let of_kind = |kind| Vec::from_iter(in_force.iter().filter(|one| one.kind == kind).map(|&one| one.clone()));
        let (mut fixes, rejections) = (of_kind(DecisionKind::Fix), of_kind(DecisionKind::NotFix));
        if advisory.cves().len() > 1 {
            // The record covers several flaws, and the fix for one of them must not clear them all.
            fixes.retain(|fix| advisory.id.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(&fix.advisory)));
        }
        let is_here = |fix: &TeamDecision| fix.repository.as_deref() == Some(repository);
        if fixes.iter().any(is_here) {
            fixes.retain(is_here);
        }
        OnCommits { fixes, rejections }
    }
}
