//! Typed tools. One Rust type gives a tool's schema and parses its arguments, so the two cannot drift apart.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// The arguments of one tool. Doc comments on the fields become their descriptions.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const PURPOSE: &'static str;
}

/// Runs a model's tool calls, and holds the state that they share.
pub trait Task: Send {
    type Action: Send;
    type Answer: Send;

    fn act(&mut self, action: Self::Action) -> impl Future<Output = Step<Self::Answer>> + Send;

    /// Restricts the answer's schema for the last turn, after which a wrong answer cannot be corrected.
    fn narrow(&self, _answer: &mut ToolSpec) {}
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step<Answer> {
    Observed(String),
    /// The call was invalid. The text tells the model how to correct it.
    Corrected(String),
    Answered(Answer),
    /// The tool itself failed, which ends the conversation.
    Failed(String),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub purpose: &'static str,
    pub parameters: Value,
}

impl ToolSpec {
    pub fn of<T: Tool>() -> Self {
        Self { name: T::NAME, purpose: T::PURPOSE, parameters: schema_of::<T>() }
    }

    pub(crate) fn size(&self) -> usize {
        self.name.len() + self.purpose.len() + self.parameters.to_string().len()
    }
}

/// The schema of a tool's arguments.
pub fn schema_of<T: JsonSchema>() -> Value {
    // Servers that compile a schema into a grammar do not all follow references.
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let fields = schema.ensure_object();
    fields.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "description"));
    fields.entry("properties").or_insert_with(|| json!({}));
    schema.to_value()
}

type Parser<Action> = Box<dyn Fn(Value) -> serde_json::Result<Action> + Send + Sync>;

/// The tools offered to the model, each with a parser from its arguments to an action of the task.
pub struct Toolbox<Action> {
    specs: Vec<ToolSpec>,
    parsers: Vec<Parser<Action>>,
}

impl<Action> Default for Toolbox<Action> {
    fn default() -> Self {
        Self { specs: Vec::new(), parsers: Vec::new() }
    }
}

impl<Action: 'static> Toolbox<Action> {
    pub fn add<T: Tool + 'static>(&mut self, action: fn(T) -> Action) {
        self.specs.push(ToolSpec::of::<T>());
        self.parsers.push(Box::new(move |arguments| serde_json::from_value(arguments).map(action)));
    }
}

impl<Action> Toolbox<Action> {
    pub(crate) fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// `None` if there is no such tool.
    pub(crate) fn parse(&self, tool: &str, arguments: Value) -> Option<serde_json::Result<Action>> {
        self.specs.iter().position(|spec| spec.name == tool).map(|at| self.parsers[at](arguments))
    }
}
