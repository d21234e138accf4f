//! A temporary copy of a tree. Both repositories and commands can put symlinks in it, so writes never follow one.

use std::{
    ffi::OsStr,
    fs,
    io::{self, Write},
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use bstr::ByteSlice;
use tempfile::TempDir;

use crate::Error;

const LINK: u32 = 0o120000;
const SUBMODULE: u32 = 0o160000;

/// The copy is deleted when this is dropped.
#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        let private = fs::Permissions::from_mode(0o700);
        let scratch = Self { folder: tempfile::Builder::new().prefix("patchsleuth-").permissions(private).tempdir()? };
        fs::create_dir(scratch.tree())?;
        fs::create_dir(scratch.temporary())?;
        fs::write(scratch.hosts(), "127.0.0.1 localhost\n::1 localhost\n")?;
        Ok(scratch)
    }

    /// Puts a file, link or empty submodule at a path, replacing what was there. `mode` is git's.
    pub fn write(&mut self, path: &[u8], mode: u32, content: &[u8]) -> Result<(), Error> {
        let place = self.clear_path(path)?;
        match mode {
            LINK => std::os::unix::fs::symlink(OsStr::from_bytes(content), place)?,
            SUBMODULE => fs::create_dir(place)?,
            _ => {
                let mut file = fs::File::create_new(place)?;
                file.set_permissions(fs::Permissions::from_mode(if mode & 0o100 == 0 { 0o644 } else { 0o755 }))?;
                file.write_all(content)?;
            }
        }
        Ok(())
    }

    /// Copies the tree as it is now. Modification times are kept, so that build tools do not rebuild.
    pub fn duplicate(&mut self) -> Result<Self, Error> {
        let copy = Self::new()?;
        let mut folders = vec![(self.tree(), copy.tree())];
        while let Some((folder, target)) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let (metadata, place) = (entry.metadata()?, target.join(entry.file_name()));
                if metadata.is_dir() {
                    fs::create_dir(&place)?;
                    folders.push((entry.path(), place));
                } else if metadata.is_symlink() {
                    std::os::unix::fs::symlink(fs::read_link(entry.path())?, place)?;
                } else if metadata.is_file() {
                    fs::copy(entry.path(), &place)?;
                    fs::File::open(place)?.set_modified(metadata.modified()?)?;
                }
            }
        }
        Ok(copy)
    }

    pub fn remove(&mut self, path: &[u8]) -> Result<(), Error> {
        self.clear_path(path).map(drop)
    }

    /// Creates the path's parent folders and deletes whatever is at the path. No command can run meanwhile, because
    /// running one borrows the copy.
    fn clear_path(&mut self, path: &[u8]) -> Result<PathBuf, Error> {
        let refused = || Error::UnsafePath(path.into());
        let mut place = self.tree();
        for name in path.split_str("/") {
            if matches!(name, b"" | b"." | b"..") || name.eq_ignore_ascii_case(b".git") || name.contains(&0) {
                return Err(refused());
            }
            match fs::symlink_metadata(&place) {
                Ok(found) if found.is_dir() => {}
                Ok(_) => return Err(refused()),
                Err(_) => fs::create_dir(&place)?,
            }
            place.push(OsStr::from_bytes(name));
        }
        match fs::symlink_metadata(&place) {
            Ok(found) if found.is_dir() => fs::remove_dir_all(&place)?,
            Ok(_) => fs::remove_file(&place)?,
            Err(_) => {}
        }
        Ok(place)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn tree(&self) -> PathBuf {
        self.folder().join("tree")
    }

    pub(crate) fn temporary(&self) -> PathBuf {
        self.folder().join("tmp")
    }

    pub(crate) fn hosts(&self) -> PathBuf {
        self.folder().join("hosts")
    }
}

impl Drop for Scratch {
    /// Makes every folder writable first. Tools such as Go's module cache leave read-only folders, which cannot be
    /// deleted.
    fn drop(&mut self) {
        let mut folders = vec![self.folder().to_owned()];
        while let Some(folder) = folders.pop() {
            let opened: io::Result<_> =
                fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).and_then(|()| fs::read_dir(&folder));
            let entries = opened.into_iter().flatten().flatten();
            folders.extend(entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path()));
        }
    }
}
