//! Fills the offline advisory database, and tells what it holds.

use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use patchsleuth_serving::{Access, Caller, Right};
use patchsleuth_sources::{
    Error,
    database::{Coverage, Imported, Summary},
};
use patchsleuth_wire::{Wire, pb};
use tempfile::TempDir;
use tokio::{fs::File, io::AsyncWriteExt};
use tonic::{Status, Streaming};

use crate::{Gateway, source_status};

impl Gateway {
    pub(crate) async fn import(
        &self,
        caller: &Caller,
        mut parts: Streaming<pb::ImportAdvisoriesRequest>,
    ) -> Result<pb::ImportAdvisoriesResponse, Status> {
        caller.require(Right::ImportAdvisories)?;
        let (mut upload, mut whole) =
            (Upload::new(&self.sources.settings().home)?, pb::ImportAdvisoriesRequest::default());
        while let Some(part) = parts.message().await? {
            whole.covers.extend(part.covers);
            whole.paths.extend(part.paths);
            whole.download = whole.download.or(part.download);
            for file in part.files {
                upload.add(file).await.map_err(unstored)?;
            }
        }
        if !whole.paths.is_empty() && !matches!(self.access, Access::Everything) {
            return Err(Status::permission_denied("a server opens no path for an import; send the files"));
        }
        let mut paths = Vec::from_iter(whole.paths.into_iter().map(|path| PathBuf::from(OsString::from_vec(path))));
        paths.extend((!upload.names.is_empty()).then(|| upload.folder.path().to_owned()));
        let outcome = match whole.download {
            Some(download) if paths.is_empty() && whole.covers.is_empty() => {
                self.sources.update(download.ecosystems).await
            }
            None if !paths.is_empty() => self.sources.import(paths, whole.covers).await,
            _ => return Err(Status::invalid_argument("give either files to import or ecosystems to download")),
        };
        let Imported { imported, skipped, database } = outcome.map_err(|error| match error {
            Error::Input(cause) => Status::invalid_argument(upload.in_callers_terms(&cause)),
            other => source_status(other),
        })?;
        let skipped = skipped.iter().map(|line| upload.in_callers_terms(line)).collect();
        Ok(pb::ImportAdvisoriesResponse { imported, skipped, database: Some(described(database)) })
    }
}

/// The uploaded files, under names that the server chose.
struct Upload {
    folder: TempDir,
    names: Vec<String>,
}

impl Upload {
    fn new(home: &Path) -> Result<Self, Status> {
        let folder = std::fs::create_dir_all(home).and_then(|()| tempfile::tempdir_in(home)).map_err(unstored)?;
        Ok(Self { folder, names: Vec::new() })
    }

    async fn add(&mut self, part: pb::AdvisoryFile) -> std::io::Result<()> {
        if self.names.last() != Some(&part.name) {
            self.names.push(part.name);
        }
        let mut file = File::options().create(true).append(true).open(self.path(self.names.len() - 1)).await?;
        file.write_all(&part.content).await?;
        file.flush().await
    }

    /// The stored name keeps the words of the caller's file name, because OSV's archives are recognised by name.
    fn path(&self, number: usize) -> PathBuf {
        let stem = Path::new(&self.names[number]).file_stem().unwrap_or_default().to_string_lossy();
        let words = String::from_iter(stem.chars().take(100).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }));
        self.folder.path().join(format!("{number:09}-{words}"))
    }

    fn in_callers_terms(&self, message: &str) -> String {
        let folder = self.folder.path().to_string_lossy();
        let number = message.split_once(&format!("{folder}/")).and_then(|(_, rest)| rest.get(..9)?.parse().ok());
        let named = match number.filter(|number| *number < self.names.len()) {
            Some(number) => message.replace(&*self.path(number).to_string_lossy(), &self.names[number]),
            None => message.to_owned(),
        };
        named.replace(&*folder, "the upload")
    }
}

fn unstored(error: std::io::Error) -> Status {
    Status::internal(format!("cannot store the upload: {error}"))
}

pub(crate) fn described(summary: Summary) -> pb::AdvisoryDatabase {
    let coverage = |coverage| match coverage {
        Coverage::Assumed => pb::Coverage::Assumed,
        Coverage::Declared => pb::Coverage::Declared,
        Coverage::Archive => pb::Coverage::Archive,
        Coverage::Export => pb::Coverage::Export,
    };
    pb::AdvisoryDatabase {
        warnings: summary.warnings().encode(),
        records: summary.records,
        ecosystems: summary.ecosystems.into_iter().collect(),
        written: summary.written.encode(),
        exports: summary.exports.into_iter().map(|(name, time)| (name, time.encode())).collect(),
        covered: summary.covered.into_iter().map(|(name, why)| (name, coverage(why).into())).collect(),
    }
}
