//! The request and reply of one turn, independent of how the model is reached.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ToolSpec, Usage};

pub trait Model: Sync {
    fn name(&self) -> &str;

    /// Returns the context window to plan for: the configured one, unless the server has reported a smaller one.
    fn window(&self, stated: u64) -> u64 {
        stated
    }

    fn complete(&self, request: &ChatRequest<'_>) -> impl Future<Output = Result<ModelReply, ModelError>> + Send;
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct ChatRequest<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    /// If set, the reply must consist of this tool's arguments.
    pub must_call: Option<&'a ToolSpec>,
    pub reply_tokens: u64,
    /// Whether a reply may hold several calls.
    #[serde(skip)]
    pub parallel: bool,
    /// The context window that the conversation was planned for.
    #[serde(skip)]
    pub context: u64,
}

/// Fields of a reply that must be sent back unchanged in later requests: the model's reasoning, or its signature.
pub type Carried = Map<String, Value>;

/// The one carried field that is plain text, and so uses space in the context window.
pub(crate) const REASONING: &str = "reasoning_content";

impl ChatRequest<'_> {
    /// The size of the messages and tool definitions, in bytes.
    pub(crate) fn size(&self) -> u64 {
        let tools = self.tools.iter().map(ToolSpec::size);
        self.messages.iter().map(Message::size).chain(tools).sum::<usize>() as u64
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    System {
        text: String,
    },
    User {
        text: String,
    },
    Assistant {
        text: String,
        calls: Vec<Call>,
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        carried: Carried,
    },
    Tool {
        call_id: String,
        text: String,
    },
}

impl Message {
    pub(crate) fn size(&self) -> usize {
        // An estimate of the bytes that a chat template adds around a message or a call.
        const FRAME: usize = 32;
        match self {
            Self::System { text } | Self::User { text } | Self::Tool { text, .. } => FRAME + text.len(),
            Self::Assistant { text, calls, carried } => {
                let reasoning = carried.get(REASONING).and_then(Value::as_str).map_or(0, str::len);
                let calls: usize = calls.iter().map(|call| FRAME + call.tool.len() + call.arguments.len()).sum();
                FRAME + text.len() + reasoning + calls
            }
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// The arguments as the model wrote them. They may not be valid JSON.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub carried: Carried,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelReply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub carried: Carried,
    /// Whether the reply stopped at the token limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum ModelError {
    #[error("the conversation does not fit the model's context window")]
    ContextOverflow,
    /// The conversation must be restarted and planned for this many tokens.
    #[error("the model server's context window is only {0} tokens")]
    SmallerWindow(u64),
    #[error("the model server answered {status}: {message}")]
    Refused { status: u16, message: String },
    #[error("the model server did not answer: {0}")]
    Unreachable(String),
    #[error("the model server's answer is not a chat completion: {0}")]
    Unreadable(String),
    #[error("the conversation departs from the trace at request {0}")]
    Diverged(usize),
}
