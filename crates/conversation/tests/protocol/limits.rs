//! Budgets, the context window, cancellation and the concurrency limit.

use patchsleuth_conversation::{ModelError, StopReason};

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

fn long_looks(count: usize) -> impl Iterator<Item = Cue> {
    (0..count).map(|at| look(&format!("long{at}")))
}

#[tokio::test]
async fn only_a_guided_conversation_demands_an_answer_on_its_last_turn() {
    let budget = Budget { turns: 2, ..Budget::default() };
    let (outcome, sent) = play(&conversation(Discipline::Plain, budget), long_looks(3)).await;
    assert_eq!((outcome.answer, sent.len()), (Err(StopReason::OutOfTurns), 2));
    assert!(sent[1].body.get("response_format").is_none());

    let guided = conversation(Discipline::Guided, budget);
    let (outcome, sent) = play(&guided, [look("a"), Cue::text(json!({"number": 7}))]).await;
    assert_eq!(outcome.answer, Ok(7));
    assert_eq!(sent[1].body["response_format"]["json_schema"]["schema"]["required"], json!(["number"]));
    assert_eq!((&sent[1].body["tool_choice"], &sent[1].body["tools"]), (&json!("none"), &sent[0].body["tools"]));

    let (outcome, sent) = play(&guided, long_looks(3)).await;
    assert_eq!((outcome.answer, sent.len()), (Err(StopReason::Unanswered), 2));
}

#[tokio::test]
async fn no_turn_is_started_that_the_token_budget_cannot_pay_for() {
    let budget = Budget { tokens: 2000, context: 2048, ..Budget::default() };
    let (outcome, sent) = play(&conversation(Discipline::Plain, budget), long_looks(9)).await;
    assert_eq!(
        (outcome.answer, sent.len()),
        (Err(StopReason::OutOfTokens), 3),
        "a fourth request would hold 6,000 bytes"
    );
    let (outcome, sent) = play(&conversation(Discipline::Guided, budget), [look("long"), answer()]).await;
    assert!(outcome.answer == Ok(7) && sent[1].last_text().contains("last turn"));
    let (outcome, sent) = play(&conversation(Discipline::Guided, Budget { tokens: 10, ..budget }), [answer()]).await;
    assert_eq!((outcome.answer, sent.len()), (Err(StopReason::OutOfTokens), 0));
}

#[tokio::test]
async fn a_silent_server_uses_up_the_time_budget() {
    let budget = Budget { time: Duration::from_millis(50), ..Budget::default() };
    let (outcome, _) = play(&conversation(Discipline::Guided, budget), [answer().after(HOUR)]).await;
    assert_eq!(outcome.answer, Err(StopReason::OutOfTime));
}

#[tokio::test]
async fn cancelling_frees_the_place() {
    let server = ScriptedModel::start([answer().after(HOUR), answer()]);
    let mut settings = settings(&server);
    settings.concurrency = 1.try_into().unwrap();
    let (model, conversation) = (ModelServer::new(settings), guided());
    let asked = async {
        while server.received().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        outcome = run(&conversation, &model) => panic!("{outcome:?}"),
        () = asked => {}
    }
    assert_eq!(run(&conversation, &model).await.answer, Ok(7));
}

#[tokio::test]
async fn parallel_conversations_share_the_server_s_limit() {
    let server = ScriptedModel::start(vec![answer().after(Duration::from_millis(50)); 6]);
    let mut settings = settings(&server);
    settings.concurrency = 2.try_into().unwrap();
    let (model, conversation) = (ModelServer::new(settings), guided());
    let outcomes = futures::future::join_all((0..6).map(|_| run(&conversation, &model))).await;
    assert!(outcomes.iter().all(|outcome| outcome.answer == Ok(7)));
    assert!(server.most_at_once() <= 2);
}

#[tokio::test]
async fn old_observations_go_before_the_window_fills_and_the_opening_stays() {
    let mut conversation = conversation(Discipline::Guided, Budget { context: 2600, ..Budget::default() });
    conversation.task += &"pinned ".repeat(100);
    let (outcome, sent) = play(&conversation, long_looks(8).chain([answer()])).await;
    assert_eq!(outcome.answer, Ok(7));
    for request in &sent {
        assert_eq!(&request.messages()[..2], sent[0].messages());
        assert!(request.messages().iter().map(|m| m["content"].as_str().unwrap().len()).sum::<usize>() < 3 * 2600);
    }
    assert!(sent[8].messages()[3]["content"].as_str().unwrap().starts_with("[Dropped"));
    assert_eq!(sent[8].last_text().len(), "long7".len() + 2000);
}

#[tokio::test]
async fn a_window_smaller_than_stated_is_learnt_from_the_server() {
    for overflow in [
        json!({"error": {"code": 400, "message": "request (9 tokens) exceeds the available context size (8 tokens)"}}),
        json!({"object": "error", "message": "This model's maximum context length is 8 tokens.", "code": 400}),
    ] {
        let script = || [look("long"), Cue::http(400, &overflow), answer()];
        let (outcome, sent) = play(&guided(), script()).await;
        assert!(outcome.answer == Ok(7) && sent[2].last_text().ends_with("[Cut to fit.]"));
        let (outcome, _) = play(&conversation(Discipline::Plain, Budget::default()), script()).await;
        assert_eq!(outcome.answer, Err(ModelError::ContextOverflow.into()));
        let (outcome, sent) = play(&guided(), vec![Cue::http(400, &overflow); 3]).await;
        assert_eq!((outcome.answer, sent.len()), (Err(ModelError::ContextOverflow.into()), 1));
    }
}
