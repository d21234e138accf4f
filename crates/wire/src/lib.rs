//! The types generated from `proto/`, and their conversions to and from the domain. Only the services and their clients
//! use them.

#[macro_use]
mod convert;

mod advisory;
mod browsing;
mod check;
mod commit;
mod consultation;
mod decision;
mod dense;
mod finding;
mod investigation;
mod locate;
mod reason;
mod repair;
mod scan;
mod vendored;

pub use convert::{Wire, decode};
pub use reason::{Reason, with_reason};

#[allow(clippy::all, reason = "generated code")]
pub mod pb {
    tonic::include_proto!("patchsleuth.v1");
}

/// For gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
