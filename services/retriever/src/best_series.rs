//! Chooses which series of commits to port: the original fix, or one of its backports.

use tonic::Status;

const MAX_SERIES: usize = 8;

/// Tries each series in order and returns the first attempt with the lowest cost, stopping at one that is `perfect`.
/// `attempt` gets the series and its position, and returns `None` to skip it.
pub fn best_series<S, Cost: Ord, Attempt>(
    all: Vec<S>,
    perfect: Cost,
    mut attempt: impl FnMut(usize, S) -> Result<Option<(Cost, Attempt)>, Status>,
) -> Result<Option<Attempt>, Status> {
    let mut best: Option<(Cost, Attempt)> = None;
    for (position, series) in all.into_iter().take(MAX_SERIES).enumerate() {
        match attempt(position, series)? {
            Some((cost, attempt)) if cost == perfect => return Ok(Some(attempt)),
            other => best = best.into_iter().chain(other).min_by(|a, b| a.0.cmp(&b.0)),
        }
    }
    Ok(best.map(|(_, attempt)| attempt))
}
