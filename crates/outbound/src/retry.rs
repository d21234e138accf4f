//! Retries a request to another server, with exponential backoff and support for `Retry-After`.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// The wait stops growing after this many doublings.
const MAX_DOUBLINGS: u32 = 6;

#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    /// How many attempts may follow the first.
    pub retries: u32,
    /// The wait before the first retry. It doubles with each retry, less up to a quarter at random.
    pub first_wait: Duration,
    /// A request that would have to wait longer than this fails at once.
    pub longest_wait: Duration,
}

/// A failed attempt, and whether another one may succeed.
#[derive(Debug, PartialEq)]
pub enum Failure<E> {
    Permanent(E),
    Transient {
        error: E,
        /// The wait that the server asked for. It replaces the backoff.
        retry_after: Option<Duration>,
    },
}

impl<E> Failure<E> {
    pub fn transient(error: E) -> Self {
        Self::Transient { error, retry_after: None }
    }

    pub fn into_error(self) -> E {
        match self {
            Self::Permanent(error) | Self::Transient { error, .. } => error,
        }
    }
}

impl RetryPolicy {
    /// Calls `attempt` until it succeeds, fails permanently or reaches a limit, and returns its last result.
    pub async fn run<T, E, F>(self, attempt: impl FnMut() -> F) -> Result<T, Failure<E>>
    where
        F: Future<Output = Result<T, Failure<E>>>,
    {
        self.run_with_wait(attempt, tokio::time::sleep).await
    }

    /// Like [`run`](Self::run), but the caller does the waiting, so that it can hold back its other requests too.
    pub async fn run_with_wait<T, E, F, W>(
        self,
        mut attempt: impl FnMut() -> F,
        mut wait: impl FnMut(Duration) -> W,
    ) -> Result<T, Failure<E>>
    where
        F: Future<Output = Result<T, Failure<E>>>,
        W: Future<Output = ()>,
    {
        for retry in 0..self.retries {
            let pause = match attempt().await {
                Err(Failure::Transient { error, retry_after }) => {
                    let pause = retry_after.unwrap_or_else(|| self.backoff(retry));
                    if pause > self.longest_wait {
                        return Err(Failure::Transient { error, retry_after });
                    }
                    pause
                }
                result => return result,
            };
            wait(pause).await;
        }
        attempt().await
    }

    fn backoff(self, retry: u32) -> Duration {
        self.first_wait.mul_f64(f64::from(1 << retry.min(MAX_DOUBLINGS)) * (1.0 - fastrand::f64() / 4.0))
    }
}

/// Reads the `Retry-After` header, which holds a number of seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = Timestamp::from(jiff::fmt::rfc2822::parse(value).ok()?);
    Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Returns the outcome and the waits, for attempts that give these results in turn.
    async fn run(results: Vec<Result<(), Failure<u8>>>) -> (Result<(), u8>, Vec<Duration>) {
        let policy = RetryPolicy { retries: 2, first_wait: SECOND, longest_wait: 10 * SECOND };
        let (mut results, mut waits) = (results.into_iter(), Vec::new());
        let record = |wait| {
            waits.push(wait);
            ready(())
        };
        let outcome = policy.run_with_wait(|| ready(results.next().unwrap()), record).await;
        (outcome.map_err(Failure::into_error), waits)
    }

    #[tokio::test]
    async fn waits_double_until_the_retries_run_out() {
        let (outcome, waits) = run((1..=4).map(|error| Err(Failure::transient(error))).collect()).await;
        assert_eq!((outcome, waits.len()), (Err(3), 2));
        assert!((SECOND * 3 / 4..=SECOND).contains(&waits[0]) && (SECOND * 3 / 2..=SECOND * 2).contains(&waits[1]));
    }

    #[tokio::test]
    async fn the_servers_wait_is_kept_unless_it_is_too_long() {
        let asks = |seconds: u32| Err(Failure::Transient { error: 1, retry_after: Some(seconds * SECOND) });
        assert_eq!(run(vec![asks(7), Ok(())]).await, (Ok(()), vec![7 * SECOND]));
        assert_eq!(run(vec![asks(11), Ok(())]).await, (Err(1), vec![]));
        assert_eq!(run(vec![Err(Failure::Permanent(1)), Ok(())]).await, (Err(1), vec![]));
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |value: &str| retry_after(&HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]));
        assert_eq!(
            [read("2"), read("0.5"), read("-1"), read("soon")],
            [Some(2 * SECOND), Some(SECOND / 2), None, None]
        );
        assert_eq!(read("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(read("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > 1000 * SECOND);
    }
}
