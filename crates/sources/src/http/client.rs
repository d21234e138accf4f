//! Sets up the one client that asks every service.

use std::time::Duration;

use reqwest::{Client, redirect};
use url::Url;

use crate::{Error, Service, SourceSettings, blocking};

/// Proxies come from `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
pub(super) async fn client(settings: SourceSettings) -> Result<Client, Error> {
    blocking(move || {
        patchsleuth_outbound::prepare_tls();
        // reqwest drops `Authorization` on a redirect to another host, but does not know that `apiKey` is a secret too.
        let nvd = settings.services.get(&Service::Nvd).filter(|_| settings.nvd_key.is_some()).map(Url::origin);
        let redirects = redirect::Policy::custom(move |next| {
            let from = next.previous().first().map(Url::origin);
            let leaks = from == nvd && from != Some(next.url().origin());
            if leaks || next.previous().len() > 5 { next.stop() } else { next.follow() }
        });
        let mut builder = Client::builder()
            .user_agent(concat!("patchsleuth/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(settings.patience.silence);
        if let Some(path) = &settings.ca_file {
            let pem = std::fs::read(path).map_err(|error| Error::input(path, error))?;
            let authorities = reqwest::Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
            builder =
                builder.tls_certs_merge(authorities.ok_or_else(|| Error::input(path, "it holds no PEM certificate"))?);
        }
        builder.build().map_err(|error| Error::Input(format!("the TLS or proxy settings cannot be used: {error}")))
    })
    .await
}
