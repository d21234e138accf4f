//! Embedding search against a scripted embeddings server, which shows what is sent and kept, and nothing about accuracy.

use patchsleuth_testkit::{
    DESCRIPTION, Project,
    scripted_model::{Cue, Received, ScriptedModel},
};
use serde_json::{Value, json};

use crate::harness::User;

const MODEL: &str = "Qwen/Qwen3-Embedding-8B";

fn texts(request: &Received) -> Vec<String> {
    serde_json::from_value(request.body["input"].clone()).unwrap()
}

/// Puts the advisory next to the commits about the roster, with which it shares no word.
fn vectors(request: &Received) -> Cue {
    let vector = |text: &String| {
        let near = text.starts_with("Instruct:") || text.starts_with("Retune the roster");
        json!({"embedding": if near { [1, 0] } else { [1, text.len()] }})
    };
    Cue::http(200, json!({"data": texts(request).iter().map(vector).collect::<Vec<_>>()}))
}

fn commits_sent(server: &ScriptedModel) -> usize {
    server.received().iter().flat_map(texts).filter(|text| !text.starts_with("Instruct:")).count()
}

fn with<'a>(server: &'a ScriptedModel, arguments: &[&'a str]) -> Vec<&'a str> {
    [arguments, &["--embedder", MODEL, "--embedder-url", server.url()]].concat()
}

const FIND: [&str; 7] = ["find", "--repo", "repo", "--description", DESCRIPTION, "--top", "100"];

fn candidate(finding: &Value, subject: &str) -> Option<Value> {
    finding["candidates"].as_array().unwrap().iter().find(|found| found["subject"] == subject).cloned()
}

fn warnings(finding: &Value) -> Vec<&str> {
    let codes = finding["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap());
    codes.filter(|code| code.starts_with("dense_")).collect()
}

/// The stores' own suite is in the vectors crate. This follows a history through the services.
fn a_history_is_embedded_once_and_searched(store: &[&str]) {
    let ((project, _), server) = (Project::with_fix(), ScriptedModel::answering(vectors));
    let user = User::of(&project);
    let run = |arguments: &[&str]| user.json(&with(&server, &[arguments, store].concat()));
    let indexed = run(&["index", "--repo", "repo"]);
    let commits = indexed["commits"].as_u64().unwrap() as usize;
    assert_eq!((&indexed["vectors"], commits_sent(&server)), (&indexed["commits"], commits));

    let paper = [&FIND[..], &["--profile", "paper"]].concat();
    let roster = "Retune the roster counter";
    let evidence = candidate(&run(&paper), roster).unwrap()["evidence"].to_string();
    assert!(evidence.contains(&format!("ranks it 1 of {commits}")), "{evidence}");
    assert_eq!(run(&[&paper[..], &["--no-dense"]].concat()), user.json(&paper));
    let confidence = |finding: &Value| candidate(finding, roster).unwrap()["confidence"].as_f64().unwrap();
    assert!(confidence(&run(&paper)) >= 0.5);

    // The nearest commit leaves the history, and a new one comes.
    project.git(&["reset", "--hard", "--quiet", "v1.2.0"]);
    project.commit("Note the licence", &[("NOTICE", "Apache\n")]);
    let finding = run(&FIND);
    assert_eq!((candidate(&finding, roster), warnings(&finding), commits_sent(&server)), (None, vec![], commits + 1));

    user.text(&with(&server, &[&["cache", "remove", "repo"], store].concat()));
    assert_eq!(run(&["index", "--repo", "repo"])["vectors"], commits - 2);
    assert_eq!(commits_sent(&server), 2 * commits - 1);
    user.text(&with(&server, &[&["cache", "remove", "repo"], store].concat()));
}

#[test]
fn a_history_in_a_matrix() {
    a_history_is_embedded_once_and_searched(&[]);
}

#[test]
#[ignore = "needs PATCHSLEUTH_TEST_QDRANT_URL"]
fn a_history_in_qdrant() {
    a_history_is_embedded_once_and_searched(&["--qdrant-url", &std::env::var("PATCHSLEUTH_TEST_QDRANT_URL").unwrap()]);
}

#[test]
fn a_shortlist_is_embedded_alone_and_once() {
    let ((project, fix), server) = (Project::with_fix(), ScriptedModel::answering(vectors));
    let user = User::of(&project);
    let short = ["--embedder-scope", "shortlist", "--embedder-shortlist", "3"];
    let run = |arguments: &[&str]| user.json(&with(&server, &[arguments, &short].concat()));
    assert_eq!(run(&["index", "--repo", "repo"])["vectors"], Value::Null);
    let finding = run(&FIND);
    assert_eq!((run(&FIND), commits_sent(&server)), (finding.clone(), 3));
    let first = &finding["candidates"][0];
    assert!(
        first["commit"] == fix.to_string() && first["evidence"].to_string().contains("of 3 by closeness"),
        "{first}"
    );
    let explained = run(&["explain", &fix.to_string(), "--repo", "repo", "--description", DESCRIPTION]);
    assert_eq!(&explained["candidate"], first);
}

#[test]
fn an_interrupted_history_answers_with_a_warning_and_resumes() {
    let (project, fix) = Project::with_fix();
    let stream: String = (0..400)
        .map(|n| format!("commit refs/heads/side\ncommitter T <t@example.invalid> {n} +0000\ndata 4\n{n:04}\n"))
        .collect();
    let stream_file = project.scratch().join("stream");
    std::fs::write(&stream_file, stream).unwrap();
    let mut import = std::process::Command::new("git");
    import.args(["fast-import", "--quiet"]).current_dir(project.path());
    assert!(import.stdin(std::fs::File::open(stream_file).unwrap()).status().unwrap().success());

    let mut requests = 0..;
    let failing = ScriptedModel::answering(move |request| match requests.next() {
        Some(0) => vectors(request),
        // The fifth request is sent only once the first batch is stored.
        Some(1..=3) => Cue::http(200, "{}").after(std::time::Duration::from_secs(60)),
        _ => Cue::http(200, "{}"),
    });
    let (user, server) = (User::of(&project), ScriptedModel::answering(vectors));
    let stopped = user.command(&with(&failing, &["index", "--repo", "repo"])).output().unwrap();
    assert_eq!(stopped.status.code(), Some(3), "{}", String::from_utf8_lossy(&stopped.stderr));

    for (server, warning) in [(&failing, "dense_unavailable"), (&server, "dense_incomplete")] {
        let finding = user.json(&with(server, &FIND));
        assert_eq!((warnings(&finding), &finding["candidates"][0]["commit"]), (vec![warning], &json!(fix)));
    }
    let commits = user.json(&with(&server, &["index", "--repo", "repo"]))["vectors"].as_u64().unwrap() as usize;
    assert_eq!(commits_sent(&server), commits - 32);
    assert_eq!(warnings(&user.json(&with(&server, &FIND))), [""; 0]);
}

#[test]
fn wrong_settings_are_refused() {
    let (project, _) = Project::with_fix();
    for (settings, cause) in [
        (&["--embedder-url", "http://embed.invalid"][..], "give --embedder MODEL"),
        (&["--embedder", "m", "--embedder-url", "embed.invalid"], "must start with http"),
        (&["--embedder", "m", "--qdrant-url", "http://qdrant.invalid"], "--qdrant-url must be a loopback"),
        (&["--embedder", "owner/model"], "is not downloaded"),
        (&["--embedder", "repo"], "has no model.onnx"),
    ] {
        let error = User::of(&project).refusal(&[&FIND[..], settings].concat());
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn locate_takes_its_precedents_by_meaning_and_only_from_the_past() {
    let ((project, _), server) = (Project::with_fix(), ScriptedModel::answering(vectors));
    let user = User::of(&project);
    user.text(&with(&server, &["index", "--repo", "repo"]));
    let locate = ["locate", "--repo=repo", "--description=staff vanish", "--profile=paper", "--alpha=1", "--at"];
    let at = |revision| [&locate[..], &[revision]].concat();
    assert_eq!(user.json(&at("main"))["files"], json!([]));
    let found = user.json(&with(&server, &at("main")));
    assert_eq!(found["files"][0]["path"], "src/roster.py");
    assert!(found["files"][0]["reasons"].to_string().contains("Retune the roster"));
    assert!(!user.json(&with(&server, &at("main~2"))).to_string().contains("Retune the roster"));
}

#[test]
fn a_server_embeds_a_history_unasked() {
    let ((project, _), embedder) = (Project::with_fix(), ScriptedModel::answering(vectors));
    let (user, (other, _)) = (User::of(&project), Project::with_fix());
    let commits = User::of(&other).json(&["index", "--repo", "repo"])["commits"].as_u64().unwrap() as usize;
    let server = user.serve(&with(&embedder, &["--allow", "repo"]));
    user.text(&[&FIND[..], &["--no-dense", "--server", &server.url]].concat());
    let mut waits = (0..1200).map(|_| std::thread::sleep(std::time::Duration::from_millis(50)));
    assert!(waits.any(|()| commits_sent(&embedder) == commits));
}
