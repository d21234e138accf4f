//! The trees that are compared with a fix: a commit's tree, and a folder whose files the client sends on request.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
};

use bstr::{BString, ByteSlice};
use patchsleuth_check::{SourceTree, Unread};
use patchsleuth_domain::{CommitId, Folder};
use patchsleuth_history::{Entry, ObjectId, Objects, Unreadable};

pub const MAX_FILE_BYTES: usize = Folder::MAX_FILE_BYTES;

pub struct CommitTree<'a> {
    objects: &'a RefCell<Objects>,
    tree: Option<ObjectId>,
    paths: OnceCell<Vec<BString>>,
    is_limited: bool,
}

impl<'a> CommitTree<'a> {
    pub fn of(objects: &'a RefCell<Objects>, commit: CommitId) -> Self {
        let tree = objects.borrow_mut().commit(commit).ok().map(|commit| commit.tree);
        Self { objects, tree, paths: OnceCell::new(), is_limited: false }
    }

    /// Restricts the tree to these paths. That skips the search for copied and moved files, which lists the whole tree.
    pub fn limited_to(self, mut paths: Vec<BString>) -> Self {
        paths.retain(|path| self.entry(path).is_some());
        Self { paths: paths.into(), is_limited: true, ..self }
    }

    pub fn entry(&self, path: &[u8]) -> Option<Entry> {
        self.objects.borrow_mut().entry(self.tree?, path).ok()?.filter(|entry| !entry.is_folder())
    }

    /// Returns the file's content, or `None` if it is missing or unreadable.
    pub fn text(&self, path: &[u8]) -> Option<Vec<u8>> {
        self.read(path).ok()
    }
}

impl SourceTree for CommitTree<'_> {
    fn read(&self, path: &[u8]) -> Result<Vec<u8>, Unread> {
        match self.entry(path).ok_or(Unread::MissingBlob)? {
            entry if entry.is_submodule() => Ok(format!("Subproject commit {}\n", entry.id).into_bytes()),
            entry if entry.is_symlink() => Err(Unread::Link),
            entry => self.objects.borrow_mut().blob(entry.id, MAX_FILE_BYTES).map(|text| text.to_vec()).map_err(unread),
        }
    }

    fn identity(&self) -> Option<String> {
        self.tree.map(|tree| format!("{tree}{}", if self.is_limited { " limited" } else { "" }))
    }

    fn paths(&self) -> &[BString] {
        self.paths.get_or_init(|| {
            let files = self.tree.and_then(|tree| self.objects.borrow_mut().files(tree, Folder::MAX_PATHS).ok());
            let whole = files.filter(|files| files.len() < Folder::MAX_PATHS);
            whole.map_or_else(|| vec!["./".into()], |files| files.into_iter().map(|(path, _)| path).collect())
        })
    }
}

pub fn unread(cause: Unreadable) -> Unread {
    match cause {
        Unreadable::TooLarge(_) => Unread::TooLarge,
        Unreadable::Missing(_) => Unread::MissingBlob,
    }
}

pub struct FolderTree<'a> {
    folder: &'a Folder,
    /// The files that the check tried to read and that the client has not sent yet.
    pub needed: RefCell<BTreeSet<BString>>,
}

impl<'a> FolderTree<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, needed: RefCell::default() }
    }
}

impl SourceTree for FolderTree<'_> {
    fn read(&self, path: &[u8]) -> Result<Vec<u8>, Unread> {
        let Some(sent) = self.folder.contents.get(path.as_bstr()) else {
            self.needed.borrow_mut().insert(path.into());
            return Err(Unread::Awaited);
        };
        sent.clone().filter(|sent| sent.len() <= MAX_FILE_BYTES).ok_or(Unread::Withheld)
    }

    fn paths(&self) -> &[BString] {
        &self.folder.paths
    }
}
