//! `scan`, as a command and as a job.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::{Command, Stdio},
};

use patchsleuth_testkit::Project;
use patchsleuth_wire::pb::{self, gateway_service_client::GatewayServiceClient};
use serde_json::{Value, json};
use tonic::{Code, transport::Endpoint};

use crate::{
    harness::{Server, User},
    inputs::{ID, prepared, record},
};

const PURLS: [&str; 4] = ["pkg:pypi/Shelf@1.1.0?a=b", "pkg:pypi/shelf@1.2.0", "pkg:deb/debian/zlib@1", "pkg:npm/x@1"];

fn sbom(purls: &[&str]) -> String {
    let component = |(at, purl)| json!({"name": "shelf", "bom-ref": format!("ref {at}"), "purl": purl});
    let components: Value = purls.iter().enumerate().map(component).collect();
    json!({"bomFormat": "CycloneDX", "serialNumber": "urn:uuid:1", "components": components}).to_string()
}

fn column(rows: &Value, field: &str) -> String {
    let cells = rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap_or("-"));
    cells.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_component_has_a_row_in_every_format() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    user.write("sbom.json", sbom(&PURLS));
    let plan = user.json(&["scan", "sbom.json", "--dry-run"]);
    assert_eq!(column(&plan["components"], "purl"), PURLS.join(" "));
    assert_eq!(column(&plan["steps"], "action"), "check check skip skip");
    assert!(!user.home.join("scans").exists());

    let rows = &user.json(&["scan", "sbom.json"])["rows"];
    assert_eq!(column(rows, "status"), "affected no_advisories not_checked not_checked");
    assert_eq!(rows[0]["commit"], fix.to_string());
    assert_eq!(rows[0]["check"]["fix_commits"], json!([fix]));

    let scan = |options: &[&str]| user.text(&[&["scan", "sbom.json", "--format"], options].concat());
    let document = |options: &[&str]| serde_json::from_str::<Value>(&scan(options)).unwrap();
    assert_eq!([&scan(&["jsonl"]), &scan(&["csv"])].map(|text| text.lines().count()), [4, 5]);
    assert!(
        scan(&["text"])
            .ends_with("1 affected, 2 not checked, 1 no advisories. What was not checked may be affected.\n")
    );
    assert_eq!(scan(&["html"]).matches("<tr class").count(), 4);
    assert_eq!(document(&["openvex"])["statements"][0]["products"][0]["@id"], PURLS[0]);
    assert_eq!(document(&["cyclonedx"])["vulnerabilities"][0]["affects"][0]["ref"], "ref 0");
    assert_eq!(
        document(&["cyclonedx", "--bom-link"])["vulnerabilities"][0]["affects"][0]["ref"],
        "urn:cdx:1/1#ref%200"
    );
    assert_eq!(document(&["sarif"])["runs"][0]["results"][0]["ruleId"], ID);

    user.write("rest.json", sbom(&PURLS[1..]));
    for (file, gate, code) in
        [("sbom.json", "affected", 1), ("rest.json", "unknown", 0), ("rest.json", "not_checked", 1)]
    {
        assert_eq!(user.command(&["scan", file, "--fail-on", gate]).output().unwrap().status.code(), Some(code));
    }
}

#[test]
fn a_list_names_files_beside_it_and_a_wrong_file_is_refused() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    user.write("home/own.json", record("PYSEC-2031-2", "shelf", None).to_string());
    user.write("home/list.txt", "\u{feff}# ours\r\n\r\npysec-2031-1\r\nown.json\r\nlost.json\r\n");
    assert_eq!(column(&user.json(&["scan", "home/list.txt"])["rows"], "status"), "searched searched not_checked");
    user.write("vex.json", r#"{"statements": []}"#);
    assert!(user.refusal(&["scan", "vex.json"]).contains("looks like an OpenVEX document"));
    user.write("home/repositories.toml", "[packages]\n\"pkg:pypi/a\" = \"https://me:secret@git.invalid/a\"\n");
    let error = user.refusal(&["scan", "home/list.txt"]);
    assert!(error.contains("credential helper") && !error.contains("secret"), "{error}");
}

