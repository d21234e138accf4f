//! Runs the model's tool calls against a repository, and records which commits it has read.

use patchsleuth_conversation::{Step, Task, ToolSpec};
use patchsleuth_domain::{Candidate, CommitId, CommitQuery, CommitQuestion, CommitView, Profile};

use crate::{
    Commits, ReadError, list,
    render::{self, COMMIT_BUDGET, FILE_BUDGET},
    tools::{self, Action, MAX_PICKS, ReadCommit, ReadFileDiff, Submit},
};

/// The default profile's size limit for `read_commit`: half the paper's. Every turn resends all earlier reads, and most
/// are not of the fix. `read_file_diff` shows the rest.
const FIRST_LOOK: usize = COMMIT_BUDGET / 2;

pub(crate) struct SubmittedAnswer {
    pub commits: Vec<CommitId>,
    pub reasoning: String,
}

pub(crate) struct Reading<'a, C> {
    pub commits: &'a C,
    /// All the candidates, on every page.
    pub candidates: &'a [&'a Candidate],
    pub page_length: usize,
    /// The commits that the model has seen in any list.
    pub shown: Vec<CommitId>,
    pub profile: Profile,
    pub description: String,
    pub shows_diffs: bool,
    pub inspected: Vec<CommitId>,
}

/// An error holds the step to return instead, such as a correction.
type Attempt<T> = Result<T, Step<SubmittedAnswer>>;

impl<C: Commits> Task for Reading<'_, C> {
    type Action = Action;
    type Answer = SubmittedAnswer;

    async fn act(&mut self, action: Action) -> Step<SubmittedAnswer> {
        self.attempt(action).await.unwrap_or_else(|step| step)
    }

    fn narrow(&self, answer: &mut ToolSpec) {
        tools::narrow(answer, &self.shown);
    }
}

impl<C: Commits> Reading<'_, C> {
    async fn attempt(&mut self, action: Action) -> Attempt<Step<SubmittedAnswer>> {
        Ok(match action {
            Action::List(page) => Step::Observed(self.list(page).await?),
            Action::Browse(query) => self.browse(query).await?,
            Action::ReadCommit(ReadCommit { commit_id }) => {
                let view = self.inspect(&commit_id).await?;
                let write = if self.shows_diffs { render::commit } else { render::overview };
                let budget = if self.profile == Profile::Paper { COMMIT_BUDGET } else { FIRST_LOOK };
                Step::Observed(write(&view, &self.description, budget))
            }
            Action::ReadFileDiff(ReadFileDiff { commit_id, file_path }) => {
                let view = self.inspect(&commit_id).await?;
                render::file_diff(&view, &file_path, FILE_BUDGET).map_or_else(Step::Corrected, Step::Observed)
            }
            Action::Submit(Submit { commit_ids, .. }) if commit_ids.len() > MAX_PICKS => {
                Step::Corrected(format!("Name at most {MAX_PICKS} commits."))
            }
            Action::Submit(Submit { commit_ids, reasoning }) => {
                let mut commits = Vec::new();
                for id in &commit_ids {
                    add_once(&mut commits, self.resolve(id).await?.commit);
                }
                Step::Answered(SubmittedAnswer { commits, reasoning })
            }
        })
    }

    async fn list(&mut self, page: u32) -> Attempt<String> {
        let before = page as usize - 1;
        let listed = self.candidates.chunks(self.page_length).nth(before);
        let listed = listed.ok_or_else(|| Step::Corrected("There are no more candidates.".into()))?;
        listed.iter().for_each(|candidate| add_once(&mut self.shown, candidate.commit));
        let lines = list::lines(listed, before * self.page_length + 1, self.profile, self.commits).await;
        Ok(lines.map_err(failed)?.concat())
    }

    async fn browse(&mut self, mut query: CommitQuery) -> Attempt<Step<SubmittedAnswer>> {
        if query.question == CommitQuestion::Parents {
            query.subject = self.resolve(&query.subject).await?.commit.to_string();
        }
        // Only the first page of candidates is certain to be still in the context window.
        query.seen = self.candidates.iter().take(self.page_length).map(|candidate| candidate.commit).collect();
        let number = query.page;
        let page = self.commits.browse(query).await.map_err(failed)?.map_err(Step::Corrected)?;
        page.commits.iter().for_each(|listed| add_once(&mut self.shown, listed.commit));
        Ok(Step::Observed(render::page(&page, number)))
    }

    async fn inspect(&mut self, id: &str) -> Attempt<CommitView> {
        let view = self.resolve(id).await?;
        add_once(&mut self.inspected, view.commit);
        add_once(&mut self.shown, view.commit);
        Ok(view)
    }

    /// Resolves a hash from the model. The default profile allows commits outside the list. Refs are never accepted.
    async fn resolve(&self, id: &str) -> Attempt<CommitView> {
        let correct = |text: &str| Step::Corrected(format!("{text} Copy a hash from a list of commits."));
        let id = id.trim();
        if !(4..=40).contains(&id.len()) || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(correct("That is not a commit hash."));
        }
        let matches: Vec<_> = self.shown.iter().copied().filter(|c| c.starts_with(id)).collect();
        let hash = match matches[..] {
            [commit] => commit.to_string(),
            [] if self.profile == Profile::Default => id.to_ascii_lowercase(),
            [] => return Err(correct("That commit is not a candidate.")),
            _ => return Err(correct("Several candidates start with that.")),
        };
        let view = self.commits.read(&hash).await.map_err(failed)?;
        view.filter(|view| view.commit.starts_with(id)).ok_or_else(|| correct("This repository has no such commit."))
    }
}

fn failed(error: ReadError) -> Step<SubmittedAnswer> {
    Step::Failed(error.to_string())
}

fn add_once(commits: &mut Vec<CommitId>, commit: CommitId) {
    if !commits.contains(&commit) {
        commits.push(commit);
    }
}
