//! Writes a patch file atomically.

use std::{io::Write, os::unix::fs::PermissionsExt, path::Path};

use tempfile::NamedTempFile;

use crate::failure::Failure;

pub fn require_writable(output: &Path) -> Result<(), Failure> {
    draft(output).map(drop)
}

pub fn write_patch(output: &Path, patch: &[u8]) -> Result<(), Failure> {
    let mut file = draft(output)?;
    let written = file.write_all(patch).and_then(|()| Ok(file.persist(output)?));
    written.map(drop).map_err(|error| unwritable(output, &error))
}

/// Creates a temporary file beside the output, to be renamed over it once complete.
fn draft(output: &Path) -> Result<NamedTempFile, Failure> {
    if output == "-" || output.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(unwritable(output, &"it is not a plain file"));
    }
    let folder = output.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let made = tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o666)).tempfile_in(folder);
    made.map_err(|error| unwritable(output, &error.kind()))
}

fn unwritable(output: &Path, cause: &dyn std::fmt::Display) -> Failure {
    Failure::BadInput(format!("cannot write the patch {}: {cause}", output.display()))
}
