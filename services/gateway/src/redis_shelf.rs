//! Stores the current version of the advisory database in Redis, in numbered parts.

use std::time::Duration;

use async_trait::async_trait;
use patchsleuth_sources::database::Shelf;
use redis::{cmd, pipe};

use patchsleuth_serving::cluster::{Redis, RedisLink};

/// The number is the format's version.
const PREFIX: &str = "patchsleuth:advisories:1:";
const PATIENCE: Duration = Duration::from_secs(60);
/// An uploaded version that is never published expires after this.
const DRAFT_SECONDS: i64 = 86_400;

/// Switches versions atomically. The old one stays for ten minutes, for gateways that are still downloading it.
const PUBLISH: &str = "
    local prefix, edition, parts, replaced = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
    local current = redis.call('GET', prefix .. 'current') or ''
    if current == edition then return 1 end
    if current ~= replaced or redis.call('HLEN', prefix .. edition) ~= parts then return 0 end
    redis.call('PERSIST', prefix .. edition)
    redis.call('SET', prefix .. 'current', edition)
    redis.call('EXPIRE', prefix .. replaced, 600)
    return 1
";

pub struct RedisShelf {
    patient: RedisLink,
    hasty: RedisLink,
}

impl RedisShelf {
    pub fn new(redis: &Redis) -> Self {
        Self { patient: redis.connection(PATIENCE), hasty: redis.hasty_connection() }
    }
}

fn cause(error: redis::RedisError) -> String {
    format!("Redis: {error}")
}

#[async_trait]
impl Shelf for RedisShelf {
    async fn edition(&self, may_wait: bool) -> Result<Option<String>, String> {
        let link = if may_wait { &self.patient } else { &self.hasty };
        link.ask(pipe().get(format!("{PREFIX}current"))).await.map(|(edition,)| edition).map_err(cause)
    }

    async fn part(&self, edition: &str, number: usize) -> Result<Option<Vec<u8>>, String> {
        self.patient.ask(pipe().hget(format!("{PREFIX}{edition}"), number)).await.map(|(part,)| part).map_err(cause)
    }

    async fn stage(&self, edition: &str, number: usize, part: &[u8]) -> Result<(), String> {
        let key = format!("{PREFIX}{edition}");
        self.patient.ask(pipe().hset(&key, number, part).expire(&key, DRAFT_SECONDS)).await.map_err(cause)
    }

    async fn publish(&self, edition: &str, parts: usize, replaced: Option<&str>) -> Result<bool, String> {
        let arguments = (PUBLISH, 0, PREFIX, edition, parts, replaced.unwrap_or_default());
        self.patient.write_durably(cmd("EVAL").arg(arguments)).await.map_err(cause)
    }
}
