//! Which repositories a service may read. This is checked before anything stored about a repository is.

use std::path::{Component, Path, PathBuf};

use patchsleuth_domain::{Invalid, RemoteUrl, RepoSource};
use patchsleuth_wire::Reason;
use tonic::Status;

use crate::Caller;

#[derive(Debug, Clone)]
pub enum Access {
    /// The user runs the services in their own process, and may read what they can read anyway.
    Everything,
    /// A gateway reads no repository itself. Without a list of its own, it leaves the decision to the shard.
    Delegated,
    Only(AllowList),
}

impl Access {
    /// An entry is a folder, a host with an optional port, the start of a URL, or several of these with commas between.
    pub fn only(entries: &[PathBuf]) -> Result<Self, Invalid> {
        let mut list = AllowList::default();
        let split = |entry: &PathBuf| match entry.to_str() {
            Some(text) if !entry.exists() => text.split(',').map(|part| part.trim().into()).collect(),
            _ => vec![entry.clone()],
        };
        for entry in entries.iter().flat_map(split) {
            match (entry.canonicalize(), entry.to_str()) {
                (Ok(folder), _) => list.folders.push(folder),
                (_, Some(remote)) if remote.contains("://") || !remote.contains('/') => list.add_remote(remote)?,
                (Err(error), _) => {
                    return Err(Invalid(format!("cannot allow the folder {}: {error}", entry.display())));
                }
            }
        }
        Ok(Self::Only(list))
    }

    /// Both the server's list and the list of the caller's token must have the repository.
    pub fn admit(&self, caller: &Caller, source: &RepoSource) -> Result<(), Status> {
        if caller.repositories().is_some_and(|allowed| !allowed.has(source)) {
            return Err(Reason::TokenLacksRepository.error(format!("this token is not allowed to read {source}")));
        }
        match self {
            Self::Only(list) if !list.has(source) => Err(Self::refusal(source)),
            _ => Ok(()),
        }
    }

    /// The same words whether or not the repository exists, so that a client learns nothing about the server's files.
    pub fn refusal(source: &RepoSource) -> Status {
        Reason::RepositoryNotAllowed.error(format!("the server is not allowed to read {source}"))
    }
}

#[derive(Debug, Clone, Default)]
pub struct AllowList {
    /// With their links followed.
    pub(crate) folders: Vec<PathBuf>,
    /// `host[:port][/path]`, for any scheme. The empty one stands for every host.
    remotes: Vec<String>,
}

impl AllowList {
    /// For a shard, which gets a token's folders from a gateway that has already judged URLs.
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

    fn has(&self, source: &RepoSource) -> bool {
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
        // A server may read these as a way up, out of the part of it that is allowed.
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

/// The path with its links followed, as far as it exists. `None` if it climbs from there.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let (existing, mut real) = path.ancestors().find_map(|start| Some((start, start.canonicalize().ok()?)))?;
    for part in path.components().skip(existing.components().count()) {
        real.push(Some(part).filter(|part| *part != Component::ParentDir)?);
    }
    Some(real)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_folders_and_hosts_are_admitted() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().display();
        for folder in ["open/repo", "open-too", "closed"] {
            std::fs::create_dir_all(scratch.path().join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(scratch.path().join("closed"), scratch.path().join("open/link")).unwrap();
        let access =
            Access::only(&[scratch.path().join("open"), "Git.Invalid,https://forge.invalid/team".into()]).unwrap();
        for (source, admitted) in [
            (format!("{root}/open/repo"), true),
            (format!("{root}/open/absent"), true),
            (format!("file://{root}/open/repo"), true),
            ("https://git.invalid/a/b".into(), true),
            ("git@forge.invalid:team/a.git".into(), true),
            ("https://forge.invalid/team-too/a".into(), false),
            ("https://forge.invalid/team/../other/a".into(), false),
            ("https://forge.invalid/team/%2e%2e/other/a".into(), false),
            ("https://forge.invalid/team/..%2fother/a".into(), false),
            ("https://forge.invalid/team/..;/other/a".into(), false),
            ("https://forge.invalid/team/a?/../../other/a".into(), false),
            (format!("{root}/open-too"), false),
            (format!("{root}/open/link"), false),
            (format!("{root}/open/../closed"), false),
            (format!("{root}/open/absent/../../closed"), false),
            (format!("file://{root}/closed"), false),
            ("https://git.invalid:8443/a/b".into(), false),
            ("https://git.invalid@other.invalid/a".into(), false),
        ] {
            let parsed = RepoSource::parse(source.as_bytes()).unwrap();
            assert_eq!(access.admit(&Caller::default(), &parsed).is_ok(), admitted, "{source}");
        }
    }
}
