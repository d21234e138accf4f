use std::path::PathBuf;

use patchsleuth_testkit::{DESCRIPTION, Project};
use serde_json::json;

use crate::harness::User;

const FIND: &[&str] = &["find", "--repo", "repo", "--description", DESCRIPTION];

#[test]
fn a_description_leads_to_the_fix_and_its_release() {
    let (project, fix) = Project::with_fix();
    let user = User::of(&project);
    let finding = user.json(FIND);
    assert_eq!(finding["candidates"][0]["commit"], fix.to_string());
    assert_eq!(finding["candidates"][0]["first_releases"], json!(["v1.2.0"]));
    assert_eq!(finding["fix_set"][0]["role"], "fix");
    assert!(user.text(FIND).contains("Keep page paths inside the root directory"));
}

#[test]
fn osv_reads_the_same_as_json_or_yaml_from_a_file_or_stdin() {
    let (project, fix) = Project::with_fix();
    let user = User::of(&project);
    let record = json!({"id": "CVE-2023-1000", "modified": "2023-04-01T00:00:00Z", "details": DESCRIPTION});
    user.write("a.json", record.to_string());
    user.write(
        "a.yaml",
        format!("id: CVE-2023-1000\nmodified: 2023-04-01T00:00:00Z\ndetails: {}\n", json!(DESCRIPTION)),
    );
    let expected = user.text(&["find", "a.json", "--repo", "repo"]);
    assert!(expected.contains(&fix.short()));
    assert_eq!(user.text(&["find", "a.yaml", "--repo", "repo"]), expected);
    assert_eq!(user.text_given(record.to_string().as_bytes(), &["find", "-", "--repo", "repo"]), expected);
}

#[test]
fn the_papers_profile_warns_when_it_has_no_dates() {
    let (project, _) = Project::with_fix();
    let user = User::of(&project);
    let undated = user.json(&[FIND, &["--profile", "paper"]].concat());
    let dated = user.json(&[FIND, &["--profile", "paper", "--published", "2023-03-01"]].concat());
    let warns = |finding: &serde_json::Value| {
        finding["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == "no_dates")
    };
    assert!(warns(&undated) && !warns(&dated));
}

#[test]
fn explain_names_the_winner_that_a_commit_lost_to() {
    let (project, fix) = Project::with_fix();
    let user = User::of(&project);
    user.write("advisory.txt", DESCRIPTION);
    let chore = project.resolve("v1.2.0~2").to_string();
    let explanation = user.json(&["explain", "advisory.txt", &chore, "--repo", "repo"]);
    assert_eq!(explanation["candidate"]["commit"], chore);
    assert_eq!(explanation["rival"]["commit"], fix.to_string());
    let decisive = &explanation["factors"][0];
    assert!(decisive["rival"].as_f64() > decisive["candidate"].as_f64());
}

#[test]
fn a_url_is_cloned_then_fetched_and_can_be_freed() {
    let (project, _) = Project::with_fix();
    let (user, url) = (User::of(&project), format!("file://{}", project.path().display()));
    let commits = |staleness: &str| {
        user.text(&["index", "--repo", &url, "--max-staleness", staleness]);
        user.json(&["cache", "list"])["repositories"][0]["commits"].as_u64().unwrap()
    };
    let before = commits("3600");
    project.chores("later");
    assert_eq!((commits("3600"), commits("0")), (before, before + 3));
    user.text(&["cache", "remove", &url]);
    assert_eq!(user.json(&["cache", "list"])["repositories"], json!([]));
}

#[test]
fn bad_input_gets_one_line_that_names_the_cause() {
    let (project, _) = Project::with_fix();
    let user = User::of(&project);
    user.write("broken.json", "{\"id\": ");
    for (arguments, cause) in [
        (&["find", "--repo", "nowhere", "--description", "a flaw"][..], "nowhere"),
        (&["find", "--repo", ".", "--description", "a flaw"], "not a git repository"),
        (&["find", "--repo", "repo"], "--description"),
        (&["find", "--repo", "repo", "--description", "a flaw", "--published", "soon"], "soon"),
        (&["find", "--repo", "repo", "--description", "a flaw", "--fix", "abcdef12"], "abcdef12"),
        (&["find", "--repo", "repo", "broken.json"], "broken.json"),
        (&["find", "--repo", "https://example.invalid/a/b", "--description", "a flaw"], "offline"),
    ] {
        let error = user.refusal(arguments);
        assert!(error.to_lowercase().contains(cause), "{arguments:?}: {error}");
    }
}

#[test]
fn a_commit_message_cannot_drive_the_terminal() {
    let project = Project::default();
    project.commit("Start", &[("a.py", "a = 1\n")]);
    project.commit("Fix overflow \u{1b}[2J\u{202e} in parser", &[("a.py", "a = 2\n")]);
    let page = User::of(&project).text(&["find", "--repo", "repo", "--description", "overflow in the parser"]);
    assert!(page.contains("Fix overflow") && !page.contains(['\u{1b}', '\u{202e}']));
}

fn index_file(user: &User, extension: &str) -> Option<PathBuf> {
    let stores = user.home.join("repositories").read_dir().unwrap().flatten();
    let files = stores.filter_map(|store| store.path().join("index").read_dir().ok()).flatten().flatten();
    files.map(|file| file.path()).find(|path| path.extension().is_some_and(|end| end == extension))
}

#[test]
fn a_running_server_builds_lost_files_again() {
    let (project, _) = Project::with_fix();
    let user = User::of(&project);
    let server = user.serve(&["--allow", &project.scratch().join("repo").to_string_lossy()]);
    let index = ["index", "--repo", "repo", "--server", &server.url];
    user.text(&index);
    for extension in ["segment", "generation"] {
        std::fs::remove_file(index_file(&user, extension).unwrap()).unwrap();
        user.text(&index);
        assert!(index_file(&user, extension).is_some(), "{extension}");
    }
}

#[test]
fn a_damaged_generation_is_built_again() {
    let (project, _) = Project::with_fix();
    let user = User::of(&project);
    let expected = user.text(FIND);
    let generation = index_file(&user, "generation").unwrap();
    let mut bytes = std::fs::read(&generation).unwrap();
    let quarter = bytes.len() / 4;
    bytes[quarter..2 * quarter].fill(0xff);
    std::fs::write(&generation, bytes).unwrap();
    assert_eq!(user.text(FIND), expected);
}
