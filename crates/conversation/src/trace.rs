//! The record of a conversation, and the [`Model`] that plays one back.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};

use crate::{ChatRequest, Message, Model, ModelError, ModelReply};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub version: u32,
    pub model: String,
    /// The context window, which decides what each request holds.
    pub context: u64,
    pub opening: Vec<Message>,
    pub exchanges: Vec<Exchange>,
}

/// One request to the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// A hash of the whole request.
    pub request: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<ModelReply>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ModelError>,
    /// The messages sent back to the model after this reply, before any truncation.
    pub responses: Vec<Message>,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidTrace {
    #[error("not a trace: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("the trace has format version {0}, and this release reads version {known}", known = Trace::VERSION)]
    Version(u32),
}

impl Trace {
    pub const VERSION: u32 = 1;

    pub fn from_json(json: &str) -> Result<Self, InvalidTrace> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        match serde_json::from_str::<Head>(json)?.version {
            Self::VERSION => Ok(serde_json::from_str(json)?),
            other => Err(InvalidTrace::Version(other)),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a trace has only string keys")
    }

    pub fn replies(&self) -> impl Iterator<Item = &ModelReply> {
        self.exchanges.iter().filter_map(|exchange| exchange.reply.as_ref())
    }

    pub(crate) fn record(&mut self, request: &ChatRequest<'_>, result: &Result<ModelReply, ModelError>) {
        let (reply, error) = (result.clone().ok(), result.clone().err());
        self.exchanges.push(Exchange { request: digest(request), reply, error, responses: Vec::new() });
    }
}

/// A model that returns the recorded replies as long as the requests match the recorded ones. The tools run again.
pub struct Replay {
    trace: Trace,
    played: AtomicUsize,
}

impl Replay {
    pub fn new(trace: Trace) -> Self {
        Self { trace, played: AtomicUsize::new(0) }
    }
}

impl Model for Replay {
    fn name(&self) -> &str {
        &self.trace.model
    }

    async fn complete(&self, request: &ChatRequest<'_>) -> Result<ModelReply, ModelError> {
        let at = self.played.fetch_add(1, Ordering::Relaxed);
        match self.trace.exchanges.get(at).filter(|exchange| exchange.request == digest(request)) {
            Some(Exchange { reply: Some(reply), .. }) => Ok(reply.clone()),
            Some(Exchange { error: Some(error), .. }) => Err(error.clone()),
            _ => Err(ModelError::Diverged(at + 1)),
        }
    }
}

fn digest(request: &ChatRequest<'_>) -> String {
    let json = serde_json::to_vec(request).expect("a request has only string keys");
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&json))
}
