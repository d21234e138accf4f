//! A folder on the user's machine. Its paths are listed, and a file is sent only when the gateway asks for it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use bstr::{BString, ByteSlice};
use patchsleuth_domain::Folder;

use crate::failure::Failure;

#[derive(Debug, thiserror::Error)]
pub enum Withheld {
    #[error("it is a link that leaves the folder, or leads nowhere")]
    Link,
    #[error("it is over the limit of {} MiB", Folder::MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("it cannot be read: {0}")]
    Unreadable(io::ErrorKind),
}

#[derive(Default)]
pub struct Walked {
    root: PathBuf,
    /// Sorted. A folder that could not be listed ends in `/`.
    pub paths: Vec<BString>,
    links: BTreeSet<BString>,
    unlisted: BTreeMap<BString, io::ErrorKind>,
}

impl Walked {
    /// Lists the folder. A symlink that leaves it is listed but never read, so outside files are neither sent nor
    /// silently skipped.
    pub fn of(given: &Path) -> Result<Self, Failure> {
        let root = given.canonicalize().map_err(|error| unreadable(given, &error))?;
        let (mut walked, mut pending) = (Self { root, ..Self::default() }, vec![PathBuf::new()]);
        while let Some(inner) = pending.pop() {
            match walked.list(&inner, &mut pending) {
                Err(error) if inner == Path::new("") => return Err(unreadable(given, &error)),
                Err(error) => _ = walked.unlisted.insert(bytes(inner.join("")), error.kind()),
                Ok(()) => {}
            }
            if walked.paths.len() > Folder::MAX_PATHS {
                let (given, limit) = (given.display(), Folder::MAX_PATHS);
                return Err(Failure::BadInput(format!("{given} has more than {limit} files; name a folder inside it")));
            }
        }
        walked.paths.extend(walked.unlisted.keys().cloned());
        walked.paths.sort();
        Ok(walked)
    }

    fn list(&mut self, inner: &Path, pending: &mut Vec<PathBuf>) -> io::Result<()> {
        for entry in fs::read_dir(self.root.join(inner))? {
            let entry = entry?;
            let (kind, name) = (entry.file_type()?, entry.file_name());
            if kind.is_dir() && ![".git", ".hg", ".svn"].iter().any(|own| name == *own) {
                pending.push(inner.join(name));
            } else if kind.is_file() {
                self.paths.push(bytes(inner.join(name)));
            } else if kind.is_symlink() {
                let path = match entry.path().is_dir() {
                    // A linked folder inside the root is listed under its real path.
                    true if self.inside(&entry.path()).is_some() => continue,
                    true => bytes(inner.join(name).join("")),
                    false => bytes(inner.join(name)),
                };
                self.links.insert(path.clone());
                self.paths.push(path);
            }
        }
        Ok(())
    }

    pub fn read(&self, path: &BString) -> Result<Vec<u8>, Withheld> {
        if let Some(&cause) = self.unlisted.get(path) {
            return Err(Withheld::Unreadable(cause));
        }
        let mut file = self.root.join(path.to_path_lossy());
        if self.links.contains(path) {
            file = self.inside(&file).filter(|real| real.is_file()).ok_or(Withheld::Link)?;
        }
        let read = || {
            let file = File::open(file)?;
            let length = file.metadata()?.len().min(Folder::MAX_FILE_BYTES as u64 + 1);
            let mut content = Vec::with_capacity(length as usize);
            file.take(length).read_to_end(&mut content).map(|_| content)
        };
        let content = read().map_err(|error: io::Error| Withheld::Unreadable(error.kind()))?;
        if content.len() > Folder::MAX_FILE_BYTES { Err(Withheld::TooLarge) } else { Ok(content) }
    }

    /// Returns the canonical path, if it is under the root.
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok().filter(|real| real.starts_with(&self.root))
    }
}

/// The folder of `check --dir`.
pub struct LocalFolder {
    walked: Walked,
    pub sent: Folder,
}

impl LocalFolder {
    pub fn list(given: PathBuf) -> Result<Self, Failure> {
        let mut walked = Walked::of(&given)?;
        if let Some((path, cause)) = walked.unlisted.first_key_value() {
            return Err(unreadable(&given.join(path.to_path_lossy()), cause));
        }
        let paths = std::mem::take(&mut walked.paths);
        Ok(Self { sent: Folder { name: given.display().to_string(), paths, ..Folder::default() }, walked })
    }

    pub fn add(&mut self, needed: Vec<Vec<u8>>) -> Result<(), Failure> {
        let mut total: usize = self.sent.contents.values().flatten().map(Vec::len).sum();
        for path in needed.into_iter().map(BString::from) {
            // The server may ask only for listed files, and for each only once, so the exchange must end.
            if self.sent.paths.binary_search(&path).is_err() || self.sent.contents.contains_key(&path) {
                return Err(Failure::Fault(format!("the gateway asked for {path:?}, which was not on offer")));
            }
            let content = match self.walked.read(&path) {
                Err(Withheld::Unreadable(cause)) => {
                    return Err(unreadable(&self.walked.root.join(path.to_path_lossy()), &cause));
                }
                // A file over the size budget is not sent, so nothing that depends on it can be cleared.
                read => read.ok().filter(|content| total + content.len() <= Folder::MAX_SENT_BYTES),
            };
            total += content.as_ref().map_or(0, Vec::len);
            self.sent.contents.insert(path, content);
        }
        Ok(())
    }
}

fn bytes(path: PathBuf) -> BString {
    path.into_os_string().into_encoded_bytes().into()
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Failure {
    Failure::BadInput(format!("cannot read {}: {cause}", path.display()))
}
