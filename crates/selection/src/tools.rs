//! The tools that the model is offered. All are read-only. The doc comments on their fields are sent to the model.

use patchsleuth_conversation::{Tool, ToolSpec, Toolbox};
use patchsleuth_domain::{Ability, CommitId, CommitQuery, Profile};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::browsing::{CommitParents, FileHistory, FindString, Page, SearchCommits};

/// The most commits that one answer may name.
pub(crate) const MAX_PICKS: usize = 5;

pub(crate) enum Action {
    /// A page of the candidates, from 1.
    List(u32),
    Browse(CommitQuery),
    ReadCommit(ReadCommit),
    ReadFileDiff(ReadFileDiff),
    Submit(Submit),
}

#[derive(Deserialize, JsonSchema)]
struct ListCandidates {}

impl Tool for ListCandidates {
    const NAME: &str = "list_candidates";
    const PURPOSE: &str = "Lists the candidate commits, one to a line.";
}

/// By default the first page is part of the task.
#[derive(Deserialize, JsonSchema)]
struct MoreCandidates {
    #[serde(default)]
    page: Page,
}

impl Tool for MoreCandidates {
    const NAME: &str = ListCandidates::NAME;
    const PURPOSE: &str = "Lists a further page of the candidates, from page 2.";
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadCommit {
    /// A hash, not a rank.
    pub commit_id: String,
}

impl Tool for ReadCommit {
    const NAME: &str = "read_commit";
    const PURPOSE: &str = "Shows a commit's message, files and diff.";
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadFileDiff {
    pub commit_id: String,
    pub file_path: String,
}

impl Tool for ReadFileDiff {
    const NAME: &str = "read_file_diff";
    const PURPOSE: &str = "Shows one file's diff, where read_commit had no room for it.";
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Submit {
    /// Briefly, what in the diff closes the flaw.
    pub reasoning: String,
    /// The fix, its main commit first. Empty if you did not find it.
    pub commit_ids: Vec<String>,
}

impl Tool for Submit {
    const NAME: &str = "submit_answer";
    const PURPOSE: &str = "Gives your answer and ends the task.";
}

/// The paper's answer: exactly one commit.
#[derive(Deserialize, JsonSchema)]
struct SubmitOne {
    commit_id: String,
    /// Briefly, what in the diff closes the flaw.
    reasoning: String,
}

impl Tool for SubmitOne {
    const NAME: &str = Submit::NAME;
    const PURPOSE: &str = Submit::PURPOSE;
}

pub(crate) fn toolbox(profile: Profile, without: &[Ability]) -> Toolbox<Action> {
    let mut tools = Toolbox::default();
    for ability in Ability::ALL.iter().filter(|ability| !without.contains(ability)) {
        match ability {
            Ability::ListCandidates if profile == Profile::Paper => tools.add(|ListCandidates {}| Action::List(1)),
            Ability::ListCandidates => tools.add(|MoreCandidates { page }| Action::List(page.0.max(2))),
            Ability::ReadCommit => tools.add(Action::ReadCommit),
            Ability::ReadFileDiff => tools.add(Action::ReadFileDiff),
            Ability::SubmitAnswer if profile == Profile::Paper => tools.add(|SubmitOne { commit_id, reasoning }| {
                Action::Submit(Submit { reasoning, commit_ids: vec![commit_id] })
            }),
            Ability::SubmitAnswer => tools.add(Action::Submit),
            _ if profile == Profile::Paper => {}
            Ability::SearchCommits => tools.add(|tool: SearchCommits| Action::Browse(tool.into())),
            Ability::FileHistory => tools.add(|tool: FileHistory| Action::Browse(tool.into())),
            Ability::FindString => tools.add(|tool: FindString| Action::Browse(tool.into())),
            Ability::CommitParents => tools.add(|tool: CommitParents| Action::Browse(tool.into())),
            Ability::DiffText => {}
        }
    }
    tools
}

/// Restricts the answer's schema to commits that the model was shown, and limits the length of its reasoning.
pub(crate) fn narrow(answer: &mut ToolSpec, shown: &[CommitId]) {
    let fields = &mut answer.parameters["properties"];
    fields["commit_ids"]["items"]["enum"] = shown.iter().map(|commit| commit.short()).collect();
    fields["commit_ids"]["maxItems"] = json!(MAX_PICKS);
    fields["reasoning"]["maxLength"] = json!(400);
}
