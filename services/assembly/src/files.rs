//! Reads the small files that settings name: TOML, certificates and keys.

use std::{fmt::Display, fs::File, io::Read, path::Path};

use patchsleuth_domain::Invalid;
use patchsleuth_formats::decode_settings;
use tonic::transport::{Certificate, Identity};

const MAX_FILE_BYTES: usize = 1 << 20;

/// Returns the file's text, whichever encoding an editor saved it in.
pub fn read_settings_file(file: &Path) -> Result<String, Invalid> {
    let refuse = |cause: &dyn Display| Invalid(format!("cannot read {}: {cause}", file.display()));
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| refuse(&error))?;
    Ok(decode_settings(&bytes, MAX_FILE_BYTES).map_err(|invalid| refuse(&invalid))?.into_owned())
}

pub fn read_authority(file: &Path) -> Result<Certificate, Invalid> {
    read_pem(file, "CERTIFICATE").map(Certificate::from_pem)
}

pub fn read_identity(certificate: &Path, key: &Path) -> Result<Identity, Invalid> {
    Ok(Identity::from_pem(read_pem(certificate, "CERTIFICATE")?, read_pem(key, "PRIVATE KEY")?))
}

/// Checks for the label, because rustls accepts a file without certificates and fails only at the first call.
fn read_pem(file: &Path, label: &str) -> Result<String, Invalid> {
    let text = read_settings_file(file)?;
    if !text.contains(&format!("{label}-----")) {
        return Err(Invalid(format!("{} has no {} in PEM form", file.display(), label.to_lowercase())));
    }
    Ok(text)
}
