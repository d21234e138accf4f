//! Builds each of the four services, and connects them inside one process.

use std::{path::PathBuf, sync::Arc};

use patchsleuth_agent::Agent;
use patchsleuth_conversation::{ModelServer, ServerSettings};
use patchsleuth_decisions::{Decisions, FolderLog};
use patchsleuth_dense::{embedding::EmbedderSettings, vectors::VectorStore};
use patchsleuth_gateway::{AgentLink, Gateway};
use patchsleuth_index::Home;
use patchsleuth_indexer::Indexer;
use patchsleuth_retriever::Retriever;
use patchsleuth_sandbox::Policy;
use patchsleuth_scan::Journal;
use patchsleuth_serving::{Access, Connection, Services};
use patchsleuth_shard::{
    Shard,
    dense::{Dense, Scope},
};

use crate::AssemblyError;

/// The settings that the services need, wherever they run.
pub struct ServiceSettings {
    /// The data folder.
    pub home: PathBuf,
    pub offline: bool,
    /// The repositories that may be read.
    pub access: Access,
    /// The language model, if one is configured.
    pub model: Option<ServerSettings>,
    /// The language model's context window, in tokens.
    pub model_context: u64,
    pub embedding: Option<DenseSettings>,
    /// The sandbox for test commands. Without one, no command runs.
    pub commands: Option<Policy>,
}

pub struct DenseSettings {
    pub model: EmbedderSettings,
    pub scope: Scope,
    /// How many candidates are embedded under [`Scope::Shortlist`]. `None` takes the profile's default.
    pub shortlist: Option<u32>,
    /// Without it, vectors are stored in the data folder.
    pub qdrant: Option<QdrantSettings>,
}

pub struct QdrantSettings {
    pub url: String,
    pub key: Option<String>,
}

/// Starts all four services in this process, and returns a connection to the gateway. No port is opened.
pub fn in_process(settings: ServiceSettings) -> Result<Connection, AssemblyError> {
    let (others, gateway) = ServiceBuilder::new(settings)?.all()?;
    Ok(others.with(gateway.into_service()).connect_in_process())
}

pub(crate) struct ServiceBuilder {
    pub shard: Shard,
    offline: bool,
    model: Option<Arc<ModelServer>>,
    model_context: u64,
    /// Shared by the indexer and the retriever, so that the embedding model is loaded once.
    dense: Option<Arc<Dense>>,
    commands: Option<Policy>,
}

impl ServiceBuilder {
    pub fn new(settings: ServiceSettings) -> Result<Self, AssemblyError> {
        let ServiceSettings { home, offline, access, model, model_context, embedding, commands } = settings;
        Ok(Self {
            shard: Shard { home: Home::new(home), access },
            offline,
            model: model.map(|server| Arc::new(ModelServer::new(server))),
            model_context,
            dense: embedding.map(dense).transpose()?,
            commands,
        })
    }

    pub fn indexer(&self) -> Indexer {
        // Only a server has an allow list, and only a server lives long enough for background work.
        let is_server = !matches!(self.shard.access, Access::Everything);
        Indexer {
            shard: self.shard.clone(),
            offline: self.offline,
            dense: self.dense.clone(),
            ranker: patchsleuth_retriever::model_version(),
            background: is_server.then(Arc::default),
        }
    }

    pub fn retriever(&self) -> Retriever {
        Retriever::new(self.shard.clone(), self.dense.clone())
    }

    pub fn indexer_and_retriever(&self) -> Services {
        Services::default().with(self.indexer().into_service()).with(self.retriever().into_service())
    }

    pub fn agent(&self, retriever: Connection) -> Agent {
        Agent {
            retriever,
            commands: self.commands.clone(),
            model: self.model.clone(),
            context: self.model_context,
            offline: self.offline,
        }
    }

    /// Returns a gateway that keeps its jobs and decisions in the data folder.
    pub fn gateway(
        &self,
        indexer: Connection,
        retriever: Connection,
        agent: Option<AgentLink>,
    ) -> Result<Gateway, AssemblyError> {
        let home = self.shard.home.path();
        Ok(Gateway {
            indexer,
            retriever,
            agent,
            access: self.shard.access.clone(),
            sources: patchsleuth_sources::SourceSettings::from_environment(home, self.offline)?.into(),
            jobs: Arc::new(Journal::new(home)),
            decisions: Decisions::new(FolderLog::new(home)),
        })
    }

    /// Returns the indexer, retriever and agent, and a gateway that calls them in this process.
    pub fn all(&self) -> Result<(Services, Gateway), AssemblyError> {
        let shard = self.indexer_and_retriever();
        let to_shard = shard.connect_in_process();
        let others = shard.with(self.agent(to_shard.clone()).into_service());
        let agent = AgentLink { connection: others.connect_in_process(), has_model: self.model.is_some() };
        Ok((others, self.gateway(to_shard.clone(), to_shard, Some(agent))?))
    }
}

fn dense(settings: DenseSettings) -> Result<Arc<Dense>, AssemblyError> {
    let DenseSettings { model, scope, shortlist, qdrant } = settings;
    let qdrant = qdrant.map(|qdrant| VectorStore::qdrant(&qdrant.url, qdrant.key.as_deref())).transpose();
    let qdrant = qdrant.map_err(|error| AssemblyError::Invalid(error.to_string()))?;
    Ok(Arc::new(Dense { model, scope, shortlist, qdrant, embedder: Default::default() }))
}
