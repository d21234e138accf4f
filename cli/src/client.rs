//! The command line's connection to a gateway, and the options that name a repository.

use std::{ffi::OsString, io::IsTerminal};

use clap::Args;
use indicatif::ProgressBar;
use patchsleuth_domain::{Snapshot, Warning};
use patchsleuth_serving::{Access, Connection, MAX_MESSAGE_BYTES};
use patchsleuth_wire::{
    decode,
    pb::{self, gateway_service_client::GatewayServiceClient},
};

use crate::{
    failure::Failure,
    settings::Settings,
    view::{bar_style, note},
};

#[derive(Args)]
pub struct RepositoryArgs {
    /// The repository: a path or a URL [default: the one that the advisory leads to]
    #[arg(long, value_name = "PATH_OR_URL")]
    repo: Option<OsString>,
    /// Fetch a URL again if its copy is older than this [default: 3600]
    #[arg(long, value_name = "SECONDS")]
    pub max_staleness: Option<u32>,
}

impl RepositoryArgs {
    pub fn given(&self) -> Result<Vec<u8>, Failure> {
        let repo = self
            .repo
            .as_ref()
            .ok_or_else(|| Failure::BadInput("name the repository with --repo PATH_OR_URL".into()))?;
        Ok(repo.as_encoded_bytes().to_vec())
    }
}

#[derive(Clone)]
pub struct Client {
    pub connection: Connection,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        if let Some(server) = settings.server.as_ref().filter(|_| settings.offline) {
            crate::offline::require_loopback("--server", server)?;
        }
        let connection = match &settings.server {
            Some(url) => {
                if settings.model.is_named() {
                    note("note: --model is not used with --server, which has its own settings");
                }
                if settings.dense.is_named() {
                    note("note: --embedder is not used with --server, which has its own settings");
                }
                settings.remote(url)?
            }
            None => Connection::in_process(&settings.all_services(&Access::Everything)?),
        };
        Ok(Self { connection })
    }

    pub fn gateway(&self) -> GatewayServiceClient<Connection> {
        GatewayServiceClient::new(self.connection.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Brings the index up to date, with a progress bar if stderr is a terminal.
    pub async fn index(
        &self,
        repository: Vec<u8>,
        max_staleness_seconds: Option<u32>,
    ) -> Result<(Snapshot, Vec<Warning>), Failure> {
        let mut steps = self
            .gateway()
            .index(pb::IndexRequest { repository, max_staleness_seconds, ..Default::default() })
            .await?
            .into_inner();
        // Dropping the bar clears it, on an error too.
        let bar = ProgressBar::no_length().with_style(bar_style("reading the history {elapsed}"));
        loop {
            // Cloning and walking the history report no steps, so the clock is kept going from here.
            let Ok(step) = tokio::time::timeout(std::time::Duration::from_millis(500), steps.message()).await else {
                bar.tick();
                continue;
            };
            let step = step?.ok_or_else(|| Failure::Fault("the gateway stopped before the index was ready".into()))?;
            let Some(progress) = step.progress else { return Ok((decode(step.snapshot)?, decode(step.warnings)?)) };
            if bar.length().is_none() {
                bar.set_style(bar_style("indexing {wide_bar} {human_pos}/{human_len} commits, {eta} left"));
                bar.set_length(progress.total.into());
            }
            bar.set_position(progress.done.into());
        }
    }

    /// Any request indexes what it needs. On a terminal this does so first, so that a person sees it happen.
    pub async fn show_indexing(&self, repository: &[u8], max_staleness_seconds: Option<u32>) -> Result<(), Failure> {
        if std::io::stderr().is_terminal() {
            self.index(repository.to_vec(), max_staleness_seconds).await?;
        }
        Ok(())
    }
}

/// A file as the parts of an upload: at least one, so that an empty file is seen and refused.
pub fn in_parts(content: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    // Well below gRPC's usual limit for one message, which proxies enforce too.
    const PART_BYTES: usize = 1 << 20;
    (0..content.len().max(1))
        .step_by(PART_BYTES)
        .map(move |start| content[start..content.len().min(start + PART_BYTES)].to_vec())
}
