//! The folder of `check --dir`. Its paths are listed, and a file is read only when the gateway asks for it.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use bstr::{BString, ByteSlice};
use patchsleuth_domain::Folder;
use patchsleuth_serving::MAX_MESSAGE_BYTES;

use crate::failure::Failure;

/// Leaves room in a message for the paths.
const MAX_SENT_BYTES: usize = MAX_MESSAGE_BYTES / 2;

pub struct LocalFolder {
    root: PathBuf,
    pub sent: Folder,
}

impl LocalFolder {
    /// A link that leaves the folder is listed and never read, so nothing outside can be sent, nor passed over.
    pub fn list(given: PathBuf) -> Result<Self, Failure> {
        let root = given.canonicalize().map_err(unreadable(&given))?;
        let (mut paths, mut pending) = (Vec::<BString>::new(), vec![PathBuf::new()]);
        while let Some(inner) = pending.pop() {
            let folder = root.join(&inner);
            for entry in fs::read_dir(&folder).map_err(unreadable(&folder))? {
                let entry = entry.map_err(unreadable(&folder))?;
                let (kind, name) = (entry.file_type().map_err(unreadable(&folder))?, entry.file_name());
                if kind.is_dir() && ![".git", ".hg", ".svn"].iter().any(|own| name == *own) {
                    pending.push(inner.join(name));
                } else if kind.is_symlink() && entry.path().is_dir() {
                    // A folder inside is listed where it really is.
                    let leaves = inside(&root, &entry.path()).is_none();
                    paths
                        .extend(leaves.then(|| inner.join(name).join("").into_os_string().into_encoded_bytes().into()));
                } else if kind.is_file() || kind.is_symlink() {
                    paths.push(inner.join(name).into_os_string().into_encoded_bytes().into());
                }
                if paths.len() > Folder::MAX_PATHS {
                    return Err(Failure::BadInput(format!(
                        "{} has more than {} files; name the package's own folder",
                        given.display(),
                        Folder::MAX_PATHS
                    )));
                }
            }
        }
        paths.sort();
        Ok(Self { sent: Folder { name: given.display().to_string(), paths, ..Folder::default() }, root })
    }

    pub fn add(&mut self, needed: Vec<Vec<u8>>) -> Result<(), Failure> {
        let mut total: usize = self.sent.contents.values().flatten().map(Vec::len).sum();
        for path in needed.into_iter().map(BString::from) {
            // The server chooses among the listed files and no others, and each only once, so the exchange ends.
            if self.sent.paths.binary_search(&path).is_err() || self.sent.contents.contains_key(&path) {
                return Err(Failure::Fault(format!("the gateway asked for {path:?}, which was not on offer")));
            }
            let file = inside(&self.root, &self.root.join(path.to_path_lossy())).filter(|file| file.is_file());
            let content = file.map(|file| read(&file).map_err(unreadable(&file))).transpose()?.flatten();
            // What does not fit stays unread, which keeps it from being cleared.
            let content = content.filter(|content| total + content.len() <= MAX_SENT_BYTES);
            total += content.as_ref().map_or(0, Vec::len);
            self.sent.contents.insert(path, content);
        }
        Ok(())
    }
}

/// Where the path really is, if that is under the root.
fn inside(root: &Path, path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| real.starts_with(root))
}

fn read(file: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut content = Vec::new();
    File::open(file)?.take(Folder::MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content)?;
    Ok((content.len() <= Folder::MAX_FILE_BYTES).then_some(content))
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::BadInput(format!("cannot read {}: {error}", path.display()))
}
