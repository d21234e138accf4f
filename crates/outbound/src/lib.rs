//! What all clients of other servers share: TLS set-up, safe defaults for model servers, and retries.

mod retry;

use std::{error::Error, net::IpAddr};

use reqwest::{Client, ClientBuilder, redirect::Policy};
pub use retry::{Failure, RetryPolicy, retry_after};
use url::Url;

/// Call this before making any client that may use TLS.
pub fn prepare_tls() {
    // An error means that a provider is already installed.
    #[allow(deprecated, reason = "ring is the only provider that is built in")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A client for a model server. It follows no redirects, which could send the user's code to a host they never named.
pub fn model_client(server: &Url) -> ClientBuilder {
    prepare_tls();
    let builder = Client::builder().redirect(Policy::none());
    let builder = if is_on_this_machine(server) { builder.no_proxy() } else { builder };
    // Plain HTTP must work on a machine that has no root certificates.
    if server.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

pub fn is_on_this_machine(server: &Url) -> bool {
    is_loopback(server.host_str().unwrap_or_default())
}

/// A name other than `localhost` is not resolved, since that would use the network.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

/// Returns the innermost error. An HTTP client's outer errors say only that a request failed.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
