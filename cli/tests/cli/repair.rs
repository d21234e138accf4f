//! `repair`, by porting.

use patchsleuth_testkit::Project;
use serde_json::Value;

use crate::harness::User;

const PAGE: &str = "name=$1\nroot=pages\necho \"reading from the shelf\" >&2\necho \"$root/$name\"\n";
const TEST: &str = "! sh src/page.sh ../key\n";
const SAMPLE: &str = "\0a crafted file that the fix's test reads\0";

fn fixed(page: &str) -> String {
    page.replace("root=", "case $name in *..*) exit 1;; esac\nroot=")
}

/// The branch `old` has the flaw, and the tag `fix` mends it on `main`, beside a line that differs.
fn project(old: &str) -> Project {
    let project = Project::default();
    project.commit("Start", &[("src/page.sh", old), ("CHANGELOG.md", "# 1.0\n")]);
    project.release("1.0.0");
    project.git(&["branch", "old"]);
    project.commit("Rework", &[("src/page.sh", PAGE), ("CHANGELOG.md", "# Next\n")]);
    let page = fixed(PAGE);
    let files = [("src/page.sh", &*page), ("CHANGELOG.md", "# 2\n"), ("tests/up.sh", TEST), ("tests/a b.png", SAMPLE)];
    project.commit("Refuse names that climb", &files);
    project.git(&["tag", "fix"]);
    project
}

fn old_page() -> String {
    PAGE.replace("root=pages", "root=texts")
}

fn arguments<'a>(options: &[&'a str]) -> Vec<&'a str> {
    let usual = ["repair", "--repo=repo", "--description=path traversal", "--at=1.0.0", "--output=fix.patch"];
    [&usual, options].concat()
}

fn repair(project: &Project, options: &[&str]) -> Value {
    let _ = std::fs::remove_file(project.scratch().join("fix.patch"));
    let report = User::of(project).json(&arguments(options));
    assert_eq!(project.scratch().join("fix.patch").exists(), report["status"] != "failed", "{report}");
    report
}

fn applied(project: &Project, path: &str) -> String {
    project.git(&["checkout", "--quiet", "--detach", "v1.0.0"]);
    project.git(&["am", "--keep-cr", "../fix.patch"]);
    std::fs::read_to_string(project.path().join(path)).unwrap()
}

#[test]
fn the_patch_applies_with_git_am_and_the_tree_is_untouched() {
    for old in [old_page(), old_page().replace('\n', "\r\n")] {
        let project = project(&old);
        let state =
            || [project.git(&["status", "--porcelain"]), project.git(&["count-objects"]), project.git(&["show-ref"])];
        let before = state();
        let report = repair(&project, &["--fix=fix"]);
        assert_eq!((&report["status"], &report["code"]), (&"unverified".into(), &"not_tested".into()));
        assert_eq!(report["warnings"].to_string().contains("--keep-cr"), old.contains('\r'));
        assert_eq!(state(), before);
        assert_eq!(applied(&project, "src/page.sh").replace('\r', ""), fixed(&old_page()));
        assert_eq!(applied(&project, "tests/a b.png"), SAMPLE);
        assert_eq!(applied(&project, "CHANGELOG.md"), "# 1.0\n");
        assert!(project.git(&["log", "-1", "--format=%B"]).starts_with("Refuse names that climb\n\n(cherry picked"));
    }
}

#[test]
fn a_follow_up_is_ported_too_unless_the_port_is_exact() {
    let project = project(&old_page());
    let wider = |page: &str| fixed(page).replace("*..*", "*..*|/*");
    project.commit(
        &format!("Refuse absolute names too\n\nMissed in {}.", project.resolve("fix")),
        &[("src/page.sh", &wider(PAGE))],
    );
    assert_eq!(repair(&project, &["--fix=fix", "--exact"])["commits"].as_array().unwrap().len(), 1);
    repair(&project, &["--fix=fix"]);
    assert_eq!(applied(&project, "src/page.sh"), wider(&old_page()));
}

#[test]
fn a_backport_is_used_where_the_original_does_not_port() {
    let old = "printf '%s' \"texts/$1\"\n";
    let project = project(old);
    let report = repair(&project, &["--fix=fix"]);
    assert_eq!(report["code"], "conflict");
    assert!(User::of(&project).text(&arguments(&["--fix=fix"])).contains("| +case $name in"));
    let gated = User::of(&project).command(&arguments(&["--fix=fix", "--fail-on=failed"])).output().unwrap();
    assert_eq!(gated.status.code(), Some(1));

    project.git(&["checkout", "--quiet", "old"]);
    let mended = format!("case $1 in *..*) exit 1;; esac\n{old}");
    let message = format!("Refuse names that climb\n\n(cherry picked from commit {})", project.resolve("fix"));
    let backport = project.commit(&message, &[("src/page.sh", &mended)]);
    project.release("1.0.1");
    project.git(&["checkout", "--quiet", "main"]);
    assert_eq!(repair(&project, &["--fix=fix"])["commits"][0]["commit"], backport.to_string());
    assert_eq!(applied(&project, "src/page.sh"), mended);
}

#[test]
fn nothing_is_written_without_a_fix_or_a_flaw() {
    let project = project(PAGE);
    let user = User::of(&project);
    let ask = |options: &[&str]| user.json(&[&["repair", "--repo=repo", "--output=fix.patch"], options].concat());
    user.write("fix.patch", "kept");
    assert_eq!(ask(&["--description=A heap overflow in the GIF decoder", "--at=old"])["status"], "failed");
    assert_eq!(ask(&["--description=path traversal", "--at=main", "--fix=fix"])["code"], "already_fixed");
    assert_eq!(std::fs::read(project.scratch().join("fix.patch")).unwrap(), b"kept");
}

