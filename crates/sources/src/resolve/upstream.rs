//! Lookups by repository rather than by package: where to read it from, and all of its advisories.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use patchsleuth_domain::{Advisory, Package, RepoSource};
use patchsleuth_formats::{Component, merge_aliases, purl::package_key};

use crate::{
    Catalog, Error, Matches, PackageRelease,
    api::osv,
    blocking,
    repository::{link, repository_key},
};

/// OSV's ecosystem name for records that are keyed by repository.
const GIT: &str = "GIT";

/// Returns the repository that an untrusted link leads to. With `declared`, the link is known to be a repository.
pub fn linked_repository(url: &str, declared: bool) -> Option<String> {
    Some(link::parse(url, declared)?.repository)
}

/// One spelling for a local repository, whose path may have `..`, links or a final `.git`. `None` for a URL.
fn real_folder(address: &str) -> Option<PathBuf> {
    let path = Some(Path::new(address)).filter(|path| path.is_absolute())?;
    if path.ends_with(".git") { path.parent()? } else { path }.canonicalize().ok()
}

impl Catalog {
    /// Returns a component's public repository URL, the reason for choosing it, and whether it is only a guess.
    pub async fn address_of(&self, component: &Component) -> Result<Option<(String, String, bool)>, Error> {
        let package = component.package();
        let found = match package.as_ref().and_then(|package| self.mapping.package(package)) {
            Some(place) => Some((place, "the mapping file names it".to_owned())),
            None => self.infer(&Advisory::default(), Some(component), package.as_ref()).await?,
        };
        Ok(found.map(|(place, reason)| (place.repository, reason, place.guessed)))
    }

    /// Picks the first address that has a mirror in the mapping file, or else the first address. Returns it, and where
    /// to read it from.
    pub async fn source_of(&self, addresses: &[String]) -> Result<(String, RepoSource), Error> {
        for address in addresses {
            if let Some(replacement) = self.replacement(address).await? {
                return Ok((address.clone(), RepoSource::parse(replacement.as_bytes())?));
            }
        }
        let first = addresses.first().cloned().unwrap_or_default();
        Ok((first.clone(), RepoSource::parse(first.as_bytes())?))
    }

    /// Returns every advisory of the repository with these addresses, for any version. OSV.dev is sent the addresses
    /// and the package's name, but nothing about the code.
    pub async fn all_advisories(&self, addresses: &[String], package: Option<&Package>) -> Result<Matches, Error> {
        let keys: BTreeSet<String> = addresses.iter().filter_map(|address| repository_key(address)).collect();
        let folders = Vec::from_iter(addresses.iter().filter_map(|address| real_folder(address)));
        let is_own = |place: &str| {
            addresses.iter().any(|own| own == place)
                || repository_key(place).is_some_and(|key| keys.contains(&key))
                || !folders.is_empty() && real_folder(place).is_some_and(|folder| folders.contains(&folder))
        };
        let (mut packages, ids) = self.mapping.leading_to(is_own);
        packages.extend(package.map(package_key));
        let mut matches = Matches::default();
        if let Some(database) = self.database.clone() {
            let (reader, urls) = (database.clone(), addresses.to_vec());
            let linked = move || urls.iter().map(|url| reader.of_repository(url)).collect::<Result<Vec<_>, _>>();
            matches.advisories = blocking(linked).await?.concat();
            // Many of a package's records have no link, so also look up the packages that belong to this repository.
            let named = matches.advisories.iter().flat_map(Advisory::packages);
            for (key, named) in BTreeMap::from_iter(named.map(|own| (package_key(own), own.clone()))) {
                let agreed = self.consensus(named.clone()).await?.map(|(repository, _)| repository);
                let place = self.mapping.package(&named).map(|place| place.repository).or(agreed);
                packages.extend(place.is_some_and(|place| is_own(&place)).then_some(key));
            }
            let summary = database.summary().clone();
            let others = move || {
                let by_package = packages.iter().map(|key| database.of_package(key));
                by_package.chain(ids.iter().map(|id| database.with_aliases(id))).collect::<Result<Vec<_>, _>>()
            };
            matches.advisories.extend(blocking(others).await?.concat());
            let ecosystem = package.map_or(GIT, |package| &package.ecosystem);
            if !matches.advisories.is_empty() || !keys.is_empty() && summary.covered.contains_key(ecosystem) {
                matches.searched.push("the offline database".into());
            }
        }
        if !self.http.settings.offline {
            matches.failure =
                self.add_from_osv(addresses, package, &mut matches).await.err().map(|own| own.to_string());
        }
        let mut records = std::mem::take(&mut matches.advisories);
        records.retain(|record| !record.withdrawn);
        records.sort_by(|a, b| a.id.cmp(&b.id));
        records.dedup();
        Ok(Matches { advisories: merge_aliases(records), ..matches })
    }

    async fn add_from_osv(&self, urls: &[String], package: Option<&Package>, to: &mut Matches) -> Result<(), Error> {
        let urls = urls.iter().filter_map(|url| linked_repository(url, true));
        let packages = urls.map(|name| Package { ecosystem: GIT.into(), name, purl: None }).chain(package.cloned());
        // A query without a version matches all versions.
        let queries = Vec::from_iter(packages.map(|package| PackageRelease { package, version: String::new() }));
        if queries.is_empty() {
            return Ok(());
        }
        let Some(ids) = osv::affecting(&self.http, &queries).await? else { return Ok(()) };
        to.advisories.extend(osv::records(&self.http, BTreeSet::from_iter(ids.concat())).await.into_values());
        to.searched.push("OSV.dev".into());
        Ok(())
    }
}
