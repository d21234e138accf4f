//! `patchsleuth serve`: turns its options into the settings of a server, which `patchsleuth_assembly` runs.

mod cluster;
mod guards;
mod telemetry;

use std::time::Duration;

use clap::{Args, ValueEnum};
use patchsleuth_assembly::{PreparedServer, Role, ServeSettings};
use patchsleuth_serving::Dialer;

use self::{cluster::ClusterArgs, guards::GuardArgs, telemetry::TelemetryArgs};
use crate::{failure::Failure, settings::Settings, view};

#[derive(Args)]
pub struct Serve {
    /// The services to run
    #[arg(value_enum, default_value_t)]
    role: RoleName,
    /// The address to listen on. Port 0 takes a free one, which is logged
    #[arg(long, env = "PATCHSLEUTH_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:7460")]
    listen: String,
    /// How long calls in flight get to finish after SIGTERM
    #[arg(long, env = "PATCHSLEUTH_DRAIN_SECONDS", value_name = "SECONDS", default_value_t = 25)]
    drain_seconds: u32,
    /// Check the settings and the files that they name, and exit
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    guards: GuardArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    telemetry: TelemetryArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum RoleName {
    /// All four services
    #[default]
    All,
    /// The public API
    Gateway,
    /// An indexer and a retriever, on one port
    Shard,
    /// Clones, fetches and indexes repositories
    Indexer,
    /// Searches the indexes
    Retriever,
    /// Calls the language model and runs test commands
    Agent,
}

impl From<RoleName> for Role {
    fn from(name: RoleName) -> Self {
        match name {
            RoleName::All => Self::All,
            RoleName::Gateway => Self::Gateway,
            RoleName::Shard => Self::Shard,
            RoleName::Indexer => Self::Indexer,
            RoleName::Retriever => Self::Retriever,
            RoleName::Agent => Self::Agent,
        }
    }
}

impl Serve {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let role = Role::from(self.role);
        let dialer = if role.calls_shards() { settings.tls.dialer()? } else { Dialer::default() };
        let server = PreparedServer::new(ServeSettings {
            role,
            listen: self.listen,
            drain: Duration::from_secs(self.drain_seconds.into()),
            services: settings.services(role, self.guards.access(role)?)?,
            guards: self.guards.into_settings()?,
            cluster: self.cluster.into_settings(dialer),
            telemetry: self.telemetry.into_settings(),
        })
        .await?;
        if self.check { view::write(b"the settings are valid\n") } else { Ok(server.run().await?) }
    }
}
