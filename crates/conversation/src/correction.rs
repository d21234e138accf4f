//! Parses a model's tool call into an action, or into a message that tells the model what was wrong with it.

use serde_json::{Value, json};

use crate::{Call, Toolbox};

pub(crate) const TOO_MANY: &str = "Not run: the turn has too many calls. Make this call again if you need it.";
pub(crate) const ANSWER_ALONE: &str =
    "Not taken: read what your other calls returned, then answer in a turn of its own.";
pub(crate) const CUT_OFF: &str = "Your reply reached the limit on its length. Think less, and call a tool.";

/// Parses a call's arguments. Empty text counts as `{}`, which is what models send for a tool without parameters.
pub(crate) fn arguments(call: &Call) -> serde_json::Result<Value> {
    if matches!(call.arguments.trim(), "" | "null") { Ok(json!({})) } else { serde_json::from_str(&call.arguments) }
}

pub(crate) fn action<Action>(tools: &Toolbox<Action>, call: &Call) -> Result<Action, String> {
    let arguments = arguments(call)
        .map_err(|error| format!("The arguments are not valid JSON ({error}). Call again with one JSON object."))?;
    match tools.parse(&call.tool, arguments) {
        Some(Ok(action)) => Ok(action),
        Some(Err(error)) => Err(format!("The arguments do not fit {}: {error}. Call it again.", call.tool)),
        None => Err(format!("There is no such tool. The tools are: {}.", names(tools))),
    }
}

/// Returns the correction for a reply without a tool call. A call written as plain text is never run, because it may be
/// quoted from something that the model read.
pub(crate) fn missing_call<Action>(tools: &Toolbox<Action>, text: &str) -> String {
    match tools.specs().iter().find(|spec| text.contains(spec.name) && text.contains(['{', '(', '<'])) {
        Some(spec) => format!("You wrote {} as text, so it was not run. Make it a real tool call.", spec.name),
        None => format!("Go on by calling one of the tools: {}.", names(tools)),
    }
}

/// Extracts the JSON object from a reply that was required to be one, dropping any code fence or surrounding text.
pub(crate) fn demanded_object(text: &str) -> Option<&str> {
    let text = text.rsplit("</think>").next()?;
    text.get(text.find('{')?..=text.rfind('}')?)
}

fn names<Action>(tools: &Toolbox<Action>) -> String {
    tools.specs().iter().map(|spec| spec.name).collect::<Vec<_>>().join(", ")
}
