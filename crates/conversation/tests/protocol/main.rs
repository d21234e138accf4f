//! The runtime against a scripted server, on a task with two tools: look a word up, and answer with a number.

mod corrections;
mod failures;
mod limits;
mod servers;
mod traces;

use std::time::Duration;

use patchsleuth_conversation::{
    Budget, Conversation, ConversationResult, Discipline, Model, ModelServer, ServerSettings, Step, Task, Tool,
    ToolSpec, Toolbox,
};
use patchsleuth_testkit::scripted_model::{Cue, Received, ScriptedModel};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
struct Look {
    word: String,
}

impl Tool for Look {
    const NAME: &str = "look";
    const PURPOSE: &str = "Looks a word up.";
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    number: u32,
}

impl Tool for Answer {
    const NAME: &str = "answer";
    const PURPOSE: &str = "Ends the task.";
}

enum Action {
    Look(Look),
    Answer(Answer),
}

struct Dictionary;

impl Task for Dictionary {
    type Action = Action;
    type Answer = u32;

    async fn act(&mut self, action: Action) -> Step<u32> {
        match action {
            Action::Look(Look { word }) if word == "broken" => Step::Failed("no dictionary".into()),
            Action::Look(Look { word }) if word.starts_with("long") => Step::Observed(word + &"é".repeat(1000)),
            Action::Look(Look { word }) => Step::Observed(format!("about {word}")),
            Action::Answer(Answer { number }) => Step::Answered(number),
        }
    }
}

fn look(word: &str) -> Cue {
    Cue::call("look", json!({"word": word}))
}

fn answer() -> Cue {
    Cue::call("answer", json!({"number": 7}))
}

fn conversation(discipline: Discipline, budget: Budget) -> Conversation<Action> {
    let mut tools = Toolbox::default();
    tools.add(Action::Look);
    tools.add(Action::Answer);
    let (instructions, task) = ("Be exact.".into(), "Find the number.".into());
    Conversation { instructions, task, tools, answer_tool: Some(ToolSpec::of::<Answer>()), budget, discipline }
}

fn guided() -> Conversation<Action> {
    conversation(Discipline::Guided, Budget::default())
}

fn settings(server: &ScriptedModel) -> ServerSettings {
    let mut settings = ServerSettings::new("scripted", server.url()).unwrap();
    settings.backoff = Duration::from_millis(1);
    settings
}

async fn run(conversation: &Conversation<Action>, model: &impl Model) -> ConversationResult<u32> {
    conversation.run(model, &mut Dictionary).await
}

async fn play(
    conversation: &Conversation<Action>,
    script: impl IntoIterator<Item = Cue>,
) -> (ConversationResult<u32>, Vec<Received>) {
    let server = ScriptedModel::start(script);
    (run(conversation, &ModelServer::new(settings(&server))).await, server.received())
}

#[tokio::test]
async fn a_request_has_the_documented_shape() {
    let (outcome, sent) = play(&guided(), [look("a"), answer()]).await;
    assert_eq!(outcome.answer, Ok(7));
    assert!(sent[1].head.starts_with("POST /v1/chat/completions ") && !sent[1].head.contains("authorization"));
    let call = json!({"type": "function", "id": "id0", "function": {"name": "look", "arguments": r#"{"word":"a"}"#}});
    let messages = [
        json!({"role": "system", "content": "Be exact."}),
        json!({"role": "user", "content": "Find the number."}),
        json!({"role": "assistant", "content": "", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "id0", "content": "about a"}),
    ];
    assert_eq!(sent[1].messages(), messages);
    let parameters = json!({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]});
    let function = json!({"name": "look", "description": "Looks a word up.", "parameters": parameters});
    assert_eq!(sent[1].body["tools"][0], json!({"type": "function", "function": function}));
    let fields: Vec<_> = sent[1].body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["messages", "model", "max_tokens", "tools", "parallel_tool_calls"]);
}
