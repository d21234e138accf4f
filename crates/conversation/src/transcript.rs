//! The messages that are sent each turn, kept within the context window. The opening messages never change, so that the
//! server can cache them.

use serde_json::Value;

use crate::{Call, Message, ModelReply, correction, model::REASONING};

const DROPPED: &str = "[Dropped to make room. Call the tool again if you need it.]";
const CUT: &str = "\n[Cut to fit.]";

pub(crate) struct Transcript {
    messages: Vec<Message>,
    opening: usize,
}

impl Transcript {
    pub fn new(opening: Vec<Message>) -> Self {
        Self { opening: opening.len(), messages: opening }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn push(&mut self, message: Message) {
        self.messages.push(message);
    }

    /// Appends a reply, repairing its malformed calls. Servers parse the calls in a history, and reject the whole
    /// request if one is malformed.
    pub fn push_reply(&mut self, reply: &ModelReply, calls: &[Call]) {
        let repaired = |call: &Call| {
            let arguments = correction::arguments(call).ok().filter(Value::is_object);
            let named = !call.tool.is_empty() && call.tool.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            Call {
                tool: if named { call.tool.clone() } else { "unknown".into() },
                arguments: arguments.map_or("{}".into(), |arguments| arguments.to_string()),
                ..call.clone()
            }
        };
        let (text, carried) = (reply.text.clone(), reply.carried.clone());
        self.push(Message::Assistant { text, calls: calls.iter().map(repaired).collect(), carried });
    }

    /// Frees at least `needed` bytes, oldest text first, and returns whether it could. Any change invalidates the
    /// server's cache from that message on, so old text is dropped until `wanted` bytes are free. The latest turn is
    /// cut only as far as `needed`.
    pub fn make_room(&mut self, needed: usize, wanted: usize) -> bool {
        let history = &mut self.messages[self.opening..];
        let latest = history.iter().rposition(|message| matches!(message, Message::Assistant { .. })).unwrap_or(0);
        let (old, new) = history.split_at_mut(latest);
        let mut freed = 0;
        for text in old.iter_mut().flat_map(expendable).filter(|text| text.len() > DROPPED.len()) {
            if freed < wanted {
                freed += text.len() - DROPPED.len();
                *text = DROPPED.into();
            }
        }
        for text in new.iter_mut().flat_map(expendable).filter(|text| text.len() > DROPPED.len()) {
            if freed < needed {
                let before = text.len();
                text.truncate(text.floor_char_boundary(before.saturating_sub(needed - freed + CUT.len())));
                text.push_str(CUT);
                freed += before - text.len();
            }
        }
        freed >= needed
    }
}

fn expendable(message: &mut Message) -> Vec<&mut String> {
    match message {
        Message::Assistant { text, carried, .. } => match carried.get_mut(REASONING) {
            Some(Value::String(reasoning)) => vec![reasoning, text],
            _ => vec![text],
        },
        Message::Tool { text, .. } => vec![text],
        Message::System { .. } | Message::User { .. } => Vec::new(),
    }
}
