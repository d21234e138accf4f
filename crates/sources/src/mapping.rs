//! The user's mapping file: which repository a package or advisory belongs to, and where its mirror is.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use patchsleuth_domain::{Package, RemoteUrl, RepoSource};
use patchsleuth_formats::{
    decode_settings, parse_toml,
    purl::{Purl, package_key},
};
use serde::Deserialize;

use crate::{Error, repository::link::Place};

const MAX_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub(crate) struct Mapping {
    packages: HashMap<String, Place>,
    advisories: HashMap<String, Place>,
    repositories: HashMap<String, String>,
    mirrors: Vec<String>,
    /// A hash of the file's text.
    pub digest: u64,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Written {
    mirrors: Vec<String>,
    packages: BTreeMap<String, Target>,
    advisories: BTreeMap<String, Target>,
    repositories: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a URL, a path, or { repository, folder, tag_prefix }")]
enum Target {
    Plain(String),
    Placed { repository: String, folder: Option<String>, tag_prefix: Option<String> },
}

impl Mapping {
    /// Relative paths in the file are resolved against its folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| Error::input(path, error))?;
        let text = decode_settings(&bytes, MAX_BYTES).map_err(|error| Error::input(path, error))?;
        let written: Written = parse_toml(&text).map_err(|error| Error::input(path, error))?;
        let folder = std::path::absolute(path).map_err(|error| Error::input(path, error))?.with_file_name("");
        let anchored = |target: String| match RepoSource::parse(target.as_bytes()) {
            Ok(RepoSource::Path(relative)) => Ok(folder.join(relative).to_string_lossy().into_owned()),
            // These URLs are shown to a server's callers and stored with each scan, so they must hold no secret.
            Ok(RepoSource::Url(url)) if has_secret(&target) => Err(Error::input(
                path,
                format!("{url} is given with credentials; let git's credential helper hold them"),
            )),
            Ok(RepoSource::Url(_)) => Ok(target),
            Err(error) => Err(Error::input(path, error)),
        };
        let place = |target| match target {
            Target::Plain(repository) => {
                Ok::<_, Error>(Place { repository: anchored(repository)?, ..Place::default() })
            }
            Target::Placed { repository, folder, tag_prefix } => {
                Ok(Place { repository: anchored(repository)?, folder, tag_prefix, guessed: false })
            }
        };
        let mut mapping = Self { digest: xxhash_rust::xxh3::xxh3_64(text.as_bytes()), ..Self::default() };
        for (purl, target) in written.packages {
            let package = Purl::parse(&purl).map_err(|error| Error::input(path, error))?.package();
            mapping.packages.insert(package_key(&package), place(target)?);
        }
        for (id, target) in written.advisories {
            mapping.advisories.insert(id.to_ascii_uppercase(), place(target)?);
        }
        for (url, target) in written.repositories {
            let url = RemoteUrl::parse(&url).map_err(|error| Error::input(path, error))?;
            mapping.repositories.insert(address(&url).to_lowercase(), anchored(target)?);
        }
        mapping.mirrors = written.mirrors.into_iter().map(anchored).collect::<Result<_, _>>()?;
        Ok(mapping)
    }

    pub(crate) fn package(&self, package: &Package) -> Option<Place> {
        self.packages.get(&package_key(package)).cloned()
    }

    pub(crate) fn advisory(&self, id: &str) -> Option<Place> {
        self.advisories.get(&id.to_ascii_uppercase()).cloned()
    }

    /// Returns the package keys and the advisory ids that are mapped to a repository accepted by `is_own`.
    pub(crate) fn leading_to(&self, is_own: impl Fn(&str) -> bool) -> (Vec<String>, Vec<String>) {
        let keys = |places: &HashMap<String, Place>| {
            places.iter().filter(|(_, place)| is_own(&place.repository)).map(|(key, _)| key.clone()).collect()
        };
        (keys(&self.packages), keys(&self.advisories))
    }

    /// Returns the replacement for a repository: its new address, its mirror, or the mirror of its new address.
    pub(crate) fn replacement(&self, repository: &str) -> Option<String> {
        let address_of = |repository: &str| match RepoSource::parse(repository.as_bytes()) {
            Ok(RepoSource::Url(url)) => Some(address(&url)),
            _ => None,
        };
        let moves = std::iter::successors(Some(repository), |from| {
            self.repositories.get(&address_of(from)?.to_lowercase()).map(String::as_str)
        });
        let moved = moves.take(8).last()?;
        let mirror = address_of(moved).and_then(|address| self.mirror(&address));
        mirror.or_else(|| (moved != repository).then(|| moved.to_owned()))
    }

    fn mirror(&self, address: &str) -> Option<String> {
        let (host, path) = address.split_once('/')?;
        let (owner, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.mirrors.iter().find_map(|pattern| {
            let filled = pattern
                .replace("{host}", host)
                .replace("{path}", path)
                .replace("{owner}", owner)
                .replace("{name}", name);
            if Path::new(pattern).is_absolute() {
                existing(Path::new(&filled))?.to_str().map(str::to_owned)
            } else {
                Some(filled)
            }
        })
    }
}

/// Whether the URL holds credentials. A user name counts except over ssh, because over http it may be a token.
fn has_secret(url: &str) -> bool {
    url::Url::parse(url)
        .is_ok_and(|url| url.password().is_some() || url.scheme() != "ssh" && !url.username().is_empty())
}

/// `host/path`, which is the same over https and ssh.
fn address(url: &RemoteUrl) -> String {
    url.to_string().split_once("://").map_or(String::new(), |(_, address)| address.into())
}

/// Finds a path on disk ignoring case. Forges ignore case, so advisories spell one repository in many ways.
fn existing(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return Some(path.to_owned());
    }
    let name = path.file_name()?;
    let entries = existing(path.parent()?)?.read_dir().ok()?;
    entries.flatten().find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path())
}
