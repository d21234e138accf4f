//! `patchsleuth mcp`.

use std::path::PathBuf;

use clap::Args;
use patchsleuth_serving::Access;
use rmcp::{ServiceExt, service::ServerInitializeError};

use crate::{
    client::Client,
    failure::Failure,
    files::confirmed::Confirmed,
    mcp::{Server, Session},
    settings::Settings,
};

#[derive(Args)]
pub struct Mcp {
    /// The repository to use when a tool call names none
    #[arg(long, value_name = "PATH_OR_URL")]
    repo: Option<String>,
    /// Limit tool calls to repositories and folders in this folder or on this host; may be repeated [default: no limit]
    #[arg(long, value_name = "FOLDER_OR_HOST")]
    allow: Vec<PathBuf>,
}

impl Mcp {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        if !self.allow.is_empty() && settings.server.is_some() {
            return Err(Failure::BadInput("--allow cannot be used with --server, which has its own list".into()));
        }
        let access = if self.allow.is_empty() { Access::Everything } else { Access::only(&self.allow)? };
        let client =
            if self.allow.is_empty() { Client::new(settings)? } else { Client::in_process(settings, access.clone())? };
        let session = Session { client, confirmed: Confirmed::read(settings)?, repository: self.repo, access };
        match Server::new(session).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| Failure::Fault(error.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Failure::BadInput(format!("standard input is not an MCP client: {error}"))),
        }
    }
}