#[test]
fn a_new_test_that_the_command_names_runs_without_the_fix_too() {
    let project = project(&old_page());
    project.commit("Check", &[("src/page.sh", &(fixed(PAGE) + "exit 0\n")), ("qa/idle.sh", "exit 0\n")]);
    let options = ["--fix=main", "--exact", "--no-sandbox", "--test=test -f qa/idle.sh"];
    assert_eq!(repair(&project, &options)["code"], "passes_without_fix");
}

#[test]
fn slips_in_paths_are_not_passed_over() {
    let project = project(&old_page());
    let report = repair(&project, &["--fix=fix", "--exclude=./tests/", "--exclude=tset"]);
    assert!(report["warnings"].to_string().contains("nothing in tset"), "{report}");
    assert!(!std::fs::read_to_string(project.scratch().join("fix.patch")).unwrap().contains("tests/"));
    let refusal =
        User::of(&project).refusal(&["repair", "./fix.patch", "--repo=repo", "--at=old", "--output=fix.patch"]);
    assert!(refusal.contains("overwrite the advisory"), "{refusal}");
}

#[test]
fn the_test_decides_the_status() {
    let project = project(&old_page());
    for (test, status, code) in [
        ("sh tests/up.sh", "verified", "tests_pass"),
        // The run without the fix has the test and its data, or any test would fail there.
        ("test -f tests/up.sh -a -f 'tests/a b.png'", "unverified", "passes_without_fix"),
        ("no-such-program", "unverified", "test_not_run"),
        ("false", "failed", "tests_fail"),
        ("yes", "failed", "test_stopped"),
    ] {
        let report = repair(&project, &["--fix=fix", "--no-sandbox", "--sandbox-output=1", "--test", test]);
        assert_eq!((&report["status"], &report["code"]), (&status.into(), &code.into()), "{test}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_tests_verify_a_port() {
    let report = repair(&project(&old_page()), &["--fix=fix", "--test=sh tests/up.sh"]);
    assert_eq!((&report["status"], &report["runs"][1]["sandboxed"]), (&"verified".into(), &true.into()));
}

#[test]
fn an_interrupted_repair_leaves_nothing_behind() {
    let project = project(&old_page());
    let temporary = project.scratch().join("tmp");
    std::fs::create_dir(&temporary).unwrap();
    let test = "--test=kill -TERM $PPID; sleep 30";
    let mut command = User::of(&project).command(&arguments(&["--fix=fix", "--no-sandbox", test]));
    let output = command.env("TMPDIR", &temporary).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"), "{output:?}");
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}

#[test]
fn without_a_sandbox_it_refuses() {
    let project = project(&old_page());
    let mut command = User::of(&project).command(&arguments(&["--fix=fix", "--test=true"]));
    let output = command.env("PATH", project.scratch()).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--no-sandbox"));
    assert!(!project.scratch().join("fix.patch").exists());
}

#[test]
fn a_server_runs_commands_only_if_told_to_and_streams_its_steps() {
    let project = project(&old_page());
    let user = User::of(&project);
    let ask = |options: &[&str]| {
        let server = user.serve(&[&["--allow=repo", "--no-sandbox"], options].concat());
        let asked = arguments(&["--fix=fix", "--test=sh tests/up.sh", "--server", &server.url]);
        let output = user.command(&asked).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let (status, refusal) = ask(&[]);
    assert!(status == Some(2) && refusal.contains("--allow-commands"), "{refusal}");
    let (status, steps) = ask(&["--allow-commands"]);
    assert!(status == Some(0) && steps.ends_with("test without the fix\nrunning the test with the fix\n"), "{steps}");
}

const SERVE: &str = "int serve(char *name) {\n    log_request(name);\n    return open_page(name);\n}\n";
const CLIMBS: &str = "int climbs(char *name) { return name[0] == '.'; }\n";

fn guarded() -> String {
    SERVE.replace("    return", "    if (climbs(name)) return -1;\n    return")
}

#[test]
fn a_test_that_needs_the_fix_s_own_function_verifies_nothing() {
    let project = Project::default();
    project.commit("Start", &[("serve.c", SERVE)]);
    project.release("1.0.0");
    let test = "grep -q climbs serve.c\n";
    project.commit("Refuse names that climb", &[("serve.c", &(CLIMBS.to_owned() + &guarded())), ("tests/up.sh", test)]);
    let report = repair(&project, &["--fix=main", "--no-sandbox", "--test=sh tests/up.sh"]);
    assert_eq!((&report["status"], &report["code"]), (&"unverified".into(), &"test_needs_fix".into()));
}

#[test]
fn the_commit_that_adds_a_missing_name_is_ported_first_unless_the_port_is_exact() {
    let project = Project::default();
    project.commit("Start", &[("serve.c", SERVE), ("names.h", "#pragma once\n")]);
    project.release("1.0.0");
    let helper = project.commit("Add a helper", &[("names.h", &format!("#pragma once\n{CLIMBS}"))]);
    project.commit("Refuse names that climb", &[("serve.c", &guarded())]);
    let exact = repair(&project, &["--fix=main", "--exact"]);
    assert!(exact["code"] == "conflict" && exact["warnings"].to_string().contains(&helper.short()), "{exact}");
    assert_eq!(repair(&project, &["--fix=main"])["commits"][0]["commit"], helper.to_string());
    assert!(applied(&project, "names.h").contains(CLIMBS));
}
