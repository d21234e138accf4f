//! Cluster support, as layers on a [`Connection`](crate::Connection): DNS discovery, routing by repository, failover
//! and caching.

mod cache;
mod exchange;
mod pool;
mod redis;
mod routing;

pub use cache::ResponseCache;
pub use pool::ServerPool;
pub use routing::{by_repository, to_any};

pub use self::redis::{Redis, RedisLink};
