//! deps.dev: the source repository of a package.

use patchsleuth_domain::Package;
use patchsleuth_formats::purl::Ecosystem;

use super::{fetch, items};
use crate::{Error, Service, http::Http};

/// Returns links to the source, most trustworthy first. If the version is unknown, the package's default version is
/// used.
pub(crate) async fn source_links(http: &Http, package: &Package, version: Option<&str>) -> Result<Vec<String>, Error> {
    let Some(system) = Ecosystem::named(&package.ecosystem).and_then(|known| known.deps_dev) else {
        return Ok(Vec::new());
    };
    let path = ["v3", "systems", system, "packages", &package.name];
    let release = |version: &str| http.request(Service::DepsDev, &[&path[..], &["versions", version]].concat());
    let mut found = fetch(http, version.and_then(release)).await?;
    if found.is_none() {
        let listing = fetch(http, http.request(Service::DepsDev, &path)).await?.unwrap_or_default();
        let versions = items(&listing["versions"]);
        let default = versions.iter().find(|listed| listed["isDefault"] == true).or(versions.last());
        let request = default.and_then(|listed| listed["versionKey"]["version"].as_str()).and_then(release);
        found = fetch(http, request).await?;
    }
    let found = found.unwrap_or_default();
    let attested = items(&found["attestations"]).iter().filter(|entry| entry["verified"] == true);
    let attested = attested.filter_map(|entry| entry["sourceRepository"].as_str()).map(str::to_owned);
    let projects = items(&found["relatedProjects"]).iter().filter(|entry| entry["relationType"] == "SOURCE_REPO");
    let projects = projects.filter_map(|entry| entry["projectKey"]["id"].as_str()).map(|id| format!("https://{id}"));
    let links = items(&found["links"]).iter().filter(|entry| entry["label"] == "SOURCE_REPO");
    Ok(attested.chain(projects).chain(links.filter_map(|entry| entry["url"].as_str().map(str::to_owned))).collect())
}
