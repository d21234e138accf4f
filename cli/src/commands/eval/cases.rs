//! `patchsleuth eval cases`.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use clap::Args;
use patchsleuth_domain::Advisory;
use patchsleuth_evaluation::{LabelledCase, cases_from, line_of};
use patchsleuth_formats::{MAX_ADVISORY_BYTES, merge_aliases, read_advisories};

use crate::{failure::Failure, files::read_limited, view};

#[derive(Args)]
pub struct Cases {
    /// Folders of OSV records in JSON or YAML, searched to any depth, or single records
    #[arg(value_name = "FOLDER_OR_FILE", required = true)]
    records: Vec<PathBuf>,
    /// Who labelled the records, to be credited in each case
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
}

impl Cases {
    pub fn run(self) -> Result<(), Failure> {
        let mut records = Vec::new();
        for given in &self.records {
            let refuse = |cause| Failure::BadInput(format!("cannot read {}: {cause}", given.display()));
            if !given.is_dir() {
                records.extend(read(given).map_err(refuse)?);
                continue;
            }
            for path in files_under(given).map_err(|error| refuse(error.to_string()))? {
                // A database's folder also holds its schemas and workflows.
                match read(&path) {
                    Ok(advisories) => records.extend(advisories),
                    Err(cause) => view::note(format!("skipped {}: {cause}", path.display())),
                }
            }
        }
        records.retain(|record| record.id.is_some());
        if records.is_empty() {
            return Err(Failure::BadInput("found no OSV record in JSON or YAML".into()));
        }
        let advisories = merge_aliases(records);
        let cases: Vec<LabelledCase> = advisories.iter().flat_map(cases_from).collect();
        if cases.is_empty() {
            return Err(Failure::BadInput(format!("none of the {} advisories links its fix", advisories.len())));
        }
        view::note(format!("made {} cases from {} advisories", cases.len(), advisories.len()));
        let credited = |case| line_of(&LabelledCase { source: self.source.clone().unwrap_or_default(), ..case });
        view::write(cases.into_iter().map(credited).collect::<String>().as_bytes())
    }
}

fn read(path: &Path) -> Result<Vec<Advisory>, String> {
    let bytes = read_limited(path, MAX_ADVISORY_BYTES);
    read_advisories(&bytes.map_err(|error| error.to_string())?).map_err(|invalid| invalid.0)
}

/// In order of name, so that the output is the same on every machine. Links to folders are not followed.
fn files_under(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let is_record = |end: &OsStr| ["json", "yaml", "yml"].iter().any(|known| end.eq_ignore_ascii_case(known));
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type()?.is_dir() {
            files.extend(files_under(&path)?);
        } else if path.extension().is_some_and(is_record) && path.is_file() {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
