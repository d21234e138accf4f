//! Advisories by id, the offline database and the way to a repository.

use patchsleuth_domain::CommitId;
use patchsleuth_testkit::{DESCRIPTION, Project};
use serde_json::{Value, json};

use crate::harness::User;

pub const ID: &str = "PYSEC-2031-1";

pub fn record(id: &str, package: &str, fix: Option<CommitId>) -> Value {
    let versions = json!({"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.2.0"}]});
    let link = fix.map(|fix| json!({"type": "FIX", "url": format!("https://git.invalid/shelf.git/commit/{fix}")}));
    json!({"id": id, "aliases": [id.replace("PYSEC-2031-", "CVE-2031-100")], "details": DESCRIPTION,
           "affected": [{"package": {"ecosystem": "PyPI", "name": package}, "ranges": [versions]}],
           "references": Vec::from_iter(link)})
}

/// A user whose database has [`ID`], and whose mapping file sends its package to the project.
pub fn prepared(project: &Project, fix: CommitId) -> User {
    let user = User::of(project);
    user.write("record.json", record(ID, "shelf", Some(fix)).to_string());
    assert_eq!(user.json(&["db", "import", "record.json", "--covers", "PyPI"])["imported"], 1);
    user.write("home/repositories.toml", "[packages]\n\"pkg:pypi/shelf\" = \"../repo\"\n");
    user
}

#[test]
fn an_id_alone_is_enough() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    let output = user.command(&["find", "cve-2031-1001", "--format", "json"]).output().unwrap();
    let finding: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(finding["advisory"], "CVE-2031-1001");
    assert_eq!(finding["candidates"][0]["commit"], fix.to_string());
    assert!(String::from_utf8_lossy(&output.stderr).contains("repo (the mapping file names it)"));
    assert_eq!(user.json(&["check", ID, "--at", "1.1.0"])["status"], "affected");

    assert!(user.refusal(&["find", "CVE-2031-9999"]).contains("db import"));
    assert!(user.refusal(&["find", "--description", DESCRIPTION]).contains("--repo"));
    assert_eq!(user.json(&["db", "status"])["ecosystems"], json!({"PyPI": 1}));
}

#[test]
fn a_file_is_taken_as_it_is_unless_a_merge_is_asked_for() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    user.write("own.json", json!({"id": "CVE-2031-1001", "details": "Our own words."}).to_string());
    let alone = user.json(&["advisory", "own.json"]);
    assert_eq!([&alone["aliases"], &alone["fixed_versions"]], [&json!([]); 2]);
    let merged = user.json(&["advisory", "own.json", "--merge"]);
    assert_eq!([&merged["aliases"], &merged["fixed_versions"]], [&json!([ID]), &json!(["1.2.0"])]);
    assert_eq!(merged["details"], "Our own words.");
    assert!(user.text(&["advisory", ID]).contains("PyPI shelf: introduced 0, fixed 1.2.0"));

    user.write("two.json", json!([record(ID, "a", None), record("PYSEC-2031-2", "b", None)]).to_string());
    assert!(user.refusal(&["advisory", "two.json"]).contains("--select"));
    assert_eq!(user.json(&["advisory", "two.json", "--select", "cve-2031-1002"])["id"], "PYSEC-2031-2");
    user.write("sbom.json", r#"{"bomFormat": "CycloneDX"}"#);
    assert!(user.refusal(&["advisory", "sbom.json"]).contains("looks like a CycloneDX SBOM"));
}

#[test]
fn a_tag_prefix_picks_the_packages_releases() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    project.git(&["tag", "web-1.1.0", "v1.2.0"]);
    project.git(&["tag", "web-1.3.0", "main"]);
    let mapping = "[packages]\n\"pkg:pypi/shelf\" = { repository = \"../repo\", tag_prefix = \"web-\" }\n";
    user.write("home/repositories.toml", mapping);
    assert_eq!(user.json(&["check", ID, "--at", "1.1.0"])["commit"], project.resolve("web-1.1.0").to_string());
}

#[test]
fn offline_a_server_beyond_loopback_is_refused() {
    let project = Project::default();
    // Not a loopback address, yet a connection to it would reach this test's own listener and nothing else.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("0.0.0.0:{}", listener.local_addr().unwrap().port());
    assert!(User::of(&project).refusal(&["advisory", ID, "--server", &server]).contains("loopback"));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}
