//! The connection to Redis. It is made at the first command, and again after any failure, a failover included.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use patchsleuth_domain::Invalid;
use redis::{
    Client, Cmd, ErrorKind, FromRedisValue, InfoDict, Pipeline, RedisError, RedisFuture, RedisResult, ServerErrorKind,
    Value,
    aio::{ConnectionLike, ConnectionManager, ConnectionManagerConfig},
};

/// The timeout for optional commands. Beyond it, a request is faster without Redis.
const HASTY_PATIENCE: Duration = Duration::from_millis(250);
const HASTY_REST: Duration = Duration::from_secs(2);
const REPLICA_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Redis(Client);

impl Redis {
    pub fn at(url: &str) -> Result<Self, Invalid> {
        patchsleuth_outbound::prepare_tls();
        // The URL is left out, because it may hold a password.
        let refuse = |_| Invalid("the Redis URL is not valid; write it as redis[s]://[:PASSWORD@]HOST:PORT".into());
        Client::open(url.trim()).map(Self).map_err(refuse)
    }

    /// Returns a connection whose commands time out after `patience`, and fail at once while Redis is down.
    pub fn connection(&self, patience: Duration) -> RedisLink {
        RedisLink { client: self.0.clone(), patience, rest: Duration::ZERO, state: Arc::default() }
    }

    /// Returns a connection for optional commands. After a failure it skips Redis for a while, so that requests do not
    /// each wait for a timeout.
    pub fn hasty_connection(&self) -> RedisLink {
        RedisLink { rest: HASTY_REST, ..self.connection(HASTY_PATIENCE) }
    }
}

#[derive(Clone)]
pub struct RedisLink {
    client: Client,
    patience: Duration,
    rest: Duration,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    connection: Option<ConnectionManager>,
    failed: Option<Instant>,
}

impl RedisLink {
    /// Whether the command is likely to succeed on a new connection, as after a restart or a failover.
    pub fn is_worth_repeating(error: &RedisError) -> bool {
        error.is_io_error() && !error.is_timeout() || error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly)
    }

    /// Runs the commands, retrying once after a lost connection. They must be idempotent.
    pub async fn ask<T: FromRedisValue>(&self, commands: &Pipeline) -> RedisResult<T> {
        match commands.query_async(&mut self.clone()).await {
            Err(error) if Self::is_worth_repeating(&error) && self.rest.is_zero() => {
                commands.query_async(&mut self.clone()).await
            }
            answer => answer,
        }
    }

    /// Succeeds only once a replica has the write too, if there is any, so that a failover cannot lose it.
    pub async fn write_durably<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let (info,): (InfoDict,) = self.ask(redis::pipe().cmd("INFO").arg("replication")).await?;
        let replicas: u32 = info.get("connected_slaves").unwrap_or(0);
        let mut commands = redis::pipe();
        commands.add_command(command.clone()).cmd("WAIT").arg(replicas).arg(REPLICA_PATIENCE.as_millis() as u64);
        match self.ask(&commands).await? {
            (_, 0) if replicas > 0 => Err((ErrorKind::Client, "no replica has acknowledged the write").into()),
            (answer, 0u32..) => Ok(answer),
        }
    }

    fn current(&self) -> RedisResult<ConnectionManager> {
        let mut state = self.state.lock().unwrap();
        if state.failed.is_some_and(|failed| failed.elapsed() < self.rest) {
            return Err((ErrorKind::Client, "Redis failed a moment ago").into());
        }
        if let Some(connection) = &state.connection {
            return Ok(connection.clone());
        }
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(self.patience))
            .set_response_timeout(Some(self.patience));
        Ok(state.connection.insert(ConnectionManager::new_lazy_with_config(self.client.clone(), config)?).clone())
    }

    /// Drops the connection after a timeout or a failover. redis-rs would keep using a dead server or a replica.
    fn watched(&self, reply: RedisResult<Value>) -> RedisResult<Value> {
        reply.and_then(Value::extract_error).inspect_err(|error| {
            if error.is_timeout() || Self::is_worth_repeating(error) {
                *self.state.lock().unwrap() = State { connection: None, failed: Some(Instant::now()) };
            }
        })
    }
}

impl ConnectionLike for RedisLink {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async move { self.watched(self.current()?.req_packed_command(command).await) })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        all: &'a Pipeline,
        skip: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(async move {
            let replies = self.current()?.req_packed_commands(all, skip, count).await;
            Ok(redis::from_redis_value(self.watched(replies.map(Value::Array))?)?)
        })
    }

    fn get_db(&self) -> i64 {
        self.client.get_connection_info().redis_settings().db()
    }
}
