//! Chooses the services that a server runs, and connects them to the rest of the cluster.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use patchsleuth_decisions::{Decisions, RedisLog};
use patchsleuth_gateway::{AgentLink, Gateway, RedisShelf};
use patchsleuth_scan::queue::{Queue, Worker};
use patchsleuth_serving::{
    Address, Caller, Connection, Dialer, Services, Tokens,
    cluster::{Redis, ResponseCache, ServerPool, by_repository, to_any},
};
use tokio_util::sync::CancellationToken;

use crate::{AssemblyError, services::ServiceBuilder};

/// The timeout of the job queue's Redis commands. It is long enough to store the input of a large scan.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    All,
    Gateway,
    /// An indexer and a retriever.
    Shard,
    Indexer,
    Retriever,
    Agent,
}

impl Role {
    pub fn has_gateway(self) -> bool {
        matches!(self, Self::All | Self::Gateway)
    }

    pub fn has_agent(self) -> bool {
        matches!(self, Self::All | Self::Agent)
    }

    /// Whether it runs neither an indexer nor a retriever, and so calls those of other servers.
    pub fn calls_shards(self) -> bool {
        matches!(self, Self::Gateway | Self::Agent)
    }
}

pub struct ClusterSettings {
    /// A host name stands for all of its addresses in DNS. A shard is listed both here and in `retrievers`.
    pub indexers: Vec<Address>,
    pub retrievers: Vec<Address>,
    pub agents: Vec<Address>,
    /// The TLS settings for calls to those servers.
    pub dialer: Dialer,
    /// Decides which repositories are routed to this shard. `None` takes the name stored in the data folder.
    pub shard_name: Option<String>,
    pub disk_quota_bytes: Option<u64>,
    pub redis_url: Option<String>,
    /// How long search results are cached. Zero turns the cache off.
    pub cache_lifetime: Duration,
    pub job_workers: u8,
    pub job_lease: Duration,
}

/// Everything that one server process runs.
pub(crate) struct Node {
    pub services: Services,
    /// Each task ends when the server stops.
    pub background_tasks: Vec<BoxFuture<'static, ()>>,
}

pub(crate) struct NodeBuilder<'a> {
    pub services: ServiceBuilder,
    pub cluster: ClusterSettings,
    pub tokens: Option<&'a Tokens>,
    pub stopping: &'a CancellationToken,
}

impl NodeBuilder<'_> {
    pub fn build(&self, role: Role) -> Result<Node, AssemblyError> {
        let none = Services::default();
        let (services, gateway) = match role {
            Role::All => {
                let (others, gateway) = self.services.all()?;
                // Token holders get only the public API.
                (if self.tokens.is_some() { none } else { others }, Some(gateway))
            }
            Role::Gateway => {
                let (indexer, retriever) = self.connect_to_shards()?;
                (none, Some(self.services.gateway(indexer, retriever, self.connect_to_agents()?)?))
            }
            Role::Agent => (none.with(self.services.agent(self.connect_to_shards()?.1).into_service()), None),
            Role::Shard => (self.services.indexer_and_retriever(), None),
            Role::Indexer => (none.with(self.services.indexer().into_service()), None),
            Role::Retriever => (none.with(self.services.retriever().into_service()), None),
        };
        let mut node = Node { services, background_tasks: Vec::new() };
        if let Some(gateway) = gateway {
            node = self.with_gateway(node, gateway)?;
        }
        if role.calls_shards() { Ok(node) } else { self.with_name_and_quota(node, role) }
    }

    fn with_name_and_quota(&self, mut node: Node, role: Role) -> Result<Node, AssemblyError> {
        let home = &self.services.shard.home;
        let refuse = |error| AssemblyError::Invalid(format!("cannot write to {}: {error}", home.path().display()));
        let name = self.cluster.shard_name.clone().map_or_else(|| patchsleuth_shard::stored_name(home), Ok);
        node.services = node.services.known_as(&name.map_err(refuse)?);
        if let Some(quota) = self.cluster.disk_quota_bytes.filter(|_| role != Role::Retriever) {
            let (stopping, evicting) = (self.stopping.clone(), patchsleuth_indexer::keep_within(home.clone(), quota));
            let task = async move { stopping.run_until_cancelled(evicting).await.unwrap_or_default() };
            node.background_tasks.push(Box::pin(task));
        }
        Ok(node)
    }

    /// Adds the gateway behind a response cache. With Redis, its state moves there and job workers are added.
    fn with_gateway(&self, mut node: Node, mut gateway: Gateway) -> Result<Node, AssemblyError> {
        let redis = self.cluster.redis_url.as_deref().map(Redis::at).transpose()?;
        let version = format!("{}+{}", env!("CARGO_PKG_VERSION"), patchsleuth_retriever::model_version());
        let cache = ResponseCache::new(version, self.cluster.cache_lifetime, redis.as_ref());
        gateway.retriever = cache.before(gateway.retriever);
        gateway.agent = gateway.agent.map(|agent| AgentLink { connection: cache.before(agent.connection), ..agent });
        if let Some(redis) = redis {
            gateway.decisions = Decisions::new(RedisLog::new(&redis));
            gateway.sources = gateway.sources.sharing(RedisShelf::new(&redis));
            let queue = Queue(redis.connection(QUEUE_TIMEOUT));
            gateway.jobs = Arc::new(queue.clone());
            node.background_tasks.extend((0..self.cluster.job_workers).map(|_| self.job_worker(&gateway, &queue)));
        }
        node.services = node.services.with(gateway.into_service());
        Ok(node)
    }

    /// A worker runs each job with the current rights of the token that created it.
    fn job_worker(&self, gateway: &Gateway, queue: &Queue) -> BoxFuture<'static, ()> {
        let (gateway, tokens, sources) = (gateway.clone(), self.tokens.cloned(), gateway.sources.clone());
        let investigator = move |owner: &str| {
            let owner = match &tokens {
                Some(tokens) => tokens.caller(owner),
                None => owner.is_empty().then(Caller::default),
            };
            Some(gateway.investigator(&owner?))
        };
        let worker = Worker { queue: queue.clone(), sources, lease: self.cluster.job_lease, investigator };
        Box::pin(worker.run(self.stopping.clone()))
    }

    /// Returns a connection to the indexers, and one to the retrievers.
    fn connect_to_shards(&self) -> Result<(Connection, Connection), AssemblyError> {
        let ClusterSettings { indexers, retrievers, .. } = &self.cluster;
        if indexers.is_empty() || retrievers.is_empty() {
            return Err(AssemblyError::NoShards);
        }
        let (indexers, retrievers) = if indexers == retrievers {
            let shards = self.pool("shard", indexers)?;
            (shards.clone(), shards)
        } else {
            (self.pool("indexer", indexers)?, self.pool("retriever", retrievers)?)
        };
        Ok((by_repository(indexers.clone(), indexers.clone()), by_repository(retrievers, indexers)))
    }

    fn connect_to_agents(&self) -> Result<Option<AgentLink>, AssemblyError> {
        if self.cluster.agents.is_empty() {
            return Ok(None);
        }
        // A remote agent without a model says so when it is called.
        Ok(Some(AgentLink { connection: to_any(self.pool("agent", &self.cluster.agents)?), has_model: true }))
    }

    fn pool(&self, role: &'static str, addresses: &[Address]) -> Result<Arc<ServerPool>, AssemblyError> {
        Ok(ServerPool::new(role, addresses.to_vec(), self.cluster.dialer.clone())?)
    }
}
