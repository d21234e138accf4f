//! The settings of a model server. The API key must never be printed or stored.

use std::{fmt, num::NonZeroUsize, str::FromStr, time::Duration};

use reqwest::header::HeaderValue;
use serde_json::{Map, Value};
use url::Url;

use crate::Prices;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSetting {
    // The URL is left out, because it may hold a secret.
    #[error("the model URL is not valid: {0}")]
    Url(String),
    #[error("the model's API key has characters that cannot be sent in a header")]
    Key,
}

#[derive(Debug, Clone)]
pub struct ServerSettings {
    pub model: String,
    endpoint: Url,
    pub key: Option<ApiKey>,
    /// The most requests in flight at once, over all conversations.
    pub concurrency: NonZeroUsize,
    pub prices: Option<Prices>,
    pub extra: ExtraFields,
    pub retries: u32,
    /// The wait before the first retry. It doubles with each one.
    pub backoff: Duration,
}

impl ServerSettings {
    /// `base_url` has the form that OpenAI's clients take. A URL without a path gets `/v1`.
    pub fn new(model: &str, base_url: &str) -> Result<Self, InvalidSetting> {
        let refuse = |cause: &str| InvalidSetting::Url(cause.to_owned());
        let url = Url::parse(base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut endpoint = url.ok_or_else(|| refuse("write it as http://HOST:PORT/v1 or https://HOST/v1"))?;
        if !endpoint.username().is_empty() || endpoint.password().is_some() {
            return Err(refuse("it holds credentials; give the key in the environment instead"));
        }
        let base = endpoint.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        endpoint.set_path(&format!("{}/chat/completions", if base.is_empty() { "/v1" } else { base }));
        Ok(Self {
            model: model.to_owned(),
            endpoint,
            key: None,
            concurrency: const { NonZeroUsize::new(4).unwrap() },
            prices: None,
            extra: ExtraFields::default(),
            retries: 4,
            backoff: Duration::from_millis(500),
        })
    }

    pub(super) fn endpoint(&self) -> &Url {
        &self.endpoint
    }

    /// Where Ollama lists the models that it has loaded.
    pub(super) fn loaded_models(&self) -> Option<Url> {
        self.endpoint.join("../../api/ps").ok()
    }

    pub fn is_on_this_machine(&self) -> bool {
        patchsleuth_outbound::is_on_this_machine(&self.endpoint)
    }
}

/// Fields that the user adds to every request. They override ours, and `null` removes a field.
#[derive(Debug, Clone, Default)]
pub struct ExtraFields(Map<String, Value>);

impl FromStr for ExtraFields {
    type Err = String;

    fn from_str(json: &str) -> Result<Self, String> {
        let fields: Map<_, _> =
            serde_json::from_str(json).map_err(|error| format!("give one JSON object ({error})"))?;
        match ["model", "messages", "tools", "stream"].into_iter().find(|own| fields.contains_key(*own)) {
            Some(own) => Err(format!("the field {own} cannot be changed")),
            None => Ok(Self(fields)),
        }
    }
}

impl ExtraFields {
    pub(super) fn lay_over(&self, request: &mut Value) {
        let fields = request.as_object_mut().expect("a request is an object");
        fields.extend(self.0.clone());
        fields.retain(|_, value| !value.is_null());
    }
}

#[derive(Clone)]
pub struct ApiKey(String);

impl ApiKey {
    pub fn new(key: &str) -> Result<Self, InvalidSetting> {
        let key = key.trim();
        let sendable = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
        if sendable { Ok(Self(key.to_owned())) } else { Err(InvalidSetting::Key) }
    }

    pub(super) fn header(&self) -> HeaderValue {
        let mut value = HeaderValue::try_from(format!("Bearer {}", self.0)).expect("the key is printable ASCII");
        value.set_sensitive(true);
        value
    }

    /// Removes the key from text sent by the server, which may quote it.
    pub(super) fn redact(&self, text: &str) -> String {
        text.replace(&self.0, "[key]")
    }

    /// Whether the key is a dummy such as `ollama` or `EMPTY`. These are ordinary words, so replies are not redacted.
    pub(super) fn is_placeholder(&self) -> bool {
        self.0.len() < 12
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[key]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_of_a_base_url() {
        for base in ["", "/", "/v1", "/v1/", "/v1/chat/completions"] {
            let settings = ServerSettings::new("m", &format!("https://models.invalid{base}?v=2")).unwrap();
            assert_eq!(settings.endpoint.as_str(), "https://models.invalid/v1/chat/completions?v=2");
            assert!(!settings.is_on_this_machine());
        }
    }

    #[test]
    fn bad_settings_are_refused_without_being_quoted() {
        for url in ["secret.invalid:8080", "ftp://secret.invalid", "https://me:secret@models.invalid"] {
            assert!(!ServerSettings::new("m", url).unwrap_err().to_string().contains("secret"));
        }
        assert_eq!(ApiKey::new("two\nlines").unwrap_err(), InvalidSetting::Key);
    }
}
