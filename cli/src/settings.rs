//! The options that every command takes, and the services that they describe.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use clap::{Args, builder::FalseyValueParser};
use patchsleuth_agent::Agent;
use patchsleuth_conversation::ModelServer;
use patchsleuth_decisions::{Decisions, FolderLog};
use patchsleuth_gateway::{AgentLink, Gateway};
use patchsleuth_index::Home;
use patchsleuth_indexer::Indexer;
use patchsleuth_retriever::Retriever;
use patchsleuth_scan::{JobStore, Journal};
use patchsleuth_serving::{Access, Address, Connection, Dialer, Services};
use patchsleuth_shard::Shard;

use crate::{
    dense_settings::DenseSettings, failure::Failure, model_settings::ModelSettings, sandbox_settings::SandboxSettings,
    tls::ClientTls,
};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Settings {
    /// A TOML file of settings, whose key x-y stands for PATCHSLEUTH_X_Y. Variables and flags override it
    #[arg(long, global = true, env = "PATCHSLEUTH_CONFIG", value_name = "FILE")]
    config: Option<OsString>,
    /// Use the gateway at this address. A repository's path is then a path there. The token is PATCHSLEUTH_TOKEN
    #[arg(long, global = true, env = "PATCHSLEUTH_SERVER", value_name = "URL")]
    pub server: Option<String>,
    /// The data folder [default: patchsleuth in the user's data folder]
    #[arg(long, global = true, env = "PATCHSLEUTH_HOME", value_name = "FOLDER")]
    home: Option<PathBuf>,
    /// The file of confirmed fixes [default: confirmed.jsonl in the data folder]
    #[arg(long, global = true, env = "PATCHSLEUTH_CONFIRMED", value_name = "FILE")]
    pub confirmed: Option<PathBuf>,
    /// Do not use the network
    #[arg(long, global = true, env = "PATCHSLEUTH_OFFLINE", value_parser = FalseyValueParser::new())]
    pub offline: bool,
    #[command(flatten)]
    pub model: ModelSettings,
    #[command(flatten)]
    pub dense: DenseSettings,
    #[command(flatten)]
    pub sandbox: SandboxSettings,
    #[command(flatten)]
    pub tls: ClientTls,
}

impl Settings {
    pub fn home(&self) -> Result<PathBuf, Failure> {
        let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let default = || Some(data.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?.join("patchsleuth"));
        self.home
            .clone()
            .or_else(default)
            .ok_or_else(|| Failure::BadInput("there is no home folder; set PATCHSLEUTH_HOME".into()))
    }

    pub fn sources(&self) -> Result<patchsleuth_sources::SourceSettings, Failure> {
        Ok(patchsleuth_sources::SourceSettings::from_environment(&self.home()?, self.offline)?)
    }

    pub fn jobs(&self) -> Result<Arc<dyn JobStore>, Failure> {
        Ok(Arc::new(Journal::new(&self.home()?)))
    }

    fn shard(&self, access: &Access) -> Result<Shard, Failure> {
        Ok(Shard { home: Home::new(self.home()?), access: access.clone() })
    }

    pub fn indexer(&self, access: &Access) -> Result<Indexer, Failure> {
        Ok(Indexer {
            shard: self.shard(access)?,
            offline: self.offline,
            dense: self.dense.dense(&self.home()?, self.offline)?,
            ranker: patchsleuth_retriever::model_version(),
            // Only a server's access is limited.
            background: (!matches!(access, Access::Everything)).then(Arc::default),
        })
    }

    pub fn retriever(&self, access: &Access) -> Result<Retriever, Failure> {
        Ok(Retriever::new(self.shard(access)?, self.dense.dense(&self.home()?, self.offline)?))
    }

    pub fn agent(&self, retriever: Connection) -> Result<Agent, Failure> {
        let model = self.model.server()?.map(|server| Arc::new(ModelServer::new(server)));
        Ok(Agent {
            retriever,
            commands: self.sandbox.policy(),
            model,
            context: self.model.model_context,
            offline: self.offline,
        })
    }

    pub fn shard_services(&self, access: &Access) -> Result<Services, Failure> {
        Ok(Services::default().with(self.indexer(access)?.into_service()).with(self.retriever(access)?.into_service()))
    }

    pub fn gateway(
        &self,
        access: &Access,
        indexer: Connection,
        retriever: Connection,
        agent: Option<AgentLink>,
    ) -> Result<Gateway, Failure> {
        let (access, sources, jobs) = (access.clone(), self.sources()?.into(), self.jobs()?);
        let decisions = Decisions::new(FolderLog::new(&self.home()?));
        Ok(Gateway { indexer, retriever, agent, access, sources, jobs, decisions })
    }

    /// The other three services, and a gateway that reaches them in this process.
    pub fn in_one_process(&self, access: &Access) -> Result<(Services, Gateway), Failure> {
        let shard = self.shard_services(access)?;
        let local = Connection::in_process(&shard);
        let agent = self.agent(local.clone())?;
        let has_model = agent.model.is_some();
        let services = shard.with(agent.into_service());
        let agent = Some(AgentLink { connection: Connection::in_process(&services), has_model });
        Ok((services, self.gateway(access, local.clone(), local, agent)?))
    }

    /// Every service, reaching each other in this process.
    pub fn all_services(&self, access: &Access) -> Result<Services, Failure> {
        let (others, gateway) = self.in_one_process(access)?;
        Ok(others.with(gateway.into_service()))
    }

    /// The token has no flag, which `ps` would show to everyone.
    pub fn remote(&self, url: &str) -> Result<Connection, Failure> {
        let token = std::env::var("PATCHSLEUTH_TOKEN").ok().filter(|token| !token.trim().is_empty());
        Ok(Dialer { token, ..self.tls.dialer()? }.connect(&Address::parse(url)?)?)
    }
}
