//! Opens a repository: a work tree, a bare or linked one, shallow, or with alternates.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use gix::odb::pack::Bundle;
use patchsleuth_domain::{RemoteUrl, RepoId};

use crate::{
    Error, Objects,
    packs::{OpenPacks, Packs},
};

pub struct Repository {
    pub(crate) git: gix::ThreadSafeRepository,
    git_dir: PathBuf,
    address: Option<String>,
    packs: OnceLock<OpenPacks>,
}

impl Repository {
    /// Opens the repository at exactly this path. Parent folders are not searched, so a subfolder of a work tree is
    /// refused.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let shown = || path.display().to_string();
        let options = gix::open::Options::isolated().config_overrides(["core.useReplaceRefs=false"]);
        let git = gix::ThreadSafeRepository::open_opts(path, options).map_err(|error| {
            let config =
                ["config", ".git/config"].iter().find_map(|name| std::fs::read_to_string(path.join(name)).ok());
            match config {
                Some(config) if config.contains("sha256") => Error::Sha256(shown()),
                Some(_) => Error::Damaged { path: shown(), cause: error.to_string() },
                None => Error::NotARepository(shown()),
            }
        })?;
        let git_dir = git.git_dir().canonicalize().map_err(|_| Error::NotARepository(shown()))?;
        Ok(Self { git, git_dir, address: None, packs: OnceLock::new() })
    }

    /// Records the URL that this mirror was fetched from.
    pub fn fetched_from(self, url: &RemoteUrl) -> Self {
        Self { address: url.host().map(|_| url.to_string()), ..self }
    }

    pub fn id(&self) -> RepoId {
        RepoId(self.git_dir.as_os_str().as_encoded_bytes().into())
    }

    /// Every folder that this repository's content is read from: its git directories, then its object folders.
    pub fn folders(&self) -> Vec<PathBuf> {
        [self.git_dir.clone()].into_iter().chain(self.git.common_dir.clone()).chain(self.object_folders()).collect()
    }

    /// A reader for one thread.
    pub fn objects(&self) -> Objects {
        let packs = self.packs.get_or_init(|| {
            // A pack that does not open leaves its objects missing, which callers expect and report.
            let open = |index: PathBuf| Bundle::at(index, gix::hash::Kind::Sha1).ok();
            OpenPacks::new(self.pack_indexes().into_iter().filter_map(open).collect())
        });
        Objects { address: self.address.clone(), ..Objects::new(Packs::new(packs.clone()), self.git.to_thread_local()) }
    }

    /// Returns a hash that changes when a pack is added, removed or repaired, which is how missing objects usually
    /// arrive.
    pub fn packs_stamp(&self) -> u64 {
        let sized = |index: PathBuf| (index.with_extension("pack").metadata().map(|pack| pack.len()).ok(), index);
        let packs: Vec<_> = self.pack_indexes().into_iter().map(sized).collect();
        xxhash_rust::xxh3::xxh3_64(format!("{packs:?}").as_bytes())
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> Error {
        Error::Damaged { path: self.git_dir.display().to_string(), cause: cause.to_string() }
    }

    fn object_folders(&self) -> Vec<PathBuf> {
        let own = self.git.objects_dir().to_owned();
        let alternates = gix::odb::alternate::resolve(own.clone(), &std::env::current_dir().unwrap_or_default());
        [own].into_iter().chain(alternates.unwrap_or_default()).collect()
    }

    fn pack_indexes(&self) -> Vec<PathBuf> {
        let folders = self.object_folders().into_iter().filter_map(|folder| folder.join("pack").read_dir().ok());
        let files = folders.flatten().flatten().map(|entry| entry.path());
        let mut indexes: Vec<_> = files.filter(|path| path.extension().is_some_and(|end| end == "idx")).collect();
        // The largest pack answers most lookups, so it is searched first.
        indexes.sort_by_cached_key(|path| (std::cmp::Reverse(path.metadata().map_or(0, |m| m.len())), path.clone()));
        indexes
    }
}
