//! Planning, running and resuming, with an investigator that records what it is asked.

mod planning;

use std::{
    fs,
    io::Write,
    path::Path,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use patchsleuth_domain::{Advisory, Check, CopyCheck, Finding, Outcome, RepoSource, ScanRow, VendoredCopy};
use patchsleuth_formats::read_inventory;
use patchsleuth_scan::{Input, Investigator, Job, JobState, JobStore, Journal, ListedFile, Setback, StoreError, run};
use patchsleuth_sources::{SourceSettings, database};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const ID: &str = "0a";
const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
struct Recorder {
    calls: Mutex<Vec<String>>,
    /// The advisory whose search never ends.
    hangs_on: Option<&'static str>,
}

#[async_trait]
impl Investigator for Recorder {
    type Repository = ();

    async fn open(&self, repository: RepoSource) -> Result<(), Setback> {
        self.calls.lock().unwrap().push(format!("open {repository}"));
        if repository.to_string().ends_with("gone") {
            Err(Setback::Lasting("it cannot be cloned".into()))
        } else {
            Ok(())
        }
    }

    async fn find(
        &self,
        (): &(),
        advisory: &Advisory,
        _: Vec<String>,
        _: patchsleuth_scan::Asking,
    ) -> Result<Finding, Setback> {
        self.calls.lock().unwrap().push(format!("find {}", advisory.id.as_ref().unwrap()));
        if advisory.id.as_deref() == self.hangs_on {
            std::future::pending::<()>().await;
        }
        let finding = json!({"aliases": [], "repository": "", "profile": "default", "verdict": "not_found",
            "candidates": [], "fix_set": [], "release_lines": [], "functions": [], "warnings": []});
        Ok(serde_json::from_value(finding).unwrap())
    }

    async fn check(&self, (): &(), advisory: &Advisory, _: &Finding, at: &str) -> Result<Check, Setback> {
        Ok(Check::by_advisory(advisory, None, at, Some(at)))
    }

    async fn check_copy(&self, (): &(), _: &Advisory, _: &Finding, _: &VendoredCopy) -> Result<CopyCheck, Setback> {
        unreachable!("these scans have no copies")
    }
}

fn record(id: &str, package: &str, repository: Option<&str>) -> Value {
    let ranges = json!([{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "2"}]},
                        {"type": "GIT", "repo": repository.map(|name| format!("https://git.invalid/{name}"))}]);
    json!({"id": id, "details": "x", "affected": [{"package": {"ecosystem": "PyPI", "name": package}, "ranges": ranges}]})
}

fn home() -> TempDir {
    let home = tempdir().unwrap();
    let records = json!([
        record("PYSEC-2031-1", "kit", Some("kit")),
        record("PYSEC-2031-2", "kit", Some("Kit")),
        record("PYSEC-2031-3", "lost", Some("gone")),
        record("PYSEC-2031-4", "orphan", None),
    ]);
    fs::write(home.path().join("records.json"), records.to_string()).unwrap();
    database::import(home.path(), &[home.path().join("records.json")], &["PyPI".into()]).unwrap();
    home
}

fn sbom() -> Input {
    let purls =
        "pypi/kit@1 pypi/kit@1.5 pypi/kit@2 pypi/lost@1 pypi/orphan@1 pypi/kit npm/kit@1 deb/debian/kit@1 oci/kit@1 ?";
    let components = purls.split(' ').map(|purl| json!({"name": "kit", "purl": format!("pkg:{purl}")}));
    let components: Value = components.chain([json!({"name": "bare"})]).collect();
    let document = json!({"bomFormat": "CycloneDX", "components": components});
    Input::new(read_inventory(document.to_string().as_bytes()).unwrap(), Vec::new())
}

fn job(id: &str, owner: &str) -> Job {
    let (id, owner, digest, edition) = (id.into(), owner.into(), String::new(), String::new());
    Job {
        id,
        owner,
        digest,
        edition,
        created: jiff::Timestamp::now(),
        state: JobState::Planning,
        total_rows: 0,
        failure: None,
    }
}

async fn created(home: &Path, input: Input) -> Journal {
    let journal = Journal::new(home);
    journal.create(job(ID, "me"), input, None).await.unwrap();
    journal
}

