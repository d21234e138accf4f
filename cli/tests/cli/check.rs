//! `check`, `confirm` and the report formats.

use patchsleuth_domain::CommitId;
use patchsleuth_testkit::{DESCRIPTION, Project};
use serde_json::{Value, json};

use crate::harness::User;

/// The project with its advisory in `shelf.json`, and `vague.json`, which has the same range and nothing to go by.
fn shelf() -> (Project, User, CommitId) {
    let (project, fix) = Project::with_fix();
    let user = User::of(&project);
    let ranges = json!([{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.2.0"}]}]);
    let affected = json!([{"package": {"ecosystem": "PyPI", "name": "shelf"}, "ranges": ranges}]);
    let link = json!([{"type": "FIX", "url": format!("https://git.invalid/a/shelf/commit/{fix}")}]);
    let record = json!({"id": "CVE-2023-1000", "aliases": ["PYSEC-2023-1"], "details": DESCRIPTION,
                        "affected": affected, "references": link, "credits": [{"name": "kept"}]});
    user.write("shelf.json", record.to_string());
    let affected = affected.to_string().replace("1.2.0", "9.0");
    user.write("vague.json", format!(r#"{{"id": "PYSEC-2023-1", "details": "Unspecified.", "affected": {affected}}}"#));
    (project, user, fix)
}

fn check<'a>(advisory: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["check", advisory, "--repo", "repo"], more].concat()
}

fn answer(result: &Value) -> String {
    format!("{} {}", result["status"].as_str().unwrap(), result["basis"].as_str().unwrap())
}

#[test]
fn a_version_is_judged_by_git_and_gates_the_exit_status() {
    let (_project, user, fix) = shelf();
    let affected = user.json(&check("shelf.json", &["--at", "1.1.0"]));
    assert_eq!(answer(&affected), "affected content");
    assert_eq!((&affected["upgrade_to"], &affected["fix_commits"]), (&json!("v1.2.0"), &json!([fix])));
    assert!(user.text(&check("shelf.json", &["--at", "v1.2.0"])).contains("FIXED  v1.2.0, by its history"));
    for (advisory, at, gate, code) in [
        ("shelf.json", "1.1.0", "affected", 1),
        ("shelf.json", "1.1.0", "unknown", 1),
        ("shelf.json", "main", "unknown", 0),
        ("vague.json", "main", "affected", 0),
        ("vague.json", "main", "unknown", 1),
    ] {
        let output = user.command(&check(advisory, &["--at", at, "--fail-on", gate])).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.is_empty()), (Some(code), false), "{advisory} {at} {gate}");
    }
}

#[test]
fn an_unsure_find_leaves_a_release_to_the_advisory_and_clears_nothing_in_vex() {
    let (_project, user, _) = shelf();
    assert_eq!(answer(&user.json(&check("vague.json", &["--at", "1.2.0"]))), "affected advisory");
    assert_eq!(answer(&user.json(&check("vague.json", &["--at", "9.0"]))), "fixed advisory");
    assert!(user.text(&check("vague.json", &["--at", "9.0", "--format", "openvex"])).contains("under_investigation"));
}

#[test]
fn a_folder_is_judged_by_its_code_here_and_through_a_server() {
    let (project, user, _) = shelf();
    let server = User::in_folder(project.scratch(), "server").serve(&["--allow", "repo"]);
    std::fs::create_dir_all(project.scratch().join("app/third_party")).unwrap();
    assert_eq!(user.json(&check("shelf.json", &["--dir", "app"]))["status"], "unknown");
    for (tag, expected) in [("v1.1.0", "affected content"), ("v1.2.0", "fixed content")] {
        let code = project.git(&["show", &format!("{tag}:src/pages.py")]).replace('\n', "\r\n");
        let utf16: Vec<u8> = format!("\u{feff}{code}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (content, more) in [(utf16, &[][..]), (code.into_bytes(), &["--server", &server.url])] {
            user.write("app/third_party/pages.py", content);
            assert_eq!(answer(&user.json(&check("shelf.json", &[&["--dir", "app"], more].concat()))), expected);
        }
    }
    // A purl without a version would clear every version.
    assert!(!user.text(&check("shelf.json", &["--dir", "app", "--format", "openvex"])).contains("pkg:"));
}

#[test]
fn bad_targets_and_options_are_refused() {
    let (_project, user, _) = shelf();
    for (more, cause) in [
        (&[][..], "--at"),
        (&["--at", "nowhere"], "nowhere"),
        (&["--dir", "absent"], "absent"),
        (&["--at", "main", "--fix", "0123456789"], "0123456789"),
        (&["--at", "main", "--package", "other"], "other"),
        (&["--at", "main", "--format", "openvex", "--product", "shelf"], "purl"),
        (&["--at", "main", "--format", "openvex", "--product", "pkg:pypi/shelf"], "every version"),
        (&["--at", "1.2.0", "--format", "openvex", "--product", "pkg:pypi/shelf@1.0.0"], "1.2.0 was checked"),
        (&["--at", "main", "--confirmed", "absent.jsonl"], "absent.jsonl"),
    ] {
        let error = user.refusal(&check("shelf.json", more));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_confirmed_fix_is_honoured_under_any_alias_until_it_is_forgotten() {
    let (_project, user, fix) = shelf();
    let main = || answer(&user.json(&check("vague.json", &["--at", "main"])));
    user.text(&["confirm", "shelf.json", "v1.1.0", "--repo", "repo"]);
    user.text(&["confirm", "shelf.json", &fix.short(), "--repo", "repo"]);
    assert_eq!(main(), "fixed history");
    let file = user.home.join("confirmed.jsonl");
    let cases = patchsleuth_evaluation::read_cases(&std::fs::read(&file).unwrap()).unwrap();
    assert!(cases.len() == 1 && cases[0].is_fix(fix) && cases[0].references.is_empty(), "{cases:?}");
    user.text(&["confirm", "vague.json", "--forget"]);
    assert_eq!(main(), "unknown advisory");

    std::fs::write(&file, "{\"id\": ").unwrap();
    assert!(user.refusal(&["confirm", "shelf.json", "main", "--repo", "repo"]).contains("confirmed.jsonl"));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "{\"id\": ");
}

#[test]
fn a_fix_is_named_as_git_would_name_it() {
    let (project, user, _) = shelf();
    let fix_commits =
        |name: &str| user.json(&check("vague.json", &["--at", "main", "--fix", name]))["fix_commits"].take();
    for name in ["main~1", "v1.2.0^", "refs/heads/main^0"] {
        let (hash, named) = (project.resolve(name).to_string(), fix_commits(name));
        assert_eq!(named[0], hash, "{name}");
        assert_eq!(named, fix_commits(&hash), "{name}");
    }
    assert!(user.refusal(&check("vague.json", &["--at", "main", "--fix", "main~99"])).contains("main~99"));
}

#[test]
fn every_format_comes_from_the_gateway() {
    let (project, user, fix) = shelf();
    project.git(&["remote", "add", "origin", "https://me:secret@git.invalid/a/shelf.git"]);
    let server = user.serve(&["--allow", "repo"]);
    let write = |command: &[&str], format| {
        user.text(&[command, &["shelf.json", "--repo", "repo", "--format", format]].concat())
    };
    let parsed = |command: &[&str], format| serde_json::from_str::<Value>(&write(command, format)).unwrap();
    let (find, old) = (["find", "--server", &server.url], ["check", "--at", "1.1.0", "--server", &server.url]);

    let record = parsed(&["find"], "osv");
    let events = json!([{"introduced": "0"}, {"fixed": fix}]);
    let range = json!({"type": "GIT", "repo": "https://git.invalid/a/shelf", "events": events});
    assert_eq!((&record["affected"][0]["ranges"][1], &record["credits"][0]["name"]), (&range, &json!("kept")));
    let statement = &parsed(&find, "openvex")["statements"][0];
    assert_eq!([&statement["status"], &statement["products"][0]["@id"]], ["fixed", "pkg:pypi/shelf@1.2.0"]);
    assert_eq!(parsed(&old, "cyclonedx")["vulnerabilities"][0]["analysis"]["state"], "exploitable");
    let place = &parsed(&old, "sarif")["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "src/pages.py");
    let page = write(&old, "html");
    assert!(["<b>affected</b>", "<svg", "is_relative_to"].iter().all(|part| page.contains(part)), "{page}");

    user.write("series", write(&find, "patch"));
    project.git(&["switch", "--quiet", "--create", "patched", "v1.0.0"]);
    project.git(&["am", "../series"]);
    assert_eq!(user.json(&check("shelf.json", &["--at", "patched"]))["status"], "fixed");
}

#[test]
fn a_linked_fix_that_shipped_and_was_then_reverted_clears_no_later_release() {
    let (project, user, fix) = shelf();
    project.git(&["revert", "--no-edit", &fix.to_string()]);
    project.release("1.3.0");
    let statuses = ["1.2.0", "1.3.0"].map(|at| answer(&user.json(&check("shelf.json", &["--at", at]))));
    assert_eq!(statuses, ["fixed history", "affected content"]);
}

#[test]
fn versions_gives_ranges_and_publishes_no_guess() {
    let (_project, user, _) = shelf();
    let versions = |format: &'static str| ["versions", "shelf.json", "--repo", "repo", "--format", format];
    let all = user.json(&versions("json")[..4]);
    let of =
        |tag: &str| all["releases"].as_array().unwrap().iter().find(|release| release["tag"] == tag).unwrap().clone();
    assert_eq!([&of("v1.1.0")["status"], &of("v1.2.0")["status"]], ["affected", "fixed"]);
    assert!(all["introduced_by"]["commit"].is_string());
    assert!(user.text(&versions("text")).contains("RELEASES"));
    assert!(user.text(&versions("html")).contains("title=\"v1.1.0: affected\""));
    let record: Value = serde_json::from_str(&user.text(&versions("osv"))).unwrap();
    assert_eq!(record["affected"][0]["ranges"][1]["events"][0], json!({"introduced": "0"}));
    assert_eq!(
        record["database_specific"]["patchsleuth"]["releases"].as_array().unwrap().last().unwrap()["likely"],
        "fixed"
    );
}

#[cfg(unix)]
#[test]
fn a_link_that_leaves_the_folder_is_never_passed_over() {
    let (project, user, fix) = shelf();
    let (folder, fix) = (project.path(), fix.to_string());
    let ask = || user.json(&check("shelf.json", &["--fix", &fix, "--dir", folder.to_str().unwrap()]));
    assert_eq!(ask()["status"], "fixed");
    std::os::unix::fs::symlink(project.scratch(), folder.join("vendor")).unwrap();
    let linked = ask();
    assert_eq!(
        [&linked["status"], &linked["likely"], &linked["doubts"][0]["code"]],
        ["unknown", "fixed", "code_unread"]
    );
}
