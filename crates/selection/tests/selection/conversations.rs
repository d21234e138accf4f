use patchsleuth_conversation::{ModelServer, ServerSettings};
use patchsleuth_domain::{
    Ability, Advisory, AgentAnswer, AgentOptions, Candidate, CommitPage, CommitQuery, Consultation, Day, Equivalent,
    Evidence, ListedCommit, Profile, Ranking, Relation, Source, Verdict,
};
use patchsleuth_selection::{Commits, ReadError, Selection};
use patchsleuth_testkit::scripted_model::{Cue, Received, ScriptedModel};
use serde_json::json;

use super::*;

/// Commits 1 to 150. Commit 200 cannot be read.
struct Repository;

impl Commits for Repository {
    async fn read(&self, hash: &str) -> Result<Option<CommitView>, ReadError> {
        if id(200).starts_with(hash) {
            return Err(ReadError("a damaged pack".into()));
        }
        let files = || vec![file("src/parse.c", 2, 1, 3), file("tests/parse.c", 9, 0, 0)];
        Ok((1..=150).find(|&number| id(number).starts_with(hash)).map(|number| view(number, "A change", files())))
    }

    async fn browse(&self, query: CommitQuery) -> Result<Result<CommitPage, String>, ReadError> {
        let (subject, note) = (format!("Mend\x1b {}", query.subject), query.question.to_string());
        let listed = ListedCommit { commit: id(140), subject, date: Day::containing(0), first_release: None, note };
        let page = CommitPage { commits: vec![listed], seen: query.seen[..1].to_vec(), has_more: true };
        Ok(if query.subject.is_empty() { Err("ask something".into()) } else { Ok(page) })
    }
}

/// Commits 1 to 120, of which 5 is a copy of 1 and 6 a variant.
fn ranking(verdict: Verdict) -> Ranking {
    let candidate = |number| Candidate {
        commit: id(number),
        confidence: 0.5 / f64::from(number),
        subject: format!("Change {number}"),
        author: String::new(),
        date: Day::containing(0),
        evidence: vec![Evidence::new(Source::Git, if number == 6 { "variant" } else { "path" }, "changes parse.c")],
        equivalents: Vec::from_iter((number == 1).then_some(Equivalent { commit: id(5), relation: Relation::PatchId })),
        first_releases: vec!["v1.2".into()],
    };
    Ranking { verdict, candidates: (1..=120).map(candidate).collect(), warnings: Vec::new() }
}

async fn select(profile: Profile, options: AgentOptions, script: Vec<Cue>) -> (Consultation, Vec<Received>) {
    let server = ScriptedModel::start(script);
    let model = ModelServer::new(ServerSettings::new("scripted", server.url()).unwrap());
    let (advisory, candidates) =
        (&Advisory::described("An overflow in parse"), &ranking(Verdict::Uncertain).candidates);
    let selection = Selection { advisory, candidates, profile, options: &options, context: 32_768 };
    (selection.run(&model, &Repository).await.unwrap(), server.received())
}

async fn by_default(script: Vec<Cue>) -> (Consultation, Vec<Received>) {
    select(Profile::Default, AgentOptions::default(), script).await
}

fn read(number: u8) -> Cue {
    Cue::call("read_commit", json!({"commit_id": id(number).short()}))
}

fn submit(numbers: &[u8]) -> Cue {
    let ids: Vec<_> = numbers.iter().map(|&number| id(number).short()).collect();
    Cue::call("submit_answer", json!({"commit_ids": ids, "reasoning": "It checks the length."}))
}

fn submit_one(number: u8) -> Cue {
    Cue::call("submit_answer", json!({"commit_id": id(number).short(), "reasoning": "It checks the length."}))
}

/// The first four commits, the verdict and the warnings' codes, once the answer is applied.
fn applied(consultation: &Consultation, profile: Profile, verdict: Verdict) -> (Vec<u8>, Verdict, Vec<String>) {
    let mut ranking = ranking(verdict);
    ranking.apply(consultation, profile);
    let first = ranking.candidates[..4].iter().map(|candidate| candidate.commit.0[0]).collect();
    (first, ranking.verdict, ranking.warnings.into_iter().map(|warning| warning.code).collect())
}

