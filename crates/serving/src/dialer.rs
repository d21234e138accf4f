//! Opens connections over a socket: TLS, the bearer token, and the headers that carry a caller and its trace.

use std::{error::Error, fmt, net::SocketAddr, time::Duration};

use http::{HeaderValue, Uri};
use http_body_util::BodyExt;
use patchsleuth_domain::Invalid;
use patchsleuth_outbound::root_cause;
use tonic::{
    Status,
    body::Body,
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity},
};
use tower::ServiceExt;

use crate::{Caller, Connection, layers};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The interval of HTTP/2 pings. Without them, calls to a machine that has vanished would wait for ever.
pub(crate) const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address(Uri);

impl Address {
    /// `HOST:PORT` stands for `http://HOST:PORT`.
    pub fn parse(given: &str) -> Result<Self, Invalid> {
        let given = given.trim();
        let url = if given.contains("://") { given.to_owned() } else { format!("http://{given}") };
        let sound = |url: &Uri| {
            let port_reads = url.port().is_some() || url.authority().map(|authority| authority.as_str()) == url.host();
            matches!(url.scheme_str(), Some("http" | "https")) && port_reads && !given.contains('@')
        };
        let shown = given.rsplit('@').next().unwrap_or_default();
        let refuse = || {
            Invalid(format!("{shown:?} is not a server's address; write it as http://HOST:PORT or https://HOST:PORT"))
        };
        url.parse().ok().filter(sound).map(Self).ok_or_else(refuse)
    }

    pub fn host(&self) -> &str {
        self.0.host().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.0.port_u16().unwrap_or(if self.is_secure() { 443 } else { 80 })
    }

    fn is_secure(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_string().trim_end_matches('/'))
    }
}

#[derive(Clone, Default)]
pub struct Dialer {
    /// The certificate authority to trust, instead of the system's.
    pub authority: Option<Certificate>,
    pub identity: Option<Identity>,
    pub token: Option<String>,
}

impl Dialer {
    /// Connects at the first call, and again after a failure.
    pub fn connect(&self, address: &Address) -> Result<Connection, Invalid> {
        self.carry(self.channel(address)?, address.to_string())
    }

    /// Connects to one of the machines behind a name. Its certificate must be for the name.
    pub fn connect_at(&self, address: &Address, machine: SocketAddr) -> Result<Connection, Invalid> {
        let at = Address::parse(&format!("{}://{machine}", address.0.scheme_str().unwrap_or_default()))?;
        self.carry(self.open(Endpoint::from(at.0.clone()).origin(address.0.clone()), address)?, at.to_string())
    }

    /// Opens a plain channel to a third-party server, which gets no caller headers.
    pub fn channel(&self, address: &Address) -> Result<Channel, Invalid> {
        self.open(Endpoint::from(address.0.clone()), address)
    }

    fn open(&self, mut endpoint: Endpoint, address: &Address) -> Result<Channel, Invalid> {
        if address.is_secure() {
            let tls = ClientTlsConfig::new().domain_name(address.host()).timeout(CONNECT_TIMEOUT);
            let tls = match self.authority.clone() {
                Some(authority) => tls.ca_certificate(authority),
                None => tls.with_native_roots(),
            };
            let tls = self.identity.clone().into_iter().fold(tls, ClientTlsConfig::identity);
            endpoint = endpoint
                .tls_config(tls)
                .map_err(|error| Invalid(format!("cannot set up TLS for {address}: {}", root_cause(&error))))?;
        }
        Ok(endpoint.connect_timeout(CONNECT_TIMEOUT).http2_keep_alive_interval(KEEP_ALIVE).connect_lazy())
    }

    fn carry(&self, channel: Channel, shown: String) -> Result<Connection, Invalid> {
        let token = self.token.as_deref().map(bearer).transpose()?;
        Ok(Connection::from_fn(move |mut request| {
            let caller = request.extensions().get::<Caller>().cloned().unwrap_or_default();
            let headers = request.headers_mut();
            headers.extend(caller.to_headers());
            headers.extend(token.clone().map(|token| (http::header::AUTHORIZATION, token)));
            layers::write_trace(&caller.trace(), headers);
            let (response, shown) = (channel.clone().oneshot(request), shown.clone());
            async move {
                let response = response.await.map_err(|error| unanswered("cannot reach", &shown, &error))?;
                Ok(response.map(|body| Body::new(body.map_err(move |error| unanswered("lost", &shown, &error)))))
            }
        }))
    }
}

fn bearer(token: &str) -> Result<HeaderValue, Invalid> {
    let mut value = HeaderValue::try_from(format!("Bearer {}", token.trim()))
        .map_err(|_| Invalid("the token has characters that cannot be sent in a header".into()))?;
    value.set_sensitive(true);
    Ok(value)
}

fn unanswered(verb: &str, server: &str, error: &(dyn Error + 'static)) -> Status {
    match root_cause(error) {
        cause if cause.is::<tonic::TimeoutExpired>() => layers::too_late(),
        cause => Status::unavailable(format!("{verb} {server}: {cause}")),
    }
}
