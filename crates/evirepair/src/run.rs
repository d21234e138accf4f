//! The loop over the stages, and the budget that their conversations share.

use std::{
    marker::PhantomData,
    sync::{Arc, Mutex},
    time::Duration,
};

use bstr::BString;
use patchsleuth_conversation::{
    BYTES_PER_TOKEN, Budget, Conversation, Discipline, Model, ModelError, StopReason, ToolSpec, Usage,
};
use patchsleuth_domain::{
    Advisory, CommitId, FilePatch, Investigation, InvestigationOptions, ModelUsage, RepairStatus, RowRun, SuspectFile,
};
use patchsleuth_sandbox::Sandbox;
use tokio::time::Instant;

use crate::{
    output::Outputs,
    prompts::{self, Brief},
    records::Record,
    state::{Stage, State, case_key},
    tools::{self, AgentSession, Rights},
    tree::{Files, WorkTree},
    workshop::Workshop,
    workspace::Workspace,
};

const ROUNDS: u32 = 3;
const TURNS: u32 = 30;
const TOKENS: u64 = 3_000_000;
const SECONDS: u32 = 3_600;

pub struct RepairJob {
    pub advisory: Advisory,
    pub commit: CommitId,
    pub files: Arc<Files>,
    /// The paths in `files` that are not from the commit: the tests of a fix that could not be ported.
    pub given_tests: Vec<BString>,
    pub suspects: Vec<SuspectFile>,
    /// The diff of a fix for another version that could not be ported, as a guide for writing the patch. May be empty.
    pub guide: String,
    /// The user's test command, which a patch must also pass.
    pub test: Option<String>,
    pub options: InvestigationOptions,
    /// The model's context window, in tokens.
    pub context: u64,
    pub sandbox: Arc<Sandbox>,
}

pub enum RepairEvent {
    Started {
        step: &'static str,
        message: String,
    },
    /// Pass this as [`InvestigationOptions::checkpoint`] to resume the run from here.
    Checkpoint(String),
}

pub struct Investigated {
    pub report: Investigation,
    /// Empty unless the report's conclusion allows a patch.
    pub patch: Vec<FilePatch>,
    /// The full content of each patched file.
    pub files: Files,
    /// The server's context window, if it turned out smaller than configured.
    pub small_window: Option<u64>,
}

/// Why a stage did not finish. It runs again when the investigation is resumed.
pub(crate) struct Interruption(pub String);

impl From<patchsleuth_sandbox::Error> for Interruption {
    fn from(error: patchsleuth_sandbox::Error) -> Self {
        Self(error.to_string())
    }
}

/// Edits and probes were validated when they were recorded, so this error means that the checkpoint was altered.
impl From<String> for Interruption {
    fn from(cause: String) -> Self {
        Self(format!("the checkpoint does not fit the tree ({cause})"))
    }
}

pub(crate) struct RepairRun<'a, M> {
    pub case: &'a RepairJob,
    pub workshop: Arc<Workshop>,
    model: &'a M,
    /// The build command that the coordinator found, for the agents that run after it.
    build: Mutex<Option<String>>,
    /// The number of tokens to which the server last truncated a conversation.
    truncated_at: Mutex<Option<u64>>,
    deadline: Instant,
    /// The turns and tokens used by this run alone. A resumed run gets a new budget.
    spent: Mutex<(u32, Usage)>,
}

impl RepairJob {
    /// Dropping the future stops the conversations and their commands.
    pub async fn investigate(&self, model: &impl Model, tell: impl Fn(RepairEvent) + Send) -> Investigated {
        let seconds = Duration::from_secs(self.options.seconds.unwrap_or(SECONDS).into());
        let (workshop, deadline) = (Workshop::new(&self.sandbox), Instant::now() + seconds);
        let run = RepairRun {
            case: self,
            workshop,
            model,
            build: Mutex::default(),
            truncated_at: Mutex::default(),
            deadline,
            spent: Mutex::default(),
        };
        let key = case_key(self.commit, &self.advisory.text(), self.test.as_deref(), model.name());
        let mut state = State::resume(self.options.checkpoint.as_deref(), key, &run.tree());
        state.report.model = model.name().to_owned();
        let earlier = state.report.usage;
        let mut interruption = None;
        if state.report.vulnerability.is_some() {
            tell(RepairEvent::Started { step: "evidence_review", message: "running the saved evidence again".into() });
            interruption = run.in_time(run.recheck(&mut state)).await.err();
        }
        while interruption.is_none() && state.stage != Stage::Done {
            if self.options.diagnose_only && state.report.vulnerability.is_some() {
                state.report.attempts.clear();
                state.report.matrix.iter_mut().for_each(|row| (row.after, row.waiver) = (RowRun::NOT_RUN, None));
                break;
            }
            let (step, message) = announcement(&state);
            tell(RepairEvent::Started { step, message });
            interruption = run.in_time(run.stage(&mut state)).await.err();
            state.report.usage = run.usage(earlier);
            tell(RepairEvent::Checkpoint(state.checkpoint()));
        }
        state.report.interruption = interruption.map(|cause| cause.0);
        if state.report.conclusion().0 == RepairStatus::Failed {
            state.drop_patch();
        }
        let tree = state.patched(run.tree()).expect("the review applied these edits");
        let small_window = Some(run.context()).filter(|&context| context < self.context);
        Investigated { report: state.report, patch: tree.patch(), files: tree.changes, small_window }
    }
}