#[test]
fn an_ignored_finding_has_a_row_and_trips_no_gate() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    let ignored = json!({"artifact": {"name": "shelf", "purl": PURLS[0]}, "vulnerability": {"id": ID},
                         "appliedIgnoreRules": [{"reason": "no pages are served"}]});
    user.write("grype.json", json!({"matches": [], "ignoredMatches": [ignored]}).to_string());
    let rows = &user.json(&["scan", "grype.json", "--fail-on", "not_checked"])["rows"];
    assert_eq!([column(rows, "status"), column(rows, "advisory")], ["not_checked", ID]);
    let message = "the scanner was told to ignore it: no pages are served";
    assert_eq!(rows[0]["reason"], json!({"code": "ignored", "message": message}));

    let vex: Value = serde_json::from_str(&user.text(&["scan", "grype.json", "--format", "cyclonedx"])).unwrap();
    assert_eq!(vex["vulnerabilities"], json!([]));
    assert_eq!(vex["metadata"]["properties"][0]["value"], format!("{}: {ID}: {message}", PURLS[0]));
}

#[test]
fn the_text_shows_what_to_act_on_and_a_gate_heeds_severity_and_decisions() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    let mut rated = record(ID, "shelf", Some(fix));
    rated["database_specific"] = json!({"severity": "MODERATE"});
    user.write("record.json", rated.to_string());
    user.text(&["db", "import", "record.json"]);
    user.write("purls.txt", "pkg:pypi/clean@1\npkg:pypi/shelf@1.1.0\n");
    let text = user.text(&["scan", "purls.txt"]);
    assert!(text.contains("Keep page paths") && text.contains("shelf 1.1.0 to 1.2.0 closes 1"), "{text}");
    assert!(!text.contains("clean") && user.text(&["scan", "purls.txt", "--all"]).contains("clean 1"));
    assert_eq!(column(&user.json(&["scan", "purls.txt"])["rows"], "severity"), "medium -");

    let statement = json!({"vulnerability": "CVE-2031-1001", "products": ["pkg:pypi/shelf@1.1.0"], "status": "fixed"});
    // Larger than one part of an upload.
    user.write("vex.json", json!({"statements": [statement], "padding": " ".repeat(1 << 20)}).to_string());
    for (options, code) in
        [(["--min-severity", "medium"], 1), (["--min-severity", "high"], 0), (["--vex", "vex.json"], 0)]
    {
        let mut scan = user.command(&["scan", "purls.txt", "--fail-on", "not_checked"]);
        assert_eq!(scan.args(options).output().unwrap().status.code(), Some(code), "{options:?}");
    }
    assert!(user.refusal(&["scan", "purls.txt", "--vex", "record.json"]).contains("not OpenVEX or CycloneDX"));
}

#[test]
fn a_version_that_is_wrongly_called_fixed_gets_a_row() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    user.write("record.json", record(ID, "shelf", Some(fix)).to_string().replace("\"1.2.0\"", "\"1.1.0\""));
    user.text(&["db", "import", "record.json"]);
    user.write("sbom.json", sbom(&["pkg:pypi/shelf@1.1.0"]));
    assert_eq!(column(&user.json(&["scan", "sbom.json"])["rows"], "status"), "affected");
}

/// Adds a component whose repository is at the returned listener, so that its row waits until the test answers.
fn with_stalling_repository(user: &User) -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/slow.git", listener.local_addr().unwrap());
    user.write("slow.json", record("PYSEC-2031-2", "slow", None).to_string());
    user.text(&["db", "import", "slow.json"]);
    let mapping = format!("[packages]\n\"pkg:pypi/shelf\" = \"../repo\"\n\"pkg:pypi/slow\" = \"{url}\"\n");
    user.write("home/repositories.toml", mapping);
    user.write("sbom.json", sbom(&[&["pkg:pypi/slow@1"], &PURLS[..]].concat()));
    listener
}

fn refuse_clones(listener: TcpListener) {
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            _ = client.read(&mut [0; 4096]);
            _ = client.write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
        }
    });
}

/// Git may reach the test's listener. No advisory service is asked.
fn with_git(mut command: Command) -> Command {
    command.env("PATCHSLEUTH_OFFLINE", "0").env("PATCHSLEUTH_SOURCES", "none");
    command
}

#[test]
fn rows_stream_and_a_killed_run_resumes() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    let listener = with_stalling_repository(&user);
    let scan = || with_git(user.command(&["scan", "sbom.json", "--format", "jsonl"]));
    let mut first = scan().stdout(Stdio::piped()).spawn().unwrap();
    let streamed: Vec<String> =
        BufReader::new(first.stdout.take().unwrap()).lines().take(4).map(Result::unwrap).collect();
    first.kill().unwrap();
    first.wait().unwrap();

    refuse_clones(listener);
    let second = scan().output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("4 of 5 rows are done"));
    let lines: Vec<&str> = str::from_utf8(&second.stdout).unwrap().lines().collect();
    assert_eq!(lines[..4], streamed);
    assert!(lines.len() == 5 && lines[4].contains("repository_failed"), "{lines:?}");
    assert!(
        !String::from_utf8_lossy(&scan().output().unwrap().stderr).contains("resuming"),
        "a finished scan is not reused"
    );
}

