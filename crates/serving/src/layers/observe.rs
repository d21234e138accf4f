//! Gives each call a span, its share of the metrics, and one log line. Neither headers nor messages are recorded.

use std::{
    pin::Pin,
    sync::{Arc, LazyLock, OnceLock},
    task::{self, Poll},
    time::Instant,
};

use bytes::Bytes;
use http::HeaderMap;
use http_body::Frame;
use opentelemetry::{
    Context, KeyValue, global,
    metrics::{Histogram, UpDownCounter},
    propagation::{Extractor, Injector},
    trace::{FutureExt, SpanKind, TraceContextExt, Tracer},
};
use patchsleuth_telemetry::{SECONDS, meter, tracer};
use tonic::{Code, Status, body::Body};

use crate::{Caller, Connection, HttpRequest, Method};

static DURATION: LazyLock<Histogram<f64>> = LazyLock::new(|| {
    let meter = meter();
    let histogram =
        meter.f64_histogram("rpc.server.call.duration").with_description("Duration of a call").with_unit("s");
    histogram.with_boundaries(SECONDS.into()).build()
});
static ACTIVE: LazyLock<UpDownCounter<i64>> = LazyLock::new(|| {
    meter().i64_up_down_counter("patchsleuth.calls.active").with_description("Calls in flight").build()
});

pub fn observe(next: Connection) -> Connection {
    next.behind(|mut request: HttpRequest, next| async move {
        let mut call = Call::start(&mut request);
        let response = next.send(request).with_context(call.trace.clone()).await;
        call.status = match &response {
            Ok(response) => Status::from_header_map(response.headers()),
            Err(refusal) => Some(refusal.clone()),
        };
        if call.status.is_some() { response } else { Ok(response?.map(|body| Body::new(Observed { body, call }))) }
    })
}

/// Filled in by the authentication layer, which runs inside this one so that refused calls are recorded too.
#[derive(Clone, Default)]
struct CallerName(Arc<OnceLock<String>>);

pub fn name_caller(request: &HttpRequest, caller: &Caller) {
    if let Some(CallerName(name)) = request.extensions().get().filter(|_| !caller.name().is_empty()) {
        name.get_or_init(|| caller.name().to_owned());
    }
}

struct Call {
    method: &'static str,
    caller: CallerName,
    trace: Context,
    started: Instant,
    /// Stays `None` if the client goes away.
    status: Option<Status>,
}

impl Call {
    fn start(request: &mut HttpRequest) -> Self {
        // The path comes from the client, so unknown ones must not become metric labels.
        let method = Method::at(request.uri().path()).map_or("_OTHER", |method| &method.name);
        let caller = CallerName::default();
        request.extensions_mut().insert(caller.clone());
        let parent = match request.extensions().get::<Caller>() {
            Some(caller) => {
                name_caller(request, caller);
                caller.trace()
            }
            None => global::get_text_map_propagator(|format| format.extract(&Headers(request.headers()))),
        };
        let tracer = tracer();
        let span = tracer.span_builder(method).with_kind(SpanKind::Server).start_with_context(&tracer, &parent);
        ACTIVE.add(1, &[KeyValue::new("rpc.method", method)]);
        Self { method, caller, trace: parent.with_span(span), started: Instant::now(), status: None }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let status = self.status.take().unwrap_or_else(|| Status::cancelled(""));
        let (method, elapsed) = (self.method, self.started.elapsed());
        let code = super::code_name(status.code());
        let attributes = [
            KeyValue::new("rpc.method", method),
            KeyValue::new("rpc.system.name", "grpc"),
            KeyValue::new("rpc.response.status_code", code),
        ];
        ACTIVE.add(-1, &attributes[..1]);
        DURATION.record(elapsed.as_secs_f64(), &attributes);

        let _trace = self.trace.clone().attach();
        let (span, caller) = (self.trace.span(), self.caller.0.get().map(String::as_str));
        let duration_ms = elapsed.as_millis() as u64;
        span.set_attributes(attributes);
        match status.code() {
            Code::Unknown | Code::DeadlineExceeded | Code::Unimplemented | Code::Internal | Code::Unavailable => {
                span.set_attribute(KeyValue::new("error.type", code));
                span.set_status(opentelemetry::trace::Status::error(code));
                tracing::warn!(method, code, duration_ms, caller, cause = status.message(), "call failed");
            }
            // One line for each would turn an overload into a flood of logs. The metrics count them.
            Code::ResourceExhausted => tracing::debug!(method, code, duration_ms, caller, "call"),
            _ => tracing::info!(method, code, duration_ms, caller, "call"),
        }
        span.end();
    }
}

struct Observed {
    body: Body,
    call: Call,
}

impl http_body::Body for Observed {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut task::Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let _trace = self.call.trace.clone().attach();
        let frame = task::ready!(Pin::new(&mut self.body).poll_frame(context));
        match &frame {
            Some(Ok(frame)) => self.call.status = frame.trailers_ref().and_then(Status::from_header_map),
            Some(Err(failure)) => self.call.status = Some(failure.clone()),
            None => {}
        }
        Poll::Ready(frame)
    }
}

pub fn write_trace(trace: &Context, headers: &mut HeaderMap) {
    if trace.has_active_span() {
        global::get_text_map_propagator(|format| format.inject_context(trace, &mut Headers(&mut *headers)));
    }
}

struct Headers<T>(T);

impl Extractor for Headers<&HeaderMap> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(http::HeaderName::as_str).collect()
    }
}

impl Injector for Headers<&mut HeaderMap> {
    fn set(&mut self, key: &str, value: String) {
        if let (Ok(key), Ok(value)) = (http::HeaderName::try_from(key), value.try_into()) {
            self.0.insert(key, value);
        }
    }
}
