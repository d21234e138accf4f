//! Finishes the rows of a job that are not stored yet. Each repository is opened once, and each advisory searched once.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use patchsleuth_domain::{
    Advisory, Check, Consultation, CopyCheck, Finding, Outcome, Provenance, RepoSource, ScanRow, VendoredCopy, Verdict,
    shorten,
};
use patchsleuth_sources::{Catalog, Sources};

use crate::{
    Asking, JobClaim, JobState, JobStore, Plan, RowSink, StoreError,
    asking::Allowance,
    parts::{BATCH, Group},
};

/// Repositories worked on at once: one can be cloned while another is searched.
const PARALLEL: usize = 2;
/// Must be at least the queue's part size, because the items of one part must run in order.
const ADVISORIES_IN_A_SHARE: usize = 16;
/// How often a running job checks whether it was cancelled, possibly by another process.
const CANCEL_POLL: Duration = Duration::from_millis(250);

/// A failure, with a one-line reason for the rows that it affects.
pub enum Setback {
    Lasting(String),
    /// A retry may succeed, for example after a shard has died.
    Passing(String),
}

/// Opens repositories, finds fixes and checks versions for a scan.
#[async_trait]
pub trait Investigator: Sync {
    type Repository: Send + Sync;

    async fn open(&self, repository: RepoSource) -> Result<Self::Repository, Setback>;
    async fn find(
        &self,
        repository: &Self::Repository,
        advisory: &Advisory,
        confirmed: Vec<String>,
        asking: Asking,
    ) -> Result<Finding, Setback>;
    async fn check(
        &self,
        repository: &Self::Repository,
        advisory: &Advisory,
        finding: &Finding,
        at: &str,
    ) -> Result<Check, Setback>;
    async fn check_copy(
        &self,
        repository: &Self::Repository,
        advisory: &Advisory,
        finding: &Finding,
        copy: &VendoredCopy,
    ) -> Result<CopyCheck, Setback>;

    fn provenance(&self, _: &Self::Repository, _: &Advisory) -> Option<Provenance> {
        None
    }

    /// Completes when the job's owner has lost access.
    async fn revoked(&self) {
        std::future::pending().await
    }
}

/// The failure message of a job whose owner's token was revoked.
pub(crate) const REVOKED: &str = "its token is no longer valid";

/// Runs the job to its end, unless another process holds its claim. The result is in the job's state.
pub async fn run(
    store: &dyn JobStore,
    id: &str,
    sources: Sources,
    investigator: &impl Investigator,
) -> Result<(), StoreError> {
    let Some(claim) = store.claim(id).await? else { return Ok(()) };
    let ended = async {
        while store.job(id).await?.is_some_and(|job| !job.state.is_over()) {
            tokio::time::sleep(CANCEL_POLL).await;
        }
        Ok(())
    };
    tokio::select! {
        biased;
        ended = ended => ended,
        () = investigator.revoked() => store.end(id, JobState::Failed, Some(REVOKED.into())).await,
        outcome = finish(store, id, &*claim, sources, investigator) => match outcome {
            Ok(()) => store.end(id, JobState::Succeeded, None).await,
            Err(error) => store.end(id, JobState::Failed, Some(error.to_string())).await,
        },
    }
}

