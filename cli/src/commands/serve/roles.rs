//! Which services a process runs, and how they reach the ones that it does not.

use std::{sync::Arc, time::Duration};

use clap::{Args, ValueEnum};
use futures::future::BoxFuture;
use patchsleuth_decisions::{Decisions, RedisLog};
use patchsleuth_gateway::{AgentLink, Gateway};
use patchsleuth_index::Home;
use patchsleuth_scan::queue::{Queue, Worker};
use patchsleuth_serving::{
    Access, Address, Caller, Connection, Guards, Services,
    cluster::{Cache, Pool, Redis, by_repository, to_any},
};
use tokio_util::sync::CancellationToken;

use crate::{failure::Failure, settings::Settings};

/// Enough for the input of a large scan.
const QUEUE_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Role {
    /// All four services
    #[default]
    All,
    Gateway,
    /// An indexer and a retriever, on one port
    Shard,
    Indexer,
    Retriever,
    Agent,
}

impl Role {
    pub fn has_gateway(self) -> bool {
        matches!(self, Self::All | Self::Gateway)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The shards that a gateway or an agent calls; may be repeated. A name stands for all of its addresses in DNS
    #[arg(long, env = "PATCHSLEUTH_SHARDS", value_name = "URL", value_delimiter = ',', value_parser = Address::parse)]
    shards: Vec<Address>,
    /// As --shards, where indexers run apart from their retrievers
    #[arg(long, env = "PATCHSLEUTH_INDEXER", value_name = "URL", value_delimiter = ',', value_parser = Address::parse)]
    indexer: Vec<Address>,
    /// Each must share the data folder of one indexer
    #[arg(long, env = "PATCHSLEUTH_RETRIEVER", value_name = "URL", value_delimiter = ',', value_parser = Address::parse)]
    retriever: Vec<Address>,
    /// The agents that a gateway calls, as --shards
    #[arg(long, alias = "agent", env = "PATCHSLEUTH_AGENTS", value_name = "URL", value_delimiter = ',',
          value_parser = Address::parse)]
    agents: Vec<Address>,
    /// A shard's name, which decides the repositories that it gets [default: one kept in the data folder]
    #[arg(long, env = "PATCHSLEUTH_SHARD_NAME", value_name = "NAME", value_parser = shard_name)]
    shard_name: Option<String>,
    /// Evict the least recently used repositories to stay within this
    #[arg(long, env = "PATCHSLEUTH_DISK_QUOTA_MIB", value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    disk_quota_mib: Option<u32>,
    /// Where gateways share their cache, jobs, decisions and advisory database [default: each keeps its own]
    #[arg(long, env = "PATCHSLEUTH_REDIS_URL", hide_env_values = true, value_name = "URL")]
    redis_url: Option<String>,
    /// How long candidates are cached. 0 turns the cache off
    #[arg(long, env = "PATCHSLEUTH_CACHE_SECONDS", value_name = "SECONDS", default_value_t = 3600)]
    cache_seconds: u32,
    /// With Redis: how many parts of jobs this gateway works on at a time
    #[arg(long, env = "PATCHSLEUTH_JOB_WORKERS", value_name = "N", default_value_t = 2)]
    job_workers: u8,
    /// With Redis: how long a part waits for a silent worker, and before a failure is tried again
    #[arg(long, env = "PATCHSLEUTH_JOB_LEASE_SECONDS", value_name = "SECONDS", default_value_t = 30,
          value_parser = clap::value_parser!(u32).range(1..))]
    job_lease_seconds: u32,
}

/// What one process runs.
pub struct Node {
    pub services: Services,
    /// Work in the background. Each ends when the server stops.
    pub chores: Vec<BoxFuture<'static, ()>>,
}

