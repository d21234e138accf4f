//! The options that connect a server to the rest of its cluster.

use std::time::Duration;

use clap::Args;
use patchsleuth_assembly::ClusterSettings;
use patchsleuth_serving::{Address, Dialer};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The shards that a gateway or an agent calls; may be repeated. Every address that a name has in DNS is used
    #[arg(long, env = "PATCHSLEUTH_SHARDS", value_name = "URL", value_delimiter = ',', value_parser = Address::parse)]
    shards: Vec<Address>,
    /// Like --shards, for indexers that run apart from their retrievers
    #[arg(long, env = "PATCHSLEUTH_INDEXER", value_name = "URL", value_delimiter = ',', value_parser = Address::parse)]
    #[arg(hide_short_help = true)]
    indexer: Vec<Address>,
    /// Like --shards, for retrievers. Each must share the data folder of one indexer
    #[arg(long, env = "PATCHSLEUTH_RETRIEVER", value_name = "URL", value_delimiter = ',', value_parser = Address::parse)]
    #[arg(hide_short_help = true)]
    retriever: Vec<Address>,
    /// Like --shards, for the agents that a gateway calls
    #[arg(long, alias = "agent", env = "PATCHSLEUTH_AGENTS", value_name = "URL", value_delimiter = ',',
          value_parser = Address::parse)]
    agents: Vec<Address>,
    /// This shard's name, which decides the repositories routed to it [default: one stored in the data folder]
    #[arg(long, env = "PATCHSLEUTH_SHARD_NAME", value_name = "NAME", value_parser = shard_name)]
    #[arg(hide_short_help = true)]
    shard_name: Option<String>,
    /// Evict the least recently used repositories to stay within this size
    #[arg(long, env = "PATCHSLEUTH_DISK_QUOTA_MIB", value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    disk_quota_mib: Option<u32>,
    /// The Redis server where gateways share their cache, jobs, decisions and advisory database [default: each keeps
    /// its own]
    #[arg(long, env = "PATCHSLEUTH_REDIS_URL", hide_env_values = true, value_name = "URL")]
    redis_url: Option<String>,
    /// How long candidates are cached. 0 turns the cache off
    #[arg(long, env = "PATCHSLEUTH_CACHE_SECONDS", value_name = "SECONDS", default_value_t = 3600)]
    #[arg(hide_short_help = true)]
    cache_seconds: u32,
    /// With Redis: the number of scan tasks that this gateway works on at a time
    #[arg(long, env = "PATCHSLEUTH_JOB_WORKERS", value_name = "N", default_value_t = 2, hide_short_help = true)]
    job_workers: u8,
    /// With Redis: how long before a task is taken from an unresponsive worker, or retried after a failure
    #[arg(long, env = "PATCHSLEUTH_JOB_LEASE_SECONDS", value_name = "SECONDS", default_value_t = 30,
          value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(hide_short_help = true)]
    job_lease_seconds: u32,
}

impl ClusterArgs {
    pub fn into_settings(self, dialer: Dialer) -> ClusterSettings {
        ClusterSettings {
            indexers: [self.shards.clone(), self.indexer].concat(),
            retrievers: [self.shards, self.retriever].concat(),
            agents: self.agents,
            dialer,
            shard_name: self.shard_name,
            disk_quota_bytes: self.disk_quota_mib.map(|mib| u64::from(mib) << 20),
            redis_url: self.redis_url,
            cache_lifetime: Duration::from_secs(self.cache_seconds.into()),
            job_workers: self.job_workers,
            job_lease: Duration::from_secs(self.job_lease_seconds.into()),
        }
    }
}

fn shard_name(name: &str) -> Result<String, &'static str> {
    let plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
    plain.then(|| name.to_owned()).ok_or("use printable ASCII without spaces")
}
