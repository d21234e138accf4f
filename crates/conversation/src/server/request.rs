//! Writes a chat completions request, in the part of the API that OpenAI, vLLM, llama.cpp and Ollama share.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::{Call, Carried, ChatRequest, ExtraFields, Message, ToolSpec};

/// The optional fields that this server rejects. Each is sent until the server has rejected it once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Dialect {
    /// OpenAI's reasoning models require `max_completion_tokens` instead, which Ollama does not document.
    refuses_max_tokens: bool,
    refuses_parallel_flag: bool,
    refuses_response_format: bool,
    /// Recent OpenAI models accept tools on this endpoint only with reasoning switched off.
    refuses_reasoning: bool,
}

impl Dialect {
    /// Returns the dialect to try after a request was rejected with this message.
    pub fn corrected_by(self, refusal: &str) -> Self {
        let says = |word| refusal.contains(word);
        Self {
            refuses_max_tokens: self.refuses_max_tokens || says("max_completion_tokens"),
            refuses_parallel_flag: self.refuses_parallel_flag || says("parallel_tool_calls"),
            refuses_response_format: self.refuses_response_format || says("response_format") || says("json_schema"),
            refuses_reasoning: self.refuses_reasoning || says("reasoning_effort"),
        }
    }
}

pub(super) fn write(model: &str, request: &ChatRequest<'_>, dialect: Dialect, extra: &ExtraFields) -> Value {
    let mut body = json!({"messages": Value::from_iter(request.messages.iter().map(message)), "model": model});
    let limit = if dialect.refuses_max_tokens { "max_completion_tokens" } else { "max_tokens" };
    body[limit] = request.reply_tokens.into();
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
        if !dialect.refuses_parallel_flag {
            body["parallel_tool_calls"] = request.parallel.into();
        }
    }
    // llama.cpp and Ollama ignore a named tool choice, but all four servers obey a response schema.
    match request.must_call {
        None => {}
        Some(tool) if dialect.refuses_response_format => {
            body["tool_choice"] = json!({"type": "function", "function": {"name": tool.name}});
        }
        Some(tool) => {
            body["tool_choice"] = "none".into();
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": tool.name, "schema": tool.parameters}});
        }
    }
    if dialect.refuses_reasoning {
        body["reasoning_effort"] = "none".into();
    }
    extra.lay_over(&mut body);
    body
}

fn tool(spec: &ToolSpec) -> Value {
    let function = json!({"name": spec.name, "description": spec.purpose, "parameters": spec.parameters});
    json!({"type": "function", "function": function})
}

fn message(message: &Message) -> Value {
    match message {
        Message::System { text } => json!({"role": "system", "content": text}),
        Message::User { text } => json!({"role": "user", "content": without_template_markers(text)}),
        Message::Tool { call_id, text } => {
            json!({"role": "tool", "content": without_template_markers(text), "tool_call_id": call_id})
        }
        Message::Assistant { text, calls, carried } => {
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                message["tool_calls"] = calls.iter().map(call).collect();
            }
            with_carried(message, carried)
        }
    }
}

fn call(call: &Call) -> Value {
    let function = json!({"name": call.tool, "arguments": call.arguments});
    with_carried(json!({"type": "function", "id": call.id, "function": function}), &call.carried)
}

fn with_carried(mut object: Value, carried: &Carried) -> Value {
    carried.iter().for_each(|(field, value)| object[field] = value.clone());
    object
}

/// Neutralises chat template markers. Servers interpret them anywhere in the text, so a commit message could otherwise
/// end its own message and forge a system message.
fn without_template_markers(text: &str) -> String {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        let angled = r"<([|｜][^\s<>|｜]{1,40}[|｜]>|/?tool_(?:call|response)>|(?:start|end)_of_turn>)";
        Regex::new(&format!(r"{angled}|\[(/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])"))
            .expect("a valid pattern")
    });
    MARKER.replace_all(text, "‹$1$2").into_owned()
}
