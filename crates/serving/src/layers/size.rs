//! Refuses a request that is too large, from the length that it announces and before it is read.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::Frame;
use tonic::{Status, body::Body};

use crate::{Connection, HttpRequest};

/// A message starts with a flag and four bytes of length.
const PREFIX: usize = 5;

/// `message` limits each message, and `upload` all messages of one call together.
pub fn size(next: Connection, message: usize, upload: usize) -> Connection {
    next.behind(move |request: HttpRequest, next| {
        let meter = Meter { message, upload, ..Meter::default() };
        next.send(request.map(|body| Body::new(Limited { body, meter })))
    })
}

#[derive(Default)]
struct Meter {
    message: usize,
    upload: usize,
    prefix: Vec<u8>,
    /// The bytes of the current message that have not arrived yet.
    left: usize,
    total: usize,
}

impl Meter {
    fn count(&mut self, mut data: &[u8]) -> Result<(), Status> {
        let refuse =
            |what, limit: usize| Status::out_of_range(format!("the {what} is over the limit of {} MiB", limit >> 20));
        loop {
            let skipped = self.left.min(data.len());
            self.left -= skipped;
            let Some((byte, rest)) = data[skipped..].split_first() else { return Ok(()) };
            data = rest;
            self.prefix.push(*byte);
            if self.prefix.len() == PREFIX {
                self.left = self.prefix.drain(..).skip(1).fold(0, |length, byte| length << 8 | usize::from(byte));
                self.total += PREFIX + self.left;
                if self.left > self.message {
                    return Err(refuse("request", self.message));
                }
                if self.total > self.upload.max(PREFIX + self.message) {
                    return Err(refuse("upload", self.upload));
                }
            }
        }
    }
}

struct Limited {
    body: Body,
    meter: Meter,
}

impl http_body::Body for Limited {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(data) = frame.iter().flatten().find_map(Frame::data_ref) {
            self.meter.count(data)?;
        }
        Poll::Ready(frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_hold_however_the_bytes_are_cut() {
        for (lengths, passes) in [(&[10, 0, 10][..], true), (&[3, 11], false), (&[10, 10, 10], false)] {
            let message = |&length: &u8| [vec![0, 0, 0, 0, length], vec![255; length.into()]].concat();
            let bytes: Vec<u8> = lengths.iter().flat_map(message).collect();
            for cut in 1..=bytes.len() {
                let mut meter = Meter { message: 10, upload: 40, ..Meter::default() };
                assert_eq!(
                    bytes.chunks(cut).try_for_each(|part| meter.count(part)).is_ok(),
                    passes,
                    "{lengths:?} {cut}"
                );
            }
        }
    }
}
