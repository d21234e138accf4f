//! What each format promises. The schemas and real consumers are checked by `.ci/checks/outputs.sh`.

mod consumers;
mod pages;

use std::{fs, path::Path, process::Command};

use jiff::Timestamp;
use patchsleuth_domain::*;
use patchsleuth_report::{Product, Row, cyclonedx, html, openvex, osv, patch_series, sarif};
use serde_json::json;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 5);
const FIX: CommitId = CommitId([0xab; 20]);

fn advisory() -> Advisory {
    Advisory { id: Some("CVE-2030-1000".into()), ..Advisory::default() }
}

fn finding(verdict: &str, subject: &str) -> Finding {
    serde_json::from_value(json!({
        "advisory": "CVE-2030-1000", "aliases": [], "repository": "https://git.invalid/a/b", "profile": "default",
        "verdict": verdict, "warnings": [{"code": "c", "message": subject}],
        "candidates": [{"commit": FIX, "confidence": 0.9, "subject": subject, "author": subject, "date": "2030-01-01",
                        "evidence": [], "equivalents": [], "first_releases": []}],
        "fix_set": [{"commit": FIX, "role": "fix", "subject": subject, "matched_by": []}],
        "release_lines": [{"line": subject, "state": "released", "commits": [FIX], "matched_by": [], "first_release": subject}],
        "functions": [{"path": subject, "name": subject}],
    }))
    .unwrap()
}

fn commit(message: &str, path: &str, old: &str, new: &str) -> CommitView {
    let lines =
        vec![Line { kind: LineKind::Removed, text: old.into() }, Line { kind: LineKind::Added, text: new.into() }];
    let file = FilePatch {
        path: path.into(),
        old_path: path.into(),
        change: FileChange::Modified,
        old_mode: 0o100644,
        new_mode: 0o100644,
        unread: None,
        hunks: vec![Hunk { old_offset: 0, new_offset: 0, header: "".into(), lines }],
    };
    let (author, message) = ("Zoë <z@example.invalid>".into(), message.into());
    CommitView {
        commit: FIX,
        parents: vec![],
        author,
        authored: 1_700_000_000,
        message,
        files: vec![file],
        files_left_out: 0,
    }
}

#[test]
fn only_proof_clears_a_product() {
    let advisory = advisory();
    for (status, basis, open, cyclone, level) in [
        (Status::Fixed, Basis::History, "fixed", "resolved", None),
        (Status::NotAffected, Basis::Content, "not_affected", "not_affected", None),
        (Status::Fixed, Basis::Advisory, "under_investigation", "in_triage", Some("note")),
        (Status::NotAffected, Basis::Advisory, "under_investigation", "in_triage", Some("note")),
        (Status::Unknown, Basis::Content, "under_investigation", "in_triage", Some("warning")),
        (Status::Affected, Basis::Advisory, "affected", "exploitable", Some("error")),
    ] {
        let presence = if status == Status::Fixed { Presence::FixedState } else { Presence::BelowLowerBound };
        let proved = Clearance::of(Ok(RightCode::Revision), Ok(WholeFix::Found), Ok(Explained::Named), Ok(presence));
        let clearance = proved.ok().filter(|proved| proved.status() == status && basis != Basis::Advisory);
        let check = Check { status, basis, clearance, ..Check::by_advisory(&advisory, None, "1.0", None) };
        let product =
            Product { purl: Some("pkg:npm/%40a/b@1.0".into()), bom_ref: Some("r7".into()), ..Product::default() };
        let rows = [Row { advisory: &advisory, product, check: &check, reported_as: &[], decision: None }];
        let (statement, bom) = (&openvex(&rows, NOW)["statements"][0], cyclonedx(&rows, NOW));
        assert_eq!([&statement["status"], &statement["products"][0]["@id"]], [open, "pkg:npm/%40a/b@1.0"]);
        let vulnerability = &bom["vulnerabilities"][0];
        assert_eq!([&vulnerability["analysis"]["state"], &vulnerability["affects"][0]["ref"]], [cyclone, "r7"]);
        assert_eq!(sarif(&rows)["runs"][0]["results"][0]["level"].as_str(), level);
    }
}

