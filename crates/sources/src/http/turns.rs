//! When each service may next be asked.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::{Error, Service};

/// How long a service that failed every try is left alone, so that a scan does not wait for it on each row.
const REST: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Turns(Mutex<BTreeMap<Service, Turn>>);

struct Turn {
    not_before: Instant,
    /// Why the service is not being asked until then.
    given_up: Option<String>,
}

impl Turns {
    /// When this request may be sent. The next must wait `interval` more.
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

    /// Until the pause is over, each request gets the returned error at once.
    pub fn give_up(&self, service: Service, pause: Duration, cause: String) -> Error {
        self.change(service, |turn, now| {
            *turn = Turn { not_before: turn.not_before.max(now + pause.max(REST)), given_up: Some(cause.clone()) };
        });
        Error::Service { service, cause }
    }

    fn change<T>(&self, service: Service, edit: impl FnOnce(&mut Turn, Instant) -> T) -> T {
        let (mut turns, now) = (self.0.lock().unwrap(), Instant::now());
        edit(turns.entry(service).or_insert(Turn { not_before: now, given_up: None }), now)
    }
}
