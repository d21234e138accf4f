//! Reads a scan's input, the files that it lists and the VEX files, and splits them into upload parts.

use std::path::{Path, PathBuf};

use patchsleuth_domain::Language;
use patchsleuth_formats::{MAX_ADVISORY_BYTES, MAX_INVENTORY_BYTES, listed_files, read_records};
use patchsleuth_sources::database::{files_under, is_hidden};
use patchsleuth_wire::pb;

use crate::{client::in_parts, failure::Failure, files::read_limited};

#[derive(Default)]
pub struct Upload {
    content: Vec<u8>,
    files: Vec<pb::ListedFile>,
    vex: Vec<pb::VexFile>,
}

impl Upload {
    pub fn read(path: Option<&Path>, vex_paths: &[PathBuf]) -> Result<Self, Failure> {
        let mut upload = Self { vex: read_vex(vex_paths)?, ..Self::default() };
        match path {
            Some(folder) if folder.is_dir() => upload.files = files_under(folder)?.into_iter().map(found).collect(),
            Some(file) => {
                upload.content = whole(file)?;
                let listed = |name: String| {
                    let (beside, here) = (file.with_file_name(&name), PathBuf::from(&name));
                    advisory_file(name, if beside.exists() { &beside } else { &here })
                };
                upload.files = listed_files(&upload.content).into_iter().map(listed).collect();
            }
            None => {}
        }
        Ok(upload)
    }

    pub fn of_text(text: String) -> Self {
        Self { content: text.into(), ..Self::default() }
    }

    pub fn into_parts(self, options: pb::CreateScanRequest) -> impl Iterator<Item = pb::CreateScanRequest> + Send {
        let Self { content, files, vex } = self;
        let content = in_parts(content).map(|content| pb::CreateScanRequest { content, ..Default::default() });
        let files = files.into_iter().map(|file| pb::CreateScanRequest { files: vec![file], ..Default::default() });
        let vex = vex.into_iter().flat_map(|pb::VexFile { name, content }| {
            in_parts(content).map(move |content| pb::VexFile { name: name.clone(), content })
        });
        let vex = vex.map(|part| pb::CreateScanRequest { vex: vec![part], ..Default::default() });
        [options].into_iter().chain(content).chain(files).chain(vex)
    }
}

/// Whether a folder holds advisories and no source code. One that cannot be listed whole counts as source.
pub fn holds_only_advisories(folder: &Path) -> bool {
    let (mut pending, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(next) = pending.pop() {
        let Ok(entries) = next.read_dir() else { return false };
        for entry in entries.flatten().filter(|entry| !is_hidden(&entry.file_name().to_string_lossy())) {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                Ok(kind) if kind.is_file() && Language::of(entry.file_name().as_encoded_bytes()).is_none() => {
                    files.push(entry.path())
                }
                _ => return false,
            }
        }
    }
    let is_advisory = |file: &PathBuf| {
        let records = read_limited(file, MAX_ADVISORY_BYTES).ok().and_then(|bytes| read_records(&bytes).ok());
        // Any text reads as an advisory, but gives no date and no package.
        records.into_iter().flatten().any(|one| {
            one.advisory.id.is_some() && (one.modified.is_some() || one.advisory.packages().next().is_some())
        })
    };
    files.iter().any(is_advisory)
}

fn found(file: Result<PathBuf, String>) -> pb::ListedFile {
    file.map(|path| advisory_file(path.display().to_string(), &path)).unwrap_or_else(|skipped| {
        let (name, cause) = skipped.rsplit_once(": ").unwrap_or(("", &skipped));
        pb::ListedFile { name: name.into(), content: Vec::new(), failure: Some(cause.into()) }
    })
}

fn advisory_file(name: String, path: &Path) -> pb::ListedFile {
    let content = read_limited(path, MAX_ADVISORY_BYTES).map_err(|error| error.to_string());
    pb::ListedFile { name, failure: content.as_ref().err().cloned(), content: content.unwrap_or_default() }
}

fn whole(path: &Path) -> Result<Vec<u8>, Failure> {
    read_limited(path, MAX_INVENTORY_BYTES)
        .map_err(|error| Failure::BadInput(format!("cannot read {}: {error}", path.display())))
}

pub fn read_vex(paths: &[PathBuf]) -> Result<Vec<pb::VexFile>, Failure> {
    let mut vex: Vec<pb::VexFile> = Vec::new();
    for path in paths {
        // The gateway joins parts that have the same name, so a file given twice must be sent once.
        let name = path.display().to_string();
        vex.retain(|earlier| earlier.name != name);
        vex.push(pb::VexFile { name, content: whole(path)? });
    }
    Ok(vex)
}
