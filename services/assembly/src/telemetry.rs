//! Starts a server's logs, traces and metrics. The standard `OTEL_*` variables apply too.

use patchsleuth_domain::Invalid;
use patchsleuth_serving::{Address, Dialer};
use patchsleuth_telemetry::{Collector, LogFormat, Options, Telemetry};

use crate::roles::Role;

pub struct TelemetrySettings {
    /// `None` takes `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub otlp_url: Option<String>,
    /// The `HOST:PORT` for `/metrics`, `/healthz` and `/readyz`.
    pub metrics_listen: Option<String>,
    pub log_format: LogFormat,
    pub log_level: tracing::Level,
}

impl TelemetrySettings {
    pub(crate) fn start(self, role: Role) -> Result<Telemetry, Invalid> {
        let url = self.otlp_url.or_else(|| variable("OTEL_EXPORTER_OTLP_ENDPOINT"));
        let is_disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let collector = url.filter(|url| !url.is_empty() && !is_disabled).map(|url| collector(&url)).transpose()?;
        let service = service_name(role).to_owned();
        Telemetry::start(Options { service, collector, log_format: self.log_format, log_level: self.log_level })
            .map_err(|error| Invalid(format!("cannot export telemetry: {error}")))
    }
}

fn service_name(role: Role) -> &'static str {
    match role {
        Role::All => "patchsleuth",
        Role::Gateway => "patchsleuth-gateway",
        Role::Shard => "patchsleuth-shard",
        Role::Indexer => "patchsleuth-indexer",
        Role::Retriever => "patchsleuth-retriever",
        Role::Agent => "patchsleuth-agent",
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn collector(url: &str) -> Result<Collector, Invalid> {
    match variable("OTEL_EXPORTER_OTLP_PROTOCOL").map(|name| name.to_lowercase()).as_deref() {
        None | Some("grpc") => Ok(Collector::Grpc(Dialer::default().channel(&Address::parse(url)?)?)),
        Some("http/protobuf") => {
            Collector::over_http(url).map_err(|error| Invalid(format!("the collector's URL cannot be used: {error}")))
        }
        Some(other) => Err(Invalid(format!("OTEL_EXPORTER_OTLP_PROTOCOL is {other:?}, not grpc or http/protobuf"))),
    }
}
