//! The command line's connection to a gateway.

use std::io::IsTerminal;

use indicatif::ProgressBar;
use patchsleuth_assembly::Role;
use patchsleuth_domain::{Snapshot, Warning};
use patchsleuth_serving::{Access, Connection, MAX_MESSAGE_BYTES, PART_BYTES};
use patchsleuth_wire::{
    decode,
    pb::{self, gateway_service_client::GatewayServiceClient},
};

use crate::{
    failure::Failure,
    settings::Settings,
    view::{bar_style, note},
};

#[derive(Clone)]
pub struct Client {
    connection: Connection,
}

impl Client {
    /// Connects to `--server`, or else starts the services in this process.
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let Some(url) = &settings.server else { return Self::in_process(settings, Access::Everything) };
        let connection = settings.connect(url)?;
        if settings.model.is_named() {
            note("note: --model is not used with --server, which has its own settings");
        }
        if settings.embedder.is_named() {
            note("note: --embedder is not used with --server, which has its own settings");
        }
        Ok(Self { connection })
    }

    pub fn in_process(settings: &Settings, access: Access) -> Result<Self, Failure> {
        Ok(Self { connection: patchsleuth_assembly::in_process(settings.services(Role::All, access)?)? })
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
            // Cloning and walking the history send no progress, so the bar's clock is advanced here.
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

    /// On a terminal, indexes the repository first to show a progress bar. Otherwise the request itself indexes it.
    pub async fn show_indexing(&self, repository: &[u8], max_staleness_seconds: Option<u32>) -> Result<(), Failure> {
        if std::io::stderr().is_terminal() {
            self.index(repository.to_vec(), max_staleness_seconds).await?;
        }
        Ok(())
    }
}

/// Splits a file into upload parts. An empty file gives one empty part, so that the gateway can refuse it.
pub fn in_parts(content: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    (0..content.len().max(1))
        .step_by(PART_BYTES)
        .map(move |start| content[start..content.len().min(start + PART_BYTES)].to_vec())
}