#[tokio::test]
async fn the_paper_s_conversation() {
    let drill = Cue::call("read_file_diff", json!({"commit_id": "0909", "file_path": "src/parse.c"}));
    let script = vec![Cue::call("list_candidates", "{}"), read(7), drill, read(3), submit_one(101), submit_one(3)];
    let (consultation, sent) = select(Profile::Paper, AgentOptions::default(), script).await;
    assert_eq!(sent[0].tool_names(), ["list_candidates", "read_commit", "read_file_diff", "submit_answer"]);
    assert_eq!((sent[0].messages().len(), sent[1].last_text().lines().count()), (2, 100));
    assert!(sent[1].last_text().starts_with("1. 010101010101 Change 1 [1src/1test]\n"));
    assert!(sent[2].last_text().contains("=== tests/parse.c") && !sent[3].last_text().contains("tests/"));
    assert!(sent[5].last_text().contains("not a candidate"));
    assert_eq!(consultation.inspected, [id(7), id(9), id(3)]);
    assert_eq!((consultation.reasoning.as_str(), consultation.calls.len()), ("It checks the length.", 6));
    assert_eq!(applied(&consultation, Profile::Paper, Verdict::Uncertain).0, [3, 7, 9, 1]);
}

#[tokio::test]
async fn without_an_answer_only_the_paper_puts_what_was_read_first() {
    let (consultation, sent) = select(Profile::Paper, AgentOptions::default(), (10..40).map(read).collect()).await;
    assert_eq!((consultation.answer, sent.len()), (AgentAnswer::Unanswered, 15));
    assert_eq!(applied(&consultation, Profile::Paper, Verdict::Uncertain).0, [10, 11, 12, 13]);
    let unchanged = (vec![1, 2, 3, 4], Verdict::NotFound, vec!["agent_unanswered".into()]);
    assert_eq!(applied(&consultation, Profile::Default, Verdict::NotFound), unchanged);
}

#[tokio::test]
async fn by_default_the_list_opens_the_conversation_with_evidence_and_twins_folded() {
    let (consultation, sent) = by_default(vec![read(2), submit(&[4, 3, 4])]).await;
    let list = sent[0].last_text().split_once("page 1:\n").unwrap().1;
    assert!(list.starts_with("1. 010101010101 Change 1 [1src/1test] in v1.2; copies: 1; changes parse.c\n"));
    assert!(list.lines().count() == 12 && !list.contains("050505") && !list.contains("060606"));
    assert_eq!(&sent[1].messages()[..2], sent[0].messages());
    assert_eq!(consultation.commits, [id(4), id(3)]);
    assert_eq!(applied(&consultation, Profile::Default, Verdict::Uncertain).0, [4, 3, 1, 2]);
}

#[tokio::test]
async fn an_answer_never_makes_a_verdict_found() {
    use Verdict::*;
    for (picks, before, after, warning) in [
        (&[1][..], Uncertain, Uncertain, None),
        (&[1], NotFound, Uncertain, None),
        (&[1], Found, Found, None),
        (&[2], Found, Uncertain, Some("agent_disagrees")),
        (&[], Found, Uncertain, Some("agent_found_none")),
        (&[], Uncertain, NotFound, Some("agent_found_none")),
        (&[], NotFound, NotFound, Some("agent_found_none")),
    ] {
        let (_, verdict, warnings) = applied(&by_default(vec![submit(picks)]).await.0, Profile::Default, before);
        assert_eq!((verdict, warnings.first().map(String::as_str)), (after, warning));
    }
}

#[tokio::test]
async fn only_a_commit_of_the_repository_can_be_submitted() {
    let name = |id: &str| Cue::call("submit_answer", json!({"commit_ids": [id], "reasoning": ""}));
    let (consultation, sent) =
        by_default(vec![name("HEAD"), name("3"), read(1), submit(&[1, 160]), submit(&[140])]).await;
    assert!(sent[1].last_text().contains("not a commit hash") && sent[2].last_text().contains("not a commit hash"));
    assert!(sent[4].last_text().contains("no such commit"));
    assert_eq!(consultation.commits, [id(140)]);
}

