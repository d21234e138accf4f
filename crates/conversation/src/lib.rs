//! Runs a model through a task with typed tools, within a budget.
//!
//! A [`Task`] says what its [`Tool`]s do. A [`Conversation`] holds the prompts and the limits, and runs the task
//! against a [`Model`]: a [`ModelServer`], or the [`Replay`] of an earlier [`Trace`]. Conversations share nothing but
//! their server's concurrency limit, so any number of them can run side by side.

mod budget;
mod correction;
mod model;
mod run;
mod server;
mod tool;
mod trace;
mod transcript;

pub use budget::{BYTES_PER_TOKEN, Budget, Prices, Usage};
pub use model::{Call, Carried, ChatRequest, Message, Model, ModelError, ModelReply};
pub use run::{Conversation, ConversationResult, Discipline, StopReason};
pub use server::{ApiKey, ExtraFields, InvalidSetting, ModelServer, ServerSettings};
pub use tool::{Step, Task, Tool, ToolSpec, Toolbox, schema_of};
pub use trace::{Exchange, InvalidTrace, Replay, Trace};
