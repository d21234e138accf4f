//! Tracks when each service may next be sent a request.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::{Error, Service};

/// How long a service is skipped after all retries failed, so that a scan does not wait for it on every row.
const OUTAGE_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Turns(Mutex<BTreeMap<Service, Turn>>);

struct Turn {
    not_before: Instant,
    /// The error that requests get until `not_before`, if the service is being skipped.
    given_up: Option<String>,
}

impl Turns {
    /// Reserves a time for a request, `interval` before the next one. Fails if the service is being skipped.
    pub fn take(&self, service: Service, interval: Duration) -> Result<Instant, String> {
        self.change(service, |turn, now| {
            if let Some(cause) = turn.given_up.clone().filter(|_| now < turn.not_before) {
                return Err(cause);
            }
            let ours = turn.not_before.max(now);
            *turn = Turn { not_before: ours + interval, given_up: None };
            Ok(ours)
        })
    }

    pub fn pause(&self, service: Service, time: Duration) {
        self.change(service, |turn, now| turn.not_before = turn.not_before.max(now + time));
    }

    /// Skips the service for `pause` or [`OUTAGE_PAUSE`], whichever is longer. Meanwhile requests get the returned error at
    /// once.
    pub fn give_up(&self, service: Service, pause: Duration, cause: String) -> Error {
        self.change(service, |turn, now| {
            *turn =
                Turn { not_before: turn.not_before.max(now + pause.max(OUTAGE_PAUSE)), given_up: Some(cause.clone()) };
        });
        Error::Service { service, cause }
    }

    fn change<T>(&self, service: Service, edit: impl FnOnce(&mut Turn, Instant) -> T) -> T {
        let (mut turns, now) = (self.0.lock().unwrap(), Instant::now());
        edit(turns.entry(service).or_insert(Turn { not_before: now, given_up: None }), now)
    }
}
