//! A set of services, which can be called in this process or served on a socket with health and reflection.

use std::{convert::Infallible, error::Error, time::Duration};

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::{
    body::Body,
    server::NamedService,
    service::Routes,
    transport::{Server, ServerTlsConfig, server::TcpIncoming},
};
use tonic_health::ServingStatus;
use tower::Service;

use crate::{Connection, HttpRequest, Tokens, dialer::KEEP_ALIVE, layers};

/// The health response header with the server's id, which stays the same when its address changes.
pub const MEMBER_HEADER: &str = "patchsleuth-member";

/// The TLS, authentication and limits of a listening server.
pub struct Guards {
    pub tls: Option<ServerTlsConfig>,
    pub tokens: Option<Tokens>,
    pub max_calls: usize,
    pub max_request_bytes: usize,
    pub max_upload_bytes: usize,
    pub default_deadline: Duration,
}

#[derive(Clone, Default)]
pub struct Services {
    routes: Routes,
    names: Vec<&'static str>,
    member: Option<http::HeaderValue>,
}

impl Services {
    #[must_use]
    pub fn with<S>(mut self, service: S) -> Self
    where
        S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
        S: NamedService + Clone + Send + Sync + 'static,
        S::Future: Send + 'static,
    {
        self.names.push(S::NAME);
        Self { routes: self.routes.add_service(service), ..self }
    }

    /// Sets the server's id. A shard's comes from its data folder, so it keeps its repositories at a new address.
    #[must_use]
    pub fn known_as(self, member: &str) -> Self {
        Self { member: member.parse().ok(), ..self }
    }

    /// Returns a connection that calls these services directly, without a socket or guards.
    pub fn connect_in_process(&self) -> Connection {
        let connection = Connection::to_routes(self.routes());
        if patchsleuth_telemetry::is_started() { layers::observe(connection) } else { connection }
    }

    fn routes(&self) -> Routes {
        self.routes.clone().prepare()
    }

    /// Serves until it is told to stop, then finishes the calls in flight.
    pub async fn serve(
        self,
        listener: TcpListener,
        guards: Guards,
        stopping: CancellationToken,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(patchsleuth_wire::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
            self.names
                .iter()
                .chain(&["grpc.health.v1.Health"])
                .fold(builder, |builder, name| builder.with_service_name(*name))
        };
        let routes = self.routes().add_service(reflection().build_v1()?).add_service(reflection().build_v1alpha()?);
        // The layers, innermost first.
        let guarded = layers::size(Connection::to_routes(routes), guards.max_request_bytes, guards.max_upload_bytes);
        let guarded = layers::deadline(guarded, guards.default_deadline);
        let guarded = layers::capacity(guarded, guards.max_calls);
        let guarded = layers::observe(layers::authenticate(guarded, guards.tokens));

        // Health checks skip authentication and the capacity limit, because a busy server is still alive.
        let health = self.health().await;
        let all = Connection::from_fn(move |request: HttpRequest| {
            if request.uri().path().starts_with("/grpc.health.v1.Health/") { &health } else { &guarded }.send(request)
        });
        let all = layers::give_reasons(layers::end_watches(all, stopping.clone()));

        let server = Server::builder().http2_keepalive_interval(Some(KEEP_ALIVE));
        let server = guards.tls.into_iter().try_fold(server, Server::tls_config)?;
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        Ok(server.serve_with_incoming_shutdown(all, incoming, stopping.cancelled()).await?)
    }

    async fn health(&self) -> Connection {
        let (reporter, service) = tonic_health::server::health_reporter();
        for name in &self.names {
            reporter.set_service_status(name, ServingStatus::Serving).await;
        }
        let member = self.member.clone();
        Connection::to_routes(Routes::new(service)).behind(move |request, next| {
            let member = member.clone().map(|member| (http::HeaderName::from_static(MEMBER_HEADER), member));
            async move {
                let mut response = next.send(request).await?;
                response.headers_mut().extend(member);
                Ok(response)
            }
        })
    }
}
