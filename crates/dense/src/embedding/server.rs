//! Embeds through a server with OpenAI's `/embeddings` API.

use std::time::Duration;

use patchsleuth_domain::{printable, shorten};
use patchsleuth_outbound::{Failure, RetryPolicy, retry_after, root_cause};
use patchsleuth_telemetry::ModelCall;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::embedding::{EmbedError, http_client};

/// A text of this many bytes fits any model, so a server that rejects it has another reason.
const FITS_ANY_WINDOW: usize = 250;
const RETRY: RetryPolicy =
    RetryPolicy { retries: 3, first_wait: Duration::from_millis(100), longest_wait: Duration::from_secs(120) };

pub struct Server {
    client: reqwest::Client,
    endpoint: String,
    model: String,
    key: String,
    /// The URL without its credentials or path, for error messages.
    origin: String,
    host: String,
}

/// Only the fields that we need, because compatible servers omit other parts of OpenAI's response.
#[derive(Deserialize)]
struct EmbeddingResponse {
    data: Vec<Item>,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl Server {
    pub fn new(url: &str, api_key: Option<&str>, model: &str) -> Result<Self, EmbedError> {
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed =
            parsed.ok_or_else(|| EmbedError::Settings("the embedding server's URL must be http or https".into()))?;
        let api_key = api_key.unwrap_or_default().trim();
        if !api_key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(EmbedError::Settings("the embedding server's key has characters that no key has".into()));
        }
        let base = if parsed.path() == "/" { format!("{parsed}v1") } else { parsed.to_string() };
        let endpoint = format!("{}/embeddings", base.trim_end_matches('/').trim_end_matches("/embeddings"));
        let (origin, host) = (parsed.origin().ascii_serialization(), parsed.host_str().unwrap_or_default().into());
        Ok(Self {
            client: http_client(patchsleuth_outbound::model_client(&parsed))?,
            endpoint,
            model: model.into(),
            key: api_key.into(),
            origin,
            host,
        })
    }

    /// Servers reject a text that is longer than their model's context, so one long commit could stop the embedding of
    /// a whole history. A rejected text is halved until it fits; its least important lines are at the end.
    pub async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        if texts.len() > 1 {
            match self.request(texts.clone()).await {
                Err(EmbedError::Refused(_)) => {}
                done => return done,
            }
        }
        let mut vectors = Vec::new();
        for mut text in texts {
            vectors.extend(loop {
                match self.request(vec![text.clone()]).await {
                    Err(EmbedError::Refused(_)) if text.len() > FITS_ANY_WINDOW => halve(&mut text),
                    done => break done?,
                }
            });
        }
        Ok(vectors)
    }

    async fn request(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        let count = texts.len();
        let body = json!({"model": self.model, "input": texts, "encoding_format": "float"});
        let call = ModelCall::start("embeddings", &self.model, &self.host);
        let reply = RETRY.run(|| self.attempt(&body)).await.map_err(Failure::into_error);
        match &reply {
            Ok(reply) => call.succeeded(reply.usage["prompt_tokens"].as_u64(), None),
            Err(_) => call.failed("_OTHER"),
        }
        let mut data = reply?.data;
        data.sort_by_key(|item| item.index);
        let sound = |(at, item): (usize, &Item)| {
            item.index.is_none_or(|index| index == at)
                && item.embedding.len() == data[0].embedding.len()
                && item.embedding.iter().all(|value| value.is_finite())
                && item.embedding.iter().any(|value| *value != 0.0)
        };
        if data.len() != count || !data.iter().enumerate().all(sound) {
            return Err(self.unavailable("its reply does not hold one vector for each text"));
        }
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    /// Failed connections, rate limits and server errors are transient.
    async fn attempt(&self, body: &Value) -> Result<EmbeddingResponse, Failure<EmbedError>> {
        let no_answer = |error: reqwest::Error| {
            let is_transient = error.is_connect();
            let error = self.unavailable(&root_cause(&error.without_url()).to_string());
            if is_transient { Failure::transient(error) } else { Failure::Permanent(error) }
        };
        let post = self.client.post(&self.endpoint).json(body);
        let post = if self.key.is_empty() { post } else { post.bearer_auth(&self.key) };
        let response = post.send().await.map_err(no_answer)?;
        let (status, retry_after) = (response.status(), retry_after(response.headers()));
        let body = response.bytes().await.map_err(no_answer)?;
        if status.is_success()
            && let Ok(reply) = serde_json::from_slice(&body)
        {
            return Ok(reply);
        }
        let body = String::from_utf8_lossy(&body);
        let is_busy = status.is_server_error() || status == 429 && !body.contains("insufficient_quota");
        Err(match self.explain(status.as_u16(), &body) {
            error @ EmbedError::Unavailable(_) if is_busy => Failure::Transient { error, retry_after },
            error => Failure::Permanent(error),
        })
    }

    fn explain(&self, status: u16, body: &str) -> EmbedError {
        let reply: Value = serde_json::from_str(body).unwrap_or_default();
        let said = reply.get("error").unwrap_or(&reply)["message"].as_str().unwrap_or(body);
        // A server may quote the key that it rejects, and this message is sent to clients.
        let said = if self.key.is_empty() { said.into() } else { said.replace(&self.key, "[key]") };
        let said = printable(&shorten(said.trim(), 200));
        let cause = format!("it said {status} {said:?}");
        match status {
            400 | 413 | 422 => EmbedError::Refused(cause),
            // This is how llama.cpp rejects a text that is too long.
            500 if said.contains("too large") => EmbedError::Refused(cause),
            401 | 403 | 404 => EmbedError::Settings(format!(
                "check the key, URL and model for the embedder at {}: {cause}",
                self.origin
            )),
            _ => self.unavailable(&cause),
        }
    }

    fn unavailable(&self, cause: &str) -> EmbedError {
        EmbedError::Unavailable(format!("the embedding server at {} failed: {cause}", self.origin))
    }
}

fn halve(text: &mut String) {
    let half = text.floor_char_boundary(text.len() / 2);
    text.truncate(text[..half].rfind('\n').filter(|end| *end > half / 2).unwrap_or(half));
}
