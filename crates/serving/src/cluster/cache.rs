//! A response cache in memory or Redis. Identical concurrent calls also share one response.
//!
//! A key is the digest of the whole request, which names a generation, so nothing is ever invalidated. A gateway gets
//! that generation only from a shard that has admitted the caller, so rights are checked before any cache is read.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use bytes::Bytes;
use lru::LruCache;
use opentelemetry::{KeyValue, metrics::Counter};
use redis::AsyncCommands;
use tonic::Status;

use crate::{
    Connection, HttpRequest, HttpResponse,
    cluster::{
        Redis, RedisLink,
        exchange::{BufferedRequest, BufferedResponse},
    },
    sha256,
};

/// The methods that are cached. Their responses depend only on the request.
const KEPT: [&str; 2] = ["/patchsleuth.v1.RetrieverService/Search", "/patchsleuth.v1.RetrieverService/Expand"];
/// The methods that are shared between concurrent calls but not cached, because a model's answer can change.
const SHARED: [&str; 1] = ["/patchsleuth.v1.AgentService/Select"];

const MEMORY_BYTES: usize = 32 << 20;
const MAX_ENTRY_BYTES: usize = 1 << 20;

type Flight = tokio::sync::Mutex<Option<Bytes>>;

pub struct ResponseCache {
    /// Part of every key, so that different releases and ranking models share no entries.
    edition: String,
    lifetime: Duration,
    storage: Storage,
    flights: Mutex<HashMap<String, Weak<Flight>>>,
    lookups: Counter<u64>,
}

enum Storage {
    Memory(Mutex<Memory>),
    Redis(RedisLink),
}

struct Memory {
    entries: LruCache<String, (Instant, Bytes)>,
    bytes: usize,
}

impl ResponseCache {
    /// With a lifetime of zero, nothing is kept.
    pub fn new(edition: String, lifetime: Duration, redis: Option<&Redis>) -> Arc<Self> {
        let storage = match redis {
            Some(redis) => Storage::Redis(redis.hasty_connection()),
            None => Storage::Memory(Mutex::new(Memory { entries: LruCache::unbounded(), bytes: 0 })),
        };
        let meter = patchsleuth_telemetry::meter();
        let lookups = meter.u64_counter("patchsleuth.cache.lookups");
        let lookups = lookups.with_description("Calls that looked for an answer").build();
        Arc::new(Self { edition, lifetime, storage, flights: Mutex::default(), lookups })
    }

    pub fn before(self: &Arc<Self>, next: Connection) -> Connection {
        let cache = self.clone();
        next.behind(move |request, next| cache.clone().answer(request, next))
    }

    async fn answer(self: Arc<Self>, request: HttpRequest, next: Connection) -> Result<HttpResponse, Status> {
        let path = request.uri().path();
        let Some(path) = KEPT.iter().chain(&SHARED).find(|listed| **listed == path) else {
            return next.send(request).await;
        };
        let keep = KEPT.contains(path) && !self.lifetime.is_zero();
        let call = BufferedRequest::read(request).await?;
        let key = format!("patchsleuth:cache:{}", sha256(&[self.edition.as_bytes(), path.as_bytes(), &call.body]));
        let count = |result| self.lookups.add(1, &[KeyValue::new("result", result)]);

        // If the first caller fails or leaves, the next one makes the call itself, under its own deadline.
        let flight = self.flight(&key);
        let mut answer = flight.lock().await;
        if let Some(reply) = answer.clone().and_then(BufferedResponse::success) {
            count("shared");
            return Ok(reply.into_response());
        }
        if keep && let Some(reply) = self.get(&key).await.and_then(BufferedResponse::success) {
            count("hit");
            *answer = reply.body_if_success();
            return Ok(reply.into_response());
        }
        count("miss");
        let reply = call.exchange(&next).await?;
        *answer = reply.body_if_success();
        if let Some(body) = answer.as_ref().filter(|body| keep && body.len() <= MAX_ENTRY_BYTES) {
            self.put(key, body).await;
        }
        Ok(reply.into_response())
    }

