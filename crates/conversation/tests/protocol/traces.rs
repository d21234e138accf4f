//! What a conversation leaves behind: usage, cost and a trace, and never the key.

use patchsleuth_conversation::{ApiKey, ModelError, Prices, Replay, Trace, Usage};

use super::*;

#[tokio::test]
async fn usage_and_cost_add_up_over_the_turns() {
    let server = ScriptedModel::start([look("a"), answer()]);
    let mut settings = settings(&server);
    settings.prices = Some(Prices { input: 1e6, cached: 0.5e6, output: 2e6 });
    let usage = Usage { input_tokens: 200, cached_tokens: 80, output_tokens: 20, cost: Some(200.0), estimated: false };
    assert_eq!(run(&guided(), &ModelServer::new(settings)).await.usage, usage);
}

#[tokio::test]
async fn a_trace_replays_without_the_model() {
    let overflow = Cue::http(400, "over the maximum context length");
    let (first, _) = play(&guided(), [Cue::text("hm"), look("long"), overflow, answer()]).await;
    let replay = || Replay::new(Trace::from_json(&first.trace.to_json()).unwrap());
    let again = run(&guided(), &replay()).await;
    assert_eq!((again.answer, again.usage, &again.trace), (Ok(7), first.usage, &first.trace));

    let other = Conversation { task: "Find another.".into(), ..guided() };
    assert_eq!(run(&other, &replay()).await.answer, Err(ModelError::Diverged(1).into()));
}

#[tokio::test]
async fn a_trace_of_the_first_format_still_replays() {
    let trace = Trace::from_json(include_str!("trace-v1.json")).unwrap();
    assert_eq!(run(&guided(), &Replay::new(trace)).await.answer, Ok(7));
}

#[test]
fn a_trace_of_a_later_format_is_refused_by_its_version() {
    assert!(Trace::from_json(r#"{"version": 2}"#).unwrap_err().to_string().contains("format version 2"));
}

#[tokio::test]
async fn the_key_goes_to_the_server_and_nowhere_else() {
    let key = "made-up-key-0123456789";
    let refusal = Cue::http(401, json!({"error": {"message": format!("{} {key}", "x".repeat(285))}}));
    let server = ScriptedModel::start([Cue::text(key), refusal]);
    let mut settings = settings(&server);
    settings.key = Some(ApiKey::new(key).unwrap());
    let outcome = run(&guided(), &ModelServer::new(settings.clone())).await;
    assert!(server.received()[0].head.contains(&format!("Bearer {key}\r\n")));
    let kept = format!("{settings:?} {outcome:?} {}", outcome.trace.to_json());
    assert!(kept.contains("401") && !kept.contains("made-up"));
}
