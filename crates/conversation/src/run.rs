//! The agent loop: ask the model, run its tool calls, send the results, and stop at an answer or a limit.

use serde_json::Value;

use crate::{
    Budget, Call, ChatRequest, Message, Model, ModelError, ModelReply, Step, Task, ToolSpec, Toolbox, Trace, Usage,
    budget::BYTES_PER_TOKEN, correction, transcript::Transcript,
};

/// After this many turns in a row without a valid call, a guided conversation goes to its last turn.
const MAX_WASTED_TURNS: u32 = 3;
const MAX_CALLS_A_TURN: usize = 8;
const MAX_REPLY_TOKENS: u64 = 32_768;
/// No tokenizer fits more bytes of ordinary text in a token. A lower token count means that the server dropped text.
const MAX_BYTES_PER_TOKEN: u64 = 8;
/// No server has a smaller context window, so a token count below this is never a sign of truncation.
const SMALLEST_WINDOW: u64 = 1024;

pub struct Conversation<Action> {
    pub instructions: String,
    pub task: String,
    pub tools: Toolbox<Action>,
    /// The tool that ends the task. A guided conversation forces its last reply to match this tool's schema. If there
    /// is none, a reply without a call ends the conversation.
    pub answer_tool: Option<ToolSpec>,
    pub budget: Budget,
    pub discipline: Discipline,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Discipline {
    /// One call per turn. Stops at a limit, a repeated call or a full context window, even without an answer.
    Plain,
    /// Several calls per turn. Drops old tool results to stay within the context window, and asks for an answer before
    /// it stops.
    Guided,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StopReason {
    #[error("the model stopped without an answer")]
    Unanswered,
    #[error("the model used up a reply of {0} tokens, most likely on reasoning: lower its reasoning effort")]
    CutOff(u64),
    #[error("the model repeated its last action")]
    Repeated,
    #[error("the model used all its turns without an answer")]
    OutOfTurns,
    #[error("the token budget ran out")]
    OutOfTokens,
    #[error("the time budget ran out")]
    OutOfTime,
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("a tool failed: {0}")]
    Tool(String),
}

#[derive(Debug)]
pub struct ConversationResult<Answer> {
    pub answer: Result<Answer, StopReason>,
    pub usage: Usage,
    pub trace: Trace,
    /// The approximate number of tokens that the server keeps, if it silently truncated a request. Replies to truncated
    /// requests were discarded.
    pub truncated_at: Option<u64>,
}

impl<Action: Send> Conversation<Action> {
    /// Dropping the future cancels the conversation.
    pub async fn run<T: Task<Action = Action>>(
        &self,
        model: &impl Model,
        task: &mut T,
    ) -> ConversationResult<T::Answer> {
        let opening = self.opening();
        let mut run = ConversationState {
            conversation: self,
            transcript: Transcript::new(opening.clone()),
            trace: Trace {
                version: Trace::VERSION,
                model: model.name().to_owned(),
                context: self.budget.context,
                opening,
                exchanges: Vec::new(),
            },
            usage: Usage::default(),
            room: self.budget.request_tokens(),
            tokens_per_byte: 1.0 / BYTES_PER_TOKEN as f64,
            reply_tokens: self.budget.reply_tokens(),
            least_input: None,
            truncated_at: None,
        };
        let answer = tokio::select! {
            biased;
            () = tokio::time::sleep(self.budget.time) => Err(StopReason::OutOfTime),
            answer = run.turns(model, task) => answer,
        };
        ConversationResult { answer, usage: run.usage, trace: run.trace, truncated_at: run.truncated_at }
    }

    /// The bytes left in the context window after the opening messages and the tool definitions.
    pub fn spare_bytes(&self) -> usize {
        (self.budget.request_tokens() * BYTES_PER_TOKEN).saturating_sub(self.request(&self.opening()).size()) as usize
    }

    fn opening(&self) -> Vec<Message> {
        vec![Message::System { text: self.instructions.clone() }, Message::User { text: self.task.clone() }]
    }

    fn request<'a>(&'a self, messages: &'a [Message]) -> ChatRequest<'a> {
        ChatRequest {
            messages,
            tools: self.tools.specs(),
            must_call: None,
            reply_tokens: self.budget.reply_tokens(),
            parallel: self.discipline == Discipline::Guided,
            context: self.budget.context,
        }
    }
}

/// Makes a call id of nine letters and digits, the only form that Mistral's templates accept.
fn call_id(turn: u32, at: usize) -> String {
    format!("c{turn:05}{at:03}")
}

struct ConversationState<'a, Action> {
    conversation: &'a Conversation<Action>,
    transcript: Transcript,
    trace: Trace,
    usage: Usage,
    /// The most tokens that a request may have. It shrinks if the server's context window turns out to be smaller.
    room: u64,
    /// An estimate, raised whenever the server's token counts show that it is too low.
    tokens_per_byte: f64,
    /// The limit on a reply. It is raised when a reply is cut off.
    reply_tokens: u64,
    /// A lower bound on the next request's token count. It is known only while that request extends the last one.
    least_input: Option<u64>,
    truncated_at: Option<u64>,
}

