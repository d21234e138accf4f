//! Sends requests to the advisory services, with rate limits, retries, a cache, and a pause after an outage.

mod client;
mod turns;

use std::time::{Duration, SystemTime};

use patchsleuth_domain::shorten;
use patchsleuth_formats::MAX_ADVISORY_BYTES;
use patchsleuth_outbound::{RetryPolicy, retry_after};
use reqwest::{Client, Response, StatusCode, header::HeaderMap};
use serde_json::Value;
use tokio::{sync::OnceCell, time::sleep_until};
use url::Url;

use self::{client::client, turns::Turns};
use crate::{Error, Service, SourceSettings, cache};

const RETRIES: u32 = 3;
/// How long query results and 404s are cached. It is short, because any new advisory can change them.
const QUERY_MAX_AGE: Duration = Duration::from_secs(3600);

pub(crate) struct Http {
    pub settings: SourceSettings,
    client: OnceCell<Client>,
    turns: Turns,
}

pub(crate) struct ApiRequest {
    pub service: Service,
    pub url: Url,
    /// A request with a body is sent as a POST.
    pub body: Option<Value>,
    /// Whether the caller can do without the response. Such a request is not retried.
    pub optional: bool,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct ApiResponse {
    /// False for a 404.
    pub found: bool,
    pub body: Value,
    /// The `Link` header.
    pub link: Option<String>,
}

/// A failed attempt. Its error ends a sentence that starts with the service's name.
type Failure = patchsleuth_outbound::Failure<String>;

impl Http {
    pub fn new(settings: SourceSettings) -> Self {
        Self { settings, client: OnceCell::new(), turns: Turns::default() }
    }

    /// A GET below the service's base URL. `None` if the service is switched off.
    pub fn request(&self, service: Service, segments: &[&str]) -> Option<ApiRequest> {
        let mut url = self.settings.services.get(&service)?.clone();
        let encoded = segments.iter().map(|segment| {
            const KEPT: &percent_encoding::AsciiSet =
                &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
            format!("/{}", percent_encoding::utf8_percent_encode(segment, KEPT))
        });
        url.set_path(&(url.path().trim_end_matches('/').to_owned() + &encoded.collect::<String>()));
        Some(ApiRequest { service, url, body: None, optional: false })
    }

    /// Returns `None` when offline with nothing cached. If the service fails, a stale record is used, but never a stale
    /// query result.
    pub async fn json(&self, request: &ApiRequest) -> Result<Option<ApiResponse>, Error> {
        let body = request.body.as_ref().map(Value::to_string).unwrap_or_default();
        let entry = cache::CachedResponse::new(&self.settings.home, &format!("{} {body}", request.url));
        let cached =
            entry.read().await.and_then(|(reply, age)| Some((serde_json::from_value::<ApiResponse>(reply).ok()?, age)));
        let is_record = |reply: &ApiResponse| reply.found && request.body.is_none();
        let stale = match cached {
            Some((reply, age)) if age < self.settings.max_age && (is_record(&reply) || age < QUERY_MAX_AGE) => {
                return Ok(Some(reply));
            }
            other => other.map(|(reply, _)| reply).filter(is_record),
        };
        if self.settings.offline {
            return Ok(stale);
        }
        match self.retrying(request, |response| read_json(response, request.service)).await {
            Ok(reply) => {
                entry.write(serde_json::to_vec(&reply).unwrap_or_default()).await;
                Ok(Some(reply))
            }
            Err(error) => stale.map(Some).ok_or(error),
        }
    }

    /// Writes a reply of at most `limit` bytes to a file. False for a 404.
    pub async fn download(&self, request: &ApiRequest, file: &std::path::Path, limit: u64) -> Result<bool, Error> {
        use tokio::io::AsyncWriteExt;
        if self.settings.offline {
            return Err(Error::Input("nothing can be downloaded offline; use `patchsleuth db import`".into()));
        }
        let save = |mut response: Response| async move {
            let unsaved = |error: std::io::Error| Failure::Permanent(format!("could not be saved: {error}"));
            let mut file = tokio::fs::File::create(file).await.map_err(unsaved)?;
            let mut size = 0;
            while let Some(chunk) = response.chunk().await.map_err(transport_failure)? {
                size += chunk.len() as u64;
                if size > limit {
                    return Err(Failure::Permanent(format!("sent more than the limit of {} MiB", limit >> 20)));
                }
                file.write_all(&chunk).await.map_err(unsaved)?;
            }
            file.flush().await.map_err(unsaved)?;
            Ok(response.status().is_success())
        };
        self.retrying(request, save).await
    }

