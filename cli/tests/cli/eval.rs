use patchsleuth_testkit::{
    DESCRIPTION, Project,
    scripted_model::{Cue, ScriptedModel},
};
use serde_json::{Value, json};

use crate::harness::User;

/// A case that `find` gets right, one whose label is no commit, and one whose repository is missing.
fn labelled() -> (Project, User) {
    let (project, fix) = Project::with_fix();
    let user = User::of(&project);
    let case = |id, repo, fix: &str| {
        json!({"id": id, "repo": repo, "description": DESCRIPTION, "fixed": ["1.2.0"], "fixes": [fix]}).to_string()
    };
    let cases =
        [case("X-1", "./repo", &fix.short()), case("X-2", "./repo", "0000000"), case("X-3", "./gone", "0000000")];
    user.write("cases.jsonl", cases.join("\n"));
    (project, user)
}

fn metric(run: &Value, name: &str) -> f64 {
    let found = run["metrics"].as_array().unwrap().iter().find(|metric| metric["name"] == name);
    found.unwrap()["value"].as_f64().unwrap().round()
}

fn lines(project: &Project, name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(project.scratch().join(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn errors_count_as_misses_and_are_named() {
    let (project, user) = labelled();
    let report = user.json(&["eval", "run", "cases.jsonl", "--jobs", "2", "--output", "run.jsonl"]);
    let run = &report["runs"][0];
    assert_eq!((&run["cases"], &run["failed"]), (&json!(3), &json!(1)));
    assert_eq!([metric(run, "recall@1"), metric(run, "recall@100"), metric(run, "mrr")], [33.0; 3]);
    let ranks: Vec<_> = lines(&project, "run.jsonl").iter().map(|outcome| outcome["rank"].as_u64()).collect();
    assert_eq!(ranks, [Some(1), None, None]);
    assert!(user.text(&["eval", "run", "cases.jsonl"]).contains("gone"));
}

#[test]
fn variants_are_compared_now_and_later() {
    let (project, user) = labelled();
    let variants = ["--variant", "--profile default", "--variant", "--profile paper"];
    let files = ["--output", "run.jsonl", "--export", "top.jsonl"];
    let report = user.json(&[&["eval", "run", "cases.jsonl"][..], &variants, &files].concat());
    assert_eq!(report["runs"][1]["variant"], "--profile paper");
    assert_eq!(report["runs"][1]["against_first"]["cases"], 3);
    assert_eq!(report["runs"][1]["against_first"], user.json(&["eval", "compare", "run.1.jsonl", "run.2.jsonl"]));
    let profiles = ["top.1.jsonl", "top.2.jsonl"].map(|name| lines(&project, name)[1]["profile"].clone());
    assert_eq!(profiles, ["default", "paper"]);
}

#[test]
fn each_variant_has_its_own_use_of_the_model() {
    let (project, user) = labelled();
    let answer = json!({"commit_id": project.resolve("v1.2.0~5"), "reasoning": "It checks the path."});
    let model = ScriptedModel::answering(move |_| Cue::call("submit_answer", &answer));
    let shared = ["eval", "run", "cases.jsonl", "--model", "m", "--model-url", model.url(), "--agent-turns", "1"];
    let variants = ["--variant=--agent never", "--variant=--agent always", "--variant=--profile paper"];
    let report = user.json(&[&shared[..], &variants].concat());
    let used = [0, 1, 2].map(|run| report["runs"][run]["model"].clone());
    assert_eq!(used.each_ref().map(|used| used["cases"].as_u64().unwrap()), [0, 2, 2]);
    let tokens: u64 = used.iter().map(|used| used["input_tokens"].as_u64().unwrap()).sum();
    assert_eq!(tokens, 100 * model.received().len() as u64);
}

#[test]
fn find_exports_more_than_it_shows() {
    let (project, user) = labelled();
    let shown = user.json(&["find", "--repo", "repo", "--description", DESCRIPTION, "--top", "2", "--export", "top"]);
    let exported = lines(&project, "top").remove(0);
    assert_eq!(shown["candidates"].as_array().unwrap().len(), 2);
    assert!(exported["candidates"].as_array().unwrap().len() > 10);
    assert_eq!(exported["candidates"][1]["commit"], shown["candidates"][1]["commit"]);

    user.write("advisory.txt", DESCRIPTION);
    let error = user.refusal(&["find", "advisory.txt", "--repo", "repo", "--export", "./advisory.txt"]);
    assert!(error.contains("it is the input"), "{error}");
    assert_eq!(std::fs::read_to_string(project.scratch().join("advisory.txt")).unwrap(), DESCRIPTION);
}

#[test]
fn records_that_link_their_fix_become_cases_without_the_link() {
    let (project, fix) = Project::with_fix();
    let user = User::of(&project);
    std::fs::create_dir_all(project.scratch().join("osv/2024")).unwrap();
    let record = |id, alias, links: Value| json!({"id": id, "aliases": [alias], "modified": "2024-01-01T00:00:00Z", "details": DESCRIPTION, "references": links});
    let link = json!([{"type": "FIX", "url": format!("https://git.invalid/team/repo/commit/{fix}")}]);
    user.write("osv/2024/a.json", record("PYSEC-2024-1", "CVE-2024-0001", link.clone()).to_string());
    user.write("osv/b.json", record("PYSEC-2024-2", "CVE-2024-0001", link).to_string());
    user.write("osv/c.json", record("PYSEC-2024-3", "CVE-2024-0003", json!([])).to_string());
    user.write("osv/schema.json", "{");
    let cases = user.text(&["eval", "cases", "osv"]);
    assert_eq!((cases.lines().count(), cases.matches(&fix.to_string()).count()), (1, 1));
    let report = user.text_given(cases.as_bytes(), &["eval", "run", "-", "--repos", "./{name}", "--format", "json"]);
    assert_eq!(metric(&serde_json::from_str::<Value>(&report).unwrap()["runs"][0], "recall@1"), 100.0);
}

#[test]
fn bad_input_is_refused_and_nothing_is_lost() {
    let (project, user) = labelled();
    for (arguments, cause) in [
        (&["run", "cases.jsonl", "--output", "./cases.jsonl"][..], "it is the input"),
        (&["run", "cases.jsonl", "--variant", "--profile best"], "in the variant"),
        (&["run", "cases.jsonl", "--repos", "./nowhere/{name}"], "every case failed"),
        (&["run", "absent.jsonl"], "cannot read the cases"),
        (&["compare", "cases.jsonl", "cases.jsonl"], "missing field `rank`"),
        (&["cases", "repo"], "no OSV record"),
    ] {
        let error = user.refusal(&[&["eval"], arguments].concat());
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(lines(&project, "cases.jsonl").len(), 3);
}