#[tokio::test]
async fn searches_and_further_pages_come_in_one_turn() {
    let calls = [
        ("file_history", r#"{"function": "parse"}"#),
        ("find_string", r#"{"text": ""}"#),
        ("commit_parents", r#"{"commit_id": "main"}"#),
        ("list_candidates", r#"{"page": 2}"#),
        ("list_candidates", r#"{"page": 99}"#),
    ];
    let (consultation, sent) = by_default(vec![Cue::calls(&calls), submit(&[140])]).await;
    let results: Vec<_> = sent[1].messages()[3..].iter().map(|result| result["content"].as_str().unwrap()).collect();
    let ending = " parse [history]\nCandidates that match: 010101010101\nThere are more on page 2.";
    assert!(results[0].starts_with("8c8c8c8c8c8c 1970-01-01 Mend") && results[0].ends_with(ending), "{}", results[0]);
    assert!(!results[0].contains('\x1b') && results[1] == "ask something" && results[2].contains("not a commit hash"));
    assert!(results[3].starts_with("13. 0f0f0f0f0f0f") && results[3].lines().count() == 12);
    assert_eq!((results[4], consultation.commits), ("There are no more candidates.", vec![id(140)]));
}

#[tokio::test]
async fn a_smaller_window_gets_a_shorter_opening_and_a_warning() {
    let (consultation, sent) = by_default(vec![Cue::http(400, "over the context length"), submit(&[1])]).await;
    assert!(sent[1].last_text().contains("An overflow in parse") && consultation.small_window == Some(16_384));
    assert_eq!(applied(&consultation, Profile::Default, Verdict::Uncertain).2, ["small_window"]);
}

#[tokio::test]
async fn the_last_turn_can_name_only_commits_that_were_shown() {
    let options = AgentOptions { turns: Some(2), list_length: Some(2), ..AgentOptions::default() };
    let last = Cue::text(json!({"reasoning": "", "commit_ids": [id(2).short()]}));
    let search = Cue::call("search_commits", json!({"words": "length"}));
    let (consultation, sent) = select(Profile::Default, options, vec![search, last]).await;
    let schema = &sent[1].body["response_format"]["json_schema"]["schema"];
    assert_eq!(schema["properties"]["commit_ids"]["items"]["enum"], json!([1, 2, 140].map(|at| id(at).short())));
    assert_eq!(consultation.commits, [id(2)]);
}

#[tokio::test]
async fn a_failure_leaves_the_ranker_s_answer_and_a_warning() {
    for (profile, failure) in [(Profile::Paper, Cue::http(401, "no")), (Profile::Default, read(200))] {
        let (consultation, _) = select(profile, AgentOptions::default(), vec![read(9), failure]).await;
        let unchanged = (vec![1, 2, 3, 4], Verdict::Found, vec!["agent_failed".into()]);
        assert_eq!(applied(&consultation, profile, Verdict::Found), unchanged);
    }
}

#[tokio::test]
async fn each_ability_can_be_taken_away() {
    for &ability in Ability::ALL.iter().filter(|ability| **ability != Ability::DiffText) {
        let options = AgentOptions { without: vec![ability], turns: Some(1), ..AgentOptions::default() };
        let (_, sent) = select(Profile::Default, options, Vec::new()).await;
        assert!(sent[0].tool_names().len() == 7 && !sent[0].tool_names().contains(&ability.as_str()));
    }
    use Ability::*;
    for ability in [ListCandidates, ReadCommit, ReadFileDiff, SubmitAnswer, DiffText] {
        let options = AgentOptions { without: vec![ability], turns: Some(2), ..AgentOptions::default() };
        let (_, sent) = select(Profile::Paper, options, vec![read(2), Cue::text("Done.")]).await;
        assert!(!sent[0].tool_names().contains(&ability.as_str()));
        assert_eq!(sent[0].tool_names().len(), if ability == Ability::DiffText { 4 } else { 3 });
        assert_eq!(sent[0].last_text().contains("020202020202"), ability == Ability::ListCandidates);
        assert_eq!(
            sent[1].last_text().contains("+added"),
            ![Ability::DiffText, Ability::ReadCommit].contains(&ability)
        );
    }
}
