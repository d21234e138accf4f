//! A team's decisions in the data folder. `tests/cluster` has them on Redis.

use std::{fs, path::Path, sync::Arc};

use patchsleuth_decisions::{Decisions, FolderLog, Patience};
use patchsleuth_domain::{Advisory, CommitId, DecisionKind, Signature, TeamDecision};

const SAMPLE: &str = include_str!("v1/team-6369.jsonl");

fn open(home: &Path) -> Arc<Decisions> {
    Decisions::new(FolderLog::new(home))
}

fn decision(kind: DecisionKind, commit: u8, day: u8) -> TeamDecision {
    let sample: TeamDecision = serde_json::from_str(SAMPLE).unwrap();
    let made = Signature { time: format!("2031-02-{day:02}T00:00:00Z").parse().unwrap(), ..sample.made.clone() };
    TeamDecision { kind, commit: Some(CommitId([commit; 20])), made, ..sample }
}

/// The first bytes of the fixes and of the rejected commits, as a new process sees them under an alias.
async fn in_force(home: &Path, team: &str) -> [Vec<u8>; 2] {
    let advisory = Advisory { id: Some("ghsa-2222-3333-4444".into()), ..Advisory::default() };
    let found = open(home).book(team, Patience::Wait).await.unwrap().on_commits(&advisory, "a fork");
    [found.fixes, found.rejections].map(|all| all.iter().map(|one| one.commit.unwrap().0[0]).collect())
}

#[tokio::test]
async fn the_latest_decision_counts_until_it_is_withdrawn() {
    let home = tempfile::tempdir().unwrap();
    let (home, store) = (home.path(), open(home.path()));
    let first = store.record("a", decision(DecisionKind::Fix, 1, 1)).await.unwrap();
    assert_eq!(store.record("a", decision(DecisionKind::Fix, 1, 2)).await.unwrap(), first);
    let second = store.record("a", decision(DecisionKind::NotFix, 1, 3)).await.unwrap();
    assert_eq!(in_force(home, "a").await, [vec![], vec![1]]);
    assert_eq!(in_force(home, "b").await, [[0; 0]; 2]);

    assert!(store.withdraw("b", &second.id, first.made.clone()).await.is_err());
    store.withdraw("a", &second.id, first.made.clone()).await.unwrap();
    assert_eq!(store.import("a", vec![first, second]).await.unwrap(), 0);
    assert_eq!(in_force(home, "a").await, [vec![1], vec![]]);
}

#[tokio::test]
async fn a_write_cut_off_at_any_byte_loses_only_itself() {
    let home = tempfile::tempdir().unwrap();
    let (home, file) = (home.path(), home.path().join("decisions/v1/team-6369.jsonl"));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    for length in (0..SAMPLE.len()).step_by(37) {
        fs::write(&file, [SAMPLE, &SAMPLE[..length]].concat()).unwrap();
        open(home).record("ci", decision(DecisionKind::Fix, 2, 1)).await.unwrap();
        assert_eq!(in_force(home, "ci").await, [vec![1, 2], vec![]]);
    }
}

#[tokio::test]
async fn nothing_clears_every_version_or_clears_without_a_reason() {
    let home = tempfile::tempdir().unwrap();
    for (purl, reason, is_valid) in
        [("pkg:npm/a", "unused", false), ("pkg:npm/a@1", " ", false), ("pkg:npm/a@1", "unused", true)]
    {
        let mut cleared =
            TeamDecision { commit: None, product: Some(purl.into()), ..decision(DecisionKind::NotAffected, 0, 1) };
        cleared.made.reason = reason.into();
        assert_eq!(open(home.path()).record("", cleared).await.is_ok(), is_valid, "{purl} {reason}");
    }
}

#[tokio::test]
async fn the_fix_of_one_flaw_is_not_the_fix_of_a_record_of_several() {
    let home = tempfile::tempdir().unwrap();
    let (store, aliases) = (open(home.path()), vec!["CVE-2031-1000".into(), "CVE-2031-1001".into()]);
    store.record("", decision(DecisionKind::Fix, 1, 1)).await.unwrap();
    let several = Advisory { id: Some("GO-2031-1".into()), aliases, ..Advisory::default() };
    assert!(store.book("", Patience::Wait).await.unwrap().on_commits(&several, "").fixes.is_empty());
}
