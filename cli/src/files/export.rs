//! Writes the JSON Lines files of `--output` and `--export`.

use std::{
    fs::File,
    io::Write,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use patchsleuth_domain::{CommitId, Finding, Profile, inert_json};
use patchsleuth_evaluation::line_of;
use serde::Serialize;

use crate::failure::Failure;

/// How many commits an export holds, as in the PatchHolmes paper.
pub const DEPTH: u32 = 1000;

/// A JSON Lines file. Each line is written at once, so a run that is killed keeps its results so far.
pub struct Lines {
    path: PathBuf,
    file: File,
}

impl Lines {
    /// Replaces the file, unless it is the command's `input`.
    pub fn create(path: PathBuf, input: Option<&Path>) -> Result<Self, Failure> {
        let refuse =
            |cause: &dyn std::fmt::Display| Failure::BadInput(format!("cannot write {}: {cause}", path.display()));
        let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
        if input.and_then(identity).is_some_and(|input| Some(input) == identity(&path)) {
            return Err(refuse(&"it is the input"));
        }
        let file = File::create(&path).map_err(|error| refuse(&error))?;
        Ok(Self { path, file })
    }

    pub fn add(&mut self, record: &impl Serialize) -> Result<(), Failure> {
        let written = self.file.write_all(inert_json(&line_of(record)).as_bytes());
        written.map_err(|error| Failure::Fault(format!("cannot write {}: {error}", self.path.display())))
    }
}

#[derive(Serialize)]
struct Record<'a> {
    advisory: Option<&'a String>,
    repository: &'a str,
    profile: Profile,
    candidates: Vec<Entry>,
    warnings: Vec<&'a str>,
}

#[derive(Serialize)]
struct Entry {
    commit: CommitId,
    score: f64,
}

pub fn write(file: &mut Lines, advisory: Option<&String>, finding: &Finding) -> Result<(), Failure> {
    let candidates = finding.candidates.iter().map(|found| Entry { commit: found.commit, score: found.confidence });
    file.add(&Record {
        advisory,
        repository: &finding.repository,
        profile: finding.profile,
        candidates: candidates.collect(),
        warnings: finding.warnings.iter().map(|warning| warning.code.as_str()).collect(),
    })
}
