//! One selection, from the candidates to the record of what the model answered.

use std::time::Duration;

use patchsleuth_conversation::{
    Budget, Conversation, ConversationResult, Discipline, Model, ModelError, StopReason, ToolSpec,
};
use patchsleuth_domain::{
    Ability, Advisory, AgentAnswer, AgentOptions, Candidate, CommitId, Consultation, Profile, ToolCall, shorten,
};

use crate::{
    Commits, ReadError, list, prompts,
    reading::{Reading, SubmittedAnswer},
    tools::{self, Submit},
};

const REASONING_CHARACTERS: usize = 4_000;
const ADVISORY_CHARACTERS: usize = 6_000;
/// In a smaller context window, the instructions and tools leave no room for the task.
const SMALLEST_WINDOW: u64 = 2048;

pub struct Selection<'a> {
    pub advisory: &'a Advisory,
    /// Best first.
    pub candidates: &'a [Candidate],
    pub profile: Profile,
    pub options: &'a AgentOptions,
    /// The model's context window, in tokens.
    pub context: u64,
}

impl Selection<'_> {
    pub async fn run(&self, model: &impl Model, commits: &impl Commits) -> Result<Consultation, ReadError> {
        let mut context = model.window(self.context);
        loop {
            let (outcome, inspected) = self.converse(model, commits, context).await?;
            // The opening messages are never shortened, so a smaller window means starting again.
            let can_shrink = self.profile == Profile::Default && context >= 2 * SMALLEST_WINDOW;
            context = match outcome.answer {
                Err(StopReason::Model(ModelError::SmallerWindow(window))) if window < context => window,
                Err(StopReason::Model(ModelError::ContextOverflow)) if can_shrink && inspected.is_empty() => {
                    context / 2
                }
                _ => {
                    let small_window = outcome.truncated_at.or((context < self.context).then_some(context));
                    return Ok(Consultation { small_window, ..self.record(outcome, inspected) });
                }
            };
        }
    }

    /// Runs one conversation. Also returns the commits that the model read.
    async fn converse(
        &self,
        model: &impl Model,
        commits: &impl Commits,
        context: u64,
    ) -> Result<(ConversationResult<SubmittedAnswer>, Vec<CommitId>), ReadError> {
        let Self { advisory, profile, options, .. } = *self;
        let has = |ability| !options.without.contains(&ability);
        let guided = profile == Profile::Default;
        let mut conversation = Conversation {
            instructions: prompts::instructions(profile, &options.without),
            task: String::new(),
            tools: tools::toolbox(profile, &options.without),
            answer_tool: has(Ability::SubmitAnswer).then(ToolSpec::of::<Submit>),
            budget: self.budget(context),
            discipline: if guided { Discipline::Guided } else { Discipline::Plain },
        };
        // Of the space after the instructions, a third each goes to the advisory, the list and reading commits.
        let third = conversation.spare_bytes() / 3;
        conversation.task = prompts::task(advisory, profile, ADVISORY_CHARACTERS.min(third));
        let candidates = list::distinct(self.candidates, profile);
        let mut listed = &candidates[..options.list_length(profile).min(candidates.len())];
        if !has(Ability::ListCandidates) {
            let hashes: Vec<_> = listed.iter().map(|candidate| candidate.commit.short()).collect();
            conversation.task += &format!("\n\nThe candidates, best first: {}", hashes.join(" "));
        } else if guided {
            let mut lines = list::lines(listed, 1, profile, commits).await?;
            while lines.len() > 1 && lines.iter().map(String::len).sum::<usize>() > conversation.spare_bytes() / 2 {
                lines.pop();
            }
            listed = &listed[..lines.len()];
            conversation.task += &format!("\n\nCandidates, page 1:\n{}", lines.concat());
        }
        let mut reading = Reading {
            commits,
            candidates: &candidates,
            page_length: listed.len().max(1),
            shown: listed.iter().map(|candidate| candidate.commit).collect(),
            profile,
            description: advisory.text(),
            shows_diffs: has(Ability::DiffText),
            inspected: Vec::new(),
        };
        let outcome = conversation.run(model, &mut reading).await;
        Ok((outcome, reading.inspected))
    }

    fn budget(&self, context: u64) -> Budget {
        let usual = Budget::default();
        Budget {
            turns: self.options.turns.unwrap_or(usual.turns),
            tokens: self.options.tokens.unwrap_or(usual.tokens),
            time: self.options.seconds.map_or(usual.time, |seconds| Duration::from_secs(seconds.into())),
            context,
        }
    }

    fn record(&self, outcome: ConversationResult<SubmittedAnswer>, inspected: Vec<CommitId>) -> Consultation {
        let ConversationResult { answer, usage, trace, .. } = outcome;
        let kind = match &answer {
            Ok(answer) if answer.commits.is_empty() => AgentAnswer::NoneOfThese,
            Ok(_) => AgentAnswer::Picked,
            Err(StopReason::Model(_) | StopReason::Tool(_)) => AgentAnswer::Failed,
            Err(_) => AgentAnswer::Unanswered,
        };
        let problem = answer.as_ref().err().map(StopReason::to_string);
        let (commits, reasoning) = answer.map(|answer| (answer.commits, answer.reasoning)).unwrap_or_default();
        let calls = trace.replies().flat_map(|reply| &reply.calls).map(|call| ToolCall {
            tool: shorten(&call.tool, 100),
            arguments: shorten(&call.arguments, REASONING_CHARACTERS),
        });
        Consultation {
            model: trace.model.clone(),
            answer: kind,
            commits,
            reasoning: shorten(reasoning.trim(), REASONING_CHARACTERS),
            problem,
            inspected,
            calls: calls.collect(),
            usage: usage.over(trace.replies().count() as u32),
            small_window: None,
            trace: self.options.keep_trace.then(|| trace.to_json()),
        }
    }
}
