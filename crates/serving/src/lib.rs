//! How services reach each other, in this process or over a socket, and who may read which repository.

mod access;
mod blocking;
mod caller;
pub mod cluster;
mod connection;
mod dialer;
mod layers;
mod method;
mod server;
mod tokens;

use std::time::Duration;

pub use access::{Access, AllowList};
pub use blocking::blocking;
pub use caller::{Caller, Right};
pub use connection::{Connection, HttpRequest, HttpResponse};
pub use dialer::{Address, Dialer};
pub use layers::code_in;
pub use method::{Method, Subject};
pub use server::{Guards, MEMBER_HEADER, Services};
pub use tokens::Tokens;
use tonic::Status;

/// The largest message that a client or a service reads.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// gRPC's own way to tell a client when to try again.
const PUSHBACK_HEADER: &str = "grpc-retry-pushback-ms";

/// Marks a refusal as having nothing to do with the request itself.
pub fn push_back(mut refusal: Status, wait: Duration) -> Status {
    refusal.metadata_mut().insert(PUSHBACK_HEADER, (wait.as_millis() as u64 + 1).into());
    refusal
}

pub fn pushback(refusal: &Status) -> Option<Duration> {
    refusal.metadata().get(PUSHBACK_HEADER)?.to_str().ok()?.parse().ok().map(Duration::from_millis)
}

/// In hexadecimal digits.
pub fn sha256(parts: &[&[u8]]) -> String {
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    parts.iter().for_each(|part| digest.update(part));
    digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
