//! `tests/v1` has files as users of release 0.1 keep them. Change the code to suit them, and never the samples.

use patchsleuth_testkit::{DESCRIPTION, Project};

use crate::harness::{Server, User};

#[test]
fn settings_and_tokens_of_version_1_are_obeyed() {
    let (project, _) = Project::with_fix();
    let user = User::of(&project);
    user.write("config.toml", include_str!("../v1/config.toml"));
    user.write("tokens.toml", include_str!("../v1/tokens.toml"));
    user.write("large.txt", "word ".repeat(209_715));
    let server = Server::start(user.command(&["serve", "--config", "config.toml"]));
    let described = ["--description", DESCRIPTION];
    for (secret, repository, advisory, answer) in [
        ("third", "repo", &described[..], "FOUND"),
        ("third", "https://other.invalid/a", &described, "the server is not allowed"),
        ("third", "repo", &["large.txt"], "over the limit of 1 MiB"),
        ("fourth", "repo", &described, "does not know this token"),
        ("first", "repo", &described, "this token is not allowed"),
        ("second", "https://git.invalid/acme/a", &described, "has not been cloned"),
        ("first", "repo", &described, "the token scanner is over its rate limit"),
    ] {
        let mut find = user.command(&[&["find", "--server", &server.url, "--repo", repository], advisory].concat());
        let output = find.env("PATCHSLEUTH_TOKEN", secret).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains(answer), "{answer}: {said}");
    }
}

#[test]
fn every_setting_of_version_1_is_known() {
    let project = Project::default();
    let user = User::of(&project);
    // A table is no value for any setting, and a key is looked up before its value is.
    for key in include_str!("../v1/settings.txt").lines() {
        user.write("config.toml", format!("[{key}]"));
        assert!(user.refusal(&["serve", "--check", "--config", "config.toml"]).contains("needs a string"), "{key}");
    }
}

#[test]
fn confirmed_fixes_of_version_1_apply_and_outlast_a_change() {
    let sample = include_str!("../v1/confirmed.jsonl");
    let (project, _) = Project::with_fix();
    let user = User::of(&project);
    user.write("ours.jsonl", sample);
    let find = ["find", "CVE-2031-1000", "--description", DESCRIPTION, "--repo", "repo", "--confirmed", "ours.jsonl"];
    assert!(user.text(&find).contains("the confirmed fix 816887e140d9 is on no branch or tag"));

    // No source has this id.
    user.text(&["confirm", "PYSEC-2031-2", "--forget", "--confirmed", "ours.jsonl"]);
    let kept = std::fs::read_to_string(project.scratch().join("ours.jsonl")).unwrap();
    assert_eq!(Vec::from_iter(kept.lines()), Vec::from_iter(sample.lines().take(1)));
}
