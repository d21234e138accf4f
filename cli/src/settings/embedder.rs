//! Which embedder to use, if any, and where its vectors are kept.

use std::path::Path;

use clap::{Args, ValueEnum, value_parser};
use patchsleuth_assembly::{DenseSettings, QdrantSettings};
use patchsleuth_dense::embedding::{EmbedderSettings, Hub, Location};
use patchsleuth_shard::dense::Scope;

use super::offline::require_loopback;
use crate::failure::Failure;

#[derive(Args, Clone)]
#[command(next_help_heading = "Embedding options")]
pub struct EmbedderArgs {
    /// Also search by embeddings from this model: a folder, OWNER/NAME on Hugging Face, or its name at --embedder-url
    #[arg(long, env = "PATCHSLEUTH_EMBEDDER", value_name = "MODEL")]
    embedder: Option<String>,
    /// The embedder's OpenAI-compatible server. Set its key in PATCHSLEUTH_EMBEDDER_KEY [default: run on this CPU]
    #[arg(long, env = "PATCHSLEUTH_EMBEDDER_URL", hide_env_values = true, value_name = "URL")]
    embedder_url: Option<String>,
    /// The commits to embed [default: history with --embedder-url, otherwise shortlist]
    #[arg(long, env = "PATCHSLEUTH_EMBEDDER_SCOPE", value_name = "SCOPE")]
    embedder_scope: Option<ScopeName>,
    /// The number of commits in the shortlist [default: 20, or 100 with --profile paper]
    #[arg(long, env = "PATCHSLEUTH_EMBEDDER_SHORTLIST", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    embedder_shortlist: Option<u32>,
    /// The maximum number of tokens of each text that a local embedder reads
    #[arg(long, env = "PATCHSLEUTH_EMBEDDER_TOKENS", value_name = "TOKENS")]
    #[arg(default_value_t = 128, value_parser = value_parser!(u16).range(16..=8192))]
    embedder_tokens: u16,
    /// The prefix for an advisory's text [default: the one that the model was trained with]
    #[arg(long, env = "PATCHSLEUTH_EMBEDDER_QUERY_PREFIX", value_name = "TEXT")]
    embedder_query_prefix: Option<String>,
    /// The prefix for a commit's text [default: the one that the model was trained with]
    #[arg(long, env = "PATCHSLEUTH_EMBEDDER_COMMIT_PREFIX", value_name = "TEXT")]
    embedder_commit_prefix: Option<String>,
    /// Store vectors at this Qdrant gRPC address instead of in the data folder. Set its key in PATCHSLEUTH_QDRANT_KEY
    #[arg(long, env = "PATCHSLEUTH_QDRANT_URL", hide_env_values = true, value_name = "URL")]
    qdrant_url: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScopeName {
    /// The top candidates of each search, during the search
    Shortlist,
    /// Every commit, when `index` runs
    History,
}

impl EmbedderArgs {
    pub fn is_named(&self) -> bool {
        given(self.embedder.clone()).is_some()
    }

    pub fn settings(&self, home: &Path, offline: bool) -> Result<Option<DenseSettings>, Failure> {
        let server = given(self.embedder_url.clone());
        let Some(model) = given(self.embedder.clone()) else {
            return match server {
                Some(_) => {
                    Err(Failure::BadInput("--embedder-url needs the model's name too: give --embedder MODEL".into()))
                }
                None => Ok(None),
            };
        };
        let scope = match (self.embedder_scope, &server) {
            (Some(ScopeName::History), _) | (None, Some(_)) => Scope::History,
            (Some(ScopeName::Shortlist), _) | (None, None) => Scope::Shortlist,
        };
        let location = match server {
            Some(url) => Location::Server {
                url: usable("--embedder-url", url, offline)?,
                api_key: variable("PATCHSLEUTH_EMBEDDER_KEY"),
            },
            None => {
                let url = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
                let hub = Hub { url, token: variable("HF_TOKEN"), cache: home.join("models"), offline };
                Location::Local { hub, max_tokens: self.embedder_tokens.into() }
            }
        };
        let qdrant = given(self.qdrant_url.clone()).map(|url| usable("--qdrant-url", url, offline)).transpose()?;
        let (query_prefix, commit_prefix) = (self.embedder_query_prefix.clone(), self.embedder_commit_prefix.clone());
        Ok(Some(DenseSettings {
            model: EmbedderSettings { model, location, query_prefix, commit_prefix },
            scope,
            shortlist: self.embedder_shortlist,
            qdrant: qdrant.map(|url| QdrantSettings { url, key: variable("PATCHSLEUTH_QDRANT_KEY") }),
        }))
    }
}

/// Deployments often set a variable to nothing to turn it off.
fn given(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn variable(name: &str) -> Option<String> {
    given(std::env::var(name).ok())
}

/// Validates a server's URL. The error omits the URL, because it may hold a secret.
fn usable(flag: &str, url: String, offline: bool) -> Result<String, Failure> {
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return Err(Failure::BadInput(format!("{flag} must start with http:// or https://")));
    }
    if offline {
        require_loopback(flag, &url)?;
    }
    Ok(url)
}
