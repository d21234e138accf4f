//! The middleware in front of a service. Each layer has one job, and none depends on a particular method.

mod authenticate;
mod capacity;
mod deadline;
mod ending;
mod observe;
mod reason;
mod size;

pub(crate) use authenticate::authenticate;
pub(crate) use capacity::capacity;
pub(crate) use deadline::{deadline, too_late};
pub(crate) use ending::end_watches;
pub(crate) use observe::{observe, write_trace};
pub(crate) use reason::give_reasons;
pub(crate) use size::size;
use tonic::Code;

/// Reads the gRPC status from a response's headers or trailers.
pub fn code_in(headers: &http::HeaderMap) -> Option<Code> {
    headers.get("grpc-status").map(|code| Code::from_bytes(code.as_bytes()))
}

fn code_name(code: Code) -> &'static str {
    let by_number = "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED \
        RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS \
        UNAUTHENTICATED";
    by_number.split(' ').nth(code as usize).unwrap_or_default()
}
