//! Which repository an advisory, or a component that it affects, belongs to, and why.

mod upstream;

use patchsleuth_domain::{Advisory, Affected, Package, RangeKind, RepoSource};
use patchsleuth_formats::{
    Component,
    purl::{Purl, package_key},
};
pub use upstream::linked_repository;

use crate::{
    Catalog, Error,
    api::{deps_dev, github},
    blocking,
    repository::{
        link::{self, Place},
        main_package, named_by_path, references,
    },
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resolution {
    pub repository: RepoSource,
    /// The public URL, if the mapping file replaced it with a mirror.
    pub public: Option<String>,
    pub reason: String,
    /// The package's folder in a repository that holds several.
    pub folder: Option<String>,
    /// What comes before the version in the package's tags.
    pub tag_prefix: Option<String>,
    /// Whether only references name the repository, and its name differs from the package's. It may then be a library
    /// that the package wraps.
    pub guessed: bool,
}

impl Catalog {
    /// Returns `None` if nothing names a repository. If deps.dev might have, but could not be reached, that is an
    /// error.
    pub async fn resolve(
        &self,
        advisory: &Advisory,
        component: Option<&Component>,
    ) -> Result<Option<Resolution>, Error> {
        let package = component.and_then(Component::package).or_else(|| main_package(advisory).cloned());
        let mapped = advisory.ids().find_map(|id| self.mapping.advisory(id));
        let mapped = mapped.or_else(|| self.mapping.package(package.as_ref()?));
        let by_user = mapped.is_some();
        let found = match mapped {
            Some(place) => Some((place, "the mapping file names it".to_owned())),
            None => self.infer(advisory, component, package.as_ref()).await?,
        };
        let Some((Place { mut repository, folder, tag_prefix, guessed }, mut reason)) = found else { return Ok(None) };

        let mut replacement = self.replacement(&repository).await?;
        if let Some(renamed) = self.renamed(&repository, !by_user && replacement.is_none()).await {
            reason += &format!("; GitHub says that {repository} was renamed");
            repository = renamed;
            replacement = self.replacement(&repository).await?;
        }
        let named = RepoSource::parse(repository.as_bytes())?;
        let public = (replacement.is_some() && matches!(named, RepoSource::Url(_))).then(|| named.to_string());
        let repository = match replacement {
            Some(replacement) => {
                reason += &format!("; the mapping file has this in place of {named}");
                RepoSource::parse(replacement.as_bytes())?
            }
            None => named,
        };
        Ok(Some(Resolution { repository, public, reason, folder, tag_prefix, guessed }))
    }

    async fn infer(
        &self,
        advisory: &Advisory,
        component: Option<&Component>,
        package: Option<&Package>,
    ) -> Result<Option<(Place, String)>, Error> {
        let version = component.and_then(Component::exact_version);
        let first_of = |links: &[String], declared| {
            let mut places = links.iter().filter_map(|url| Some(link::parse(url, declared)?.place(version.as_deref())));
            let first = places.find(|place| !place.repository.ends_with("/crates.io-index"))?;
            Some(places.fold(first, with_details))
        };
        let because = |reason: &'static str| move |place| (place, reason.to_owned());
        let key = package.map(package_key);
        let own = |entry: &&Affected| component.is_none() || entry.package.as_ref().map(package_key) == key;
        let git_repositories = |entries: &mut dyn Iterator<Item = &Affected>| -> Vec<String> {
            let ranges = entries.flat_map(|entry| &entry.ranges).filter(|range| range.kind == RangeKind::Git);
            ranges.filter_map(|range| range.repo.clone()).collect()
        };
        let purl = component.and_then(|component| Purl::parse(component.purl.as_deref()?).ok());

        let stated = [
            first_of(&git_repositories(&mut advisory.affected.iter().filter(own)), true)
                .map(because("the advisory's GIT range names it")),
            component
                .and_then(|component| first_of(&component.vcs_links, true))
                .map(because("the SBOM's vcs link names it")),
            purl.as_ref().and_then(|purl| first_of(&[purl_link(purl)?], true)).map(because("the purl names it")),
            package.and_then(named_by_path).map(because("the module's path names it")),
        ];
        // A later source may know the folder or tag prefix of the repository that an earlier one named.
        let stated =
            stated.into_iter().flatten().reduce(|(first, reason), (later, _)| (with_details(first, later), reason));
        if stated.is_some() {
            return Ok(stated);
        }
        let published = match package {
            Some(package) => deps_dev::source_links(&self.http, package, version.as_deref()).await,
            None => Ok(Vec::new()),
        };
        let unowned = git_repositories(&mut advisory.affected.iter().filter(|entry| entry.package.is_none()));
        let declared = (published.as_ref().ok())
            .and_then(|links| first_of(links, true).map(because("deps.dev gives it as the package's source")))
            .or_else(|| first_of(&unowned, true).map(because("a GIT range that names no package has it")));
        if declared.is_some() {
            return Ok(declared);
        }
        let inferred = (self.referenced(advisory, package).await?)
            .or_else(|| first_of(&component?.other_links, false).map(because("the SBOM gives it as the home page")));
        if inferred.is_some() { Ok(inferred) } else { published.map(|_| None) }
    }

    /// Infers the repository from references. The advisory's own are used if they lead to a repository named like the
    /// package; otherwise all the package's advisories are consulted.
    async fn referenced(
        &self,
        advisory: &Advisory,
        package: Option<&Package>,
    ) -> Result<Option<(Place, String)>, Error> {
        let place = |repository: String| {
            let guessed = package.is_none_or(|package| !references::is_named_after(&repository, package));
            Place { repository, guessed, ..Place::default() }
        };
        let own = references::best(advisory, package)
            .map(|(repository, links)| (place(repository), format!("it is in {links} of the advisory's references")));
        let Some(package) = package.filter(|_| own.as_ref().is_none_or(|(place, _)| place.guessed)) else {
            return Ok(own);
        };
        let agreed = self.consensus(package.clone()).await?.map(|(repository, records)| {
            (place(repository), format!("it is in {records} of the package's advisories in the offline database"))
        });
        Ok(agreed.or(own))
    }

    async fn consensus(&self, package: Package) -> Result<Option<(String, usize)>, Error> {
        let Some(database) = self.database.clone() else { return Ok(None) };
        let key = package_key(&package);
        let mut known = self.consensus.lock().await;
        if !known.contains_key(&key) {
            let count = move || Ok(references::consensus(&database.of_package(&package_key(&package))?, &package));
            known.insert(key.clone(), blocking(count).await?);
        }
        Ok(known[&key].clone())
    }

    async fn replacement(&self, repository: &str) -> Result<Option<String>, Error> {
        let (mapping, repository) = (self.mapping.clone(), repository.to_owned());
        blocking(move || Ok(mapping.replacement(&repository))).await
    }

    /// Returns the current URL of a renamed GitHub repository. Git would follow the redirect, but two names would mean
    /// two clones, and a mirror might be missed. It needs a token, because the 60 anonymous requests an hour are kept
    /// for advisories.
    async fn renamed(&self, repository: &str, ask: bool) -> Option<String> {
        let ask = ask && self.http.settings.github_token.is_some();
        let path = repository.strip_prefix("https://github.com/").filter(|_| ask)?;
        let (owner, name) = path.split_once('/')?;
        let present =
            github::present_name(&self.http, owner, name).await.filter(|name| !name.eq_ignore_ascii_case(path))?;
        Some(link::parse(&format!("https://github.com/{present}"), true)?.repository)
    }
}

fn with_details(first: Place, later: Place) -> Place {
    if !first.repository.eq_ignore_ascii_case(&later.repository) {
        return first;
    }
    Place { folder: first.folder.or(later.folder), tag_prefix: first.tag_prefix.or(later.tag_prefix), ..first }
}

fn purl_link(purl: &Purl) -> Option<String> {
    let parts = purl.parts();
    match parts.ty() {
        "github" => Some(format!("https://github.com/{}/{}", parts.namespace()?, parts.name())),
        "bitbucket" => Some(format!("https://bitbucket.org/{}/{}", parts.namespace()?, parts.name())),
        _ => parts.qualifiers().get("vcs_url").map(|url| url.to_string()),
    }
}
