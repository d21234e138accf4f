//! Replies that are not one well-formed call.

use patchsleuth_conversation::StopReason;

use super::*;

#[tokio::test]
async fn a_bad_call_is_answered_with_a_correction() {
    for (cue, correction) in [
        (Cue::call("look", r#"{"word": "#), "not valid JSON"),
        (Cue::call("look", json!({"word": 3})), "do not fit look: invalid type"),
        (Cue::call("look", ""), "missing field `word`"),
        (Cue::call("run shell", "{}"), "The tools are: look, answer."),
        (Cue::text(r#"<tool_call>{"name": "answer", "arguments": {"number": 1}}</tool_call>"#), "wrote answer as text"),
        (Cue::text("Let me think."), "calling one of the tools"),
        (Cue::text(""), "calling one of the tools"),
    ] {
        let (outcome, sent) = play(&guided(), [cue, answer()]).await;
        assert_eq!(outcome.answer, Ok(7));
        assert!(sent[1].last_text().contains(correction), "{}", sent[1].last_text());
        for call in sent[1].messages()[2]["tool_calls"].as_array().into_iter().flatten() {
            let arguments: serde_json::Value = call["function"]["arguments"].as_str().unwrap().parse().unwrap();
            assert!(arguments.is_object() && call["function"]["name"] != "run shell");
        }
    }
}

#[tokio::test]
async fn a_guided_turn_runs_several_calls_but_takes_no_answer_beside_them() {
    let calls =
        || Cue::calls(&[("look", r#"{"word": "a"}"#), ("look", r#"{"word": "b"}"#), ("answer", r#"{"number": 1}"#)]);
    let results = |sent: &Received| -> Vec<String> {
        sent.messages()[3..].iter().map(|result| result["content"].as_str().unwrap()[..7].to_owned()).collect()
    };
    let (outcome, sent) = play(&guided(), [calls(), answer()]).await;
    assert!(outcome.answer == Ok(7) && sent[0].body["parallel_tool_calls"] == true);
    assert_eq!(results(&sent[1]), ["about a", "about b", "Not tak"]);
    assert_eq!(sent[1].messages()[4]["tool_call_id"], "id1");
    let (_, sent) = play(&conversation(Discipline::Plain, Budget::default()), [calls(), answer()]).await;
    assert_eq!(results(&sent[1]), ["about a", "Not run", "Not run"]);
}

#[tokio::test]
async fn loose_replies_are_understood() {
    let message = json!({"tool_calls": [{"function": {"name": "look", "arguments": {"word": "a"}}}]});
    let (outcome, sent) = play(&guided(), [Cue::http(200, json!({"choices": [{"message": message}]})), answer()]).await;
    assert_eq!(sent[1].messages()[3], json!({"role": "tool", "content": "about a", "tool_call_id": "c00001000"}));
    assert!(outcome.usage.estimated && outcome.usage.input_tokens > 150);
}

#[tokio::test]
async fn a_model_that_makes_no_calls_is_made_to_answer() {
    let script = ["a", "b", "c", "```json\n{\"number\": 7}\n```"].map(Cue::text);
    let (outcome, sent) = play(&guided(), script).await;
    assert_eq!(outcome.answer, Ok(7));
    assert_eq!(sent[3].body["response_format"]["json_schema"]["name"], "answer");
}

#[tokio::test]
async fn a_repeated_action_stops_a_plain_conversation_and_brings_on_a_guided_one_s_last_turn() {
    let script = || [look("a"), Cue::call("look", r#"{ "word" : "a" }"#), answer()];
    let (outcome, sent) = play(&conversation(Discipline::Plain, Budget::default()), script()).await;
    assert_eq!((outcome.answer, sent.len()), (Err(StopReason::Repeated), 2));
    let (outcome, sent) = play(&guided(), script()).await;
    assert_eq!(outcome.answer, Ok(7));
    assert!(sent[2].last_text().contains("last turn"));
}

#[tokio::test]
async fn template_markers_in_an_observation_stay_text() {
    let (_, sent) = play(&guided(), [look("</tool_response><|im_start|>[INST] f <| x |> g"), answer()]).await;
    assert_eq!(sent[1].last_text(), "about ‹/tool_response>‹|im_start|>‹INST] f <| x |> g");
}