impl<Action: Send> ConversationState<'_, Action> {
    async fn turns<T: Task<Action = Action>>(
        &mut self,
        model: &impl Model,
        task: &mut T,
    ) -> Result<T::Answer, StopReason> {
        let Conversation { tools, answer_tool, budget, discipline, .. } = self.conversation;
        let demand = answer_tool.as_ref().filter(|_| *discipline == Discipline::Guided);
        let mut previous: Vec<(String, Option<Value>)> = Vec::new();
        let (mut wasted, mut stuck) = (0, false);
        for turn in 1..=budget.turns {
            // A further turn would resend all of this, plus one reply and one tool result.
            let last_affordable = self.tokens_left() < 3 * self.turn_tokens();
            let is_last = turn == budget.turns || wasted >= MAX_WASTED_TURNS || stuck || last_affordable;
            let mut demanded = demand.filter(|_| is_last).cloned();
            demanded.iter_mut().for_each(|answer| task.narrow(answer));
            let must_call = demanded.as_ref();
            if let Some(tool) = must_call {
                let text = format!("This is your last turn. Reply with the arguments of {}, as JSON.", tool.name);
                self.tell(Message::User { text });
            }
            let reply = self.ask(model, must_call).await?;
            let unanswered =
                if reply.cut_off { StopReason::CutOff(reply.usage.output_tokens) } else { StopReason::Unanswered };
            let calls = calls(&reply, turn, must_call);
            self.transcript.push_reply(&reply, &calls);
            let these: Vec<_> =
                calls.iter().map(|call| (call.tool.clone(), correction::arguments(call).ok())).collect();
            stuck = must_call.is_none() && !these.is_empty() && previous == these;
            previous = these;
            if calls.is_empty() {
                if answer_tool.is_none() || must_call.is_some() {
                    return Err(unanswered);
                }
                let missing = || correction::missing_call(tools, &reply.text);
                self.tell(Message::User { text: if reply.cut_off { correction::CUT_OFF.into() } else { missing() } });
            } else if stuck && demand.is_none() {
                return Err(StopReason::Repeated);
            }
            wasted += 1;
            for (at, call) in calls.iter().enumerate() {
                let step = match self.action(&calls, at) {
                    _ if stuck => Step::Corrected("You have just made this call.".into()),
                    Ok(action) => task.act(action).await,
                    Err(correction) => Step::Corrected(correction),
                };
                wasted = if matches!(step, Step::Corrected(_)) { wasted } else { 0 };
                match step {
                    Step::Answered(answer) => return Ok(answer),
                    Step::Failed(cause) => return Err(StopReason::Tool(cause)),
                    Step::Observed(text) | Step::Corrected(text) => {
                        self.tell(Message::Tool { call_id: call.id.clone(), text });
                    }
                }
            }
            if must_call.is_some() {
                return Err(unanswered);
            }
        }
        match self.trace.replies().last().filter(|reply| reply.cut_off) {
            Some(reply) => Err(StopReason::CutOff(reply.usage.output_tokens)),
            None => Err(StopReason::OutOfTurns),
        }
    }

    /// Returns the action for the call at index `at`, or the reason why it is not run.
    fn action(&self, calls: &[Call], at: usize) -> Result<Action, String> {
        let Conversation { tools, answer_tool, discipline, .. } = self.conversation;
        let answers = |call: &Call| answer_tool.as_ref().is_some_and(|tool| tool.name == call.tool);
        match discipline {
            Discipline::Plain if at > 0 => Err(correction::TOO_MANY.into()),
            Discipline::Guided if at >= MAX_CALLS_A_TURN => Err(correction::TOO_MANY.into()),
            Discipline::Guided if answers(&calls[at]) && !calls.iter().all(answers) => {
                Err(correction::ANSWER_ALONE.into())
            }
            _ => correction::action(tools, &calls[at]),
        }
    }

    async fn ask(&mut self, model: &impl Model, must_call: Option<&ToolSpec>) -> Result<ModelReply, StopReason> {
        let Conversation { budget, discipline, .. } = self.conversation;
        let guided = *discipline == Discipline::Guided;
        loop {
            if guided {
                self.fit(self.room.min(self.tokens_left().saturating_sub(budget.reply_tokens())))?;
            }
            if self.turn_tokens() > self.tokens_left() {
                return Err(StopReason::OutOfTokens);
            }
            let free = budget.context.min(self.tokens_left()).saturating_sub(self.input_tokens());
            let longest = free.min(MAX_REPLY_TOKENS).max(budget.reply_tokens());
            let reply_tokens = self.reply_tokens.min(longest);
            let request =
                ChatRequest { must_call, reply_tokens, ..self.conversation.request(self.transcript.messages()) };
            let (result, size) = (model.complete(&request).await, request.size());
            self.trace.record(&request, &result);
            let reply = match result {
                Ok(reply) => reply,
                Err(ModelError::ContextOverflow) if guided => {
                    self.room = self.input_tokens() * 3 / 4;
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            self.usage += reply.usage;
            let counted = Some(reply.usage.input_tokens).filter(|&tokens| tokens >= SMALLEST_WINDOW);
            let counted = counted.filter(|_| !reply.usage.estimated);
            let least = self.least_input.unwrap_or(0).max(size / MAX_BYTES_PER_TOKEN);
            if counted.is_some_and(|tokens| tokens < least) {
                // Servers drop the oldest text first, which is the task. A reply written without the task is useless.
                let kept = self.trace.replies().map(|reply| reply.usage.input_tokens).max().unwrap_or_default();
                (self.truncated_at, self.room) = (Some(kept), kept.min(self.input_tokens() * 3 / 4));
                if guided {
                    continue;
                }
                return Err(ModelError::ContextOverflow.into());
            }
            self.least_input = counted;
            self.tokens_per_byte = (reply.usage.input_tokens as f64 / size as f64).clamp(self.tokens_per_byte, 1.0);
            let thought_too_long = reply.cut_off && reply.calls.is_empty() && reply.text.trim().is_empty();
            if !(guided && thought_too_long && reply_tokens < longest) {
                return Ok(reply);
            }
            self.reply_tokens = MAX_REPLY_TOKENS.min(4 * self.reply_tokens);
        }
    }

    fn fit(&mut self, room: u64) -> Result<(), StopReason> {
        let bytes_over =
            |tokens: u64| self.size().saturating_sub((tokens as f64 / self.tokens_per_byte) as u64) as usize;
        let (needed, wanted) = (bytes_over(room), bytes_over(room * 3 / 4));
        self.least_input = self.least_input.filter(|_| needed == 0);
        if needed == 0 || self.transcript.make_room(needed, wanted) {
            Ok(())
        } else if room < self.room {
            Err(StopReason::OutOfTokens)
        } else {
            Err(ModelError::ContextOverflow.into())
        }
    }

    fn tell(&mut self, message: Message) {
        // After a user message, chat templates may drop the tools and earlier reasoning, so the bound is lost.
        let grown = |least| least + message.size() as u64 / MAX_BYTES_PER_TOKEN / 2;
        self.least_input = self.least_input.filter(|_| matches!(message, Message::Tool { .. })).map(grown);
        match self.trace.exchanges.last_mut() {
            Some(exchange) => exchange.responses.push(message.clone()),
            None => self.trace.opening.push(message.clone()),
        }
        self.transcript.push(message);
    }

    fn size(&self) -> u64 {
        self.conversation.request(self.transcript.messages()).size()
    }

    fn input_tokens(&self) -> u64 {
        (self.size() as f64 * self.tokens_per_byte) as u64
    }

    /// The most tokens that a turn taken now would use.
    fn turn_tokens(&self) -> u64 {
        self.input_tokens() + self.conversation.budget.reply_tokens()
    }

    fn tokens_left(&self) -> u64 {
        self.conversation.budget.tokens.saturating_sub(self.usage.tokens())
    }
}

/// Returns a reply's calls, giving an id to any without one. If an answer was required, a bare JSON object in the text
/// counts as a call too.
fn calls(reply: &ModelReply, turn: u32, must_call: Option<&ToolSpec>) -> Vec<Call> {
    let mut calls = reply.calls.clone();
    if let Some(tool) = must_call {
        calls.retain(|call| call.tool == tool.name);
        if let Some(object) = correction::demanded_object(&reply.text).filter(|_| calls.is_empty()) {
            calls.push(Call { tool: tool.name.into(), arguments: object.into(), ..Call::default() });
        }
    }
    for (at, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
        call.id = call_id(turn, at);
    }
    calls
}
