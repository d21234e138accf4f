//! `find` with a model, played by a scripted server.

use patchsleuth_domain::CommitId;
use patchsleuth_testkit::{
    DESCRIPTION, Project,
    scripted_model::{Cue, ScriptedModel},
};
use serde_json::{Value, json};

use crate::harness::User;

/// The advisory names its fix, so the ranker is sure whatever its model.
fn sure(user: &User, fix: CommitId) -> Vec<&'static str> {
    let references = [json!({"type": "FIX", "url": format!("https://example.invalid/shelf/commit/{fix}")})];
    let record =
        json!({"id": "TEST-1", "modified": "2023-03-01T00:00:00Z", "details": DESCRIPTION, "references": references});
    user.write("sure.json", record.to_string());
    vec!["find", "sure.json", "--repo", "repo"]
}

const VAGUE: &[&str] = &["find", "--repo", "repo", "--description", "A counter can be wrong."];

fn with_model<'a>(command: &[&'a str], model: &'a ScriptedModel, more: &[&'a str]) -> Vec<&'a str> {
    [command, &["--model", "scripted", "--model-url", model.url()], more].concat()
}

fn read(commit: CommitId) -> Cue {
    Cue::call("read_commit", json!({"commit_id": commit.short()}))
}

fn submit(commit: CommitId) -> Cue {
    Cue::call("submit_answer", json!({"commit_ids": [commit.short()], "reasoning": "It checks the path."}))
}

fn codes(finding: &Value) -> Vec<&str> {
    finding["warnings"].as_array().unwrap().iter().filter_map(|warning| warning["code"].as_str()).collect()
}

#[test]
fn an_unsure_find_takes_the_pick_but_stays_uncertain_and_can_be_replayed() {
    let (project, fix) = Project::with_fix();
    let (user, model) = (User::of(&project), ScriptedModel::start([read(fix), submit(fix)]));
    let options = ["--top", "1", "--trace", "trace.json", "--model-prices", "1000,2000", "--model-context", "9000"];
    let finding = user.json(&with_model(VAGUE, &model, &options));
    assert_eq!((&finding["verdict"], &finding["candidates"][0]["commit"]), (&json!("uncertain"), &json!(fix)));
    assert_eq!((finding["candidates"].as_array().unwrap().len(), &finding["fix_set"][0]["commit"]), (1, &json!(fix)));
    assert_eq!((&finding["agent"]["inspected"], &finding["agent"]["usage"]["cost"]), (&json!([fix]), &json!(0.24)));
    assert!(model.received()[0].last_text().lines().count() > 1);
    assert!(model.received()[1].last_text().contains("is_relative_to"));

    assert_eq!(user.json(&[VAGUE, &["--top", "1", "--replay", "trace.json"]].concat()), finding);
    let page = user.text(&[VAGUE, &["--replay", "trace.json"]].concat());
    assert!(page.contains("picked by scripted: It checks the path.") && page.contains("tokens 200 in"), "{page}");
    assert!(
        codes(&user.json(&[VAGUE, &["--replay", "trace.json", "--agent-list", "1"]].concat()))
            .contains(&"agent_failed")
    );
    assert_eq!(model.received().len(), 2);
}

#[test]
fn the_model_is_asked_only_when_the_mode_says_so() {
    let (project, fix) = Project::with_fix();
    let (user, model) = (User::of(&project), ScriptedModel::start([submit(fix)]));
    let sure = sure(&user, fix);
    assert_eq!(user.json(&with_model(&sure, &model, &[]))["verdict"], "found");
    user.json(&with_model(VAGUE, &model, &["--agent", "never"]));
    user.json(&with_model(VAGUE, &model, &["--agent", "always", "--fix", "HEAD"]));
    let unnamed = user.command(VAGUE).env("OPENAI_BASE_URL", model.url()).env("OPENAI_API_KEY", "k").output().unwrap();
    assert!(unnamed.status.success() && model.received().is_empty());
    let finding = user.json(&with_model(&sure, &model, &["--agent", "always"]));
    assert_eq!((&finding["verdict"], &finding["agent"]["answer"]), (&json!("found"), &json!("picked")));
}

