//! Refuses a call when the server is full. Nothing is queued, so overload costs neither memory nor latency.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use http_body::Body as _;
use http_body_util::BodyExt;
use patchsleuth_wire::Reason;
use tonic::body::Body;

use crate::{Caller, Connection, HttpRequest, Method, with_retry_delay};

const TRY_AGAIN: Duration = Duration::from_millis(100);

/// Streams are counted apart from calls, so that clients who watch their jobs cannot shut requests out.
pub fn capacity(next: Connection, places: usize) -> Connection {
    let (calls, streams) = (Room::new(places), Room::new(places));
    next.behind(move |request: HttpRequest, next| {
        let room = if Method::is_stream(request.uri().path()) { &streams } else { &calls };
        let caller = request.extensions().get::<Caller>().cloned().unwrap_or_default();
        let token = caller.is_one_of_several().then(|| caller.name().to_owned());
        let place = room.enter(Holder { token, is_bulk: caller.is_bulk() });
        async move {
            let busy = || with_retry_delay(Reason::ServerBusy.error("the server is busy; try again"), TRY_AGAIN);
            let place = place.ok_or_else(busy)?;
            let response = next.send(request).await?;
            // The slot is held until the response body is dropped, since a stream is still working and any body uses
            // memory.
            let hold = move |frame| {
                let _ = &place;
                frame
            };
            Ok(if response.body().is_end_stream() {
                response
            } else {
                response.map(|body| Body::new(body.map_frame(hold)))
            })
        }
    })
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Holder {
    /// `None` if there are no other tokens to leave capacity for.
    token: Option<String>,
    is_bulk: bool,
}

struct Room {
    places: usize,
    held: Mutex<HashMap<Holder, usize>>,
}

struct Place(Arc<Room>, Holder);

impl Room {
    fn new(places: usize) -> Arc<Self> {
        Arc::new(Self { places, held: Mutex::default() })
    }

    /// Takes a slot. Jobs get at most half of them. A token gets another only while it holds fewer than are free.
    fn enter(self: &Arc<Self>, holder: Holder) -> Option<Place> {
        let mut held = self.held.lock().unwrap();
        let free = self.places - held.values().sum::<usize>();
        let bulk: usize = held.iter().filter(|(other, _)| other.is_bulk).map(|(_, count)| count).sum();
        let own = held.get(&holder).filter(|_| holder.token.is_some()).copied().unwrap_or(0);
        if own >= free || holder.is_bulk && bulk >= (self.places / 2).max(1) {
            return None;
        }
        *held.entry(holder.clone()).or_default() += 1;
        Some(Place(self.clone(), holder))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut held = self.0.held.lock().unwrap();
        held.entry(self.1.clone()).and_modify(|count| *count -= 1);
        held.retain(|_, count| *count > 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_token_leaves_room_for_the_next() {
        let room = Room::new(16);
        let fill = |token: Option<&str>, is_bulk| {
            Vec::from_iter(std::iter::from_fn(|| room.enter(Holder { token: token.map(Into::into), is_bulk })))
        };
        let places = ["a", "b", "c"].map(|token| fill(Some(token), false));
        assert_eq!(places.each_ref().map(Vec::len), [8, 4, 2]);
        drop(places);
        assert_eq!(fill(None, false).len(), 16);
        assert_eq!(fill(None, true).len(), 8);
    }
}
