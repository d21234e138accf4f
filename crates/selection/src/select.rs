//! One selection, from the candidates to the record of what the model answered.

use std::time::Duration;

use patchsleuth_conversation::{Budget, Conversation, Discipline, Ending, Model, Outcome, Tool};
use patchsleuth_domain::{
    Ability, Advisory, AgentAnswer, AgentOptions, Candidate, CommitId, Consultation, Profile, ToolCall, shorten,
};

use crate::{
    Commits, ReadError, list, prompts,
    reading::{Answer, Reading},
    tools::{self, ListCandidates},
};

const REASONING_CHARACTERS: usize = 4_000;
const ADVISORY_CHARACTERS: usize = 6_000;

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
        let Self { advisory, profile, options, .. } = *self;
        let has = |ability| !options.without.contains(&ability);
        let guided = profile == Profile::Default;
        let mut listed = list::shortlist(self.candidates, profile, options.list_length(profile));
        // A token is about three bytes, so the list may fill a third of the window and the advisory a sixth.
        let third = self.context as usize;
        let mut task = prompts::task(advisory, profile, ADVISORY_CHARACTERS.min(third / 2));
        let mut list = String::new();
        if has(Ability::ListCandidates) {
            let mut lines = list::lines(&listed, profile, commits).await?;
            while guided && lines.len() > 1 && lines.iter().map(String::len).sum::<usize>() > third {
                lines.pop();
            }
            listed.truncate(lines.len());
            list = lines.concat();
        } else {
            let hashes: Vec<_> = listed.iter().map(|candidate| candidate.commit.short()).collect();
            task += &format!("\n\nThe candidates, best first: {}", hashes.join(" "));
        }
        let first_call = (guided && has(Ability::ListCandidates))
            .then(|| (ListCandidates::NAME, std::mem::replace(&mut list, "The list above has not changed.".into())));
        let conversation = Conversation {
            instructions: prompts::instructions(profile, &options.without),
            task,
            first_call,
            tools: tools::toolbox(profile, &options.without),
            answer_tool: has(Ability::SubmitAnswer).then(|| tools::last_answer(listed.iter().map(|c| c.commit))),
            budget: self.budget(),
            discipline: if guided { Discipline::Guided } else { Discipline::Plain },
        };
        let (description, shows_diffs) = (advisory.text(), has(Ability::DiffText));
        let mut reading =
            Reading { commits, listed: &listed, profile, description, list, shows_diffs, inspected: Vec::new() };
        let outcome = conversation.run(model, &mut reading).await;
        Ok(self.record(outcome, reading.inspected))
    }

    fn budget(&self) -> Budget {
        let usual = Budget::default();
        Budget {
            turns: self.options.turns.unwrap_or(usual.turns),
            tokens: self.options.tokens.unwrap_or(usual.tokens),
            time: self.options.seconds.map_or(usual.time, |seconds| Duration::from_secs(seconds.into())),
            context: self.context,
        }
    }

    fn record(&self, outcome: Outcome<Answer>, inspected: Vec<CommitId>) -> Consultation {
        let Outcome { answer, usage, trace } = outcome;
        let kind = match &answer {
            Ok(answer) if answer.commits.is_empty() => AgentAnswer::NoneOfThese,
            Ok(_) => AgentAnswer::Picked,
            Err(Ending::Model(_) | Ending::Tool(_)) => AgentAnswer::Failed,
            Err(_) => AgentAnswer::Unanswered,
        };
        let problem = answer.as_ref().err().map(Ending::to_string);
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
            trace: self.options.keep_trace.then(|| trace.to_json()),
        }
    }
}
