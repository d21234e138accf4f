//! A list of folders and URL prefixes, and the test of whether a repository is inside one of them.

use std::path::{Component, Path, PathBuf};

use patchsleuth_domain::{Invalid, RemoteUrl, RepoSource};

#[derive(Debug, Clone, Default)]
pub struct AllowList {
    /// Canonical paths.
    pub(crate) folders: Vec<PathBuf>,
    /// Prefixes of the form `host[:port][/path]`, for any scheme. An empty prefix matches every URL.
    remotes: Vec<String>,
}

impl AllowList {
    /// A list that admits every URL. A shard uses it because the gateway has already checked the token's URL limits.
    pub(crate) fn any_remote() -> Self {
        Self { folders: Vec::new(), remotes: vec![String::new()] }
    }

    pub(crate) fn has_any_remote(&self) -> bool {
        self.remotes.iter().any(String::is_empty)
    }

    /// The folder need not exist: a gateway does not have its shards' files.
    pub(crate) fn add_folder(&mut self, folder: &Path) {
        self.folders.extend(real_path(folder));
    }

    pub(crate) fn add_remote(&mut self, entry: &str) -> Result<(), Invalid> {
        let url = RemoteUrl::parse(&if entry.contains("://") { entry.to_owned() } else { format!("https://{entry}") });
        let url = url.ok().filter(|url| url.host().is_some() && !entry.contains('*'));
        let refuse =
            || Invalid("an allowed entry must be a folder, a host or the start of a URL, without wildcards".into());
        self.remotes.push(without_scheme(&url.ok_or_else(refuse)?));
        Ok(())
    }

    pub(crate) fn has(&self, source: &RepoSource) -> bool {
        match source {
            RepoSource::Path(path) => self.has_path(path),
            RepoSource::Url(url) => url.local_path().map_or_else(|| self.has_remote(url), |path| self.has_path(&path)),
        }
    }

    fn has_path(&self, path: &Path) -> bool {
        real_path(path).is_some_and(|real| self.folders.iter().any(|folder| real.starts_with(folder)))
    }

    fn has_remote(&self, url: &RemoteUrl) -> bool {
        let name = without_scheme(url);
        // A git server may treat these characters as a path traversal out of the allowed prefix.
        let plain = !name.contains(['%', ';']) && !url.with_credentials().contains(['?', '#']);
        self.remotes.iter().any(|start| {
            let within = name.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            start.is_empty() || within && (plain || !start.contains('/'))
        })
    }
}

fn without_scheme(url: &RemoteUrl) -> String {
    url.to_string().split_once("://").map(|(_, rest)| rest.to_owned()).unwrap_or_default()
}

/// Resolves symlinks in the part of the path that exists. Returns `None` if the rest contains `..`.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let (existing, mut real) = path.ancestors().find_map(|start| Some((start, start.canonicalize().ok()?)))?;
    for part in path.components().skip(existing.components().count()) {
        real.push(Some(part).filter(|part| *part != Component::ParentDir)?);
    }
    Some(real)
}
