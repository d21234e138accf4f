//! The decision log of a cluster: one Redis list for each team.

use std::time::Duration;

use async_trait::async_trait;
use patchsleuth_serving::cluster::{Redis, RedisLink};
use redis::{RedisError, cmd, pipe};

use crate::{Log, Patience};

const TIMEOUT: Duration = Duration::from_secs(20);

pub struct RedisLog {
    patient: RedisLink,
    hasty: RedisLink,
}

impl RedisLog {
    pub fn new(redis: &Redis) -> Self {
        Self { patient: redis.connection(TIMEOUT), hasty: redis.hasty_connection() }
    }
}

/// The `1` in the key is the format version.
fn key(team: &str) -> String {
    format!("patchsleuth:decisions:1:{team}")
}

fn cause(error: RedisError) -> String {
    format!("Redis: {error}")
}

#[async_trait]
impl Log for RedisLog {
    /// Safe to retry, because duplicate lines are ignored when the book is built.
    async fn append(&self, team: &str, lines: Vec<String>) -> Result<(), String> {
        self.patient.write_durably::<()>(cmd("RPUSH").arg(key(team)).arg(lines)).await.map_err(cause)
    }

    /// Includes a hash of the last line, because the length alone could repeat after a restore from backup.
    async fn stamp(&self, team: &str, patience: Patience) -> Result<String, String> {
        let link = if patience == Patience::Wait { &self.patient } else { &self.hasty };
        let (length, last): (u64, Option<String>) =
            link.ask(pipe().llen(key(team)).lindex(key(team), -1)).await.map_err(cause)?;
        Ok(format!("{length} {:x}", xxhash_rust::xxh3::xxh3_64(last.unwrap_or_default().as_bytes())))
    }

    async fn lines(&self, team: &str) -> Result<Vec<String>, String> {
        let (lines,) = self.patient.ask(pipe().lrange(key(team), 0, -1)).await.map_err(cause)?;
        Ok(lines)
    }
}
