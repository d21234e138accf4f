//! Ends a response body early, with a status that gives the cause.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use bytes::Bytes;
use http_body::Frame;
use tokio_util::sync::CancellationToken;
use tonic::{Status, body::Body};

use crate::{Connection, HttpRequest};

/// Ends `Watch` streams at shutdown. They would delay it, and their clients can continue with another server.
pub fn end_watches(next: Connection, stopping: CancellationToken) -> Connection {
    next.behind(move |request: HttpRequest, next| {
        let end = request.uri().path().contains("/Watch").then(|| stopping.clone().cancelled_owned());
        async move {
            let response = next.send(request).await?;
            let Some(end) = end else { return Ok(response) };
            Ok(response.map(|body| ending(body, end, || Status::unavailable("the server is stopping"))))
        }
    })
}

/// When `end` comes, the body is dropped, and with it the work behind it.
pub fn ending(body: Body, end: impl Future<Output = ()> + Send + 'static, cause: fn() -> Status) -> Body {
    Body::new(Ending { body, end: Box::pin(end), cause })
}

struct Ending {
    body: Body,
    end: Pin<Box<dyn Future<Output = ()> + Send>>,
    cause: fn() -> Status,
}

impl http_body::Body for Ending {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if self.is_end_stream() || self.end.as_mut().poll(context).is_pending() {
            return Pin::new(&mut self.body).poll_frame(context);
        }
        self.body = Body::empty();
        let mut trailers = http::HeaderMap::new();
        Poll::Ready(Some((self.cause)().add_header(&mut trailers).map(|()| Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
