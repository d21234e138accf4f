//! The life of a server: check every setting, listen, and finish the calls in flight when told to stop.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use patchsleuth_domain::Invalid;
use patchsleuth_serving::Guards;
use patchsleuth_telemetry::Telemetry;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use crate::{
    AssemblyError,
    guards::{GuardSettings, watch_tokens},
    roles::{ClusterSettings, Node, NodeBuilder, Role},
    services::{ServiceBuilder, ServiceSettings},
    telemetry::TelemetrySettings,
};

pub struct ServeSettings {
    pub role: Role,
    /// `HOST:PORT`.
    pub listen: String,
    /// How long the calls in flight get to finish after a signal.
    pub drain: Duration,
    pub services: ServiceSettings,
    pub guards: GuardSettings,
    pub cluster: ClusterSettings,
    pub telemetry: TelemetrySettings,
}

/// A server whose settings are valid and whose services are built, with no port open yet.
pub struct PreparedServer {
    addresses: Vec<SocketAddr>,
    metrics_addresses: Option<Vec<SocketAddr>>,
    drain: Duration,
    guards: Guards,
    tokens_file: Option<PathBuf>,
    telemetry: Telemetry,
    node: Node,
    stopping: CancellationToken,
}

impl PreparedServer {
    pub async fn new(settings: ServeSettings) -> Result<Self, AssemblyError> {
        let ServeSettings { role, drain, cluster, .. } = settings;
        let addresses = resolve(&settings.listen).await?;
        let guards = settings.guards.guards(role, &addresses)?;
        let metrics_addresses = match &settings.telemetry.metrics_listen {
            Some(address) => Some(resolve(address).await?),
            None => None,
        };
        // Telemetry starts first, because in-process connections are traced only if it is running when they are made.
        let telemetry = settings.telemetry.start(role)?;
        let (services, stopping) = (ServiceBuilder::new(settings.services)?, CancellationToken::new());
        let node =
            NodeBuilder { services, cluster, tokens: guards.tokens.as_ref(), stopping: &stopping }.build(role)?;
        let tokens_file = settings.guards.tokens_file;
        Ok(Self { addresses, metrics_addresses, drain, guards, tokens_file, telemetry, node, stopping })
    }

    /// Serves until SIGTERM or Ctrl-C.
    pub async fn run(self) -> Result<(), AssemblyError> {
        let Self { addresses, metrics_addresses, drain, guards, tokens_file, telemetry, node, stopping } = self;
        let mut terminate =
            signal(SignalKind::terminate()).map_err(|error| AssemblyError::Stopped(error.to_string()))?;
        let (listener, address) = listen(&addresses).await?;
        if let Some(addresses) = metrics_addresses {
            let ((listener, address), stopping) = (listen(&addresses).await?, stopping.clone());
            tokio::spawn(telemetry.clone().serve(listener, move || !stopping.is_cancelled()));
            tracing::info!("metrics on http://{address}");
        }
        if let Some((file, tokens)) = tokens_file.zip(guards.tokens.clone()) {
            watch_tokens(file, tokens);
        }
        let scheme = if guards.tls.is_some() { "https" } else { "http" };
        tracing::info!("listening on {scheme}://{address}");

        let serving = async {
            let background = futures::future::join_all(node.background_tasks.into_iter().map(tokio::spawn));
            let served = node.services.serve(listener, guards, stopping.clone()).await;
            stopping.cancel();
            background.await;
            served.map_err(|error| AssemblyError::Stopped(error.to_string()))
        };
        let drain_timeout = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = tokio::signal::ctrl_c() => {}
            }
            tracing::info!("draining");
            stopping.cancel();
            // A second Ctrl-C stops the server at once.
            let _ = tokio::time::timeout(drain, tokio::signal::ctrl_c()).await;
            tracing::warn!("stopping with calls in flight");
        };
        let outcome = tokio::select! {
            outcome = serving => outcome,
            () = drain_timeout => Ok(()),
        };
        telemetry.stop().await;
        outcome
    }
}

async fn resolve(address: &str) -> Result<Vec<SocketAddr>, Invalid> {
    let found = tokio::net::lookup_host(address).await;
    Ok(found.map_err(|error| Invalid(format!("cannot listen on {address}: {error}")))?.collect())
}

async fn listen(addresses: &[SocketAddr]) -> Result<(TcpListener, SocketAddr), Invalid> {
    let refuse = |error| Invalid(format!("cannot listen on {addresses:?}: {error}"));
    let listener = TcpListener::bind(addresses).await.map_err(refuse)?;
    let address = listener.local_addr().map_err(refuse)?;
    Ok((listener, address))
}
