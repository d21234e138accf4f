//! One line on stderr for each event, with the ids of the span that it happened in.

use std::{
    fmt::Debug,
    io::Write,
    sync::mpsc::{self, SyncSender},
    time::Duration,
};

use opentelemetry::trace::TraceContextExt;
use serde_json::{Map, Value};
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    Layer,
    filter::Targets,
    layer::{Context, SubscriberExt},
};

#[derive(Debug, Clone, Copy)]
pub enum LogFormat {
    Json,
    Text,
}

/// The most lines queued for stderr. Further lines are dropped, so that a stalled reader cannot stall the server.
const BACKLOG: usize = 4096;

enum LogMessage {
    Line(String),
    Flush(SyncSender<()>),
}

#[derive(Clone)]
pub struct Log(SyncSender<LogMessage>);

impl Log {
    /// Only this project's own events are written. Libraries log headers and bodies, which hold secrets.
    pub fn install(service: String, format: LogFormat, level: Level) -> Self {
        let (sender, entries) = mpsc::sync_channel(BACKLOG);
        std::thread::spawn(move || {
            for entry in entries {
                match entry {
                    LogMessage::Line(line) => _ = std::io::stderr().write_all(line.as_bytes()),
                    LogMessage::Flush(done) => _ = done.send(()),
                }
            }
        });
        let (log, ours) = (Self(sender), Targets::new().with_target("patchsleuth", level));
        let subscriber = tracing_subscriber::registry().with(ours).with(Lines { service, format, log: log.clone() });
        // This fails only if a subscriber is already installed.
        let _ = tracing::subscriber::set_global_default(subscriber);
        log
    }

    pub fn flush(&self) {
        let (done, flushed) = mpsc::sync_channel(1);
        let _ = self.0.try_send(LogMessage::Flush(done));
        let _ = flushed.recv_timeout(Duration::from_secs(1));
    }
}

struct Lines {
    service: String,
    format: LogFormat,
    log: Log,
}

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        fields.put("time", format!("{:.3}", jiff::Timestamp::now()));
        fields.put("level", event.metadata().level().as_str());
        fields.put("service", self.service.as_str());
        event.record(&mut fields);
        let span = opentelemetry::Context::current().span().span_context().clone();
        if span.is_valid() {
            fields.put("trace_id", span.trace_id().to_string());
            fields.put("span_id", span.span_id().to_string());
        }
        let line = match self.format {
            LogFormat::Json => Value::Object(fields.0).to_string(),
            // Values are JSON-encoded here too, so that none can forge a log line or control a terminal.
            LogFormat::Text => {
                fields.0.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
            }
        };
        let _ = self.log.0.try_send(LogMessage::Line(line + "\n"));
    }
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn put(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.put(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.put(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.put(field.name(), value);
    }
}
