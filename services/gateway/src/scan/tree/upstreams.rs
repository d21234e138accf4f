//! Turns the user's upstreams and the tree's hints into the repositories to look for, each once.

use patchsleuth_domain::{Package, RepoSource};
use patchsleuth_formats::{Component, purl::Ecosystem};
use patchsleuth_sources::{Catalog, linked_repository};
use patchsleuth_vendored::{Clues, Library, Nominee, is_declaration, nominate};
use patchsleuth_wire::{decode, pb};
use tonic::Status;

use super::files::ScannedFiles;
use crate::sources::source_status;

/// The maximum number of upstreams, which bounds what an untrusted tree can make the server clone.
const MAX_UPSTREAMS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum NamedBy {
    User,
    Hint,
    /// The scanned branch's own repository, used if no other upstream matches.
    Itself,
}

pub struct Upstream {
    /// The public URL, if that is known before the repository is opened. Otherwise its path.
    pub repository: String,
    pub source: RepoSource,
    pub addresses: Vec<String>,
    pub package: Option<Package>,
    pub clues: Clues,
    pub named_by: NamedBy,
    pub reason: String,
}

#[derive(Default)]
pub struct Nominated {
    pub upstreams: Vec<Upstream>,
    /// The dependencies that the tree declares, each with its index in `upstreams` if its repository is known.
    pub declared: Vec<(Nominee, Option<usize>)>,
}

impl Upstream {
    fn new(repository: String, source: RepoSource, named_by: NamedBy, reason: String) -> Self {
        let name = repository.trim_end_matches('/').trim_end_matches("/.git").rsplit('/').next().unwrap_or_default();
        let clues = Clues { name: name.trim_end_matches(".git").into(), ..Clues::default() };
        let (addresses, package) = (vec![repository.clone()], None);
        let mut upstream = Self { repository, source, addresses, package, clues, named_by, reason };
        upstream.learn(Library::at(&upstream.repository));
        upstream
    }

    fn learn(&mut self, library: Option<&Library>) {
        let Some(library) = library.filter(|_| self.clues.telltales.is_empty()) else { return };
        self.addresses.extend(Vec::from_iter(library.urls().filter(|url| !self.is_at(url))));
        self.clues = Clues { folders: std::mem::take(&mut self.clues.folders), ..library.clues() };
        self.package = self.package.take().or(library.package());
    }

    fn is_at(&self, address: &str) -> bool {
        self.addresses
            .iter()
            .any(|own| own.trim_end_matches(".git").eq_ignore_ascii_case(address.trim_end_matches(".git")))
    }

    pub fn announcement(&self) -> pb::Upstream {
        let source = Some(self.source.to_string()).filter(|source| source != self.repository.trim_end_matches(".git"));
        pb::Upstream { repository: self.repository.clone(), reason: self.reason.clone(), source }
    }
}

pub async fn gather(catalog: &Catalog, files: &mut ScannedFiles<'_>, given: Vec<Vec<u8>>) -> Result<Nominated, Status> {
    let mut all = Nominated::default();
    for source in decode::<Vec<RepoSource>, _>(given)? {
        let address = source.to_string();
        let public = linked_repository(&address, false).unwrap_or(address.clone());
        let (_, stand_in) = catalog.source_of(std::slice::from_ref(&public)).await.map_err(source_status)?;
        // Keep the URL as the user gave it, because it may hold credentials.
        let source = if stand_in.to_string() == public.trim_end_matches(".git") { source } else { stand_in };
        if !all.upstreams.iter().any(|known| known.repository == public) {
            all.upstreams.push(Upstream::new(public, source, NamedBy::User, "you named it".into()));
        }
    }
    if let Some(fork) = files.fork.as_ref().filter(|_| all.upstreams.is_empty()) {
        let source = fork.snapshot.repository.clone();
        let addresses = Vec::from_iter(fork.addresses.iter().filter_map(|own| linked_repository(own, true)));
        let known = addresses.iter().find(|own| Library::at(own).is_some()).or(addresses.first());
        let repository = known.cloned().unwrap_or(source.to_string());
        let mut itself = Upstream::new(repository, source, NamedBy::Itself, "it is the branch's own repository".into());
        itself.addresses.extend(addresses);
        all.upstreams.push(itself);
    }

    let declarations = (0..).zip(&files.entries).filter(|(_, entry)| is_declaration(&entry.path));
    let declarations = Vec::from_iter(declarations.map(|(file, _)| file));
    files.fetch(declarations.clone()).await?;
    let read = |&file: &u32| Some((files.entries[file as usize].path.as_str(), files.content(file)?));
    for nominee in nominate(&files.entries, declarations.iter().filter_map(read)) {
        // A submodule that is not checked out has no code to match.
        let has_code = nominee.folder.as_ref().is_none_or(|folder| files.has_files_in(folder));
        let place = if has_code { all.add(&nominee, catalog).await? } else { None };
        all.declared.extend(nominee.folder.is_some().then_some((nominee, place)));
    }
    Ok(all)
}

impl Nominated {
    async fn add(&mut self, nominee: &Nominee, catalog: &Catalog) -> Result<Option<usize>, Status> {
        let linked = |is_declared: bool| {
            let mut links = nominee.links.iter().filter(|link| link.1 == is_declared);
            links.find_map(|(link, _)| linked_repository(link, is_declared))
        };
        let mut addresses = Vec::from_iter(linked(true));
        addresses.extend(nominee.library.into_iter().flat_map(Library::urls));
        if addresses.is_empty() {
            addresses.extend(match linked(false) {
                None => address_of(nominee.package.as_ref(), catalog).await,
                linked => linked,
            });
        }
        let Some(first) = addresses.first() else { return Ok(None) };
        let place = match self.upstreams.iter().position(|known| known.is_at(first)) {
            Some(place) => place,
            None if self.upstreams.len() >= MAX_UPSTREAMS => return Ok(None),
            None => {
                addresses.extend(Library::at(first).into_iter().flat_map(Library::urls));
                let (repository, source) = catalog.source_of(&addresses).await.map_err(source_status)?;
                let mut upstream = Upstream::new(repository, source, NamedBy::Hint, nominee.reason.clone());
                upstream.addresses.extend(addresses.into_iter().next().filter(|own| !upstream.is_at(own)));
                self.upstreams.push(upstream);
                self.upstreams.len() - 1
            }
        };
        let upstream = &mut self.upstreams[place];
        upstream.learn(nominee.library);
        upstream.clues.folders.extend(nominee.folder.clone());
        upstream.package = upstream.package.take().or(nominee.package.clone());
        Ok(Some(place))
    }
}

async fn address_of(package: Option<&Package>, catalog: &Catalog) -> Option<String> {
    let Package { ecosystem, name, .. } = package?;
    let component =
        Component { name: name.clone(), purl: Ecosystem::named(ecosystem)?.purl(name, None), ..Component::default() };
    Some(catalog.address_of(&component).await.ok()??.0)
}
