//! The two services that know only CVE ids: CVE Services and NVD.

use patchsleuth_domain::Advisory;

use super::{MAX_PAGES, fetch, items, records, too_many_pages, with_query};
use crate::{Error, Service, http::Http};

pub(crate) async fn record(http: &Http, id: &str) -> Result<Vec<Advisory>, Error> {
    let body = fetch(http, http.request(Service::Cve, &["cve", id])).await?;
    body.map_or(Ok(Vec::new()), |body| records(Service::Cve, &body))
}

/// Whether the id is reserved, but its record is not published yet.
pub(crate) async fn is_reserved(http: &Http, id: &str) -> bool {
    let request = http.request(Service::Cve, &["cve-id", id]);
    matches!(fetch(http, request).await, Ok(Some(body)) if body["state"] == "RESERVED")
}

pub(crate) async fn nvd_record(http: &Http, id: &str) -> Result<Vec<Advisory>, Error> {
    let (mut found, mut seen) = (Vec::new(), 0);
    for _ in 0..MAX_PAGES {
        let page = |request| with_query(request, &[("cveId", id), ("startIndex", &seen.to_string())]);
        let request = http.request(Service::Nvd, &[]).map(page);
        let body = fetch(http, request).await?.unwrap_or_default();
        let count = items(&body["vulnerabilities"]).len() as u64;
        if count > 0 {
            found.extend(records(Service::Nvd, &body)?);
        }
        seen += count;
        if count == 0 || seen >= body["totalResults"].as_u64().unwrap_or(0) {
            return Ok(found);
        }
    }
    Err(too_many_pages(Service::Nvd))
}