fn announcement(state: &State) -> (&'static str, String) {
    let attempt = state.report.attempts.len() + 1;
    let pending: Vec<_> = state.pending.iter().map(|investigator| investigator.as_str()).collect();
    match state.stage {
        Stage::Hypotheses => ("hypotheses", "forming hypotheses".into()),
        Stage::Evidence => ("evidence", format!("collecting evidence: {}", pending.join(", "))),
        Stage::EvidenceReview => ("evidence_review", format!("reviewing the evidence, round {}", state.rounds + 1)),
        Stage::Directive => ("directive", "planning the fix".into()),
        Stage::Patch => ("patch", format!("writing patch {attempt}")),
        Stage::PatchReview | Stage::Done => ("patch_review", format!("checking patch {attempt}")),
    }
}

impl<M: Model> RepairRun<'_, M> {
    /// Runs the next stage. It records only finished work in the state, so it can be interrupted.
    async fn stage(&self, state: &mut State) -> Result<(), Interruption> {
        let hypotheses = state.hypotheses.as_ref().filter(|_| state.stage != Stage::Hypotheses);
        *self.build.lock().unwrap() = hypotheses.map(|it| it.build.trim().to_owned()).filter(|build| !build.is_empty());
        match state.stage {
            Stage::Hypotheses => self.hypothesise(state).await,
            Stage::Evidence => self.collect_evidence(state).await,
            Stage::EvidenceReview => self.review_evidence(state).await,
            Stage::Directive => self.plan(state).await,
            Stage::Patch => self.synthesize(state).await,
            Stage::PatchReview => self.review_patch(state).await,
            Stage::Done => Ok(()),
        }
    }

    /// Applies the deadline to the harness's commands. Conversations stop at it by themselves, and report their usage.
    async fn in_time(&self, work: impl Future<Output = Result<(), Interruption>>) -> Result<(), Interruption> {
        let timed = tokio::time::timeout_at(self.deadline + Duration::from_millis(100), work);
        timed.await.unwrap_or_else(|_| Err(Interruption(StopReason::OutOfTime.to_string())))
    }

    pub fn rounds(&self) -> u32 {
        self.case.options.rounds.unwrap_or(ROUNDS)
    }

    pub fn tree(&self) -> WorkTree {
        WorkTree::of(&self.case.files)
    }

    pub fn tokens_left(&self) -> u64 {
        self.case.options.tokens.unwrap_or(TOKENS).saturating_sub(self.spent.lock().unwrap().1.tokens())
    }

    fn context(&self) -> u64 {
        self.model.window(self.case.context).min(self.truncated_at.lock().unwrap().unwrap_or(u64::MAX))
    }

    /// The most bytes in an agent's brief: half of the context window.
    pub fn brief_bytes(&self) -> usize {
        (self.context() * BYTES_PER_TOKEN / 2) as usize
    }

    /// Runs one agent, with its own context and its own copy of the tree. `None` if it submits nothing.
    pub async fn converse<R: Record>(
        &self,
        role: &str,
        brief: Brief,
        tree: WorkTree,
        rights: &mut Rights,
        tokens: u64,
    ) -> Result<Option<R>, Interruption> {
        let build = self.build.lock().unwrap().clone();
        let brief = brief
            .text("The build, which runs in your copy before your first command", build.as_deref().unwrap_or_default())
            .text("Files at the root", &prompts::cut(&tree.list(""), self.brief_bytes() / 8));
        let tools = tools::toolbox::<R>(rights);
        let mut conversation = Conversation {
            instructions: prompts::instructions(role, R::NAME),
            task: String::new(),
            tools,
            answer_tool: Some(ToolSpec::of::<R>()),
            budget: Budget { turns: self.case.options.turns.unwrap_or(TURNS), tokens, ..Budget::default() },
            discipline: Discipline::Guided,
        };
        let workspace = Workspace::new(tree, &self.workshop);
        let mut session = AgentSession { workspace, rights, build, outputs: Outputs::default(), record: PhantomData };
        let outcome = loop {
            conversation.budget.time = self.deadline.saturating_duration_since(Instant::now());
            (conversation.budget.context, conversation.task) = (self.context(), String::new());
            // In a small window the instructions and the tools take much of the room.
            conversation.task = brief.write(self.brief_bytes().min(conversation.spare_bytes() * 2 / 3));
            let outcome = conversation.run(self.model, &mut session).await;
            if !matches!(outcome.answer, Err(StopReason::Model(ModelError::SmallerWindow(_)))) {
                break outcome;
            }
        };
        if let Some(kept) = outcome.truncated_at {
            *self.truncated_at.lock().unwrap() = Some(kept);
        }
        let (mut spent, turns) = (self.spent.lock().unwrap(), outcome.trace.replies().count() as u32);
        spent.0 += turns;
        spent.1 += outcome.usage;
        match outcome.answer {
            Ok(record) => Ok(Some(record)),
            Err(StopReason::Unanswered | StopReason::Repeated | StopReason::OutOfTurns) => Ok(None),
            // This is not an interruption: an agent that filled its context window would do so again on resuming.
            Err(StopReason::Model(ModelError::ContextOverflow)) if turns > 0 => Ok(None),
            Err(ending) => Err(Interruption(ending.to_string())),
        }
    }

    fn usage(&self, earlier: ModelUsage) -> ModelUsage {
        let (turns, mut usage) = *self.spent.lock().unwrap();
        usage += earlier.into();
        usage.over(earlier.turns.saturating_add(turns))
    }
}
