//! The step of a `find` that asks a language model. If it fails, the ranker's answer is kept.

use patchsleuth_domain::{
    Advisory, AgentMode, AgentOptions, Candidate, CommitView, Consultation, Day, Evidence, Profile, Ranking, Snapshot,
    Source, Verdict, Warning,
};
use patchsleuth_scan::Asking;
use patchsleuth_serving::{Caller, Connection, MAX_MESSAGE_BYTES};
use patchsleuth_wire::{
    Reason, Wire, decode,
    pb::{self, agent_service_client::AgentServiceClient},
};
use tonic::{Code, Status};

use crate::{
    Gateway,
    find_options::FindOptions,
    input::{named_repository, understand},
};

#[derive(Clone)]
pub struct AgentLink {
    pub connection: Connection,
    /// Without a model the agent is called only to replay a trace.
    pub has_model: bool,
}

impl AgentLink {
    pub(crate) fn client(&self) -> AgentServiceClient<Connection> {
        AgentServiceClient::new(self.connection.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

/// One request's use of the agent.
pub(crate) struct Consulting<'a> {
    gateway: &'a Gateway,
    agent: &'a AgentLink,
    caller: &'a Caller,
    snapshot: &'a Snapshot,
    profile: Profile,
    options: AgentOptions,
}

impl Gateway {
    /// Returns `None` if the agent will not be used, whatever the ranking.
    pub(crate) fn consulting<'a>(
        &'a self,
        caller: &'a Caller,
        snapshot: &'a Snapshot,
        request: &FindOptions,
    ) -> Result<Option<Consulting<'a>>, Status> {
        let (options, profile) = (request.agent.clone(), request.profile);
        options.validate().map_err(|invalid| Status::invalid_argument(invalid.0))?;
        if !options.candidates.is_empty() && !request.fixes.is_empty() {
            return Err(Status::invalid_argument("give either the fix or candidates for it, not both"));
        }
        match self.agent.as_ref().filter(|agent| agent.has_model || options.replay.is_some()) {
            _ if options.mode == Some(AgentMode::Never) => Ok(None),
            Some(agent) => Ok(Some(Consulting { gateway: self, agent, caller, snapshot, profile, options })),
            None if options.insists() => Err(Reason::no_model()),
            None => Ok(None),
        }
    }
}

impl Consulting<'_> {
    pub fn pool_size(&self) -> u32 {
        self.options.pool_size(self.profile) as u32
    }

    /// Returns the caller's own candidates as a ranking, if the request has any.
    pub async fn given_ranking(&self) -> Result<Option<Ranking>, Status> {
        let mut candidates: Vec<Candidate> = Vec::new();
        for name in &self.options.candidates {
            let mut candidate = self.unranked(name).await?;
            candidate.evidence.push(Evidence::new(Source::User, "given_candidate", "it is a candidate"));
            if candidates.iter().all(|earlier| earlier.commit != candidate.commit) {
                candidates.push(candidate);
            }
        }
        Ok((!candidates.is_empty()).then(|| Ranking { verdict: Verdict::Uncertain, candidates, warnings: Vec::new() }))
    }

    /// Asks the model if the mode and the ranking call for it, and applies its answer to the ranking.
    pub async fn revise(&self, ranking: &mut Ranking, advisory: &Advisory) -> Result<Option<Consultation>, Status> {
        if !self.options.asks(self.profile, ranking) {
            return Ok(None);
        }
        let select = pb::SelectRequest {
            snapshot: self.snapshot.clone().encode(),
            advisory: advisory.clone().encode(),
            profile: self.profile.encode(),
            // Send a fixed number, so that `top` does not change the conversation.
            candidates: ranking.candidates.iter().take(self.pool_size() as usize).cloned().map(Wire::encode).collect(),
            options: self.options.clone().encode(),
        };
        let consultation: Consultation = match self.agent.client().select(self.caller.request(select)).await {
            Ok(response) => decode(response.into_inner().consultation)?,
            Err(status) if status.code() == Code::InvalidArgument => return Err(status),
            // A gateway finds out only by calling that a remote agent has no model.
            Err(status) if Reason::of(&status) == Some(Reason::NoModel) => {
                return if self.options.insists() { Err(status) } else { Ok(None) };
            }
            Err(status) => {
                ranking.warnings.push(Warning::agent_failed(status.message()));
                return Ok(None);
            }
        };
        for commit in &consultation.commits {
            if ranking.place(*commit).is_none() {
                ranking.candidates.push(self.unranked(&commit.to_string()).await?);
            }
        }
        ranking.apply(&consultation, self.profile);
        Ok(Some(consultation))
    }

    async fn unranked(&self, name: &str) -> Result<Candidate, Status> {
        let view: CommitView = decode(self.gateway.commit_view(self.caller, self.snapshot, name).await?)?;
        Ok(Candidate {
            commit: view.commit,
            confidence: 0.0,
            subject: view.subject().to_owned(),
            date: Day::containing(view.authored),
            author: view.author,
            evidence: Vec::new(),
            equivalents: Vec::new(),
            first_releases: Vec::new(),
        })
    }
}

impl Gateway {
    pub(crate) fn has_model(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.has_model)
    }

    /// Returns a scan's mode and budget for the language model.
    pub(crate) fn asking(&self, request: &pb::CreateScanRequest) -> Result<Asking, Status> {
        let conversations = request.agent_budget.unwrap_or(Asking::default().conversations);
        match decode(request.agent)? {
            AgentMode::Always if !self.has_model() => Err(Reason::no_model()),
            mode => Ok(Asking { mode, conversations, tokens: request.agent_tokens }),
        }
    }

    pub(crate) async fn commit_page(
        &self,
        caller: &Caller,
        request: pb::BrowseCommitsRequest,
    ) -> Result<pb::BrowseCommitsResponse, Status> {
        let advisory = match (request.advisory, request.input) {
            (None, None) => None,
            (advisory, input) => Some(understand(&self.sources, advisory, input).await?.advisory),
        };
        let repository = named_repository(request.repository, request.repo)?;
        let (snapshot, _) = self.snapshot(caller, repository, request.max_staleness_seconds).await?;
        let browse =
            pb::BrowseRequest { snapshot: snapshot.encode(), query: request.query, advisory: advisory.encode() };
        Ok(pb::BrowseCommitsResponse { page: self.retriever().browse(caller.request(browse)).await?.into_inner().page })
    }

    pub(crate) async fn commit_view(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        name: &str,
    ) -> Result<Option<pb::CommitView>, Status> {
        let read = pb::ReadCommitRequest { snapshot: snapshot.clone().encode(), commit: name.to_owned() };
        Ok(self.retriever().read_commit(caller.request(read)).await?.into_inner().view)
    }
}
