//! `patchsleuth mcp`.

use std::path::PathBuf;

use clap::Args;
use patchsleuth_serving::{Access, Connection};
use rmcp::{ServiceExt, service::ServerInitializeError};

use crate::{
    client::Client,
    confirmed::Confirmed,
    failure::Failure,
    mcp::{Server, Session},
    settings::Settings,
};

#[derive(Args)]
pub struct Mcp {
    /// The repository of calls that name none
    #[arg(long, value_name = "PATH_OR_URL")]
    repo: Option<String>,
    /// Read only repositories and folders in this folder or on this host; may be repeated [default: any]
    #[arg(long, value_name = "FOLDER_OR_HOST", conflicts_with = "server")]
    allow: Vec<PathBuf>,
}

impl Mcp {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let access = if self.allow.is_empty() { Access::Everything } else { Access::only(&self.allow)? };
        let client = if self.allow.is_empty() {
            Client::new(settings)?
        } else {
            Client { connection: Connection::in_process(&settings.all_services(&access)?) }
        };
        let session = Session { client, confirmed: Confirmed::read(settings)?, repository: self.repo, access };
        match Server::new(session).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| Failure::Fault(error.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Failure::BadInput(format!("standard input is not an MCP client: {error}"))),
        }
    }
}
