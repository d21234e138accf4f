//! A request to a model server, by OpenTelemetry's GenAI conventions 1.37. Prompts and replies are never recorded.

use std::time::Instant;

use opentelemetry::{
    KeyValue,
    global::BoxedSpan,
    trace::{Span, SpanKind, Status, Tracer},
};

use crate::{SECONDS, meter, tracer};

pub struct ModelCall {
    span: BoxedSpan,
    attributes: Vec<KeyValue>,
    started: Instant,
}

impl ModelCall {
    /// `operation` is `chat` or `embeddings`.
    pub fn start(operation: &'static str, model: &str, host: &str) -> Self {
        let attributes = vec![
            KeyValue::new("gen_ai.operation.name", operation),
            // The conventions ask for the provider, but a client knows only which API the server implements.
            KeyValue::new("gen_ai.provider.name", "openai"),
            KeyValue::new("gen_ai.request.model", model.to_owned()),
            KeyValue::new("server.address", host.to_owned()),
        ];
        let tracer = tracer();
        let span = tracer.span_builder(format!("{operation} {model}")).with_kind(SpanKind::Client);
        Self { span: span.with_attributes(attributes.clone()).start(&tracer), attributes, started: Instant::now() }
    }

    pub fn succeeded(mut self, input_tokens: Option<u64>, output_tokens: Option<u64>) {
        let usage = meter()
            .u64_histogram("gen_ai.client.token.usage")
            .with_description("Tokens of one model call")
            .with_unit("{token}")
            .with_boundaries((0..14).map(|power| 4f64.powi(power)).collect())
            .build();
        for (kind, tokens) in [("input", input_tokens), ("output", output_tokens)] {
            let Some(tokens) = tokens else { continue };
            self.span.set_attribute(KeyValue::new(format!("gen_ai.usage.{kind}_tokens"), tokens as i64));
            usage.record(tokens, &[&self.attributes[..], &[KeyValue::new("gen_ai.token.type", kind)]].concat());
        }
        self.end();
    }

    /// `kind` must be a fixed word. The server's own message is not recorded, because it may quote the prompt.
    pub fn failed(mut self, kind: &'static str) {
        self.attributes.push(KeyValue::new("error.type", kind));
        self.span.set_attribute(KeyValue::new("error.type", kind));
        self.span.set_status(Status::error(kind));
        self.end();
    }

    fn end(self) {
        meter()
            .f64_histogram("gen_ai.client.operation.duration")
            .with_description("Duration of one model call")
            .with_unit("s")
            .with_boundaries(SECONDS.into())
            .build()
            .record(self.started.elapsed().as_secs_f64(), &self.attributes);
    }
}