#[test]
fn a_failing_server_leaves_the_ranker_s_answer_and_never_the_key() {
    const KEY: &str = "sk-0123456789abcdef";
    let (project, _) = Project::with_fix();
    let (user, model) = (User::of(&project), ScriptedModel::start([Cue::http(401, format!("bad key {KEY}"))]));
    let mut command = user.command(&[VAGUE, &["--format", "json", "--trace", "trace.json"]].concat());
    let variables = [("OPENAI_MODEL", "scripted"), ("OPENAI_BASE_URL", model.url()), ("OPENAI_API_KEY", KEY)];
    let output = command.envs(variables).output().unwrap();
    let finding: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && codes(&finding).contains(&"agent_failed"));
    assert_eq!(finding["candidates"], user.json(VAGUE)["candidates"]);
    let trace = std::fs::read(project.scratch().join("trace.json")).unwrap();
    assert!(model.received()[0].head.contains(KEY));
    assert!(!String::from_utf8([output.stdout, output.stderr, trace].concat()).unwrap().contains(KEY));
}

#[test]
fn a_server_s_model_chooses_among_the_caller_s_candidates_as_in_the_paper() {
    let (project, fix) = Project::with_fix();
    let (first, last) = (project.resolve("v1.0.0"), project.resolve("HEAD"));
    let answer = Cue::call("submit_answer", json!({"commit_id": fix.short(), "reasoning": ""}));
    let model = ScriptedModel::start([Cue::call("list_candidates", "{}"), read(last), answer]);
    let user = User::of(&project);
    let server = user.serve(&with_model(&["--allow", "."], &model, &[]));
    let given = format!("v1.0.0,{},main,{first}", fix.short());
    let options =
        ["--server", &server.url, "--profile", "paper", "--candidate", &given, "--agent-without", "read_file_diff"];
    let finding = user.json(&[VAGUE, &options].concat());
    let order: Vec<_> =
        finding["candidates"].as_array().unwrap().iter().map(|candidate| &candidate["commit"]).collect();
    assert_eq!(json!(order), json!([fix, last, first]));
    assert_eq!(model.received()[0].tool_names(), ["list_candidates", "read_commit", "submit_answer"]);
}

#[test]
fn bad_options_are_refused_before_the_model_is_asked() {
    let (project, _) = Project::with_fix();
    let (user, model) = (User::of(&project), ScriptedModel::start([]));
    user.write("other.json", "{}");
    assert!(user.refusal(&[VAGUE, &["--agent", "always"]].concat()).contains("no model is set up"));
    assert!(user.refusal(&[VAGUE, &["--model", "m"]].concat()).contains("--model-url"));
    for (options, cause) in [
        (&["--candidate", "absent"][..], "absent"),
        (&["--candidate", "main", "--agent", "never"], "switched off"),
        (&["--replay", "other.json"], "not a trace"),
        (&["--trace", "absent/trace.json"], "--trace"),
        (&["--model-prices", "1,-2"], "prices"),
    ] {
        assert!(user.refusal(&with_model(VAGUE, &model, options)).contains(cause), "{options:?}");
    }
    assert!(model.received().is_empty());
}

