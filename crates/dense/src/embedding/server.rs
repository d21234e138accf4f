//! Embeds through a server with OpenAI's `/embeddings` API.

use async_openai::{
    Client,
    config::OpenAIConfig,
    error::OpenAIError,
    types::embeddings::{CreateEmbeddingRequest, EmbeddingInput, EncodingFormat},
};
use patchsleuth_domain::{printable, shorten};
use patchsleuth_outbound::root_cause;
use patchsleuth_telemetry::ModelCall;
use serde::Deserialize;
use url::Url;

use crate::embedding::{EmbedError, http_client};

/// In bytes. The refusal of a text this short has another cause.
const FITS_ANY_WINDOW: usize = 250;

pub struct Server {
    client: Client<OpenAIConfig>,
    model: String,
    key: String,
    /// For messages: the URL without its credentials or path.
    origin: String,
    host: String,
}

/// Only what is needed, since compatible servers leave out other parts of OpenAI's reply.
#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
    #[serde(default)]
    usage: serde_json::Value,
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
        // Every field is set, so that credentials meant for OpenAI are never taken from the environment and sent here.
        let config = OpenAIConfig::new()
            .with_api_base(base.trim_end_matches('/').trim_end_matches("/embeddings"))
            .with_api_key(api_key)
            .with_org_id("")
            .with_project_id("");
        let (origin, host) = (parsed.origin().ascii_serialization(), parsed.host_str().unwrap_or_default().into());
        Ok(Self {
            client: Client::build(http_client(patchsleuth_outbound::model_client(&parsed))?, config),
            model: model.into(),
            key: api_key.into(),
            origin,
            host,
        })
    }

    /// Servers refuse a text that is longer than their model's window, so one long commit would stop a whole history.
    /// Such a text is halved until it fits: its least telling lines come last.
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

    /// The client itself retries lost connections, rate limits and server errors.
    async fn request(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        let count = texts.len();
        let request = CreateEmbeddingRequest {
            model: self.model.clone(),
            input: EmbeddingInput::StringArray(texts),
            encoding_format: Some(EncodingFormat::Float),
            ..CreateEmbeddingRequest::default()
        };
        let call = ModelCall::start("embeddings", &self.model, &self.host);
        let reply: Result<Reply, _> = self.client.embeddings().create_byot(request).await;
        match &reply {
            Ok(reply) => call.succeeded(reply.usage["prompt_tokens"].as_u64(), None),
            Err(_) => call.failed("_OTHER"),
        }
        let mut data = reply.map_err(|e| self.explain(e))?.data;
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

    fn explain(&self, error: OpenAIError) -> EmbedError {
        // A server may quote the key that it refuses, and this message goes to clients.
        let hidden = |said: &str| if self.key.is_empty() { said.into() } else { said.replace(&self.key, "[key]") };
        let quoted = |said: &str| printable(&shorten(hidden(said).trim(), 200));
        let (status, said) = match error {
            OpenAIError::ApiError(reply) => (Some(reply.status_code.as_u16().into()), quoted(&reply.api_error.message)),
            // The client drops the status of an error that is not in OpenAI's shape, such as those of vLLM and of
            // llama.cpp, whose codes are numbers.
            OpenAIError::JSONDeserialize(_, body) => {
                let reply: serde_json::Value = serde_json::from_str(&body).unwrap_or_default();
                let error = reply.get("error").unwrap_or(&reply);
                (error["code"].as_u64(), quoted(error["message"].as_str().unwrap_or(&body)))
            }
            other => return self.unavailable(&root_cause(&other).to_string()),
        };
        let cause = format!("it said {}{said:?}", status.map(|status| format!("{status} ")).unwrap_or_default());
        match status {
            Some(400 | 413 | 422) => EmbedError::Refused(cause),
            // llama.cpp
            Some(500) if said.contains("too large") => EmbedError::Refused(cause),
            Some(401 | 403 | 404) => EmbedError::Settings(format!(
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
