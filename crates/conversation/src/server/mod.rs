//! The client of an OpenAI-compatible server: its concurrency limit, and its retries.
//!
//! It uses reqwest directly. A client made for OpenAI alone may log error bodies, which can quote the key, and loses
//! the status of errors in llama.cpp's and vLLM's formats.

mod request;
mod response;
mod settings;

use std::{sync::Mutex, time::Duration};

use patchsleuth_outbound::{RetryPolicy, retry_after, root_cause};
use patchsleuth_telemetry::ModelCall;
use reqwest::header::AUTHORIZATION;
pub use settings::{ApiKey, ExtraFields, InvalidSetting, ServerSettings};
use tokio::sync::{OnceCell, Semaphore};

use self::request::Dialect;
use crate::{ChatRequest, Model, ModelError, ModelReply};

const MAX_BODY: usize = 8 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that asks for a longer wait is treated as down.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A client to share among all conversations with one server. It opens no connection until its first request.
pub struct ModelServer {
    settings: ServerSettings,
    permits: Semaphore,
    dialect: Mutex<Dialect>,
    /// The context window, if the server reports it.
    window: Mutex<Option<u64>>,
    client: OnceCell<reqwest::Client>,
}

type Failure = patchsleuth_outbound::Failure<ModelError>;

impl ModelServer {
    pub fn new(settings: ServerSettings) -> Self {
        let permits = Semaphore::new(settings.concurrency.get().min(Semaphore::MAX_PERMITS));
        Self { settings, permits, dialect: Mutex::default(), window: Mutex::default(), client: OnceCell::new() }
    }

    pub fn settings(&self) -> &ServerSettings {
        &self.settings
    }

    async fn client(&self) -> reqwest::Result<&reqwest::Client> {
        let builder = patchsleuth_outbound::model_client(self.settings.endpoint());
        let build = move || builder.connect_timeout(CONNECT_TIMEOUT).build();
        let off_thread =
            || async { tokio::task::spawn_blocking(build).await.expect("building a client does not panic") };
        self.client.get_or_try_init(off_thread).await
    }

    async fn attempt(&self, request: &ChatRequest<'_>, dialect: Dialect) -> Result<ModelReply, Failure> {
        let ServerSettings { model, key, prices, extra, .. } = &self.settings;
        let mut post = self.client().await.map_err(no_answer)?.post(self.settings.endpoint().clone());
        if let Some(key) = key {
            post = post.header(AUTHORIZATION, key.header());
        }
        let answer = post.json(&request::write(model, request, dialect, extra)).send().await.map_err(no_answer)?;
        let (status, retry_after) = (answer.status(), retry_after(answer.headers()));
        let redacted = |key: Option<&ApiKey>, text: String| key.map(|key| key.redact(&text)).unwrap_or(text);
        let body = redacted(key.as_ref().filter(|key| !key.is_placeholder()), body_of(answer).await?);
        let reply = match status.as_u16() {
            200..300 => response::reply(&body, request),
            500 => response::garbled_reply(&body, request),
            _ => None,
        };
        if let Some(mut reply) = reply {
            if response::is_from_ollama(&body) {
                self.check_ollama_window(request, &reply).await.map_err(Failure::Permanent)?;
            }
            reply.usage.cost = prices.map(|prices| prices.cost(&reply.usage)).or(reply.usage.cost);
            return Ok(reply);
        }
        let error = response::error(status.as_u16(), &redacted(key.as_ref(), response::error_text(&body)));
        let busy = matches!(status.as_u16(), 200 | 408 | 429 | 500 | 502..);
        let transient = busy && error != ModelError::ContextOverflow && !body.contains("insufficient_quota");
        Err(if transient { Failure::Transient { error, retry_after } } else { Failure::Permanent(error) })
    }

    /// Ollama silently drops the start of a request that does not fit. It reports its context window once the model is
    /// loaded, so the check comes after the first reply.
    async fn check_ollama_window(&self, request: &ChatRequest<'_>, reply: &ModelReply) -> Result<(), ModelError> {
        let asked = self.loaded_window().await;
        let mut known = self.window.lock().unwrap();
        *known = asked.or(*known);
        match *known {
            Some(window) if window < request.context => Err(ModelError::SmallerWindow(window)),
            Some(window) if reply.usage.tokens() >= window => Err(ModelError::ContextOverflow),
            _ => Ok(()),
        }
    }

    async fn loaded_window(&self) -> Option<u64> {
        let mut get = self.client().await.ok()?.get(self.settings.loaded_models()?).timeout(CONNECT_TIMEOUT);
        if let Some(key) = &self.settings.key {
            get = get.header(AUTHORIZATION, key.header());
        }
        response::loaded_window(&body_of(get.send().await.ok()?).await.ok()?, &self.settings.model)
    }

    async fn complete_with_retries(&self, request: &ChatRequest<'_>) -> Result<ModelReply, ModelError> {
        // The permit is held between retries, so that a server that asks for a pause gets no other request instead.
        let _permit = self.permits.acquire().await.expect("the semaphore is never closed");
        let ServerSettings { retries, backoff, .. } = self.settings;
        let policy = RetryPolicy { retries, first_wait: backoff, longest_wait: LONGEST_WAIT };
        policy.run(|| self.attempt_in_servers_dialect(request)).await.map_err(Failure::into_error)
    }

    /// Sends the request again at once, without the field, whenever the server rejects an optional field.
    async fn attempt_in_servers_dialect(&self, request: &ChatRequest<'_>) -> Result<ModelReply, Failure> {
        let mut dialect = *self.dialect.lock().unwrap();
        loop {
            match self.attempt(request, dialect).await {
                Err(Failure::Permanent(ModelError::Refused { status: 400 | 422, message }))
                    if dialect.corrected_by(&message) != dialect =>
                {
                    dialect = dialect.corrected_by(&message);
                    *self.dialect.lock().unwrap() = dialect;
                }
                result => return result,
            }
        }
    }
}

impl Model for ModelServer {
    fn name(&self) -> &str {
        &self.settings.model
    }

    fn window(&self, stated: u64) -> u64 {
        self.window.lock().unwrap().map_or(stated, |window| window.min(stated))
    }

    async fn complete(&self, request: &ChatRequest<'_>) -> Result<ModelReply, ModelError> {
        let call =
            ModelCall::start("chat", &self.settings.model, self.settings.endpoint().host_str().unwrap_or_default());
        let outcome = self.complete_with_retries(request).await;
        match &outcome {
            Ok(reply) if reply.usage.estimated => call.succeeded(None, None),
            Ok(reply) => call.succeeded(Some(reply.usage.input_tokens), Some(reply.usage.output_tokens)),
            Err(ModelError::ContextOverflow | ModelError::SmallerWindow(_)) => call.failed("context_overflow"),
            Err(ModelError::Refused { .. }) => call.failed("refused"),
            Err(ModelError::Unreachable(_)) => call.failed("unreachable"),
            Err(_) => call.failed("_OTHER"),
        }
        outcome
    }
}

fn no_answer(error: reqwest::Error) -> Failure {
    let (is_permanent, error) = (error.is_builder(), error.without_url());
    let error = ModelError::Unreachable(root_cause(&error).to_string());
    if is_permanent { Failure::Permanent(error) } else { Failure::transient(error) }
}

async fn body_of(mut answer: reqwest::Response) -> Result<String, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(no_answer)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY {
            let error = ModelError::Unreadable(format!("it is over the limit of {} MiB", MAX_BODY >> 20));
            return Err(Failure::Permanent(error));
        }
    }
    Ok(String::from_utf8_lossy(&body).into())
}