/// As if nothing had been written to the job for this long.
fn age(home: &Path, id: &str, time: Duration) {
    for name in ["", "rows.jsonl"] {
        let file = fs::File::open(home.join("scans/v1").join(id).join(name)).unwrap();
        file.set_modified(SystemTime::now() - time).unwrap();
    }
}

async fn finished(home: &Path, journal: &Journal) -> (Vec<ScanRow>, Vec<String>) {
    let recorder = Recorder::default();
    run(journal, ID, SourceSettings::local(home).into(), &recorder).await.unwrap();
    let mut rows = journal.rows(ID, "", 100).await.unwrap().rows;
    rows.sort_by_key(|row| row.number);
    (rows, recorder.calls.into_inner().unwrap())
}

fn outcomes(rows: &[ScanRow]) -> String {
    let outcome = |row: &ScanRow| row.reason.as_ref().map_or(row.status.to_string(), |reason| reason.code.clone());
    rows.iter().map(outcome).collect::<Vec<_>>().join(" ")
}

async fn until_hanging(recorder: &Recorder) {
    while !recorder.calls.lock().unwrap().iter().any(|call| call.ends_with(recorder.hangs_on.unwrap())) {
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
}

#[tokio::test]
async fn every_component_has_a_row_and_a_repository_is_opened_once() {
    let home = home();
    let (rows, mut calls) = finished(home.path(), &created(home.path(), sbom()).await).await;
    let expected = "affected affected affected affected fixed_version fixed_version repository_failed no_repository no_version \
                    no_advisory_source os_package unsupported_type invalid_purl no_purl";
    assert_eq!(outcomes(&rows), expected);
    assert!(rows[6..].iter().all(|row| row.status == Outcome::NotChecked));
    assert!(rows[7].is_affected(), "the advisory's word is kept");
    calls.sort();
    assert_eq!(
        calls,
        ["find PYSEC-2031-1", "find PYSEC-2031-2", "open https://git.invalid/gone", "open https://git.invalid/kit"]
    );
}

#[tokio::test]
async fn every_entry_of_a_list_has_a_row() {
    let home = home();
    let list = read_inventory(b"pysec-2031-1\nPYSEC-2031-9\nown.json\nmissing.json\n").unwrap();
    let own = ListedFile { name: "own.json".into(), content: Ok(record("X-1", "kit", Some("kit")).to_string().into()) };
    let (rows, _) = finished(home.path(), &created(home.path(), Input::new(list, vec![own])).await).await;
    assert_eq!(outcomes(&rows), "searched searched no_record unreadable_file");
}

#[tokio::test]
async fn a_run_that_died_in_the_middle_of_a_row_resumes() {
    let (whole, home) = (home(), home());
    let (expected, _) = finished(whole.path(), &created(whole.path(), sbom()).await).await;

    let journal = created(home.path(), sbom()).await;
    let recorder = Recorder { hangs_on: Some("PYSEC-2031-2"), ..Recorder::default() };
    tokio::select! {
        _ = run(&journal, ID, SourceSettings::local(home.path()).into(), &recorder) => unreachable!(),
        () = async {
            until_hanging(&recorder).await;
            assert!(journal.claim(ID).await.unwrap().is_none(), "a job has one writer");
            while journal.finished_rows(ID).await.unwrap() < 11 {}
        } => {}
    }
    let rows = fs::File::options().append(true).open(home.path().join("scans/v1/0a/rows.jsonl"));
    rows.unwrap().write_all(b"{\"number\":2,\"na").unwrap();
    while journal.claim(ID).await.unwrap().is_none() {}

    let (rows, calls) = finished(home.path(), &journal).await;
    assert_eq!(rows, expected);
    assert_eq!(calls, ["open https://git.invalid/Kit", "find PYSEC-2031-2"]);
}

#[tokio::test]
async fn cancelling_stops_the_run_and_keeps_its_rows() {
    let home = home();
    let journal = created(home.path(), sbom()).await;
    let recorder = Recorder { hangs_on: Some("PYSEC-2031-2"), ..Recorder::default() };
    let cancel = async {
        until_hanging(&recorder).await;
        journal.end(ID, JobState::Cancelled, None).await
    };
    tokio::try_join!(run(&journal, ID, SourceSettings::local(home.path()).into(), &recorder), cancel).unwrap();
    assert_eq!(journal.job(ID).await.unwrap().unwrap().state, JobState::Cancelled);

    let first = journal.rows(ID, "", 4).await.unwrap();
    let rest = journal.rows(ID, &first.cursor, 100).await.unwrap();
    assert_eq!(first.rows.len(), 4);
    assert_eq!([first.rows, rest.rows].concat(), journal.rows(ID, "", 100).await.unwrap().rows);
    assert!(matches!(journal.rows(ID, "3", 1).await, Err(StoreError::BadCursor)));
}

#[tokio::test]
async fn a_job_expires_only_once_it_is_left_alone() {
    let home = tempdir().unwrap();
    let journal = Journal::new(home.path());
    let [running, just_ended, long_ended, abandoned] = ["01", "02", "03", "04"];
    for id in [running, just_ended, long_ended, abandoned] {
        journal.create(job(id, "me"), Input::default(), None).await.unwrap();
        if id == long_ended {
            journal.end(id, JobState::Succeeded, None).await.unwrap();
        }
        age(home.path(), id, 8 * DAY);
    }
    let _claim = journal.claim(running).await.unwrap();
    journal.end(just_ended, JobState::Succeeded, None).await.unwrap();

    journal.expire(7 * DAY).await.unwrap();
    let mut left = Vec::from_iter(journal.jobs().await.unwrap().into_iter().map(|job| job.id));
    left.sort();
    assert_eq!(left, [running, just_ended]);
}

#[tokio::test]
async fn jobs_that_are_created_at_once_keep_to_the_limit() {
    let home = tempdir().unwrap();
    let journal = Journal::new(home.path());
    let create = async |id: &str, owner| journal.create(job(id, owner), Input::default(), Some(3)).await;
    let ids = Vec::from_iter((10..30).map(|number| number.to_string()));
    let outcomes = futures::future::join_all(ids.iter().map(|id| create(id, "me"))).await;
    let [first, second, _] = <[Job; 3]>::try_from(Vec::from_iter(outcomes.into_iter().flatten())).unwrap();
    assert!(matches!(create("a0", "me").await, Err(StoreError::TooMany(3))));
    assert_eq!(create(&first.id, "me").await.unwrap(), first, "a repeated request is no new job");
    create("b0", "another").await.unwrap();

    journal.end(&first.id, JobState::Cancelled, None).await.unwrap();
    age(home.path(), &second.id, 2 * DAY);
    for (id, passes) in [("a1", true), ("a2", true), ("a3", false)] {
        assert_eq!(create(id, "me").await.is_ok(), passes, "{id}");
    }
}

/// `v1/` is a scan that release 0.1 left unfinished. Change the code to suit it, and never the sample.
#[tokio::test]
async fn a_journal_of_version_1_resumes() {
    let home = tempdir().unwrap();
    let folder = home.path().join("scans/v1").join(ID);
    fs::create_dir_all(&folder).unwrap();
    for name in ["job.json", "input.json", "plan.json", "rows.jsonl"] {
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v1").join(name), folder.join(name)).unwrap();
    }
    let sample = |name| serde_json::Deserializer::from_reader(fs::File::open(folder.join(name)).unwrap()).into_iter();
    let journal = Journal::new(home.path());
    let job = journal.job(ID).await.unwrap().unwrap();
    assert_eq!((job.state, job.total_rows), (JobState::Running, 3));
    let claim = journal.claim(ID).await.unwrap().unwrap();
    let (input, plan) = (claim.input().await.unwrap(), claim.plan().await.unwrap());
    drop(claim);
    assert_eq!(input.digest(), job.digest, "a repeated request must still find its scan");
    let rows = journal.rows(ID, "", 100).await.unwrap().rows;
    for (name, read) in [("job.json", json!([job])), ("plan.json", json!([plan])), ("rows.jsonl", json!(rows))] {
        assert_holds(&read, &sample(name).map(Result::<Value, _>::unwrap).collect());
    }

    let (rows, calls) = finished(home.path(), &journal).await;
    assert_eq!(outcomes(&rows), "affected affected no_purl");
    assert_eq!(calls, ["open https://git.invalid/slow", "find PYSEC-2031-2"]);
}

/// Fields have defaults, so one that was renamed would be lost without an error.
fn assert_holds(read: &Value, stored: &Value) {
    match stored {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| assert_holds(&read[name], field)),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| assert_holds(&read[at], item)),
        value => assert_eq!(read, value),
    }
}
