//! Chooses the server for a call, and the next one when that gives no answer.

use std::{cmp::Reverse, path::Path, sync::Arc};

use patchsleuth_domain::RepoSource;
use patchsleuth_wire::pb::{self, indexer_service_client::IndexerServiceClient};
use tonic::{Code, Status};

use crate::{
    Connection, HttpResponse,
    cluster::{ServerPool, exchange::BufferedRequest, pool::Member},
    code_in, retry_delay,
};

/// Sends each call to the shard of the repository that it names. `indexers` are those of the same shards: one of them
/// rebuilds a snapshot that the shard lacks, because it took over from another or had evicted the repository.
pub fn by_repository(pool: Arc<ServerPool>, indexers: Arc<ServerPool>) -> Connection {
    let listed = pool.clone();
    let routed = Connection::from_fn(move |request| {
        let (pool, indexers) = (pool.clone(), indexers.clone());
        async move {
            let call = BufferedRequest::read(request).await?;
            let key = call.subject().map(|subject| key(&subject.repository)).unwrap_or_default();
            patiently(&call, || async {
                let mut members = pool.members().await?;
                members.sort_by_cached_key(|member| Reverse(weight(&member.id, &key)));
                first_answer(&pool, members, |member| send_to_shard(&call, member, &indexers)).await
            })
            .await
        }
    });
    routed.with_members(move || {
        let pool = listed.clone();
        async move { pool.members().await.into_iter().flatten().map(|member| member.connection).collect() }
    })
}

/// Sends each call to a random healthy server. This suits stateless services.
pub fn to_any(pool: Arc<ServerPool>) -> Connection {
    Connection::from_fn(move |request| {
        let pool = pool.clone();
        async move {
            let call = &BufferedRequest::read(request).await?;
            patiently(call, || async {
                // A job can do without agents, so it does not wait for one to appear.
                let mut members = pool.members().await.map_err(|none| Status::unavailable(none.message()))?;
                fastrand::shuffle(&mut members);
                first_answer(&pool, members, |member| async move { call.send(&member.connection).await }).await
            })
            .await
        }
    })
}

/// Retries a job's call while servers are busy or down, so that its results do not depend on load. Other calls fail at
/// once.
async fn patiently<F: Future<Output = Result<HttpResponse, Status>>>(
    call: &BufferedRequest,
    send: impl Fn() -> F,
) -> Result<HttpResponse, Status> {
    loop {
        let answer = send().await;
        let wait = match &answer {
            Ok(response) => Status::from_header_map(response.headers()).as_ref().and_then(retry_delay),
            Err(refusal) => retry_delay(refusal),
        };
        match wait.filter(|_| call.caller().is_bulk()) {
            Some(wait) => tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64())).await,
            None => return answer,
        }
    }
}

/// Fails over only when a server is unreachable. A busy shard's call is not moved, since the next would have to index
/// the repository.
async fn first_answer<F: Future<Output = Result<HttpResponse, Status>>>(
    pool: &ServerPool,
    members: Vec<Member>,
    send: impl Fn(Member) -> F,
) -> Result<HttpResponse, Status> {
    let mut last = Status::unavailable("no server answers");
    for member in members {
        match send(member.clone()).await {
            Err(failure) if failure.code() == Code::Unavailable => {
                pool.suspend(&member, &failure);
                last = failure;
            }
            answer => return answer,
        }
    }
    Err(last)
}

async fn send_to_shard(
    call: &BufferedRequest,
    shard: Member,
    indexers: &Arc<ServerPool>,
) -> Result<HttpResponse, Status> {
    let response = call.send(&shard.connection).await?;
    let lacks_snapshot = code_in(response.headers()) == Some(Code::Aborted);
    let Some(subject) = lacks_snapshot.then(|| call.subject()).flatten().filter(|subject| subject.is_snapshot) else {
        return Ok(response);
    };
    let Some(indexer) = indexers.members().await?.into_iter().find(|indexer| indexer.id == shard.id) else {
        return Ok(response);
    };
    // A generation's id derives from the refs, so the snapshot is the same unless the repository has moved on.
    let update = pb::UpdateRequest { repository: subject.repository, max_staleness_seconds: Some(0) };
    let mut steps =
        IndexerServiceClient::new(indexer.connection).update(call.caller().request(update)).await?.into_inner();
    while steps.message().await?.is_some() {}
    call.send(&shard.connection).await
}

/// Returns the routing key, which is the same for the usual spellings of one repository.
fn key(repository: &[u8]) -> Vec<u8> {
    match RepoSource::parse(repository) {
        Ok(RepoSource::Url(url)) => url.id().0.into(),
        Ok(RepoSource::Path(path)) => {
            let parts = path.components().filter(|part| Path::new(part) != Path::new(".git"));
            parts.collect::<std::path::PathBuf>().into_os_string().into_encoded_bytes()
        }
        Err(_) => Vec::new(),
    }
}

/// Rendezvous hashing: a repository goes to the shard of the highest weight. Changing this moves every repository.
fn weight(shard: &str, key: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&[shard.as_bytes(), b"\0", key].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_evenly_and_a_new_one_takes_only_its_share() {
        let owner = |shards: usize, repository: usize| {
            let key = key(format!("https://git.invalid/r/{repository}").as_bytes());
            (0..shards).max_by_key(|shard| weight(&shard.to_string(), &key)).unwrap()
        };
        let mut held = [0; 5];
        for repository in 0..2000 {
            let (before, after) = (owner(4, repository), owner(5, repository));
            assert!(after == before || after == 4);
            held[after] += 1;
        }
        assert!(held.iter().all(|count| (340..460).contains(count)), "{held:?}");
    }

    #[test]
    fn spellings_of_a_repository_share_a_shard() {
        assert_eq!(key(b"https://me:pw@Git.Invalid/a.git/"), key(b"https://git.invalid/a"));
        assert_eq!(key(b"/srv//a/.git/"), key(b"/srv/a"));
    }
}
