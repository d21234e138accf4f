//! Which embedding model to use, and where it runs. These types hold API keys, so none implements `Debug`.

use std::path::PathBuf;

#[derive(Clone)]
pub struct EmbedderSettings {
    /// The model's name on the server. For a local model, a folder or a name on the hub.
    pub model: String,
    pub location: Location,
    /// Prepended to an advisory's text. `None` uses the prefix that the model's family was trained with.
    pub query_prefix: Option<String>,
    /// Prepended to a commit's text, with the same default.
    pub commit_prefix: Option<String>,
}

#[derive(Clone)]
pub enum Location {
    /// `url` is the API's base, which usually ends in `/v1`.
    Server { url: String, api_key: Option<String> },
    /// Text past `max_tokens` is not read.
    Local { hub: Hub, max_tokens: usize },
}

/// A model hub with Hugging Face's download paths.
#[derive(Clone)]
pub struct Hub {
    pub url: String,
    pub token: Option<String>,
    /// Where downloaded models are kept.
    pub cache: PathBuf,
    pub offline: bool,
}
