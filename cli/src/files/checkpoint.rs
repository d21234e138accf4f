//! Keeps an investigation's last checkpoint in the data folder, so that the same command resumes it.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use patchsleuth_domain::{Code, Repair};
use patchsleuth_wire::pb;

use crate::{failure::Failure, files::confirmed::repository_name, settings::Settings, view};

/// A checkpoint is deleted after this long without being resumed.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub struct Checkpoint(PathBuf);

impl Checkpoint {
    /// The file name only has to tell runs apart. The agent checks that the content matches the request.
    pub fn of(settings: &Settings, request: &pb::RepairRequest) -> Result<Self, Failure> {
        let text = request.advisory.as_ref().map(|advisory| [&advisory.summary, &advisory.details]);
        let question =
            serde_json::json!([repository_name(&request.repository), request.at, text, request.test]).to_string();
        let name = format!("{:016x}.json", xxhash_rust::xxh3::xxh3_64(question.as_bytes()));
        Ok(Self(settings.home()?.join("repairs").join(name)))
    }

    pub fn read(&self) -> Option<String> {
        fs::read_to_string(&self.0).ok()
    }

    /// A failure to save is only a warning.
    pub fn save(&self, checkpoint: &str) {
        let write = || {
            let folder = self.folder();
            fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(checkpoint.as_bytes())?;
            draft.as_file().sync_all()?;
            std::io::Result::Ok(draft.persist(&self.0)?)
        };
        if let Err(error) = write() {
            view::note(format!("warning: cannot save the checkpoint {}: {error}", self.0.display()));
        }
    }

    /// Deletes the checkpoint unless the run can be resumed. Also deletes expired checkpoints.
    pub fn settle(&self, repair: &Repair) {
        if repair.investigation.is_some() && !repair.is(Code::Interrupted) && !repair.is(Code::Diagnosed) {
            let _ = fs::remove_file(&self.0);
        }
        for entry in fs::read_dir(self.folder()).into_iter().flatten().flatten() {
            let saved = entry.metadata().and_then(|metadata| metadata.modified());
            if saved.is_ok_and(|saved| saved.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }
}