    async fn retrying<T, F>(&self, request: &ApiRequest, read: impl Fn(Response) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let (service, patience) = (request.service, self.settings.patience);
        let client = self.client.get_or_try_init(|| client(self.settings.clone())).await?;
        let interval = match (service, &self.settings.nvd_key) {
            (Service::Nvd, None) => patience.nvd_interval,
            (Service::Nvd, Some(_)) => patience.nvd_interval / 10,
            _ => Duration::ZERO,
        };
        let retries = if request.optional { 0 } else { RETRIES };
        let policy = RetryPolicy { retries, first_wait: patience.backoff, longest_wait: patience.longest_pause };
        let attempt = || async {
            sleep_until(self.turns.take(service, interval).map_err(Failure::Permanent)?).await;
            read(self.send(client, request).await?).await
        };
        // The wait applies to every request to this service. The next attempt sleeps through it like the others.
        let wait = |pause| async move { self.turns.pause(service, pause) };
        policy.run_with_wait(attempt, wait).await.map_err(|failure| match failure {
            Failure::Permanent(cause) => Error::Service { service, cause },
            Failure::Transient { error, retry_after } => {
                self.turns.give_up(service, retry_after.unwrap_or_default(), error)
            }
        })
    }

    fn throttled(&self, service: Service, headers: &HeaderMap) -> Failure {
        let pause = asked_pause(headers).unwrap_or(self.settings.patience.throttled);
        let hint = match service {
            Service::GitHub if self.settings.github_token.is_none() => "; GITHUB_TOKEN raises it",
            Service::Nvd if self.settings.nvd_key.is_none() => "; NVD_API_KEY raises it",
            _ => "",
        };
        let error = format!("is over its rate limit for the next {} s{hint}", pause.as_secs());
        Failure::Transient { error, retry_after: Some(pause) }
    }

    async fn send(&self, client: &Client, request: &ApiRequest) -> Result<Response, Failure> {
        let mut builder = match &request.body {
            Some(body) => client.post(request.url.clone()).json(body),
            None => client.get(request.url.clone()),
        };
        if request.service == Service::GitHub {
            builder =
                builder.header("accept", "application/vnd.github+json").header("x-github-api-version", "2022-11-28");
        }
        builder = match (request.service, &self.settings.github_token, &self.settings.nvd_key) {
            (Service::GitHub, Some(token), _) => builder.bearer_auth(token.trim()),
            (Service::Nvd, _, Some(key)) => builder.header("apiKey", key.trim()),
            _ => builder,
        };
        let response = builder.send().await.map_err(transport_failure)?;
        let (status, headers) = (response.status(), response.headers());
        let throttled = || self.throttled(request.service, headers);
        match (status, request.service) {
            // NVD rejects a key or a parameter with 404. For an unknown id it returns an empty list.
            (StatusCode::NOT_FOUND, Service::Nvd) => {
                let reason = header(headers, "message").unwrap_or("no reason given");
                Err(Failure::Permanent(format!("refused the request: {}", shorten(reason, 200))))
            }
            (StatusCode::NOT_FOUND, _) => Ok(response),
            (StatusCode::TOO_MANY_REQUESTS, _) | (StatusCode::FORBIDDEN, Service::Nvd | Service::GitHub) => {
                Err(throttled())
            }
            _ if status.is_success() => Ok(response),
            _ if status.is_server_error() && headers.contains_key("retry-after") => Err(throttled()),
            _ if status.is_server_error() => Err(Failure::transient(format!("answered {status}"))),
            _ => Err(Failure::Permanent(format!("answered {status}"))),
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.trim().parse::<u64>().ok();
    let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
    let until = |time: u64| time.saturating_sub(now).saturating_add(1);
    let reset = || {
        let at_reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0)).map(until);
        at_reset.or_else(|| number("ratelimit-reset")).map(Duration::from_secs)
    };
    Some(retry_after(headers).or_else(reset)?.min(Duration::from_secs(24 * 3600)))
}

async fn read_json(mut response: Response, service: Service) -> Result<ApiResponse, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(transport_failure)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_ADVISORY_BYTES {
            return Err(Failure::Permanent(format!("sent more than the limit of {} MiB", MAX_ADVISORY_BYTES >> 20)));
        }
    }
    let found = response.status().is_success();
    let body: Value = match serde_json::from_slice(&bytes) {
        Ok(body) => body,
        Err(_) if !found => Value::Null,
        Err(error) => return Err(Failure::transient(format!("sent a reply that is not JSON: {error}"))),
    };
    // Under load, NVD sends a page whose count says that there are records, but which has none.
    let is_due = body["totalResults"].as_u64().unwrap_or(0) > body["startIndex"].as_u64().unwrap_or(0);
    if service == Service::Nvd && is_due && body["vulnerabilities"][0].is_null() {
        return Err(Failure::transient("sent an empty page".into()));
    }
    Ok(ApiResponse { found, body, link: header(response.headers(), "link").map(str::to_owned) })
}

/// Classifies a transport error. The message has the root cause but not the URL, which may hold a password.
fn transport_failure(error: reqwest::Error) -> Failure {
    if error.is_timeout() {
        return Failure::transient("did not answer in time".into());
    }
    let cause = patchsleuth_outbound::root_cause(&error.without_url()).to_string();
    if cause.contains("certificate") {
        return Failure::Permanent(format!("could not be trusted: {cause}; PATCHSLEUTH_CA_FILE adds a private CA"));
    }
    Failure::transient(format!("could not be reached: {cause}"))
}