    fn flight(&self, key: &str) -> Arc<Flight> {
        let mut flights = self.flights.lock().unwrap();
        flights.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            flights.retain(|_, flight| flight.strong_count() > 0);
            let flight = Arc::default();
            flights.insert(key.to_owned(), Arc::downgrade(&flight));
            flight
        })
    }

    async fn get(&self, key: &str) -> Option<Bytes> {
        match &self.storage {
            Storage::Memory(memory) => {
                let (stored, body) = memory.lock().unwrap().entries.get(key)?.clone();
                (stored.elapsed() < self.lifetime).then_some(body)
            }
            Storage::Redis(connection) => {
                unless_down(connection.clone().get::<_, Option<Vec<u8>>>(key)).await?.map(Bytes::from)
            }
        }
    }

    async fn put(&self, key: String, body: &[u8]) {
        match &self.storage {
            Storage::Memory(memory) => {
                let memory = &mut *memory.lock().unwrap();
                // A copy, because the reply is a slice of a larger buffer.
                let replaced = memory.entries.put(key, (Instant::now(), Bytes::copy_from_slice(body)));
                memory.bytes = memory.bytes + footprint(body) - replaced.map_or(0, |(_, body)| footprint(&body));
                while memory.bytes > MEMORY_BYTES
                    && let Some((_, (_, body))) = memory.entries.pop_lru()
                {
                    memory.bytes -= footprint(&body);
                }
            }
            Storage::Redis(connection) => {
                unless_down(connection.clone().set_ex::<_, _, ()>(key, body, self.lifetime.as_secs())).await;
            }
        }
    }
}

/// The memory that an entry uses, with an estimate for its key and the map's overhead.
fn footprint(body: &[u8]) -> usize {
    body.len() + 200
}

async fn unless_down<T>(command: impl Future<Output = redis::RedisResult<T>>) -> Option<T> {
    let is_news = |error: &&redis::RedisError| error.kind() != redis::ErrorKind::Client;
    let answer = command.await;
    answer.as_ref().err().filter(is_news).inspect(|error| tracing::warn!(%error, "answering without the cache"));
    answer.ok()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures::future::join_all;
    use patchsleuth_wire::pb::{self, retriever_service_client::RetrieverServiceClient};

    use super::*;

    /// Searches for each `top` at once, in rounds, and returns how many calls reached a server whose first one fails.
    async fn calls_made(lifetime: Duration, rounds: &[&[u32]]) -> usize {
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        let server = Connection::from_fn(move |_| {
            let first = counted.fetch_add(1, Ordering::Relaxed) == 0;
            async move {
                tokio::task::yield_now().await;
                let empty_message = BufferedResponse::success(Bytes::from_static(&[0; 5])).unwrap();
                Ok(if first { Status::internal("").into_http() } else { empty_message.into_response() })
            }
        });
        let client = RetrieverServiceClient::new(ResponseCache::new(String::new(), lifetime, None).before(server));
        let search = async |&top| client.clone().search(pb::SearchRequest { top, ..Default::default() }).await;
        let mut failures = 0;
        for tops in rounds {
            failures += join_all(tops.iter().map(search)).await.iter().filter(|reply| reply.is_err()).count();
        }
        assert_eq!(failures, 1, "a failure is neither shared nor kept");
        calls.load(Ordering::Relaxed)
    }

    #[tokio::test]
    async fn identical_calls_in_flight_are_made_once() {
        assert_eq!(calls_made(Duration::ZERO, &[&[1, 1, 1, 1, 2, 2], &[1, 1]]).await, 4);
    }

    #[tokio::test]
    async fn answers_are_kept() {
        assert_eq!(calls_made(Duration::from_secs(600), &[&[1], &[1], &[1, 2], &[2, 1]]).await, 3);
    }
}
