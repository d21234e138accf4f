//! Sets up a server's TLS, tokens and limits, and reloads the tokens when their file changes.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use patchsleuth_domain::Invalid;
use patchsleuth_outbound::root_cause;
use patchsleuth_serving::{Guards, Tokens};
use tonic::transport::{Server, ServerTlsConfig};

use crate::{
    AssemblyError,
    files::{read_authority, read_identity, read_settings_file},
    roles::Role,
};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const TOKENS_POLL: Duration = Duration::from_secs(1);
/// How long a changed tokens file must stay the same before it is loaded.
const TOKENS_DEBOUNCE: Duration = Duration::from_millis(250);

pub struct GuardSettings {
    pub tokens_file: Option<PathBuf>,
    pub tls: Option<ServerTls>,
    /// Allows listening beyond loopback with neither tokens nor client certificates.
    pub allow_unauthenticated: bool,
    pub max_calls: usize,
    pub max_request_bytes: usize,
    pub max_upload_bytes: usize,
    pub default_deadline: Duration,
}

/// The paths of PEM files.
pub struct ServerTls {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// If set, clients need a certificate from this authority.
    pub client_authority: Option<PathBuf>,
}

impl GuardSettings {
    pub(crate) fn guards(&self, role: Role, addresses: &[SocketAddr]) -> Result<Guards, AssemblyError> {
        if self.tokens_file.is_some() && !role.has_gateway() {
            return Err(AssemblyError::TokensWithoutGateway);
        }
        let checks_certificates = self.tls.as_ref().is_some_and(|tls| tls.client_authority.is_some());
        let may_be_public = self.tokens_file.is_some() || checks_certificates || self.allow_unauthenticated;
        if let Some(address) = addresses.iter().find(|address| !may_be_public && !address.ip().is_loopback()) {
            return Err(AssemblyError::Unauthenticated(*address));
        }
        let tokens = Tokens::default();
        if let Some(file) = &self.tokens_file {
            load(&tokens, file, &read_settings_file(file)?)?;
        }
        Ok(Guards {
            tls: self.tls.as_ref().map(ServerTls::config).transpose()?,
            tokens: self.tokens_file.is_some().then_some(tokens),
            max_calls: self.max_calls,
            max_request_bytes: self.max_request_bytes,
            max_upload_bytes: self.max_upload_bytes,
            default_deadline: self.default_deadline,
        })
    }
}

impl ServerTls {
    fn config(&self) -> Result<ServerTlsConfig, Invalid> {
        let identity = read_identity(&self.certificate, &self.key)?;
        let mut config = ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIMEOUT);
        if let Some(file) = &self.client_authority {
            config = config.client_ca_root(read_authority(file)?);
        }
        match Server::builder().tls_config(config.clone()) {
            Ok(_) => Ok(config),
            Err(error) => Err(Invalid(format!("cannot set up TLS: {}", root_cause(&error)))),
        }
    }
}

/// Reloads the file whenever it changes, so that a token can be revoked without a restart.
pub(crate) fn watch_tokens(file: PathBuf, tokens: Tokens) {
    let mut seen = read_settings_file(&file).ok();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(TOKENS_POLL);
            let text = read_settings_file(&file);
            // Loading a half-saved file would revoke tokens, and end their jobs.
            let is_stable = || {
                std::thread::sleep(TOKENS_DEBOUNCE);
                read_settings_file(&file).ok().as_ref() == text.as_ref().ok()
            };
            if text.as_ref().ok() != seen.as_ref() && is_stable() {
                seen = text.as_ref().ok().cloned();
                match text.and_then(|text| load(&tokens, &file, &text)) {
                    Ok(()) => tracing::info!("read the tokens again"),
                    Err(cause) => tracing::error!(?cause, "the earlier tokens stay in force"),
                }
            }
        }
    });
}

fn load(tokens: &Tokens, file: &Path, text: &str) -> Result<(), Invalid> {
    tokens.replace(text).map_err(|invalid| Invalid(format!("{}: {invalid}", file.display())))
}
