//! GitHub: global advisories, and the present name of a repository.

use patchsleuth_domain::Advisory;
use url::Url;

use super::{MAX_PAGES, ask, fetch, items, records, too_many_pages, with_query};
use crate::{
    Error, Service,
    http::{ApiRequest, Http},
};

/// Returns the advisories with this GHSA or CVE id.
pub(crate) async fn advisories(http: &Http, id: &str) -> Result<Vec<Advisory>, Error> {
    if id.starts_with("GHSA-") {
        let body = fetch(http, http.request(Service::GitHub, &["advisories", id])).await?;
        return body.map_or(Ok(Vec::new()), |body| records(Service::GitHub, &body));
    }
    match of_type(http, id, "reviewed").await? {
        none if none.is_empty() => of_type(http, id, "unreviewed").await,
        reviewed => Ok(reviewed),
    }
}

async fn of_type(http: &Http, cve: &str, kind: &str) -> Result<Vec<Advisory>, Error> {
    let (mut found, mut cursor) = (Vec::new(), None::<String>);
    for _ in 0..MAX_PAGES {
        let mut query = vec![("cve_id", cve), ("type", kind), ("per_page", "100")];
        query.extend(cursor.as_deref().map(|cursor| ("after", cursor)));
        let request = http.request(Service::GitHub, &["advisories"]).map(|request| with_query(request, &query));
        let Some(reply) = ask(http, request).await? else { return Ok(found) };
        if !items(&reply.body).is_empty() {
            found.extend(records(Service::GitHub, &reply.body)?);
        }
        cursor = reply.link.as_deref().and_then(next_cursor);
        if cursor.is_none() {
            return Ok(found);
        }
    }
    Err(too_many_pages(Service::GitHub))
}

/// Takes only the cursor from the `Link` header, so that the token is never sent to any but the configured address.
fn next_cursor(links: &str) -> Option<String> {
    let next = links.split('<').find(|link| link.contains("rel=\"next\""))?;
    let url = Url::parse(next.split_once('>')?.0).ok()?;
    url.query_pairs().find(|(name, _)| name == "after").map(|(_, cursor)| cursor.into_owned())
}

/// Returns a repository's current `owner/name`. The API redirects one that was renamed or transferred.
pub(crate) async fn present_name(http: &Http, owner: &str, name: &str) -> Option<String> {
    let request = http.request(Service::GitHub, &["repos", owner, name]);
    let body = fetch(http, request.map(|request| ApiRequest { optional: true, ..request })).await.ok()??;
    body["full_name"].as_str().map(str::to_owned)
}
