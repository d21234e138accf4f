//! Traces, metrics and logs. Until a server calls [`Telemetry::start`], recording does nothing and costs nothing.

mod collector;
mod endpoint;
mod logs;
mod model_call;
mod prometheus;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

pub use collector::Collector;
pub use logs::LogFormat;
pub use model_call::ModelCall;
use opentelemetry::{
    KeyValue,
    global::{self, BoxedTracer},
    metrics::Meter,
};
use opentelemetry_sdk::{
    Resource,
    metrics::{PeriodicReader, SdkMeterProvider},
    propagation::TraceContextPropagator,
    trace::SdkTracerProvider,
};

use crate::{logs::Log, prometheus::Exposition};

const SCOPE: &str = "patchsleuth";
/// Histogram bounds in seconds. They range from a cached answer to the first indexing of a large repository.
pub const SECONDS: [f64; 14] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0, 600.0];

static STARTED: AtomicBool = AtomicBool::new(false);

pub fn is_started() -> bool {
    STARTED.load(Ordering::Relaxed)
}

pub fn tracer() -> BoxedTracer {
    global::tracer(SCOPE)
}

pub fn meter() -> Meter {
    global::meter(SCOPE)
}

pub struct Options {
    /// `service.name`, unless `OTEL_SERVICE_NAME` gives one.
    pub service: String,
    pub collector: Option<Collector>,
    pub log_format: LogFormat,
    pub log_level: tracing::Level,
}

#[derive(Clone)]
pub struct Telemetry {
    traces: SdkTracerProvider,
    metrics: SdkMeterProvider,
    exposition: Exposition,
    log: Log,
}

impl Telemetry {
    /// Spans are made even without a collector, because log lines carry their ids.
    pub fn start(options: Options) -> Result<Self, opentelemetry_otlp::ExporterBuildError> {
        let service = std::env::var("OTEL_SERVICE_NAME").unwrap_or(options.service);
        let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
        let resource = Resource::builder().with_service_name(service.clone()).with_attribute(version).build();
        let exposition = Exposition::default();
        let mut traces = SdkTracerProvider::builder().with_resource(resource.clone());
        let mut metrics = SdkMeterProvider::builder()
            .with_resource(resource)
            .with_reader(PeriodicReader::builder(exposition.clone()).with_interval(Duration::from_secs(1)).build());
        if let Some(collector) = options.collector {
            let (spans, measures) = collector.exporters()?;
            (traces, metrics) = (traces.with_batch_exporter(spans), metrics.with_periodic_exporter(measures));
        }
        let (traces, metrics) = (traces.build(), metrics.build());
        global::set_tracer_provider(traces.clone());
        global::set_meter_provider(metrics.clone());
        global::set_text_map_propagator(TraceContextPropagator::new());
        let log = Log::install(service, options.log_format, options.log_level);
        STARTED.store(true, Ordering::Relaxed);
        Ok(Self { traces, metrics, exposition, log })
    }

    /// Flushes buffered telemetry and stops. A collector that is down delays this by a few seconds at most.
    pub async fn stop(self) {
        let flush = move || {
            if let Err(error) = self.traces.shutdown().and(self.metrics.shutdown()) {
                tracing::warn!(%error, "the last telemetry was not sent");
            }
            self.log.flush();
        };
        let _ = tokio::task::spawn_blocking(flush).await;
    }
}