#[test]
fn the_model_can_search_the_history() {
    let (project, fix) = Project::with_fix();
    let first = project.resolve("v1.0.0");
    let parents = json!({"commit_id": project.commit("Tidy", &[("NOTES", "tidy\n")]).short()}).to_string();
    let path = project.git(&["show", "--format=", "--name-only", &fix.to_string()]).lines().next().unwrap().to_owned();
    let history = json!({"path": path.rsplit('/').next()}).to_string();
    let calls = [
        ("search_commits", r#"{"words": "relative"}"#),
        ("find_string", r#"{"text": ".is_relative_to("}"#),
        ("file_history", &history),
        ("file_history", r#"{"function": "pages.read_page()"}"#),
        ("commit_parents", &parents),
        ("find_string", r#"{"text": "to_relative_is"}"#),
        ("find_string", r#"{"text": "("}"#),
        ("search_commits", r#"{"words": "page", "release": "1.2.0"}"#),
    ];
    let model = ScriptedModel::start([Cue::calls(&calls), submit(fix)]);
    let finding = User::of(&project).json(&with_model(VAGUE, &model, &["--candidate", &first.short()]));
    let sent = &model.received()[1];
    let results: Vec<_> = sent.messages()[3..].iter().map(|result| result["content"].as_str().unwrap()).collect();
    assert!(results[..4].iter().all(|result| result.contains(&fix.short())), "{results:#?}");
    assert!(results[1].contains("[+1 -0 in ") && results[4].starts_with(&project.resolve("HEAD~").short()));
    assert!(results[5] == "No commit matches." && results[6].contains("needs a word"), "{results:#?}");
    assert!(results[7].contains(&fix.short()) && results[7].lines().all(|line| line.contains(" in v1.2.0 ")));
    assert_eq!(finding["fix_set"][0]["commit"], json!(fix));
}

#[test]
fn a_rejected_commit_leaves_the_fix_set() {
    let (project, fix) = Project::with_fix();
    let none = Cue::call("submit_answer", json!({"commit_ids": [], "reasoning": "It is another flaw."}));
    let (user, model) = (User::of(&project), ScriptedModel::start([none]));
    let finding = user.json(&with_model(&sure(&user, fix), &model, &["--agent", "always"]));
    assert_eq!((&finding["verdict"], &finding["fix_set"]), (&json!("uncertain"), &json!([])));
}

#[test]
fn a_pick_raises_an_alarm_and_clears_nothing() {
    let (project, fix) = Project::with_fix();
    let (user, model) = (User::of(&project), ScriptedModel::start([submit(fix), submit(fix)]));
    let check = |at| user.json(&with_model(&[&["check", "--at", at], &VAGUE[1..]].concat(), &model, &[]));
    for (at, status, likely) in [("v1.0.0", "affected", "affected"), ("main", "unknown", "fixed")] {
        let check = check(at);
        assert_eq!([&check["status"], &check["likely"]], [status, likely], "{check:#}");
        assert!(check["doubts"].to_string().contains("fix_uncertain"));
    }
}

#[test]
fn a_model_s_dissent_silences_no_alarm() {
    let (project, fix) = Project::with_fix();
    let none = Cue::call("submit_answer", json!({"commit_ids": [], "reasoning": "It is another flaw."}));
    let (user, model) = (User::of(&project), ScriptedModel::start([submit(project.resolve("v1.0.0")), none]));
    let check = [&["check", "--at", "v1.0.0", "--agent", "always"], &sure(&user, fix)[1..]].concat();
    assert_eq!(user.json(&with_model(&check, &model, &[]))["status"], "affected");
    let page = user.text(&with_model(&check, &model, &[]));
    assert!(page.contains("\nAFFECTED") && !page.contains("--fix"), "{page}");
}

#[test]
fn a_scan_s_rows_carry_the_picks_that_its_budget_allows() {
    let (project, fix) = Project::with_fix();
    let (user, model) = (User::of(&project), ScriptedModel::start([submit(fix)]));
    let vague = |id| json!({"id": id, "details": VAGUE[4], "affected": [{"package": {"ecosystem": "PyPI", "name": "shelf"}, "versions": ["1.1.0"]}]});
    user.write("records.json", json!([vague("TEST-1"), vague("TEST-2")]).to_string());
    user.json(&["db", "import", "records.json", "--covers", "PyPI"]);
    user.write("home/repositories.toml", "[packages]\n\"pkg:pypi/shelf\" = \"../repo\"\n");
    user.write("purls.txt", "pkg:pypi/shelf@1.1.0\n");
    let scan = |options| user.json(&with_model(&["scan", "purls.txt"], &model, options))["rows"].clone();
    assert!(scan(&["--agent", "never"])[0]["agent"].is_null() && model.received().is_empty());
    let rows = scan(&["--agent-budget", "1"]);
    let [picked, unasked] = [&rows[0], &rows[1]];
    assert_eq!((&picked["commit"], &picked["agent"]["reasoning"]), (&json!(fix), &json!("It checks the path.")));
    assert_eq!(
        [&picked["status"], &picked["check"]["basis"], &picked["verdict"]],
        ["affected", "content", "uncertain"]
    );
    assert!(unasked["agent"].is_null() && codes(unasked).contains(&"agent_budget_spent"), "{unasked:#}");
    assert!(user.refusal(&["scan", "purls.txt", "--agent", "always"]).contains("no model"));
}

#[test]
fn a_scan_reuses_a_pick_only_while_the_model_has_the_same_name() {
    let (project, fix) = Project::with_fix();
    let (user, model) = (User::of(&project), ScriptedModel::answering(move |_| submit(fix)));
    let affected = json!([{"package": {"ecosystem": "PyPI", "name": "shelf"}, "versions": ["1.1.0"]}]);
    user.write("record.json", json!({"id": "TEST-1", "details": VAGUE[4], "affected": affected}).to_string());
    user.json(&["db", "import", "record.json", "--covers", "PyPI"]);
    user.write("home/repositories.toml", "[packages]\n\"pkg:pypi/shelf\" = \"../repo\"\n");
    user.write("purls.txt", "pkg:pypi/shelf@1.1.0\n");
    for (name, requests) in [("first", 1), ("first", 1), ("second", 2), ("second", 2)] {
        let scan = user.json(&["scan", "purls.txt", "--model", name, "--model-url", model.url()]);
        assert_eq!((&scan["rows"][0]["agent"]["model"], model.received().len()), (&json!(name), requests));
    }
}
