//! The past changes and issues that read most like the report, with the files that they touched.

use std::collections::BTreeMap;

use patchsleuth_domain::{Advisory, CommitId, PastIssue, shorten};
use patchsleuth_history::Objects;
use patchsleuth_index::{Field, Generation, Ordinal, bm25, terms::Terms};

use crate::{Error, Revision};

/// How many precedents count.
pub const PRECEDENTS: usize = 10;
/// A commit with more files is a bulk change rather than the fix for one issue.
const MAX_FILES: u32 = 30;
const MAX_TERMS: usize = 1000;

/// A past commit or issue whose text is similar to the report.
#[derive(Debug, Clone, PartialEq)]
pub struct Precedent {
    /// `None` for an issue.
    pub commit: Option<CommitId>,
    /// The short hash and subject, or the issue's id, as shown to users.
    pub label: String,
    pub text: String,
    pub similarity: f32,
    pub(crate) files: Vec<usize>,
}

impl Precedent {
    pub fn of_commit(
        revision: &Revision<'_>,
        objects: &mut Objects,
        id: CommitId,
        similarity: f32,
    ) -> Result<Self, Error> {
        let commit = objects.commit(id)?;
        let changed = objects.changes_of(&commit, 2 * MAX_FILES as usize).unwrap_or_default();
        Ok(Self {
            commit: Some(id),
            label: format!("{} ({})", id.short(), shorten(&commit.subject(), 60)),
            text: format!("{}\n", commit.message().trim()),
            similarity,
            files: changed.iter().filter_map(|change| revision.find(&change.path)).collect(),
        })
    }
}

impl Revision<'_> {
    /// The commits that may serve as precedents.
    pub fn past_changes(&self) -> Vec<CommitId> {
        changes(&self.past).map(|commit| self.past.graph().id(commit)).collect()
    }
}

fn changes(past: &Generation) -> impl Iterator<Item = Ordinal> {
    past.graph().commits().filter(|&commit| (1..=MAX_FILES).contains(&past.facts(commit).file_count()))
}

/// Orders precedents by the cosine between the vector of each and the report's.
pub fn by_meaning(mut precedents: Vec<Precedent>, vectors: &[Vec<f32>], report: &[f32]) -> Vec<Precedent> {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    for (precedent, vector) in precedents.iter_mut().zip(vectors) {
        let lengths = (dot(vector, vector) * dot(report, report)).sqrt();
        precedent.similarity = dot(vector, report) / lengths.max(f32::MIN_POSITIVE);
    }
    precedents.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    precedents
}

/// Every distinct term of the report, with how often it occurs.
pub(crate) fn counted_terms(text: &str) -> BTreeMap<String, f32> {
    let mut counts = BTreeMap::new();
    for term in Terms::of(text).iter() {
        if counts.len() < MAX_TERMS || counts.contains_key(term) {
            *counts.entry(term.to_owned()).or_default() += 1.0;
        }
    }
    counts
}

/// Finds the `count` most similar precedents by BM25, the best first. Issues are scored as if they were commit
/// messages.
pub fn precedents(
    revision: &Revision<'_>,
    objects: &mut Objects,
    advisory: &Advisory,
    issues: &[PastIssue],
    count: usize,
) -> Result<Vec<Precedent>, Error> {
    let (past, terms) = (&revision.past, counted_terms(&advisory.text()));
    let scores = bm25::score(past, Field::MESSAGE, terms.iter().map(|(term, count)| (term.as_str(), *count)))?;
    let mut found = Vec::new();
    for ordinal in patchsleuth_index::best::among(changes(past), count, |commit| scores.of_commit[commit as usize]) {
        let (id, similarity) = (past.graph().id(ordinal), scores.of_commit[ordinal as usize]);
        found.push(Precedent::of_commit(revision, objects, id, similarity)?);
    }

    let solved = |issue: &&PastIssue| issue.commit.as_ref().is_none_or(|hex| past.graph().find_prefix(hex).is_some());
    let issues: Vec<_> = issues.iter().filter(solved).map(|issue| (issue, Terms::of(&issue.text))).collect();
    let average = issues.iter().map(|(_, terms)| terms.count() as f32).sum::<f32>() / issues.len() as f32;
    let rarities: BTreeMap<&str, f32> = (terms.iter().zip(&scores.frequencies))
        .map(|((term, count), &frequency)| (term.as_str(), count * bm25::idf(frequency, past.summary().commits)))
        .collect();
    for (issue, terms) in issues {
        let mut shared: Vec<&str> = terms.iter().filter(|term| rarities.contains_key(term)).collect();
        shared.sort_unstable();
        let worth = |run: &[&str]| {
            rarities[run[0]] * crate::revision::saturated(run.len() as f32, terms.count() as f32 / average)
        };
        found.push(Precedent {
            commit: None,
            label: format!("issue {}", shorten(&issue.id, 60)),
            text: issue.text.clone(),
            similarity: shared.chunk_by(|a, b| a == b).map(worth).sum(),
            files: issue.files.iter().filter_map(|path| revision.find(path.as_bytes())).collect(),
        });
    }
    found.retain(|precedent| precedent.similarity > 0.0);
    found.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    found.truncate(count);
    Ok(found)
}

/// For every file, the summed similarity of the precedents that touched it.
pub(crate) fn votes(revision: &Revision<'_>, precedents: &[Precedent]) -> Vec<f32> {
    let mut votes = vec![0.0; revision.files.len()];
    for precedent in precedents.iter().take(PRECEDENTS) {
        precedent.files.iter().for_each(|&file| votes[file] += precedent.similarity.max(0.0));
    }
    votes
}
