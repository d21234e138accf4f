//! The options that say where a server's logs, traces and metrics go.

use std::io::IsTerminal;

use clap::{Args, ValueEnum};
use patchsleuth_serving::{Address, Dialer};
use patchsleuth_telemetry::{Collector, LogFormat, Options, Telemetry};

use super::roles::Role;
use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "Telemetry")]
pub struct ObservabilityArgs {
    /// Send traces and metrics to this OTLP collector [or: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, env = "PATCHSLEUTH_OTLP_URL", value_name = "URL")]
    otlp_url: Option<String>,
    /// Serve /metrics, /healthz and /readyz here, in plain HTTP and to anyone
    #[arg(long, env = "PATCHSLEUTH_METRICS_LISTEN", value_name = "HOST:PORT")]
    pub metrics_listen: Option<String>,
    /// [default: text on a terminal, and otherwise json]
    #[arg(long, env = "PATCHSLEUTH_LOG_FORMAT", value_name = "FORMAT", value_parser = ["json", "text"])]
    log_format: Option<String>,
    /// error, warn, info or debug
    #[arg(long, env = "PATCHSLEUTH_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
}

impl ObservabilityArgs {
    pub fn start(&self, role: Role) -> Result<Telemetry, Failure> {
        let url = self.otlp_url.clone().or_else(|| variable("OTEL_EXPORTER_OTLP_ENDPOINT"));
        let is_disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let collector = url.filter(|url| !url.is_empty() && !is_disabled).map(|url| collector(&url)).transpose()?;
        let service = match role.to_possible_value().filter(|_| role != Role::All) {
            Some(role) => format!("patchsleuth-{}", role.get_name()),
            None => "patchsleuth".to_owned(),
        };
        let is_text = self.log_format.as_ref().map_or(std::io::stderr().is_terminal(), |format| format == "text");
        let log_format = if is_text { LogFormat::Text } else { LogFormat::Json };
        Telemetry::start(Options { service, collector, log_format, log_level: self.log_level })
            .map_err(|error| Failure::BadInput(format!("cannot export telemetry: {error}")))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn collector(url: &str) -> Result<Collector, Failure> {
    match variable("OTEL_EXPORTER_OTLP_PROTOCOL").map(|name| name.to_lowercase()).as_deref() {
        None | Some("grpc") => Ok(Collector::Grpc(Dialer::default().channel(&Address::parse(url)?)?)),
        Some("http/protobuf") => Collector::over_http(url)
            .map_err(|error| Failure::BadInput(format!("the collector's URL cannot be used: {error}"))),
        Some(other) => {
            Err(Failure::BadInput(format!("OTEL_EXPORTER_OTLP_PROTOCOL is {other:?}, not grpc or http/protobuf")))
        }
    }
}
