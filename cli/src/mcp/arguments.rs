//! The arguments that several tools share.

use patchsleuth_domain::{Advisory, AgentMode, AgentOptions};
use patchsleuth_wire::{
    Reason, Wire,
    pb::{self, advisory_input::Source},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Session;
use crate::{
    failure::Failure,
    options::advisory::{AS_IT_IS, look_up},
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Repository {
    /// The git repository: an absolute path or a URL. If left out, the one that the server was started with, or
    /// else the one that the advisory leads to.
    repo: Option<String>,
}

impl Repository {
    pub fn given(&self, session: &Session) -> Result<Vec<u8>, Failure> {
        let repo = self.repo.as_ref().or(session.repository.as_ref());
        Ok(repo.ok_or_else(|| Failure::BadInput("name the repository in `repo`".into()))?.clone().into_bytes())
    }
}

/// The advisory of a call. It is never a file name, so that a call cannot read the user's other files.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Report {
    /// The advisory: its id, its description, or a whole OSV, CVE, GitHub or CSAF record as text.
    advisory: String,
    /// When it was published, as YYYY-MM-DD.
    published: Option<String>,
    /// Releases that have the fix. These help a great deal.
    #[serde(default)]
    fixed_in: Vec<String>,
    /// The id of the advisory to take from a document that holds several.
    select: Option<String>,
    /// The package that is meant, where the advisory lists several.
    package: Option<String>,
}

impl Report {
    /// The advisory, and the repository that is named or that it leads to.
    pub async fn read(self, repository: &Repository, session: &Session) -> Result<(Advisory, Vec<u8>), Failure> {
        let input = pb::AdvisoryInput {
            source: Some(Source::Text(self.advisory)),
            select: self.select.unwrap_or_default(),
            package: self.package.unwrap_or_default(),
            published: self.published,
            fixed_in: self.fixed_in,
            ..Default::default()
        };
        let mut given = look_up(input, &session.client).await.map_err(|status| match Reason::of(&status) {
            Some(Reason::SeveralAdvisories) => Failure::BadInput(format!("{}; pick one in `select`", status.message())),
            _ => status.into(),
        })?;
        let repository = match repository.given(session) {
            Ok(named) => named,
            Err(unnamed) => given.place(&session.client).await?.ok_or(unnamed)?.repository.into(),
        };
        Ok((given.advisory, repository))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct FindArguments {
    #[serde(flatten)]
    repository: Repository,
    #[serde(flatten)]
    report: Report,
    /// Commits that you have read and take for the fix. They are then treated as certain.
    #[serde(default)]
    fix: Vec<String>,
}

impl FindArguments {
    pub async fn request(self, session: &Session) -> Result<pb::FindRequest, Failure> {
        let (advisory, repository) = self.report.read(&self.repository, session).await?;
        Ok(pb::FindRequest {
            confirmed: if self.fix.is_empty() { session.confirmed.fixes(&advisory, &repository) } else { Vec::new() },
            repository,
            advisory: advisory.encode(),
            fixes: self.fix,
            input: AS_IT_IS,
            // The calling assistant does the reasoning, so the built-in agent is not used.
            agent: AgentOptions { mode: Some(AgentMode::Never), ..AgentOptions::default() }.encode(),
            ..Default::default()
        })
    }
}