impl ClusterArgs {
    pub fn node(
        &self,
        role: Role,
        settings: &Settings,
        access: Access,
        guards: &Guards,
        stopping: &CancellationToken,
    ) -> Result<Node, Failure> {
        let mut node = Node { services: Services::default(), chores: Vec::new() };
        match role {
            Role::All => {
                let (others, gateway) = settings.in_one_process(&access)?;
                // Those who hold a token get the public API only.
                node.services = if guards.tokens.is_some() { Services::default() } else { others };
                node = self.with_gateway(node, gateway, guards, stopping)?;
            }
            Role::Gateway => {
                let (indexer, retriever) = self.shards(settings)?;
                let agents = (!self.agents.is_empty()).then(|| pool("agent", &self.agents, settings)).transpose()?;
                let agent = agents.map(|agents| AgentLink { connection: to_any(agents), has_model: true });
                let gateway = settings.gateway(&access, indexer, retriever, agent)?;
                node = self.with_gateway(node, gateway, guards, stopping)?;
            }
            Role::Agent => node.services = node.services.with(settings.agent(self.shards(settings)?.1)?.into_service()),
            Role::Shard => node.services = settings.shard_services(&access)?,
            Role::Indexer => node.services = node.services.with(settings.indexer(&access)?.into_service()),
            Role::Retriever => node.services = node.services.with(settings.retriever(&access)?.into_service()),
        }
        if matches!(role, Role::Gateway | Role::Agent) {
            return Ok(node);
        }
        let home = Home::new(settings.home()?);
        let refuse = |error| Failure::BadInput(format!("cannot write to {}: {error}", home.path().display()));
        let name = self.shard_name.clone().map_or_else(|| patchsleuth_shard::stored_name(&home), Ok).map_err(refuse)?;
        node.services = node.services.known_as(&name);
        if let Some(quota) = self.disk_quota_mib.filter(|_| role != Role::Retriever) {
            let (stopping, evicting) =
                (stopping.clone(), patchsleuth_indexer::keep_within(home, u64::from(quota) << 20));
            node.chores.push(Box::pin(async move { stopping.run_until_cancelled(evicting).await.unwrap_or_default() }));
        }
        Ok(node)
    }

    fn with_gateway(
        &self,
        mut node: Node,
        mut gateway: Gateway,
        guards: &Guards,
        stopping: &CancellationToken,
    ) -> Result<Node, Failure> {
        let redis = self.redis_url.as_deref().map(Redis::at).transpose()?;
        let lifetime = Duration::from_secs(self.cache_seconds.into());
        let version = format!("{}+{}", env!("CARGO_PKG_VERSION"), patchsleuth_retriever::model_version());
        let cache = Cache::new(version, lifetime, redis.as_ref());
        gateway.retriever = cache.before(gateway.retriever);
        gateway.agent = gateway.agent.map(|agent| AgentLink { connection: cache.before(agent.connection), ..agent });
        if let Some(redis) = redis {
            gateway.decisions = Decisions::new(RedisLog::new(&redis));
            gateway.sources = gateway.sources.sharing(patchsleuth_gateway::RedisShelf::new(&redis));
            let queue = Queue(redis.connection(QUEUE_PATIENCE));
            gateway.jobs = Arc::new(queue.clone());
            for _ in 0..self.job_workers {
                let (gateway, tokens, sources) = (gateway.clone(), guards.tokens.clone(), gateway.sources.clone());
                let investigator = move |owner: &str| {
                    let owner = match &tokens {
                        Some(tokens) => tokens.caller(owner),
                        None => owner.is_empty().then(Caller::default),
                    };
                    Some(gateway.investigator(&owner?))
                };
                let lease = Duration::from_secs(self.job_lease_seconds.into());
                let worker = Worker { queue: queue.clone(), sources, lease, investigator };
                node.chores.push(Box::pin(worker.run(stopping.clone())));
            }
        }
        node.services = node.services.with(gateway.into_service());
        Ok(node)
    }

    /// The indexers and the retrievers.
    fn shards(&self, settings: &Settings) -> Result<(Connection, Connection), Failure> {
        let [indexers, retrievers] = [&self.indexer, &self.retriever].map(|apart| [&self.shards[..], apart].concat());
        if indexers.is_empty() || retrievers.is_empty() {
            return Err(Failure::BadInput(
                "name the shards with --shards URL, or with --indexer and --retriever".into(),
            ));
        }
        let (indexers, retrievers) = if indexers == retrievers {
            let shards = pool("shard", &indexers, settings)?;
            (shards.clone(), shards)
        } else {
            (pool("indexer", &indexers, settings)?, pool("retriever", &retrievers, settings)?)
        };
        Ok((by_repository(indexers.clone(), indexers.clone()), by_repository(retrievers, indexers)))
    }
}

fn pool(role: &'static str, names: &[Address], settings: &Settings) -> Result<Arc<Pool>, Failure> {
    Ok(Pool::new(role, names.to_vec(), settings.tls.dialer()?)?)
}

fn shard_name(name: &str) -> Result<String, &'static str> {
    let plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
    plain.then(|| name.to_owned()).ok_or("use printable ASCII without spaces")
}
