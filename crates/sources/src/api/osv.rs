//! OSV.dev: records by id, and the ids that affect a package's version.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use patchsleuth_domain::Advisory;
use patchsleuth_formats::id;
use serde_json::{Value, json};

use super::{MAX_PAGES, ask, fetch, items, too_many_pages};
use crate::{
    Error, PackageRelease, Service,
    http::{ApiRequest, Http},
};

pub(crate) const BATCH: usize = 1000;
/// How many records are fetched at once.
const PARALLEL: usize = 8;

/// The record if there is one, and the ids that OSV gives as its aliases, which a 404 may list too.
pub(crate) async fn record(http: &Http, id: &str) -> Result<(Option<Advisory>, Vec<String>), Error> {
    match ask(http, http.request(Service::Osv, &["v1", "vulns", id])).await? {
        Some(reply) if reply.found => {
            let record = super::records(Service::Osv, &reply.body)?.swap_remove(0);
            let aliases = record.aliases.clone();
            Ok((Some(record), aliases))
        }
        Some(reply) => {
            let words = reply.body["message"].as_str().unwrap_or_default().split([' ', ',', '[', ']', '"']);
            Ok((None, words.filter_map(|word| id::parse(word.trim_end_matches('.'))).collect()))
        }
        None => Ok((None, Vec::new())),
    }
}

/// Fetches the records of ids that a query matched. One that cannot be fetched is returned with only its id, so that
/// the match is not lost.
pub(crate) async fn records(http: &Http, ids: BTreeSet<String>) -> BTreeMap<String, Advisory> {
    let fetches = futures::stream::iter(ids).map(|id| async move {
        let found = record(http, &id).await.ok().and_then(|(record, _)| record);
        (id.clone(), found.unwrap_or(Advisory { id: Some(id), ..Advisory::default() }))
    });
    fetches.buffer_unordered(PARALLEL).collect().await
}

/// Returns the ids that affect each of at most [`BATCH`] releases. `None` if OSV cannot be asked.
pub(crate) async fn affecting(http: &Http, releases: &[PackageRelease]) -> Result<Option<Vec<Vec<String>>>, Error> {
    let query = |release: &PackageRelease| {
        let version =
            if release.package.ecosystem == "Go" { release.version.trim_start_matches('v') } else { &release.version };
        let package = json!({"ecosystem": release.package.ecosystem, "name": release.package.name});
        if version.is_empty() { json!({"package": package}) } else { json!({"package": package, "version": version}) }
    };
    let mut ids = vec![Vec::new(); releases.len()];
    let mut open: Vec<(usize, Value)> = releases.iter().map(query).enumerate().collect();
    for _ in 0..MAX_PAGES {
        let body = Some(json!({"queries": open.iter().map(|(_, query)| query).collect::<Vec<_>>()}));
        let request = http.request(Service::Osv, &["v1", "querybatch"]).map(|request| ApiRequest { body, ..request });
        let Some(reply) = fetch(http, request).await? else { return Ok(None) };
        let results = items(&reply["results"]);
        if results.len() != open.len() {
            let cause = format!("answered {} of {} queries", results.len(), open.len());
            return Err(Error::Service { service: Service::Osv, cause });
        }
        let mut results = results.iter();
        open.retain_mut(|(at, query)| {
            let result = results.next().unwrap_or(&Value::Null);
            ids[*at].extend(items(&result["vulns"]).iter().filter_map(|found| found["id"].as_str().map(str::to_owned)));
            let token = result["next_page_token"].as_str().filter(|token| !token.is_empty());
            query["page_token"] = token.into();
            token.is_some()
        });
        if open.is_empty() {
            return Ok(Some(ids));
        }
    }
    Err(too_many_pages(Service::Osv))
}
