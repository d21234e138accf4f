//! Parses a server's response. Compatible servers omit fields of OpenAI's schema or change their types, so this reads
//! only what it needs, in any of the usual forms.

use serde_json::Value;

use crate::{
    Call, Carried, ChatRequest, Message, ModelError, ModelReply, Usage, budget::BYTES_PER_TOKEN, model::REASONING,
};

const QUOTED_CHARACTERS: usize = 300;
/// The reasoning fields of DeepSeek, OpenRouter and Gemini. Each rejects a history of tool calls that lacks its field.
const CARRIED_FIELDS: [&str; 3] = [REASONING, "reasoning_details", "extra_content"];
/// Parts of the errors that llama.cpp and Ollama give for a tool call that they cannot parse, in lower case.
const PARSE_ERRORS: [&str; 8] = [
    "the model produced output that does not match",
    "failed to parse input at pos",
    "error parsing tool call",
    "tool call parsing failed",
    "xml syntax error",
    "failed to parse json",
    "invalid character",
    "unexpected end of json input",
];

pub(super) fn reply(body: &str, request: &ChatRequest<'_>) -> Option<ModelReply> {
    let json: Value = serde_json::from_str(body).ok()?;
    let message = json["choices"][0].get("message")?;
    let text = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => string(content),
    };
    let calls: Vec<Call> = message["tool_calls"].as_array().into_iter().flatten().map(call).collect();
    let counts = &json["usage"];
    let input = counts["prompt_tokens"].as_u64().filter(|&tokens| tokens > 0);
    let output = counts["completion_tokens"].as_u64();
    let written =
        || Message::Assistant { text: text.clone(), calls: calls.clone(), carried: carried(message) }.size() as u64;
    let usage = Usage {
        input_tokens: input.unwrap_or_else(|| request.size() / BYTES_PER_TOKEN),
        cached_tokens: counts["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0),
        output_tokens: output.unwrap_or_else(|| written() / BYTES_PER_TOKEN),
        cost: counts["cost"].as_f64(),
        estimated: input.is_none() || output.is_none(),
    };
    let cut_off = json["choices"][0]["finish_reason"] == "length";
    Some(ModelReply { text, calls, usage, carried: carried(message), cut_off })
}

fn carried(object: &Value) -> Carried {
    let present = CARRIED_FIELDS.into_iter().filter(|field| !object[field].is_null());
    present.map(|field| (field.into(), object[field].clone())).collect()
}

pub(super) fn is_from_ollama(body: &str) -> bool {
    serde_json::from_str::<Value>(body).is_ok_and(|json| json["system_fingerprint"] == "fp_ollama")
}

/// Reads the context window of a loaded model from the response of Ollama's `/api/ps`.
pub(super) fn loaded_window(body: &str, model: &str) -> Option<u64> {
    let json: Value = serde_json::from_str(body).ok()?;
    let untagged = |name: &str| name.trim_end_matches(":latest").to_lowercase();
    let loaded = json["models"].as_array()?.iter().find(|loaded| untagged(&string(&loaded["name"])) == untagged(model));
    loaded?["context_length"].as_u64().filter(|&window| window > 0)
}

/// Turns a parse error into an empty reply. llama.cpp and Ollama return an error when the model writes a malformed or
/// truncated call. Retrying would give the same error, so it counts as a wasted turn and is charged as a full reply.
pub(super) fn garbled_reply(body: &str, request: &ChatRequest<'_>) -> Option<ModelReply> {
    let (input_tokens, output_tokens) = (request.size() / BYTES_PER_TOKEN, request.reply_tokens);
    let usage = Usage { input_tokens, output_tokens, estimated: true, ..Usage::default() };
    let (text, lower) = ("[A call that could not be parsed.]".into(), body.to_lowercase());
    PARSE_ERRORS.iter().any(|sign| lower.contains(sign)).then_some(ModelReply { text, usage, ..ModelReply::default() })
}

fn call(call: &Value) -> Call {
    let function = &call["function"];
    let arguments = function["arguments"].as_str().map_or_else(|| function["arguments"].to_string(), str::to_owned);
    Call { id: string(&call["id"]), tool: string(&function["name"]), arguments, carried: carried(call) }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Extracts the server's error message from a response body.
pub(super) fn error_text(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
    places.into_iter().find_map(Value::as_str).unwrap_or(body).to_owned()
}

/// The API key must already be redacted from `error_text`. Shortening could otherwise cut it in two and leak a part.
pub(super) fn error(status: u16, error_text: &str) -> ModelError {
    let lower = error_text.to_lowercase();
    let overflow = ["context length", "context size", "context window", "maximum model length", "prompt is too long"];
    if status != 429 && overflow.iter().any(|words| lower.contains(words)) {
        return ModelError::ContextOverflow;
    }
    let words = error_text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let message = words.collect::<Vec<_>>().join(" ").chars().take(QUOTED_CHARACTERS).collect();
    if (200..300).contains(&status) { ModelError::Unreadable(message) } else { ModelError::Refused { status, message } }
}
