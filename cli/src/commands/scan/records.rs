//! Writes a stream of OSV records as one file for each, which is how OSV databases are kept.

use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use patchsleuth_domain::inert_json;
use serde_json::Value;

use crate::failure::Failure;

pub struct RecordFolder {
    folder: PathBuf,
    /// The start of a line whose end is in the next part.
    pending: Vec<u8>,
    written: std::collections::HashMap<String, u32>,
}

impl RecordFolder {
    /// Refuses a folder inside the input, where the records would replace the user's own or be scanned next time.
    pub fn create(folder: &Path, input: Option<&Path>) -> Result<Self, Failure> {
        let absolute = std::path::absolute(folder).map_err(|error| unwritable(folder, error))?;
        let real = absolute.ancestors().find_map(|start| start.canonicalize().ok()).unwrap_or_default();
        let holds = |input: PathBuf| real.starts_with(&input) || folder.exists() && input.parent() == Some(&real);
        if input.and_then(|input| input.canonicalize().ok()).is_some_and(holds) {
            return Err(unwritable(folder, "what is being scanned is there"));
        }
        fs::create_dir_all(folder).map_err(|error| unwritable(folder, error))?;
        Ok(Self { folder: folder.into(), pending: Vec::new(), written: Default::default() })
    }

    pub fn add(&mut self, part: &[u8]) -> Result<(), Failure> {
        self.pending.extend(part);
        let whole = self.pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines = Vec::from_iter(self.pending.drain(..whole));
        for record in serde_json::Deserializer::from_slice(&lines).into_iter::<Value>() {
            let record = record.map_err(|error| unwritable(&self.folder, error))?;
            let path = self.path_for(record["id"].as_str().unwrap_or_default());
            let write = || {
                let mut draft = tempfile::Builder::new()
                    .permissions(fs::Permissions::from_mode(0o666))
                    .tempfile_in(&self.folder)?;
                draft.write_all(inert_json(&format!("{record:#}\n")).as_bytes())?;
                std::io::Result::Ok(draft.persist(&path)?)
            };
            write().map_err(|error| unwritable(&path, error))?;
        }
        Ok(())
    }

    /// Returns a safe, unique file name. An id is untrusted text, and two records may share one.
    fn path_for(&mut self, id: &str) -> PathBuf {
        let plain = |c: char| if c.is_ascii_alphanumeric() || "-_:".contains(c) { c } else { '_' };
        let name = String::from_iter(id.chars().take(200).map(plain));
        let count = self.written.entry(name.to_ascii_uppercase()).or_default();
        *count += 1;
        self.folder.join(if *count == 1 { format!("{name}.json") } else { format!("{name}.{count}.json") })
    }
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("cannot write to {}: {cause}", path.display()))
}
