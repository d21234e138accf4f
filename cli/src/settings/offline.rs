//! Keeps an offline command from sending its input to another machine.

use tonic::transport::Uri;

use crate::failure::Failure;

pub fn require_loopback(flag: &str, server: &str) -> Result<(), Failure> {
    let uri = server.parse::<Uri>().ok();
    let host = uri.as_ref().and_then(Uri::host).unwrap_or_default();
    if patchsleuth_outbound::is_loopback(host) {
        return Ok(());
    }
    Err(Failure::BadInput(format!("{flag} must be a loopback address when offline, and {host:?} is not one")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_allowed() {
        for server in ["127.0.0.1:7460", "http://127.8.0.1:1/", "https://LocalHost", "localhost:1", "http://[::1]:1"] {
            assert!(require_loopback("--server", server).is_ok(), "{server}");
        }
        for server in ["a.invalid:1", "http://localhost.invalid", "http://localhost:1@a.invalid", "192.0.2.1:1", ""] {
            assert!(require_loopback("--server", server).is_err(), "{server}");
        }
    }
}
