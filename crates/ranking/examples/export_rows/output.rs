//! Writes one repository's files. Each line of `.jsonl` is a query. `.first` and `.second` contain its candidates'
//! features for each stage, as rows of little-endian floats. `features.json` names the columns.

use std::{
    fs,
    io::Write,
    ops::Range,
    path::{Path, PathBuf},
};

use patchsleuth_evaluation::LabelledCase;
use patchsleuth_index::Graph;
use patchsleuth_ranking::training::TrainingRows;
use serde_json::{Value, json};

use crate::{Outcome, READ, labels::Labels};

/// Ranges of ranks, and how many wrong candidates are sampled from each. Most of a pool adds nothing to training.
const STRATA: [(Range<usize>, usize); 3] = [(0..READ, READ), (READ..80, 10), (80..usize::MAX, 6)];

pub struct Output {
    stem: PathBuf,
    repository: String,
    queries: Vec<u8>,
    first: Vec<u8>,
    second: Vec<u8>,
    random: fastrand::Rng,
}

impl Output {
    /// Returns `None` if the repository has already been exported.
    pub fn create(folder: &Path, repository: &str) -> Outcome<Option<Self>> {
        fs::create_dir_all(folder)?;
        let stem = folder.join(repository.replace('/', "+"));
        Ok((!stem.with_added_extension("jsonl").exists()).then(|| Self {
            stem,
            repository: repository.to_owned(),
            queries: Vec::new(),
            first: Vec::new(),
            second: Vec::new(),
            random: fastrand::Rng::with_seed(1),
        }))
    }

    pub fn write(
        &mut self,
        task: &str,
        case: &LabelledCase,
        graph: &Graph,
        rows: &TrainingRows,
        right: &[bool],
        labels: &Labels,
    ) -> Outcome {
        if rows.candidates.is_empty() {
            return Ok(());
        }
        let added = &rows.second.columns[..];
        if self.queries.is_empty() {
            let names = [&rows.first.columns[..], added].map(|columns| {
                columns.iter().map(|column| [column.name.as_str(), column.family.label().0]).collect::<Vec<_>>()
            });
            fs::write(self.stem.with_file_name("features.json"), serde_json::to_vec(&names)?)?;
        }
        let mut candidates: Vec<Value> = Vec::new();
        for (at, weight) in self.sample(right) {
            let candidate = &rows.candidates[at];
            self.first.extend(rows.first.columns.iter().flat_map(|column| column.values[candidate.row].to_le_bytes()));
            let mut fields = json!({
                "commit": graph.id(candidate.lead).short(), "weight": weight, "discount": candidate.discount, "right": right[at],
                "merge": candidate.merge.unwrap_or(candidate.lead),
                "right_merge": task != "stranger" && candidate.merge.is_some_and(|merge| labels.is_right_merge(graph, merge)),
            });
            if let Some(read) = &candidate.read {
                self.second.extend(added.iter().flat_map(|column| column.values[at].to_le_bytes()));
                fields["words"] =
                    read.words.iter().map(|(part, words)| (part.to_string(), Value::from(words.join(" ")))).collect();
                fields["stands_for"] = json!(read.stands_for);
            }
            candidates.push(fields);
        }
        let query = json!({"task": task, "id": case.id, "repository": self.repository, "cues": rows.cues, "candidates": candidates});
        Ok(writeln!(self.queries, "{query}")?)
    }

    /// Returns the ranks to keep, in order, each with the number of candidates that it represents.
    fn sample(&mut self, right: &[bool]) -> Vec<(usize, f32)> {
        let mut kept: Vec<(usize, f32)> = (0..right.len()).filter(|&at| right[at]).map(|at| (at, 1.0)).collect();
        for (ranks, count) in STRATA {
            let wrong: Vec<usize> = (ranks.start..ranks.end.min(right.len())).filter(|&at| !right[at]).collect();
            let weight = (wrong.len() as f32 / count as f32).max(1.0);
            kept.extend(self.random.choose_multiple(wrong, count).into_iter().map(|at| (at, weight)));
        }
        kept.sort_by_key(|entry| entry.0);
        kept
    }

    /// Writes the files. The `.jsonl` file comes last, so that its presence marks a complete export.
    pub fn finish(self) -> Outcome {
        for (extension, bytes) in [("first", self.first), ("second", self.second), ("jsonl", self.queries)] {
            fs::write(self.stem.with_added_extension(extension), bytes)?;
        }
        Ok(())
    }
}
