//! The connection to Redis. It is made at the first command, and again after any failure.

use std::time::Duration;

use patchsleuth_domain::Invalid;
use redis::{
    Client,
    aio::{ConnectionManager, ConnectionManagerConfig},
};

#[derive(Clone)]
pub struct Redis(Client);

impl Redis {
    pub fn at(url: &str) -> Result<Self, Invalid> {
        patchsleuth_outbound::prepare_tls();
        // The URL is left out, because it may hold a password.
        let refuse = |_| Invalid("the Redis URL is not valid; write it as redis[s]://[:PASSWORD@]HOST:PORT".into());
        Client::open(url.trim()).map(Self).map_err(refuse)
    }

    /// A command fails after `patience`, and at once while Redis is down. Its sender decides whether to try again.
    pub fn connection(&self, patience: Duration) -> Result<ConnectionManager, Invalid> {
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(patience))
            .set_response_timeout(Some(patience));
        ConnectionManager::new_lazy_with_config(self.0.clone(), config).map_err(|error| Invalid(error.to_string()))
    }
}
