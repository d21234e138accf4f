//! The calls to each public API. A service that is switched off, or offline with nothing cached, returns no results.

pub(crate) mod cve;
pub(crate) mod deps_dev;
pub(crate) mod github;
pub(crate) mod osv;

use patchsleuth_domain::Advisory;
use serde_json::Value;

use crate::{
    Error, Service,
    http::{ApiRequest, ApiResponse, Http},
};

/// The most pages read for one query. A service that sends more is assumed to be looping.
const MAX_PAGES: usize = 200;

async fn ask(http: &Http, request: Option<ApiRequest>) -> Result<Option<ApiResponse>, Error> {
    match request {
        Some(request) => http.json(&request).await,
        None => Ok(None),
    }
}

/// Returns the body of the response, or `None` for a 404.
async fn fetch(http: &Http, request: Option<ApiRequest>) -> Result<Option<Value>, Error> {
    Ok(ask(http, request).await?.filter(|reply| reply.found).map(|reply| reply.body))
}

fn with_query(mut request: ApiRequest, pairs: &[(&str, &str)]) -> ApiRequest {
    request.url.query_pairs_mut().extend_pairs(pairs);
    request
}

fn records(service: Service, body: &Value) -> Result<Vec<Advisory>, Error> {
    patchsleuth_formats::read_advisories(body.to_string().as_bytes())
        .map_err(|error| Error::Service { service, cause: format!("sent a record that cannot be read: {error}") })
}

fn too_many_pages(service: Service) -> Error {
    Error::Service { service, cause: format!("sent more than {MAX_PAGES} pages") }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
