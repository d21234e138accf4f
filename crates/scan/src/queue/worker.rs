//! Takes one part at a time from the stream, and keeps its lease for as long as it works on it.

use std::{panic::AssertUnwindSafe, time::Duration};

use crate::Investigator;
use futures::FutureExt as _;
use opentelemetry::{
    Context, KeyValue,
    trace::{FutureExt, SpanKind, TraceContextExt, Tracer},
};
use patchsleuth_sources::Sources;
use tokio_util::sync::CancellationToken;

use super::{Queue, part::Part};

const IDLE_POLL: Duration = Duration::from_millis(200);
/// How often the lease is renewed. This is also how soon work on a cancelled job stops.
const RENEWAL: Duration = Duration::from_millis(500);

pub struct Worker<F> {
    pub queue: Queue,
    pub sources: Sources,
    /// How long a worker may be silent before its part goes to another. Also the pause before a failure is retried.
    pub lease: Duration,
    /// Returns an investigator with the rights of a job's owner. `None` if this gateway does not know that owner.
    pub investigator: F,
}

impl<I: Investigator + Send, F: Fn(&str) -> Option<I> + Sync> Worker<F> {
    pub async fn run(self, stopping: CancellationToken) {
        let (name, mut failing) = (format!("{:016x}", fastrand::u64(..)), false);
        while !stopping.is_cancelled() {
            let taken = Part::take(&self.queue, &name, self.lease.as_millis() as u64).await;
            if let (Err(error), false) = (&taken, failing) {
                tracing::warn!(%error, "jobs wait for Redis");
            }
            failing = taken.is_err();
            match taken {
                Ok(Some(part)) => self.work_on(&part, &stopping).with_context(span(&part)).await,
                _ => _ = stopping.run_until_cancelled(tokio::time::sleep(IDLE_POLL)).await,
            }
        }
        let _ = self.queue.step::<()>("leave", "", &name).await;
    }

    async fn work_on(&self, part: &Part<'_>, stopping: &CancellationToken) {
        // Work continues while Redis is down, since no other worker can take the part either.
        let lost = async {
            tokio::time::sleep(RENEWAL).await;
            while part.renew().await.unwrap_or(true) {
                tokio::time::sleep(RENEWAL).await;
            }
        };
        let work = AssertUnwindSafe(part.work(&self.sources, (self.investigator)(&part.job.owner))).catch_unwind();
        let outcome = tokio::select! {
            outcome = work => match outcome {
                Ok(Ok(())) => "finished",
                Ok(Err(error)) => {
                    tracing::warn!(job = part.job.id, part = part.name, %error, "a part will be tried again");
                    "failed"
                }
                Err(_) => "failed",
            },
            () = lost => "dropped",
            () = stopping.cancelled() => part.give_back().await.map_or("dropped", |()| "given_back"),
        };
        let meter = patchsleuth_telemetry::meter();
        let parts = meter.u64_counter("patchsleuth.job.parts").with_description("Parts of jobs that were taken");
        parts.build().add(1, &[KeyValue::new("outcome", outcome)]);
    }
}

/// Starts a new trace for each part. One trace for a whole job would be too large to view.
fn span(part: &Part<'_>) -> Context {
    let tracer = patchsleuth_telemetry::tracer();
    let attributes = [
        KeyValue::new("patchsleuth.job.id", part.job.id.clone()),
        KeyValue::new("patchsleuth.job.part", part.name.clone()),
    ];
    let span = tracer.span_builder("process part").with_kind(SpanKind::Consumer).with_attributes(attributes);
    Context::new().with_span(span.start(&tracer))
}
