//! Servers that are busy, broken or particular.

use patchsleuth_conversation::{ModelError, StopReason};

use super::*;

#[tokio::test]
async fn passing_failures_are_retried() {
    let loading = json!({"error": {"code": 503, "message": "Loading model", "type": "unavailable_error"}});
    let script = [Cue::http(503, loading), Cue::hang_up(), Cue::http(429, "<html>"), Cue::http(200, "{"), answer()];
    let (outcome, sent) = play(&guided(), script).await;
    assert_eq!((outcome.answer, sent.len(), outcome.trace.exchanges.len()), (Ok(7), 5, 1));
}

#[tokio::test]
async fn a_call_that_the_server_cannot_parse_costs_a_turn() {
    for message in [
        "The model produced output that does not match the expected peg-native format",
        "Failed to parse input at pos 0: <tool_call>",
        "error parsing tool call: raw='{', err=unexpected end of JSON input",
        "XML syntax error on line 3: element <parameter> closed by </function>",
        "failed to parse JSON: invalid character '}' looking for beginning of value",
    ] {
        let (outcome, sent) = play(&guided(), [Cue::http(500, json!({"error": {"message": message}})), answer()]).await;
        assert!(outcome.answer == Ok(7) && sent[1].last_text().starts_with("Go on by calling"));
        assert!(outcome.usage.estimated && outcome.usage.output_tokens == 4096 + 10);
    }
}

#[tokio::test]
async fn waits_grow_and_then_the_error_is_reported() {
    let server = ScriptedModel::start(vec![Cue::http(502, "bad\ngateway"); 9]);
    let mut settings = settings(&server);
    (settings.retries, settings.backoff) = (3, Duration::from_millis(20));
    let outcome = run(&guided(), &ModelServer::new(settings)).await;
    assert_eq!(outcome.answer.unwrap_err().to_string(), "the model server answered 502: bad gateway");
    let sent = server.received();
    assert!(sent.len() == 4 && sent[3].at - sent[2].at >= Duration::from_millis(60));
}

#[tokio::test]
async fn retry_after_is_obeyed() {
    let busy = |wait| Cue::http(429, "slow down").with_header("retry-after", wait);
    let (outcome, sent) = play(&guided(), [busy("1"), busy("Wed, 21 Oct 2015 07:28:00 GMT"), answer()]).await;
    assert_eq!(outcome.answer, Ok(7));
    assert!(sent[1].at - sent[0].at >= Duration::from_secs(1));
    for too_long in ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let (outcome, sent) = play(&guided(), [busy(too_long), answer()]).await;
        assert!(outcome.answer.is_err() && sent.len() == 1);
    }
}

#[tokio::test]
async fn lasting_failures_are_reported_at_once_in_the_server_s_words() {
    for (status, body) in [
        (401, json!({"error": {"message": "why", "type": "invalid_request_error", "code": "invalid_api_key"}})),
        (429, json!({"error": {"message": "why", "type": "insufficient_quota"}})),
        (400, json!({"object": "error", "message": "why", "code": 400})),
        (404, json!({"error": "why"})),
    ] {
        let (outcome, sent) = play(&guided(), [Cue::http(status, body), answer()]).await;
        assert_eq!(
            (outcome.answer, sent.len()),
            (Err(ModelError::Refused { status, message: "why".into() }.into()), 1)
        );
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = ScriptedModel::start([answer()]);
    let (outcome, _) = play(&guided(), [Cue::http(307, "").with_header("location", elsewhere.url())]).await;
    assert!(outcome.answer.is_err() && elsewhere.received().is_empty());
}

#[tokio::test]
async fn an_oversized_answer_is_refused() {
    let (outcome, _) = play(&guided(), [Cue::http(200, "x".repeat(9 << 20))]).await;
    assert!(outcome.answer.unwrap_err().to_string().contains("8 MiB"));
}

#[tokio::test]
async fn a_field_that_the_server_refuses_is_not_sent_again() {
    let refuse = |message| Cue::http(400, json!({"error": {"message": message}}));
    let script = [
        refuse("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        refuse("Unsupported parameter: 'parallel_tool_calls'"),
        look("a"),
        refuse("This response_format type is unavailable"),
        answer(),
    ];
    let (outcome, sent) =
        play(&conversation(Discipline::Guided, Budget { turns: 2, ..Budget::default() }), script).await;
    assert_eq!(outcome.answer, Ok(7));
    let last = &sent[4].body;
    assert!(["max_tokens", "parallel_tool_calls", "response_format"].iter().all(|field| last.get(field).is_none()));
    assert_eq!(last["max_completion_tokens"], 4096);
    assert_eq!(last["tool_choice"], json!({"type": "function", "function": {"name": "answer"}}));
}

#[tokio::test]
async fn a_broken_tool_ends_the_conversation() {
    let (outcome, _) = play(&guided(), [look("broken"), answer()]).await;
    assert_eq!(outcome.answer, Err(StopReason::Tool("no dictionary".into())));
}
