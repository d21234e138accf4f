//! The loop: ask the model, carry out its call, tell it the result, and stop when it answers or a limit is reached.

use serde_json::Value;

use crate::{
    Budget, Call, Message, Model, ModelError, Reply, Request, Step, Task, ToolSpec, Toolbox, Trace, Usage,
    budget::BYTES_PER_TOKEN, correction, transcript::Transcript,
};

/// After this many wasted turns in a row, a guided conversation goes to its last turn.
const PATIENCE: u32 = 3;

pub struct Conversation<Action> {
    pub instructions: String,
    pub task: String,
    /// A tool without arguments and its result, shown as if the model had called it. That saves a turn, keeps the result
    /// in the fixed opening, and shows a small model what a call looks like.
    pub first_call: Option<(&'static str, String)>,
    pub tools: Toolbox<Action>,
    /// The tool that ends the task. Its schema, which may be narrower than the one on offer, binds a guided
    /// conversation's last turn. Without one, a reply with no call ends the conversation.
    pub answer_tool: Option<ToolSpec>,
    pub budget: Budget,
    pub discipline: Discipline,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Discipline {
    /// Stops at a limit, a repeated action or a full context window, answer or not.
    Plain,
    /// Drops old observations to stay within the window, and demands the answer before it stops.
    Guided,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Ending {
    #[error("the model stopped without an answer")]
    Unanswered,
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
pub struct Outcome<Answer> {
    pub answer: Result<Answer, Ending>,
    pub usage: Usage,
    pub trace: Trace,
}

impl<Action: Send> Conversation<Action> {
    /// Dropping the future cancels the conversation.
    pub async fn run<T: Task<Action = Action>>(&self, model: &impl Model, task: &mut T) -> Outcome<T::Answer> {
        let opening = self.opening();
        let mut run = Run {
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
        };
        let answer = tokio::select! {
            biased;
            () = tokio::time::sleep(self.budget.time) => Err(Ending::OutOfTime),
            answer = run.turns(model, task) => answer,
        };
        Outcome { answer, usage: run.usage, trace: run.trace }
    }

    /// How much more text the window holds than the opening and the tools.
    pub fn spare_bytes(&self) -> usize {
        let first = Request { messages: &self.opening(), tools: self.tools.specs(), must_call: None, reply_tokens: 0 };
        (self.budget.request_tokens() * BYTES_PER_TOKEN).saturating_sub(first.size()) as usize
    }

    fn opening(&self) -> Vec<Message> {
        let mut messages =
            vec![Message::System { text: self.instructions.clone() }, Message::User { text: self.task.clone() }];
        if let Some((tool, result)) = &self.first_call {
            let call = Call { id: call_id(0, 0), tool: (*tool).into(), arguments: "{}".into() };
            messages.push(Message::Assistant { text: String::new(), calls: vec![call] });
            messages.push(Message::Tool { call_id: call_id(0, 0), text: result.clone() });
        }
        messages
    }
}

/// Nine letters and digits, the only form that Mistral's templates accept.
fn call_id(turn: u32, at: usize) -> String {
    format!("c{turn:05}{at:03}")
}

struct Run<'a, Action> {
    conversation: &'a Conversation<Action>,
    transcript: Transcript,
    trace: Trace,
    usage: Usage,
    /// Tokens that a request may hold. It shrinks if the server's window turns out to be smaller.
    room: u64,
    /// Raised to what the server's counts show.
    tokens_per_byte: f64,
}

impl<Action: Send> Run<'_, Action> {
    async fn turns<T: Task<Action = Action>>(&mut self, model: &impl Model, task: &mut T) -> Result<T::Answer, Ending> {
        let Conversation { tools, answer_tool, budget, discipline, .. } = self.conversation;
        let demand = answer_tool.as_ref().filter(|_| *discipline == Discipline::Guided);
        let mut previous: Option<(String, Option<Value>)> = None;
        let (mut wasted, mut stuck) = (0, false);
        for turn in 1..=budget.turns {
            // The next turn sends all this again, with a reply and an observation more.
            let last_affordable = self.tokens_left() < 3 * self.turn_tokens();
            let must_call = demand.filter(|_| turn == budget.turns || wasted >= PATIENCE || stuck || last_affordable);
            if let Some(tool) = must_call {
                let text = format!("This is your last turn. Reply with the arguments of {}, as JSON.", tool.name);
                self.tell(Message::User { text });
            }
            let reply = self.ask(model, must_call).await?;
            let calls = calls(&reply, turn, must_call);
            self.transcript.push_reply(&reply.text, &calls);
            let Some((call, others)) = calls.split_first() else {
                if answer_tool.is_none() || must_call.is_some() {
                    return Err(Ending::Unanswered);
                }
                self.tell(Message::User { text: correction::missing_call(tools, &reply.text) });
                (previous, wasted) = (None, wasted + 1);
                continue;
            };
            let this = Some((call.tool.clone(), correction::arguments(call).ok()));
            stuck = must_call.is_none() && previous == this;
            previous = this;
            let step = match correction::action(tools, call) {
                _ if stuck && demand.is_none() => return Err(Ending::Repeated),
                _ if stuck => Step::Corrected("You have just made this call.".into()),
                Ok(action) => task.act(action).await,
                Err(correction) => Step::Corrected(correction),
            };
            wasted = if matches!(step, Step::Corrected(_)) { wasted + 1 } else { 0 };
            match step {
                Step::Answered(answer) => return Ok(answer),
                Step::Failed(cause) => return Err(Ending::Tool(cause)),
                Step::Observed(text) | Step::Corrected(text) => {
                    self.tell(Message::Tool { call_id: call.id.clone(), text });
                }
            }
            if must_call.is_some() {
                return Err(Ending::Unanswered);
            }
            for other in others {
                self.tell(Message::Tool { call_id: other.id.clone(), text: correction::ONE_AT_A_TIME.into() });
            }
        }
        Err(Ending::OutOfTurns)
    }

    async fn ask(&mut self, model: &impl Model, must_call: Option<&ToolSpec>) -> Result<Reply, Ending> {
        let Conversation { tools, budget, discipline, .. } = self.conversation;
        let (guided, reply_tokens) = (*discipline == Discipline::Guided, budget.reply_tokens());
        loop {
            if guided {
                self.fit(self.room.min(self.tokens_left().saturating_sub(reply_tokens)))?;
            }
            if self.turn_tokens() > self.tokens_left() {
                return Err(Ending::OutOfTokens);
            }
            let request =
                Request { messages: self.transcript.messages(), tools: tools.specs(), must_call, reply_tokens };
            let result = model.complete(&request).await;
            self.trace.record(&request, &result);
            match result {
                Ok(reply) => {
                    let measured = reply.usage.input_tokens as f64 / request.size() as f64;
                    self.tokens_per_byte = measured.clamp(self.tokens_per_byte, 1.0);
                    self.usage += reply.usage;
                    return Ok(reply);
                }
                Err(ModelError::ContextOverflow) if guided => self.room = self.input_tokens() * 3 / 4,
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn fit(&mut self, room: u64) -> Result<(), Ending> {
        let bytes_over =
            |tokens: u64| self.size().saturating_sub((tokens as f64 / self.tokens_per_byte) as u64) as usize;
        let (needed, wanted) = (bytes_over(room), bytes_over(room * 3 / 4));
        if needed == 0 || self.transcript.make_room(needed, wanted) {
            Ok(())
        } else if room < self.room {
            Err(Ending::OutOfTokens)
        } else {
            Err(ModelError::ContextOverflow.into())
        }
    }

    fn tell(&mut self, message: Message) {
        match self.trace.exchanges.last_mut() {
            Some(exchange) => exchange.responses.push(message.clone()),
            None => self.trace.opening.push(message.clone()),
        }
        self.transcript.push(message);
    }

    fn size(&self) -> u64 {
        let tools = self.conversation.tools.specs();
        Request { messages: self.transcript.messages(), tools, must_call: None, reply_tokens: 0 }.size()
    }

    fn input_tokens(&self) -> u64 {
        (self.size() as f64 * self.tokens_per_byte) as u64
    }

    /// The most that a turn would cost if it were taken now.
    fn turn_tokens(&self) -> u64 {
        self.input_tokens() + self.conversation.budget.reply_tokens()
    }

    fn tokens_left(&self) -> u64 {
        self.conversation.budget.tokens.saturating_sub(self.usage.tokens())
    }
}

/// A reply's calls, each with an id. Where an answer was demanded, it counts as a call in either form.
fn calls(reply: &Reply, turn: u32, must_call: Option<&ToolSpec>) -> Vec<Call> {
    let mut calls = reply.calls.clone();
    if let Some(tool) = must_call {
        calls.retain(|call| call.tool == tool.name);
        if let Some(object) = correction::demanded_object(&reply.text).filter(|_| calls.is_empty()) {
            calls.push(Call { id: String::new(), tool: tool.name.into(), arguments: object.into() });
        }
    }
    for (at, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
        call.id = call_id(turn, at);
    }
    calls
}
