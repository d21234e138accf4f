//! The certificates with which this process calls a server.

use std::path::PathBuf;

use clap::Args;
use patchsleuth_assembly::{read_authority, read_identity};
use patchsleuth_serving::Dialer;

use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "TLS options, for calling https:// servers")]
pub struct ClientTlsArgs {
    /// Trust servers whose certificate this authority signed [default: the system's authorities]
    #[arg(long, env = "PATCHSLEUTH_SERVER_CA", value_name = "PEM_FILE")]
    server_ca: Option<PathBuf>,
    /// The client certificate, for a server that asks for one
    #[arg(long, env = "PATCHSLEUTH_CLIENT_CERT", value_name = "PEM_FILE")]
    client_cert: Option<PathBuf>,
    /// The private key of --client-cert
    #[arg(long, env = "PATCHSLEUTH_CLIENT_KEY", value_name = "PEM_FILE")]
    client_key: Option<PathBuf>,
}

impl ClientTlsArgs {
    pub fn dialer(&self) -> Result<Dialer, Failure> {
        let identity = match (&self.client_cert, &self.client_key) {
            (Some(certificate), Some(key)) => Some(read_identity(certificate, key)?),
            (None, None) => None,
            _ => return Err(Failure::BadInput("--client-cert and --client-key go together".into())),
        };
        Ok(Dialer { authority: self.server_ca.as_deref().map(read_authority).transpose()?, identity, token: None })
    }
}