#[derive(Debug, thiserror::Error)]
enum Stop {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sources(#[from] patchsleuth_sources::Error),
}

async fn finish(
    store: &dyn JobStore,
    id: &str,
    claim: &dyn JobClaim,
    sources: Sources,
    investigator: &impl Investigator,
) -> Result<(), Stop> {
    let plan = Arc::new(match claim.plan().await? {
        Some(plan) => plan,
        None => Plan::make(claim.input().await?, &Catalog::open(sources).await?).await?,
    });
    if store.job(id).await?.is_some_and(|job| job.state == JobState::Planning) {
        claim.save_plan(plan.clone()).await?;
    }
    let (mut stored, mut cursor) = (HashSet::new(), String::new());
    loop {
        let page = store.rows(id, &cursor, BATCH).await?;
        if page.rows.is_empty() {
            break;
        }
        stored.extend(page.rows.iter().map(|row| row.number));
        cursor = page.cursor;
    }

    // Move final rows out of the plan as they are stored, to save memory: a watcher in this process loads them again.
    let mut plan = Arc::unwrap_or_clone(plan);
    let searched = Vec::from_iter(plan.tasks.extract_if(.., |task| task.search.is_some()));
    let settled = std::mem::replace(&mut plan.tasks, searched).into_iter().map(|task| task.row);
    let mut settled = settled.filter(|row| !stored.contains(&row.number)).peekable();
    while settled.peek().is_some() {
        claim.append(settled.by_ref().take(BATCH).collect()).await?;
    }
    drop(settled);
    Ok(finish_rows(&plan, &stored, claim, investigator).await?)
}

/// Gives the sink every row of the plan whose number is not `stored`.
pub async fn finish_rows(
    plan: &Plan,
    stored: &HashSet<u32>,
    sink: &dyn RowSink,
    investigator: &impl Investigator,
) -> Result<(), StoreError> {
    let (settled, groups) = plan.grouped(stored);
    for rows in settled.chunks(BATCH) {
        sink.append(rows.iter().map(|row| (*row).clone()).collect()).await?;
    }
    let allowance = Allowance::new(plan.asking);
    let work: Vec<_> = groups
        .into_iter()
        .flat_map(shares)
        .map(|group| investigate(group, plan, &allowance, sink, investigator))
        .collect();
    stream::iter(work).buffer_unordered(PARALLEL).boxed().try_collect().await
}

/// Splits a group with vendored copies so that it can run concurrently. A copy has all the advisories of its
/// repository, which is already indexed.
fn shares(mut group: Group<'_>) -> Vec<Group<'_>> {
    let mut shares = Vec::new();
    let has_copies = group.values().flatten().any(|(_, search)| search.copy.is_some());
    while let Some(&next) = group.keys().nth(ADVISORIES_IN_A_SHARE).filter(|_| has_copies) {
        let rest = group.split_off(&next);
        shares.push(std::mem::replace(&mut group, rest));
    }
    shares.into_iter().chain([group]).collect()
}

async fn investigate(
    group: Group<'_>,
    plan: &Plan,
    allowance: &Allowance,
    sink: &dyn RowSink,
    investigator: &impl Investigator,
) -> Result<(), StoreError> {
    let Some((_, first)) = group.values().flatten().next() else { return Ok(()) };
    let repository = match RepoSource::parse(first.repository.as_bytes()) {
        Ok(source) => for_rows(investigator.open(source).await, sink)?,
        Err(error) => Err(error.0),
    };
    for (advisory, tasks) in group {
        let advisory = &plan.advisories[advisory];
        let found = match &repository {
            Ok(repository) => {
                let asking = allowance.take();
                let found = investigator.find(repository, advisory, plan.confirmed_for(advisory), asking).await;
                if !found.as_ref().is_ok_and(|finding| finding.agent.is_some()) {
                    allowance.give_back(asking);
                }
                for_rows(found, sink)?.map(|finding| (repository, finding)).map_err(|why| ("find_failed", why))
            }
            Err(why) => Err(("repository_failed", why.clone())),
        };
        let provenance = found.as_ref().ok().and_then(|(repository, _)| investigator.provenance(repository, advisory));
        let mut checks: BTreeMap<&str, Result<Check, String>> = BTreeMap::new();
        let mut rows = Vec::new();
        for (row, search) in tasks {
            let (repository, finding) = match &found {
                Ok(found) => found,
                Err((code, why)) => {
                    rows.push(search.settle(row.clone().not_checked(code, why)));
                    continue;
                }
            };
            let is_rejected = finding.agent.as_ref().is_some_and(Consultation::rejects_all);
            let best = finding.candidates.first().filter(|_| !is_rejected);
            let row = ScanRow {
                verdict: Some(finding.verdict),
                commit: best.map(|candidate| candidate.commit),
                subject: best.map(|candidate| shorten(&candidate.subject, 200)),
                confidence: best.map(|candidate| candidate.confidence),
                fix: (finding.verdict != Verdict::NotFound).then(|| finding.fix.clone().into()),
                agent: finding.agent.clone().map(|agent| Consultation { calls: Vec::new(), ..agent }.into()),
                warnings: finding.warnings.clone(),
                provenance: provenance.clone().map(Box::new),
                ..row.clone()
            };
            rows.push(search.settle(match search.at.as_deref() {
                None if let Some(copy) = search.copy.map(|copy| &plan.copies[copy]) => {
                    match for_rows(investigator.check_copy(repository, advisory, finding, copy).await, sink)? {
                        Ok(CopyCheck { check, inherited, picks }) => {
                            search.conclude(ScanRow { listed: check.listed, inherited, picks, ..row }, check)
                        }
                        Err(why) => row.not_checked("check_failed", why),
                    }
                }
                None if row.name.is_some() => row.not_checked("no_version", "it has no version"),
                None => ScanRow { status: Outcome::Searched, ..row },
                Some(at) => {
                    if !checks.contains_key(at) {
                        checks.insert(at, for_rows(investigator.check(repository, advisory, finding, at).await, sink)?);
                    }
                    match checks[at].clone() {
                        Ok(check) => search.conclude(row, check),
                        Err(why) => row.not_checked("check_failed", why),
                    }
                }
            }));
        }
        sink.append(rows).await?;
    }
    Ok(())
}

/// The inner error becomes a row. The outer error stops the work, so that it is retried.
fn for_rows<T>(answer: Result<T, Setback>, sink: &dyn RowSink) -> Result<Result<T, String>, StoreError> {
    match answer {
        Ok(answer) => Ok(Ok(answer)),
        Err(Setback::Passing(why)) if sink.will_try_again() => Err(StoreError::PutOff(why)),
        Err(Setback::Passing(why) | Setback::Lasting(why)) => Ok(Err(why)),
    }
}
