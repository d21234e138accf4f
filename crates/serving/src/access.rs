//! Which repositories a service may read. This is checked before anything stored about a repository is.

use std::path::PathBuf;

use patchsleuth_domain::{Invalid, RepoSource};
use patchsleuth_wire::Reason;
use tonic::Status;

use crate::{Caller, allow_list::AllowList};

#[derive(Debug, Clone)]
pub enum Access {
    /// No limit, for services in the user's own process.
    Everything,
    /// For a gateway without an allow list. The shard checks its own.
    Delegated,
    Only(AllowList),
}

impl Access {
    /// Parses an allow list. An entry is a folder, a host with an optional port, a URL prefix, or several of these
    /// separated by commas.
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

    /// The message is the same whether or not the repository exists, so that it reveals nothing about the server's
    /// files.
    pub fn refusal(source: &RepoSource) -> Status {
        Reason::RepositoryNotAllowed.error(format!("the server is not allowed to read {source}"))
    }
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
