//! The settings that every command accepts, as flags, variables or keys of the settings file.

mod embedder;
pub mod file;
mod model;
mod offline;
pub mod placement;
mod sandbox;
mod tls;

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, builder::FalseyValueParser};
use patchsleuth_assembly::{Role, ServiceSettings};
use patchsleuth_serving::{Access, Address, Connection, Dialer};

use self::{
    embedder::EmbedderArgs, model::ModelArgs, offline::require_loopback, sandbox::SandboxArgs, tls::ClientTlsArgs,
};
use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "General options")]
pub struct Settings {
    /// A TOML settings file, where the key x-y sets PATCHSLEUTH_X_Y. Variables and flags override it
    #[arg(long, env = "PATCHSLEUTH_CONFIG", value_name = "FILE")]
    config: Option<OsString>,
    /// Use the server at this address, where repository paths are then resolved. Set the token in PATCHSLEUTH_TOKEN
    #[arg(long, env = "PATCHSLEUTH_SERVER", value_name = "URL")]
    pub server: Option<String>,
    /// The data folder [default: patchsleuth in XDG_DATA_HOME or ~/.local/share]
    #[arg(long, env = "PATCHSLEUTH_HOME", value_name = "FOLDER")]
    home: Option<PathBuf>,
    /// The file of confirmed fixes [default: confirmed.jsonl in the data folder]
    #[arg(long, env = "PATCHSLEUTH_CONFIRMED", value_name = "FILE")]
    pub confirmed: Option<PathBuf>,
    /// Do not use the network
    #[arg(long, env = "PATCHSLEUTH_OFFLINE", value_parser = FalseyValueParser::new())]
    offline: bool,
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub embedder: EmbedderArgs,
    #[command(flatten)]
    pub sandbox: SandboxArgs,
    #[command(flatten)]
    pub tls: ClientTlsArgs,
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

    /// Leaves out the settings that the role does not use, so that all roles can share one environment.
    pub fn services(&self, role: Role, access: Access) -> Result<ServiceSettings, Failure> {
        let home = if role == Role::Agent { PathBuf::new() } else { self.home()? };
        Ok(ServiceSettings {
            embedding: if role.calls_shards() { None } else { self.embedder.settings(&home, self.offline)? },
            model: if role.has_agent() { self.model.server()? } else { None },
            model_context: self.model.model_context,
            commands: self.sandbox.policy(),
            offline: self.offline,
            home,
            access,
        })
    }

    /// Connects to a remote gateway. The token has no flag, because `ps` would show it to everyone.
    pub fn connect(&self, url: &str) -> Result<Connection, Failure> {
        if self.offline {
            require_loopback("--server", url)?;
        }
        let token = std::env::var("PATCHSLEUTH_TOKEN").ok().filter(|token| !token.trim().is_empty());
        Ok(Dialer { token, ..self.tls.dialer()? }.connect(&Address::parse(url)?)?)
    }
}
