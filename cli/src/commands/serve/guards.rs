//! The options that say who may call a server, what they may read, and how much they may ask.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{Args, builder::BoolishValueParser, value_parser};
use patchsleuth_outbound::root_cause;
use patchsleuth_serving::{Access, Guards, MAX_MESSAGE_BYTES, Tokens};
use tonic::transport::{Server, ServerTlsConfig};

use super::roles::Role;
use crate::{config::read_text, failure::Failure, tls};

const MAX_MESSAGE_MIB: u32 = (MAX_MESSAGE_BYTES >> 20) as u32;
const TOKENS_POLL: Duration = Duration::from_secs(1);
const TOKENS_SETTLING: Duration = Duration::from_millis(250);

#[derive(Args)]
#[command(next_help_heading = "Guards")]
pub struct GuardArgs {
    /// A folder, a host or the start of a URL whose repositories may be read; may be repeated. Nothing else is read
    #[arg(long, env = "PATCHSLEUTH_ALLOW", value_name = "FOLDER_OR_HOST")]
    allow: Vec<PathBuf>,
    /// Accept only the bearer tokens in this file. Changes to it take effect within seconds
    #[arg(long, env = "PATCHSLEUTH_TOKENS", value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Speak TLS, with this certificate chain
    #[arg(long, env = "PATCHSLEUTH_TLS_CERT", value_name = "PEM_FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, env = "PATCHSLEUTH_TLS_KEY", value_name = "PEM_FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Accept only clients with a certificate from this authority
    #[arg(long, env = "PATCHSLEUTH_CLIENT_CA", value_name = "PEM_FILE", requires = "tls_cert")]
    client_ca: Option<PathBuf>,
    /// Listen beyond loopback without --tokens or --client-ca
    #[arg(long, env = "PATCHSLEUTH_ALLOW_UNAUTHENTICATED", value_parser = BoolishValueParser::new())]
    allow_unauthenticated: bool,
    /// Calls at one time, and as many streams. Further ones get RESOURCE_EXHAUSTED
    #[arg(long, env = "PATCHSLEUTH_MAX_CALLS", value_name = "N", default_value_t = 64,
          value_parser = value_parser!(u32).range(1..=100_000))]
    max_calls: u32,
    /// The largest message in a request
    #[arg(long, env = "PATCHSLEUTH_MAX_MESSAGE_MIB", value_name = "MIB", default_value_t = MAX_MESSAGE_MIB,
          value_parser = value_parser!(u32).range(1..=i64::from(MAX_MESSAGE_MIB)))]
    max_message_mib: u32,
    /// The largest upload for one scan
    #[arg(long, env = "PATCHSLEUTH_MAX_UPLOAD_MIB", value_name = "MIB", default_value_t = 256,
          value_parser = value_parser!(u32).range(1..=1024))]
    max_upload_mib: u32,
    /// The deadline of a call that sets none and is no stream, and the time in which any request must arrive
    #[arg(long, env = "PATCHSLEUTH_DEADLINE_SECONDS", value_name = "SECONDS", default_value_t = 3600,
          value_parser = value_parser!(u32).range(1..))]
    deadline_seconds: u32,
}

impl GuardArgs {
    pub fn access(&self, role: Role) -> Result<Access, Failure> {
        Ok(if role == Role::Gateway && self.allow.is_empty() { Access::Delegated } else { Access::only(&self.allow)? })
    }

    pub fn guards(&self, role: Role, addresses: &[SocketAddr]) -> Result<Guards, Failure> {
        if self.tokens.is_some() && !role.has_gateway() {
            return Err(Failure::BadInput(
                "--tokens is for a gateway; guard the other services with --client-ca".into(),
            ));
        }
        let may_be_public = self.tokens.is_some() || self.client_ca.is_some() || self.allow_unauthenticated;
        if let Some(address) = addresses.iter().find(|address| !may_be_public && !address.ip().is_loopback()) {
            return Err(Failure::BadInput(format!(
                "{address} is beyond loopback, where anyone could call it; pass --tokens or --client-ca, or \
                 --allow-unauthenticated if that is meant"
            )));
        }
        let tokens = Tokens::default();
        if let Some(file) = &self.tokens {
            load(&tokens, file, &read_text(file)?)?;
        }
        Ok(Guards {
            tls: self.tls()?,
            tokens: self.tokens.is_some().then_some(tokens),
            max_calls: self.max_calls as usize,
            max_request_bytes: (self.max_message_mib as usize) << 20,
            max_upload_bytes: (self.max_upload_mib as usize) << 20,
            default_deadline: Duration::from_secs(self.deadline_seconds.into()),
        })
    }

    fn tls(&self) -> Result<Option<ServerTlsConfig>, Failure> {
        let (Some(certificate), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let mut config =
            ServerTlsConfig::new().identity(tls::identity(certificate, key)?).timeout(Duration::from_secs(10));
        if let Some(file) = &self.client_ca {
            config = config.client_ca_root(tls::authority(file)?);
        }
        match Server::builder().tls_config(config.clone()) {
            Ok(_) => Ok(Some(config)),
            Err(error) => Err(Failure::BadInput(format!("cannot set up TLS: {}", root_cause(&error)))),
        }
    }

    /// So that a token can be revoked without a restart.
    pub fn watch_tokens(&self, guards: &Guards) {
        let (Some(file), Some(tokens)) = (self.tokens.clone(), guards.tokens.clone()) else { return };
        let mut seen = read_text(&file).ok();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(TOKENS_POLL);
                let text = read_text(&file);
                // A file that is caught while it is being saved would revoke tokens, and end their jobs.
                let is_settled = || {
                    std::thread::sleep(TOKENS_SETTLING);
                    read_text(&file).ok().as_ref() == text.as_ref().ok()
                };
                if text.as_ref().ok() != seen.as_ref() && is_settled() {
                    seen = text.as_ref().ok().cloned();
                    match text.and_then(|text| load(&tokens, &file, &text)) {
                        Ok(()) => tracing::info!("read the tokens again"),
                        Err(cause) => tracing::error!(?cause, "the earlier tokens stay in force"),
                    }
                }
            }
        });
    }
}

fn load(tokens: &Tokens, file: &Path, text: &str) -> Result<(), Failure> {
    tokens.replace(text).map_err(|invalid| Failure::BadInput(format!("{}: {invalid}", file.display())))
}
