//! Infers which files an advisory is about: those changed by commits whose message has its words. A terse fix ("handle
//! blocked sends") can then match its advisory ("WebSocket") through the file.

use bstr::BString;
use patchsleuth_domain::PathKind;
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Generation, Key, Ordinal, best, bm25};

const WITNESSES: usize = 12;
/// A commit that changes more files says little about any of them.
const MAX_FILES: u32 = 8;

pub struct Topic {
    /// The commits that change this file and match the advisory, each with its weight.
    witnesses: Vec<(Ordinal, f32)>,
    /// All commits that change this file, sorted.
    changed_by: Vec<Ordinal>,
    rarity: f32,
}

impl Topic {
    pub fn all(generation: &Generation, objects: &mut Objects, message_scores: &[f32]) -> Result<Vec<Self>, Error> {
        let graph = generation.graph();
        let sources = |commit: Ordinal| generation.facts(commit).files_of(PathKind::Source);
        let mut best = best::of_all(message_scores, 4 * WITNESSES);
        best.retain(|&commit| sources(commit) > 0 && generation.facts(commit).file_count() <= MAX_FILES);
        best.truncate(WITNESSES);
        let total: f32 = best.iter().map(|&commit| message_scores[commit as usize]).sum();
        let mut votes: Vec<(BString, Ordinal)> = Vec::new();
        for commit in best {
            let changes = objects.commit(graph.id(commit)).and_then(|read| objects.changes_of(&read, 20));
            let paths = changes.unwrap_or_default().into_iter().map(|change| change.path);
            votes.extend(paths.filter(|path| PathKind::of(path) == PathKind::Source).map(|path| (path, commit)));
        }
        votes.sort();
        let topic = |votes: &[(BString, Ordinal)]| {
            let part = |commit: Ordinal| message_scores[commit as usize] / total / f32::from(sources(commit)).sqrt();
            let changed_by = generation.lookup(Key::Path(&votes[0].0))?;
            Ok(Self {
                witnesses: votes.iter().map(|&(_, commit)| (commit, part(commit))).collect(),
                rarity: bm25::idf(changed_by.len() as u32, generation.summary().commits),
                changed_by,
            })
        };
        votes.chunk_by(|a, b| a.0 == b.0).map(topic).collect()
    }

    /// Returns the file's relevance according to other commits, or 0 if the candidate (`twins`) does not change the
    /// file.
    pub fn support(&self, twins: &[Ordinal]) -> f32 {
        if self.changed_by.binary_search(&twins[0]).is_err() {
            return 0.0;
        }
        let others = self.witnesses.iter().filter(|(witness, _)| !twins.contains(witness));
        self.rarity * others.map(|(_, part)| part).sum::<f32>()
    }
}
