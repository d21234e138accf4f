//! Keeps a shard's volume within its quota.

use std::time::{Duration, Instant};

use patchsleuth_index::Home;
use patchsleuth_serving::blocking;
use patchsleuth_shard::{close_recent, status};

/// Repositories used this recently are not evicted, since a request may be between two calls.
const GRACE: Duration = Duration::from_secs(10);

/// Runs until it is dropped.
pub async fn keep_within(home: Home, quota: u64) {
    let meter = patchsleuth_telemetry::meter();
    let usage =
        meter.u64_gauge("patchsleuth.shard.disk").with_description("Indexes and clones").with_unit("By").build();
    let evictions = meter.u64_counter("patchsleuth.shard.evictions").with_description("Evicted repositories").build();
    loop {
        let (home, started) = (home.clone(), Instant::now());
        match blocking(move || home.evict(quota, GRACE).map_err(status)).await {
            Ok((used, evicted)) => {
                if used > quota {
                    close_recent();
                }
                usage.record(used, &[]);
                evictions.add(evicted.len() as u64, &[]);
                evicted.iter().for_each(|repository| tracing::info!(%repository, "evicted"));
            }
            Err(failure) => tracing::error!(cause = failure.message(), "cannot evict"),
        }
        // Measuring thousands of repositories is slow, so the pause grows with the time that it took.
        tokio::time::sleep((started.elapsed() * 50).clamp(Duration::from_secs(1), Duration::from_secs(60))).await;
    }
}
