//! What several machines need, as layers on a [`Connection`](crate::Connection): finding servers through
//! DNS, giving each repository a shard, failing over, and computing an answer once.

mod cache;
mod exchange;
mod pool;
mod redis;
mod routing;

pub use cache::Cache;
pub use pool::Pool;
pub use routing::{by_repository, to_any};

pub use self::redis::{Redis, RedisLink};
