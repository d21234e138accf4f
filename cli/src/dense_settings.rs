//! Which embedder to use, if any, and where its vectors are kept.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use clap::{Args, ValueEnum, value_parser};
use patchsleuth_dense::{
    embedding::{EmbedderSettings, Hub, Location},
    vectors::VectorStore,
};
use patchsleuth_shard::dense::{Dense, Scope};

use crate::{failure::Failure, offline::require_loopback};

#[derive(Args, Clone)]
#[command(next_help_heading = "Dense leg options")]
pub struct DenseSettings {
    /// Turn the dense leg on with this model: a folder or OWNER/NAME on Hugging Face, or its name at --embedder-url
    #[arg(long, global = true, env = "PATCHSLEUTH_EMBEDDER", value_name = "MODEL")]
    embedder: Option<String>,
    /// Its OpenAI-compatible server [default: run it on this CPU]. The key is PATCHSLEUTH_EMBEDDER_KEY
    #[arg(long, global = true, env = "PATCHSLEUTH_EMBEDDER_URL", hide_env_values = true, value_name = "URL")]
    embedder_url: Option<String>,
    /// Which commits it embeds [default: history with a server, shortlist on this CPU]
    #[arg(long, global = true, env = "PATCHSLEUTH_EMBEDDER_SCOPE", value_name = "SCOPE", hide_short_help = true)]
    embedder_scope: Option<ScopeName>,
    /// The shortlist's length [default: 20, or 100 under the paper profile]
    #[arg(long, global = true, env = "PATCHSLEUTH_EMBEDDER_SHORTLIST", value_name = "N", hide_short_help = true)]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    embedder_shortlist: Option<u32>,
    /// How much of each text a model on this CPU reads
    #[arg(long, global = true, env = "PATCHSLEUTH_EMBEDDER_TOKENS", value_name = "TOKENS", hide_short_help = true)]
    #[arg(default_value_t = 128, value_parser = value_parser!(u16).range(16..=8192))]
    embedder_tokens: u16,
    /// What goes before an advisory's text [default: what the model's family was trained with]
    #[arg(long, global = true, env = "PATCHSLEUTH_EMBEDDER_QUERY_PREFIX", value_name = "TEXT", hide_short_help = true)]
    embedder_query_prefix: Option<String>,
    /// What goes before a commit's text [default: likewise]
    #[arg(
        long,
        global = true,
        env = "PATCHSLEUTH_EMBEDDER_COMMIT_PREFIX",
        value_name = "TEXT",
        hide_short_help = true
    )]
    embedder_commit_prefix: Option<String>,
    /// Keep vectors at this Qdrant gRPC port, not in the data folder. The key is PATCHSLEUTH_QDRANT_KEY
    #[arg(long, global = true, env = "PATCHSLEUTH_QDRANT_URL", hide_env_values = true, value_name = "URL")]
    qdrant_url: Option<String>,
    /// The services of one process share one copy of the model.
    #[arg(skip)]
    shared: OnceLock<Arc<Dense>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScopeName {
    /// The best commits of each search, when it runs
    Shortlist,
    /// Every commit, when `index` runs
    History,
}

impl DenseSettings {
    pub fn is_named(&self) -> bool {
        given(self.embedder.clone()).is_some()
    }

    pub fn dense(&self, home: &Path, offline: bool) -> Result<Option<Arc<Dense>>, Failure> {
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
        let qdrant = given(self.qdrant_url.clone()).map(|url| {
            VectorStore::qdrant(&usable("--qdrant-url", url, offline)?, variable("PATCHSLEUTH_QDRANT_KEY").as_deref())
                .map_err(|error| Failure::BadInput(error.to_string()))
        });
        let (query_prefix, commit_prefix) = (self.embedder_query_prefix.clone(), self.embedder_commit_prefix.clone());
        let dense = Dense {
            model: EmbedderSettings { model, location, query_prefix, commit_prefix },
            scope,
            shortlist: self.embedder_shortlist,
            qdrant: qdrant.transpose()?,
            embedder: Default::default(),
        };
        Ok(Some(self.shared.get_or_init(|| Arc::new(dense)).clone()))
    }
}

/// Deployments often set a variable to nothing to turn it off.
fn given(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn variable(name: &str) -> Option<String> {
    given(std::env::var(name).ok())
}

/// The URL is left out of a refusal, because it may hold a secret.
fn usable(flag: &str, url: String, offline: bool) -> Result<String, Failure> {
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return Err(Failure::BadInput(format!("{flag} must start with http:// or https://")));
    }
    if offline {
        require_loopback(flag, &url)?;
    }
    Ok(url)
}
