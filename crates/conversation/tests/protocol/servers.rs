//! What particular servers demand or do silently, as their makers and users report it.

use patchsleuth_conversation::{ExtraFields, ModelError, StopReason};
use serde_json::Value;

use super::*;

fn refusal(message: &str) -> Cue {
    Cue::http(400, json!({"error": {"message": message}}))
}

fn calling(tool: &str, arguments: Value) -> Value {
    json!({"tool_calls": [{"id": "a", "function": {"name": tool, "arguments": arguments.to_string()}}]})
}

fn completion(message: Value, prompt_tokens: usize) -> Value {
    json!({"choices": [{"message": message}], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 10}})
}

#[tokio::test]
async fn reasoning_is_switched_off_where_tools_need_that() {
    let server = ScriptedModel::answering(|request| match request.body["reasoning_effort"].as_str() {
        Some("none") => answer(),
        _ => refusal("Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'."),
    });
    let model = ModelServer::new(settings(&server));
    assert_eq!([run(&guided(), &model).await.answer, run(&guided(), &model).await.answer], [Ok(7), Ok(7)]);
    assert_eq!(server.received().len(), 3);

    let mut insisting = settings(&server);
    insisting.extra = r#"{"reasoning_effort": "high"}"#.parse().unwrap();
    let ending = run(&guided(), &ModelServer::new(insisting)).await.answer.unwrap_err();
    assert!(ending.to_string().contains("Set reasoning_effort"));
}

#[tokio::test]
async fn the_user_s_fields_are_added_or_take_ours_out() {
    let server = ScriptedModel::start([answer()]);
    let mut settings = settings(&server);
    settings.extra = r#"{"thinking": {"type": "disabled"}, "max_tokens": null}"#.parse().unwrap();
    run(&guided(), &ModelServer::new(settings)).await;
    let body = &server.received()[0].body;
    assert!(body["thinking"]["type"] == "disabled" && body.get("max_tokens").is_none());
    for bad in ["", "[]", "{", r#"{"messages": []}"#, r#"{"stream": true}"#] {
        assert!(bad.parse::<ExtraFields>().is_err(), "{bad}");
    }
}

#[tokio::test]
async fn reasoning_and_its_signatures_go_back_with_every_call() {
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let mut thoughtful = calling("look", json!({"word": "a"}));
    thoughtful["reasoning_content"] = "Look first.".into();
    thoughtful["tool_calls"][0]["extra_content"] = signature.clone();
    let (outcome, sent) = play(&guided(), [Cue::message(thoughtful), answer()]).await;
    assert_eq!(outcome.answer, Ok(7));
    assert!(sent[0].messages().iter().all(|message| message["role"] != "assistant"));
    let handed_back = &sent[1].messages()[2];
    assert_eq!(handed_back["reasoning_content"], "Look first.");
    assert_eq!(handed_back["tool_calls"][0]["extra_content"], signature);
}

#[tokio::test]
async fn a_reply_that_reasoning_used_up_gets_more_room_and_then_a_hint() {
    let spent = || {
        let choice = json!({"message": {"content": "", "reasoning_content": "Hm."}, "finish_reason": "length"});
        Cue::http(200, json!({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 4096}}))
    };
    let (outcome, sent) = play(&guided(), [spent(), answer()]).await;
    assert_eq!((outcome.answer, sent[0].messages()), (Ok(7), sent[1].messages()));
    assert_eq!([&sent[0].body["max_tokens"], &sent[1].body["max_tokens"]], [4096, 16384]);
    for discipline in [Discipline::Guided, Discipline::Plain] {
        let (outcome, _) = play(&conversation(discipline, Budget::default()), vec![spent(); 20]).await;
        assert_eq!(outcome.answer, Err(StopReason::CutOff(4096)));
    }
}

#[tokio::test]
async fn ollama_is_asked_for_its_window_and_no_reply_from_a_cut_prompt_is_used() {
    for (context, prompt_tokens, expected) in [
        (32_768, 900, Err(ModelError::SmallerWindow(4096).into())),
        (4096, 4095, Err(ModelError::ContextOverflow.into())),
        (4096, 900, Ok(7)),
    ] {
        let server = ScriptedModel::answering(move |request| {
            if request.head.starts_with("GET /api/ps ") {
                let loaded = |name, window| json!({"name": name, "context_length": window});
                return Cue::http(200, json!({"models": [loaded("other:1b", 512), loaded("scripted:latest", 4096)]}));
            }
            let mut reply = completion(calling("answer", json!({"number": 7})), prompt_tokens);
            reply["system_fingerprint"] = "fp_ollama".into();
            Cue::http(200, reply)
        });
        let model = ModelServer::new(settings(&server));
        let conversation = conversation(Discipline::Guided, Budget { context, ..Budget::default() });
        assert_eq!((run(&conversation, &model).await.answer, model.window(32_768)), (expected, 4096));
    }
}

#[tokio::test]
async fn a_count_that_stops_growing_gives_away_any_server_that_drops_text() {
    const WINDOW: usize = 2000;
    let mut turn = 0;
    let server = ScriptedModel::answering(move |request| {
        let tokens = request.body.to_string().len() / 3;
        turn += usize::from(tokens <= WINDOW);
        let message = match turn {
            _ if tokens > WINDOW => calling("answer", json!({"number": 0})),
            ..6 => calling("look", json!({"word": format!("long{turn}")})),
            _ => calling("answer", json!({"number": 7})),
        };
        Cue::http(200, completion(message, if tokens > WINDOW { WINDOW - 500 } else { tokens }))
    });
    let outcome = run(&guided(), &ModelServer::new(settings(&server))).await;
    assert!(outcome.answer == Ok(7) && outcome.truncated_at.is_some_and(|kept| kept <= WINDOW as u64));
}
