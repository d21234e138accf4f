//! Makes sure that every error has an `ErrorInfo` reason, using the status code's name if it has no other.

use http::HeaderMap;
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;
use patchsleuth_wire::with_reason;
use tonic::{Code, Status, body::Body};

use super::code_name;
use crate::Connection;

pub fn give_reasons(next: Connection) -> Connection {
    next.behind(|request, next| async move {
        let mut response = next.send(request).await.unwrap_or_else(Status::into_http);
        complete(response.headers_mut());
        if response.body().is_end_stream() {
            return Ok(response);
        }
        let in_trailers = |frame: Frame<_>| {
            frame.into_trailers().map_or_else(std::convert::identity, |mut trailers| {
                complete(&mut trailers);
                Frame::trailers(trailers)
            })
        };
        Ok(response.map(|body| Body::new(body.map_frame(in_trailers))))
    })
}

fn complete(headers: &mut HeaderMap) {
    let unexplained = |status: &Status| status.code() != Code::Ok && status.details().is_empty();
    if let Some(status) = Status::from_header_map(headers).filter(unexplained) {
        _ = with_reason(&Status::new(status.code(), status.message()), code_name(status.code())).add_header(headers);
    }
}
