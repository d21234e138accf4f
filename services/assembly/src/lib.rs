//! Builds the services from plain settings, and connects them.
//!
//! [`in_process`] gives a command its own gateway. [`PreparedServer`] runs one [`Role`] behind a gRPC port.

mod files;
mod guards;
mod roles;
mod server;
mod services;
mod telemetry;

use std::net::SocketAddr;

pub use files::{read_authority, read_identity, read_settings_file};
pub use guards::{GuardSettings, ServerTls};
use patchsleuth_domain::Invalid;
pub use roles::{ClusterSettings, Role};
pub use server::{PreparedServer, ServeSettings};
pub use services::{DenseSettings, QdrantSettings, ServiceSettings, in_process};
pub use telemetry::TelemetrySettings;

#[derive(Debug, thiserror::Error)]
pub enum AssemblyError {
    /// A setting, or a file that it names, cannot be used.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Sources(#[from] patchsleuth_sources::Error),
    #[error("this role needs the addresses of the shards")]
    NoShards,
    #[error("only a gateway can check tokens")]
    TokensWithoutGateway,
    /// The server would listen on this address with neither tokens nor client certificates.
    #[error("{0} is beyond loopback, where anyone could call it")]
    Unauthenticated(SocketAddr),
    #[error("the server stopped: {0}")]
    Stopped(String),
}

impl From<Invalid> for AssemblyError {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid.0)
    }
}
