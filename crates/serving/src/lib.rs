//! How services reach each other, in this process or over a socket, and who may read which repository.

mod access;
mod allow_list;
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

pub use access::Access;
pub use blocking::blocking;
pub use caller::{Caller, Right};
pub use connection::Connection;
use connection::{HttpRequest, HttpResponse};
pub use dialer::{Address, Dialer};
use layers::code_in;
use method::{Method, RequestSubject};
use server::MEMBER_HEADER;
pub use server::{Guards, Services};
pub use tokens::Tokens;
use tonic::Status;

/// The largest message that a client or a service reads.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The size of each part of a streamed file. It is well below gRPC's usual message limit, which proxies enforce too.
pub const PART_BYTES: usize = 1 << 20;
/// gRPC's own way to tell a client when to try again.
const PUSHBACK_HEADER: &str = "grpc-retry-pushback-ms";

/// Marks an error as temporary, and tells the client when to retry.
fn with_retry_delay(mut refusal: Status, wait: Duration) -> Status {
    refusal.metadata_mut().insert(PUSHBACK_HEADER, (wait.as_millis() as u64 + 1).into());
    refusal
}

fn retry_delay(refusal: &Status) -> Option<Duration> {
    refusal.metadata().get(PUSHBACK_HEADER)?.to_str().ok()?.parse().ok().map(Duration::from_millis)
}

/// Returns the SHA-256 of the concatenated parts, in hexadecimal.
pub fn sha256(parts: &[&[u8]]) -> String {
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    parts.iter().for_each(|part| digest.update(part));
    digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
