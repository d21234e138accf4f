//! Ends a call at its deadline, by dropping its work, and hands the time that is left to the calls that it makes.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http_body::Frame;
use tokio::time::{Instant, Sleep};
use tonic::{Status, body::Body};

use super::ending::ending;
use crate::{Caller, Connection, HttpRequest, Method};

/// The deadline is moved forward by this, because tonic watches it too and would report it as CANCELLED.
const HEAD_START: Duration = Duration::from_millis(3);

pub fn too_late() -> Status {
    Status::deadline_exceeded("the deadline passed")
}

/// A unary call without a deadline gets `usual`. A stream gets none, since it may follow hours of work. Every request
/// must be received within `usual`.
pub fn deadline(next: Connection, usual: Duration) -> Connection {
    next.behind(move |request: HttpRequest, next| async move {
        let mut request = request.map(|body| Body::new(Arriving { body, limit: Box::pin(tokio::time::sleep(usual)) }));
        let asked = request.headers().get("grpc-timeout").and_then(|value| timeout(value.to_str().ok()?));
        let Some(time) = asked.or((!Method::is_stream(request.uri().path())).then_some(usual)) else {
            return next.send(request).await;
        };
        let deadline = Instant::now() + time.saturating_sub(HEAD_START);
        request.extensions_mut().get_or_insert_default::<Caller>().deadline = Some(deadline);
        let response = tokio::time::timeout_at(deadline, next.send(request)).await.map_err(|_| too_late())??;
        Ok(response.map(|body| ending(body, tokio::time::sleep_until(deadline), too_late)))
    })
}

struct Arriving {
    body: Body,
    limit: Pin<Box<Sleep>>,
}

impl http_body::Body for Arriving {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        match Pin::new(&mut self.body).poll_frame(context) {
            Poll::Pending => self.limit.as_mut().poll(context).map(|()| Some(Err(too_late()))),
            ready => ready,
        }
    }
}

fn timeout(header: &str) -> Option<Duration> {
    let (count, unit) = header.split_at_checked(header.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    // The protocol allows eight digits.
    unit.checked_mul(count.parse().ok().filter(|count| *count < 100_000_000)?)
}
