//! The options that say who may call a server, what they may read, and how much they may ask.

use std::{path::PathBuf, time::Duration};

use clap::{Args, builder::BoolishValueParser, value_parser};
use patchsleuth_assembly::{GuardSettings, Role, ServerTls};
use patchsleuth_serving::{Access, MAX_MESSAGE_BYTES};

use crate::failure::Failure;

const MAX_MESSAGE_MIB: u32 = (MAX_MESSAGE_BYTES >> 20) as u32;

#[derive(Args)]
#[command(next_help_heading = "Access and limits")]
pub struct GuardArgs {
    /// Allow reading repositories in this folder, on this host or under this URL prefix; may be repeated. All others
    /// are refused
    #[arg(long, env = "PATCHSLEUTH_ALLOW", value_name = "FOLDER_OR_HOST")]
    allow: Vec<PathBuf>,
    /// Accept only the bearer tokens in this file. Changes to it take effect within seconds
    #[arg(long, env = "PATCHSLEUTH_TOKENS", value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Serve TLS with this certificate chain
    #[arg(long, env = "PATCHSLEUTH_TLS_CERT", value_name = "PEM_FILE")]
    tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert
    #[arg(long, env = "PATCHSLEUTH_TLS_KEY", value_name = "PEM_FILE")]
    tls_key: Option<PathBuf>,
    /// Accept only clients with a certificate from this authority
    #[arg(long, env = "PATCHSLEUTH_CLIENT_CA", value_name = "PEM_FILE")]
    client_ca: Option<PathBuf>,
    /// Allow listening on a non-loopback address without --tokens or --client-ca
    #[arg(long, env = "PATCHSLEUTH_ALLOW_UNAUTHENTICATED", value_parser = BoolishValueParser::new())]
    allow_unauthenticated: bool,
    /// The maximum number of concurrent calls, and separately of streams. Further ones get RESOURCE_EXHAUSTED
    #[arg(long, env = "PATCHSLEUTH_MAX_CALLS", value_name = "N", default_value_t = 64,
          value_parser = value_parser!(u32).range(1..=100_000))]
    #[arg(hide_short_help = true)]
    max_calls: u32,
    /// The maximum size of a request message
    #[arg(long, env = "PATCHSLEUTH_MAX_MESSAGE_MIB", value_name = "MIB", default_value_t = MAX_MESSAGE_MIB,
          value_parser = value_parser!(u32).range(1..=i64::from(MAX_MESSAGE_MIB)))]
    #[arg(hide_short_help = true)]
    max_message_mib: u32,
    /// The maximum size of one scan's upload
    #[arg(long, env = "PATCHSLEUTH_MAX_UPLOAD_MIB", value_name = "MIB", default_value_t = 256,
          value_parser = value_parser!(u32).range(1..=1024))]
    #[arg(hide_short_help = true)]
    max_upload_mib: u32,
    /// The default deadline of a non-streaming call, and the time limit for receiving any request
    #[arg(long, env = "PATCHSLEUTH_DEADLINE_SECONDS", value_name = "SECONDS", default_value_t = 3600,
          value_parser = value_parser!(u32).range(1..))]
    #[arg(hide_short_help = true)]
    deadline_seconds: u32,
}

impl GuardArgs {
    pub fn access(&self, role: Role) -> Result<Access, Failure> {
        Ok(if role == Role::Gateway && self.allow.is_empty() { Access::Delegated } else { Access::only(&self.allow)? })
    }

    pub fn into_settings(self) -> Result<GuardSettings, Failure> {
        // clap's `requires` would not see values from the settings file, which reach it as defaults.
        let tls = match (self.tls_cert, self.tls_key, self.client_ca) {
            (Some(certificate), Some(key), client_authority) => Some(ServerTls { certificate, key, client_authority }),
            (None, None, None) => None,
            (None, None, Some(_)) => {
                return Err(Failure::BadInput("--client-ca needs --tls-cert and --tls-key".into()));
            }
            _ => return Err(Failure::BadInput("--tls-cert and --tls-key go together".into())),
        };
        Ok(GuardSettings {
            tokens_file: self.tokens,
            tls,
            allow_unauthenticated: self.allow_unauthenticated,
            max_calls: self.max_calls as usize,
            max_request_bytes: (self.max_message_mib as usize) << 20,
            max_upload_bytes: (self.max_upload_mib as usize) << 20,
            default_deadline: Duration::from_secs(self.deadline_seconds.into()),
        })
    }
}
