//! Writes a chat completions request, in the part of the API that OpenAI, vLLM, llama.cpp and Ollama share.

use std::sync::LazyLock;

use async_openai::types::chat::{
    ChatCompletionMessageToolCall, ChatCompletionMessageToolCalls, ChatCompletionNamedToolChoice,
    ChatCompletionRequestAssistantMessage, ChatCompletionRequestMessage, ChatCompletionRequestToolMessage,
    ChatCompletionTool, ChatCompletionToolChoiceOption, ChatCompletionTools, CreateChatCompletionRequest, FunctionCall,
    FunctionName, FunctionObject, ResponseFormat, ResponseFormatJsonSchema, ToolChoiceOptions,
};
use regex::Regex;
use serde_json::Value;

use crate::{Call, Carried, ChatRequest, ExtraFields, Message, ToolSpec};

/// The fields on which servers differ. Each is sent until the server refuses it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Dialect {
    /// OpenAI's reasoning models want `max_completion_tokens`, which Ollama does not list.
    refuses_max_tokens: bool,
    refuses_parallel_flag: bool,
    refuses_response_format: bool,
    /// Recent OpenAI models take tools on this endpoint only with their reasoning switched off.
    refuses_reasoning: bool,
}

impl Dialect {
    /// The dialect to try after a refusal with this message.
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
    let mut body = serde_json::to_value(standard(model, request, dialect)).expect("a request has only string keys");
    let hand_back = |place: &mut Value, carried: &Carried| {
        carried.iter().for_each(|(field, value)| place[field] = value.clone());
    };
    for (at, message) in request.messages.iter().enumerate() {
        if let Message::Assistant { calls, carried, .. } = message {
            hand_back(&mut body["messages"][at], carried);
            for (number, call) in calls.iter().enumerate() {
                hand_back(&mut body["messages"][at]["tool_calls"][number], &call.carried);
            }
        }
    }
    if dialect.refuses_reasoning {
        body["reasoning_effort"] = "none".into();
    }
    extra.lay_over(&mut body);
    body
}

#[expect(deprecated, reason = "max_tokens is the limit that every local server reads")]
fn standard(model: &str, request: &ChatRequest<'_>, dialect: Dialect) -> CreateChatCompletionRequest {
    let limit = u32::try_from(request.reply_tokens).ok();
    let has_tools = !request.tools.is_empty();
    // Naming a tool binds neither llama.cpp nor Ollama, but a response schema binds all four servers.
    let (tool_choice, response_format) = match request.must_call {
        None => (None, None),
        Some(tool) if dialect.refuses_response_format => {
            let named = ChatCompletionNamedToolChoice { function: FunctionName { name: tool.name.into() } };
            (Some(ChatCompletionToolChoiceOption::Function(named)), None)
        }
        Some(tool) => (Some(ChatCompletionToolChoiceOption::Mode(ToolChoiceOptions::None)), Some(schema(tool))),
    };
    CreateChatCompletionRequest {
        model: model.to_owned(),
        messages: request.messages.iter().map(message).collect(),
        tools: has_tools.then(|| request.tools.iter().map(tool).collect()),
        parallel_tool_calls: (has_tools && !dialect.refuses_parallel_flag).then_some(request.parallel),
        max_tokens: limit.filter(|_| !dialect.refuses_max_tokens),
        max_completion_tokens: limit.filter(|_| dialect.refuses_max_tokens),
        tool_choice,
        response_format,
        ..Default::default()
    }
}

fn schema(tool: &ToolSpec) -> ResponseFormat {
    let (name, schema) = (tool.name.into(), tool.parameters.clone());
    ResponseFormat::JsonSchema {
        json_schema: ResponseFormatJsonSchema { name, schema, description: None, strict: None },
    }
}

fn tool(spec: &ToolSpec) -> ChatCompletionTools {
    let (description, parameters) = (Some(spec.purpose.into()), Some(spec.parameters.clone()));
    let function = FunctionObject { name: spec.name.into(), description, parameters, strict: None };
    ChatCompletionTools::Function(ChatCompletionTool { function })
}

fn message(message: &Message) -> ChatCompletionRequestMessage {
    match message {
        Message::System { text } => ChatCompletionRequestMessage::System(text.as_str().into()),
        Message::User { text } => ChatCompletionRequestMessage::User(defused(text).into()),
        Message::Tool { call_id, text } => {
            ChatCompletionRequestToolMessage { content: defused(text).into(), tool_call_id: call_id.clone() }.into()
        }
        Message::Assistant { text, calls, .. } => ChatCompletionRequestAssistantMessage {
            content: Some(text.as_str().into()),
            tool_calls: (!calls.is_empty()).then(|| calls.iter().map(call).collect()),
            ..Default::default()
        }
        .into(),
    }
}

fn call(call: &Call) -> ChatCompletionMessageToolCalls {
    let function = FunctionCall { name: call.tool.clone(), arguments: call.arguments.clone() };
    ChatCompletionMessageToolCalls::Function(ChatCompletionMessageToolCall { id: call.id.clone(), function })
}

/// Servers read a chat template's markers wherever they stand, so a commit message that held one could close its own
/// message and open another in the system's name.
fn defused(text: &str) -> String {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        let angled = r"<([|｜][^\s<>|｜]{1,40}[|｜]>|/?tool_(?:call|response)>|(?:start|end)_of_turn>)";
        Regex::new(&format!(r"{angled}|\[(/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])"))
            .expect("a valid pattern")
    });
    MARKER.replace_all(text, "‹$1$2").into_owned()
}
