//! One suite for both stores. The Qdrant half needs a server: set `PATCHSLEUTH_TEST_QDRANT_URL` and pass `--ignored`.

use std::collections::HashSet;

use patchsleuth_dense::vectors::{Among, Space, VectorStore};
use patchsleuth_domain::{CommitId, RepoId};

macro_rules! suite {
    ($($test:ident),+) => {
        mod matrix {$(
            #[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(&|| super::VectorStore::matrix(folder.path().join("vectors")), super::space(stringify!($test))).await;
            }
        )+}

        mod qdrant {$(
            #[tokio::test]
            #[ignore = "needs PATCHSLEUTH_TEST_QDRANT_URL"]
            async fn $test() {
                let url = std::env::var("PATCHSLEUTH_TEST_QDRANT_URL").unwrap();
                let key = std::env::var("PATCHSLEUTH_TEST_QDRANT_KEY").ok();
                let open = || super::VectorStore::qdrant(&url, key.as_deref()).unwrap();
                let space = super::space(stringify!($test));
                super::$test(&open, space.clone()).await;
                open().remove(&space.repository).await.unwrap();
            }
        )+}
    };
}

suite!(
    an_unwritten_space_is_empty,
    the_search_is_exact_over_many_batches,
    a_commit_added_again_keeps_its_last_vector,
    spaces_are_kept_apart,
    unusable_vectors_are_refused,
    concurrent_writers_lose_nothing
);

type Open<'a> = &'a dyn Fn() -> VectorStore;

/// The repository is new for each run, so that a server's leftovers do not matter.
fn space(test: &str) -> Space {
    Space { repository: RepoId(format!("/test/{}", fastrand::u128(..)).into()), model: format!("test {test}") }
}

fn commit(number: u32) -> CommitId {
    format!("{number:040x}").parse().unwrap()
}

async fn nearest(store: &VectorStore, space: &Space, query: &[f32]) -> Vec<(CommitId, i32)> {
    let neighbours = store.nearest(space, query, Among::All, 10).await.unwrap();
    neighbours.iter().map(|near| (near.commit, (near.cosine * 100.0).round() as i32)).collect()
}

async fn an_unwritten_space_is_empty(open: Open<'_>, space: Space) {
    let store = open();
    store.add(&space, Vec::new()).await.unwrap();
    store.remove(&space.repository).await.unwrap();
    assert!(store.stored(&space, Among::All).await.unwrap().is_empty());
    assert_eq!(nearest(&store, &space, &[1.0]).await, []);
}

async fn the_search_is_exact_over_many_batches(open: Open<'_>, space: Space) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut vector = || (0..19).map(|_| 4.0 * random.f32() - 2.0).collect::<Vec<f32>>();
    let (query, rows) = (vector(), (0..2100).map(|number| (commit(number), vector())).collect::<Vec<_>>());
    for batch in rows.chunks(800) {
        open().add(&space, batch.to_vec()).await.unwrap();
    }
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let cosine = |row: &[f32]| dot(row, &query) / (dot(row, row) * dot(&query, &query)).sqrt();
    let mut expected: Vec<_> = rows.iter().map(|(commit, row)| (*commit, cosine(row))).collect();
    expected.sort_by(|a, b| b.1.total_cmp(&a.1));

    let store = open();
    assert_eq!(store.stored(&space, Among::All).await.unwrap(), rows.iter().map(|row| row.0).collect());
    let found = store.nearest(&space, &query, Among::All, 25).await.unwrap();
    assert_eq!(found.len(), 25);
    for (near, (commit, cosine)) in found.iter().zip(&expected) {
        assert!(near.commit == *commit && (near.cosine - cosine).abs() < 1e-5, "{near:?} {commit} {cosine}");
    }

    let some = [expected[2099].0, commit(9999), expected[500].0];
    let found = store.nearest(&space, &query, Among::Only(&some), 25).await.unwrap();
    assert_eq!(found.iter().map(|near| near.commit).collect::<Vec<_>>(), [some[2], some[0]]);
    assert_eq!(store.stored(&space, Among::Only(&some)).await.unwrap(), HashSet::from([some[0], some[2]]));
    assert!(store.stored(&space, Among::Only(&[])).await.unwrap().is_empty());
}

async fn a_commit_added_again_keeps_its_last_vector(open: Open<'_>, space: Space) {
    let store = open();
    store.add(&space, vec![(commit(2), vec![0.0, 1.0]), (commit(1), vec![3.0, 4.0])]).await.unwrap();
    store.add(&space, vec![(commit(2), vec![3.0, 4.0])]).await.unwrap();
    assert_eq!(nearest(&store, &space, &[2.0, 0.0]).await, [(commit(1), 60), (commit(2), 60)]);
}

async fn spaces_are_kept_apart(open: Open<'_>, space: Space) {
    let store = open();
    let fork = Space { repository: RepoId([&space.repository.0[..], b"\xff"].concat().into()), ..space.clone() };
    let wider = Space { model: format!("{} wider", space.model), ..space.clone() };
    for (space, vector) in [(&space, vec![1.0, 0.0]), (&fork, vec![-1.0, 0.0]), (&wider, vec![0.0, 0.0, 1.0])] {
        store.add(space, vec![(commit(1), vector)]).await.unwrap();
    }
    assert_eq!(nearest(&store, &space, &[1.0, 0.0]).await, [(commit(1), 100)]);
    assert_eq!(nearest(&store, &wider, &[0.0, 0.0, 1.0]).await, [(commit(1), 100)]);

    store.remove(&space.repository).await.unwrap();
    for removed in [&space, &wider] {
        assert!(store.stored(removed, Among::All).await.unwrap().is_empty());
    }
    assert_eq!(nearest(&store, &fork, &[1.0, 0.0]).await, [(commit(1), -100)]);
    store.remove(&fork.repository).await.unwrap();
}

async fn unusable_vectors_are_refused(open: Open<'_>, space: Space) {
    let store = open();
    store.add(&space, vec![(commit(1), vec![1.0, 0.0])]).await.unwrap();
    for vector in [vec![], vec![0.0, 0.0], vec![f32::NAN, 1.0], vec![1.0, 2.0, 3.0]] {
        assert!(store.nearest(&space, &vector, Among::All, 1).await.is_err(), "{vector:?}");
        assert!(store.add(&space, vec![(commit(2), vector)]).await.is_err());
    }
    assert_eq!(nearest(&store, &space, &[1.0, 0.0]).await, [(commit(1), 100)]);
}

async fn concurrent_writers_lose_nothing(open: Open<'_>, space: Space) {
    let mut writers = tokio::task::JoinSet::new();
    for writer in 0..8 {
        let (store, space) = (open(), space.clone());
        let rows = (0..20).map(|row| (commit(10 * writer + row), vec![1.0, 2.0])).collect();
        writers.spawn(async move { store.add(&space, rows).await.unwrap() });
    }
    writers.join_all().await;
    assert_eq!(open().stored(&space, Among::All).await.unwrap(), (0..90).map(commit).collect());
}

#[tokio::test]
async fn a_matrix_of_the_first_format_is_found_and_read() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("ef999cde02e4aa94faa30cf3c34c9cc9/62c66a7a5dd70c3146618063c344e531.matrix");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    std::fs::write(file, [&b"PSVECTR1\x01\0\0\0"[..], &[7; 20], b"\0\0\x80\x3f"].concat()).unwrap();
    let space = Space { repository: RepoId("/srv/shelf".into()), model: "m".into() };
    assert_eq!(nearest(&VectorStore::matrix(folder.path().into()), &space, &[0.5]).await, [(CommitId([7; 20]), 100)]);
}
