//! Turns commits and advisories into vectors, with an OpenAI-compatible server or a small model on this CPU.

mod hub;
mod local;
mod packing;
mod prompts;
mod server;
mod settings;
mod wordpiece;

use patchsleuth_domain::Advisory;
use patchsleuth_outbound::root_cause;
use xxhash_rust::xxh3::xxh3_64;

pub use packing::pack;
pub use settings::{EmbedderSettings, Hub, Location};

use crate::embedding::{local::LocalModel, prompts::Prompts, server::Server};

#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    /// The settings, or the model that they name, are wrong. Retrying will not help.
    #[error("{0}")]
    Settings(String),
    /// The server rejected these texts, but may accept others.
    #[error("the embedding server refused the request: {0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

pub struct Embedder {
    id: String,
    prompts: Prompts,
    backend: Backend,
}

enum Backend {
    Server(Box<Server>),
    Local(LocalModel),
}

impl Embedder {
    /// Loads a local model, downloading it if needed. A remote server is not contacted until the first request.
    pub async fn open(settings: &EmbedderSettings) -> Result<Self, EmbedError> {
        let (backend, identity) = match &settings.location {
            Location::Server { url, api_key } => {
                let server = Server::new(url, api_key.as_deref(), &settings.model)?;
                (Backend::Server(Box::new(server)), settings.model.clone())
            }
            Location::Local { hub, max_tokens } => {
                let model = LocalModel::load(hub::folder_of(&settings.model, hub).await?, *max_tokens).await?;
                let identity = model.fingerprint().to_owned();
                (Backend::Local(model), identity)
            }
        };
        let prompts = Prompts::of(settings);
        let id = format!("{:016x}", xxh3_64(format!("{} {identity} {}", packing::VERSION, prompts.commit).as_bytes()));
        Ok(Self { id, prompts, backend })
    }

    /// Identifies the model, prompt and packing version, so that incompatible vectors are never compared.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// How many commits to embed in one batch. An interruption loses only the batches in flight.
    pub fn batch_size(&self) -> usize {
        match self.backend {
            Backend::Server(_) => 32,
            Backend::Local(_) => 16,
        }
    }

    /// How many batches to run concurrently. A local model already uses every core.
    pub fn concurrency(&self) -> usize {
        match self.backend {
            Backend::Server(_) => 4,
            Backend::Local(_) => 1,
        }
    }

    /// Returns one vector for each commit text made by [`pack`].
    pub async fn commits(&self, packed: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.embed(packed.iter().map(|text| format!("{}{text}", self.prompts.commit)).collect()).await
    }

    pub async fn advisory(&self, advisory: &Advisory) -> Result<Vec<f32>, EmbedError> {
        let text: String = advisory.text().chars().take(packing::BUDGET).collect();
        Ok(self.embed(vec![format!("{}{text}", self.prompts.advisory)]).await?.remove(0))
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        match &self.backend {
            Backend::Server(server) => server.embed(texts).await,
            Backend::Local(model) => model.embed(texts).await,
        }
    }
}

fn http_client(builder: reqwest::ClientBuilder) -> Result<reqwest::Client, EmbedError> {
    let seconds = std::time::Duration::from_secs;
    let client = builder.connect_timeout(seconds(10)).read_timeout(seconds(300)).build();
    client.map_err(|error| EmbedError::Unavailable(format!("cannot make an HTTP client: {}", root_cause(&error))))
}