#[tokio::test]
async fn a_job_is_created_once_watched_paged_and_cancelled() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    let listener = with_stalling_repository(&user);
    let host = listener.local_addr().unwrap().to_string();
    let server = Server::start(with_git(user.command(&[
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--allow",
        "repo",
        "--allow",
        &host,
    ])));
    let gateway =
        GatewayServiceClient::new(Endpoint::from_shared(server.url.clone()).unwrap().connect().await.unwrap());
    let create = async |content: &[u8]| {
        let part =
            |part: &[u8]| pb::CreateScanRequest { request_id: "a".into(), content: part.into(), ..Default::default() };
        let parts: Vec<_> = content.chunks(100).map(part).collect();
        gateway.clone().create_scan(tokio_stream::iter(parts)).await.map(|reply| reply.into_inner().scan.unwrap())
    };
    let content = std::fs::read(project.scratch().join("sbom.json")).unwrap();
    let id = create(&content).await.unwrap().id;
    assert_eq!(create(&content).await.unwrap().id, id);
    assert_eq!(create(ID.as_bytes()).await.unwrap_err().code(), Code::AlreadyExists);

    let request = pb::WatchScanRequest { id: id.clone(), page_token: String::new() };
    let (mut updates, mut watched) = (gateway.clone().watch_scan(request).await.unwrap().into_inner(), Vec::new());
    while watched.len() < 4 {
        watched.extend(updates.message().await.unwrap().unwrap().rows);
    }
    let scan =
        gateway.clone().get_scan(pb::GetScanRequest { id: id.clone() }).await.unwrap().into_inner().scan.unwrap();
    assert_eq!((scan.state(), scan.finished_rows, scan.total_rows), (pb::ScanState::Running, 4, 5));

    gateway.clone().cancel_scan(pb::CancelScanRequest { id: id.clone() }).await.unwrap();
    let mut last = None;
    while let Some(update) = updates.message().await.unwrap() {
        last = update.scan;
    }
    assert_eq!(last.unwrap().state(), pb::ScanState::Cancelled);

    let list = async |id: &str, page_token| {
        let request = pb::ListScanRowsRequest { id: id.into(), page_size: 2, page_token };
        gateway.clone().list_scan_rows(request).await.map(tonic::Response::into_inner)
    };
    let first = list(&id, String::new()).await.unwrap();
    let second = list(&id, first.next_page_token).await.unwrap();
    assert_eq!(([first.rows, second.rows].concat(), second.next_page_token), (watched, String::new()));
    assert_eq!(list(&id, "x".into()).await.unwrap_err().code(), Code::InvalidArgument);
    assert_eq!(list("../0a", String::new()).await.unwrap_err().code(), Code::NotFound);
}

#[test]
fn a_server_scans_only_the_repositories_that_it_was_allowed() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    user.write("sbom.json", sbom(&PURLS));
    let [open, closed] = [user.serve(&["--allow", "repo"]), user.serve(&[])];
    assert_eq!(user.json(&["scan", "sbom.json", "--server", &open.url]), user.json(&["scan", "sbom.json"]));
    let row = &user.json(&["scan", "sbom.json", "--server", &closed.url])["rows"][0];
    assert_eq!([&row["status"], &row["reason"]["code"]], ["not_checked", "repository_failed"]);
}

#[test]
fn a_guessed_repository_clears_nothing() {
    let (project, fix) = Project::with_fix();
    let user = User::of(&project);
    // Both records call every version affected, and link the fix in shelf's repository.
    let records = [(ID, "shelf"), ("PYSEC-2031-2", "shelf-bindings")].map(|(id, package)| {
        let mut record = record(id, package, Some(fix));
        record["affected"][0]["ranges"][0]["events"] = json!([{"introduced": "0"}]);
        record
    });
    user.write("records.json", json!(records).to_string());
    user.text(&["db", "import", "records.json", "--covers", "PyPI"]);
    user.write("home/repositories.toml", "[repositories]\n\"https://git.invalid/shelf\" = \"../repo\"\n");
    user.write("sbom.json", sbom(&["pkg:pypi/shelf@1.2.0", "pkg:pypi/shelf-bindings@1.2.0"]));
    let rows = &user.json(&["scan", "sbom.json"])["rows"];
    assert_eq!(column(rows, "status"), "fixed not_checked");
    assert_eq!(rows[1]["reason"]["code"], "unsure_repository");
}
