//! Which model embeds, and where it runs. These hold keys, so none of them prints.

use std::path::PathBuf;

#[derive(Clone)]
pub struct Settings {
    /// The name that the server knows it by. For a local model, a folder or a name on the hub.
    pub model: String,
    pub location: Location,
    /// Goes before an advisory's text. `None` takes what the model's family was trained with.
    pub query_prefix: Option<String>,
    /// Goes before a commit's text, likewise.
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