#[test]
fn an_osv_record_gains_a_sure_fix_once_and_loses_nothing() {
    let record = json!({
        "id": "CVE-2030-1000", "modified": "2020-01-01T00:00:00Z", "references": null, "database_specific": {"own": 1},
        "affected": [{"package": {"name": "b"}, "ranges": [{"type": "SEMVER"}], "versions": ["1"]}],
    });
    let enriched = osv(record.clone(), &finding("found", "s"), "ssh://git.invalid/a/b.git", NOW);
    assert_eq!(
        enriched["references"],
        json!([{"type": "FIX", "url": format!("https://git.invalid/a/b/commit/{FIX}")}])
    );
    let entry = &enriched["affected"][0];
    assert_eq!(entry["ranges"][1]["events"], json!([{"introduced": "0"}, {"fixed": FIX}]));
    assert_eq!((&entry["ranges"][0], &entry["versions"]), (&json!({"type": "SEMVER"}), &json!(["1"])));
    assert_eq!(
        (&enriched["database_specific"]["own"], &enriched["modified"]),
        (&json!(1), &json!("2027-01-15T08:00:00Z"))
    );
    assert_eq!(osv(enriched.clone(), &finding("found", "s"), "ssh://git.invalid/a/b.git", Timestamp::MAX), enriched);

    let unsure = osv(record.clone(), &finding("uncertain", "s"), "https://git.invalid/a/b", NOW);
    assert_eq!((&unsure["affected"], &unsure["references"]), (&record["affected"], &record["references"]));
}

#[test]
fn foreign_text_stays_text_on_the_page() {
    let markup = "<img src=x>\"";
    let advisory = Advisory { summary: markup.into(), details: markup.into(), ..advisory() };
    let check = Check::by_advisory(&advisory, None, markup, Some(markup));
    let commits = [commit(markup, markup, "é < 1 <img\n", "é <= 1 <img\n")];
    let finding = finding("found", markup);
    let page = html::page(&html::Review {
        versions: None,
        advisory: &advisory,
        finding: &finding,
        check: Some(&check),
        commits: &commits,
    });
    assert!(!page.contains("<img"));
    assert!(page.contains("+é &#60;<mark>=</mark> 1"));
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"];
    let mut git = Command::new("git");
    let done =
        git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").args(identity).args(arguments).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

#[test]
fn git_am_applies_the_series_and_no_diff_from_a_message() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("a b.c"), "one\n").unwrap();
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        git(folder, arguments);
    }
    let quoted = "Mend it\n\nFrom: someone else\n---\ndiff --git a/x b/x\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n";
    let series = [commit(quoted, "a b.c", "one\n", "two\n"), commit("Again", "a b.c", "two\n", "three")];
    fs::write(folder.join("series"), patch_series(&series, Some("unsure")).unwrap()).unwrap();
    git(folder, &["am", "series"]);
    assert_eq!(fs::read_to_string(folder.join("a b.c")).unwrap(), "three");
    assert_eq!(git(folder, &["ls-files"]), "a b.c\n");
    assert_eq!(git(folder, &["log", "-2", "--format=%an %at %s"]), "Zoë 1700000000 Again\nZoë 1700000000 Mend it\n");
}

#[test]
fn a_patch_that_would_lose_code_is_refused() {
    let unread = |path| {
        let mut commit = commit("Mend it", path, "", "");
        commit.files[0].unread = Some("binary".into());
        patch_series(&[commit], None)
    };
    assert!(unread("src/a.c").unwrap_err().0.ends_with("src/a.c is binary"));
    assert!(unread("tests/a.bin").unwrap().to_string().contains("Left out (binary): tests/a.bin"));
}
