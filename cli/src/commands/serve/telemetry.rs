//! The options that say where a server's logs, traces and metrics go.

use std::io::IsTerminal;

use clap::Args;
use patchsleuth_assembly::TelemetrySettings;
use patchsleuth_telemetry::LogFormat;

#[derive(Args)]
#[command(next_help_heading = "Telemetry")]
pub struct TelemetryArgs {
    /// Send traces and metrics to this OTLP collector [or: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, env = "PATCHSLEUTH_OTLP_URL", value_name = "URL")]
    otlp_url: Option<String>,
    /// Serve /metrics, /healthz and /readyz at this address, in plain HTTP and without authentication
    #[arg(long, env = "PATCHSLEUTH_METRICS_LISTEN", value_name = "HOST:PORT")]
    metrics_listen: Option<String>,
    /// The log format [default: text on a terminal, otherwise json]
    #[arg(long, env = "PATCHSLEUTH_LOG_FORMAT", value_name = "FORMAT", value_parser = ["json", "text"])]
    log_format: Option<String>,
    /// The log level: error, warn, info or debug
    #[arg(long, env = "PATCHSLEUTH_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
}

impl TelemetryArgs {
    pub fn into_settings(self) -> TelemetrySettings {
        let is_text = self.log_format.map_or(std::io::stderr().is_terminal(), |format| format == "text");
        TelemetrySettings {
            otlp_url: self.otlp_url,
            metrics_listen: self.metrics_listen,
            log_format: if is_text { LogFormat::Text } else { LogFormat::Json },
            log_level: self.log_level,
        }
    }
}
