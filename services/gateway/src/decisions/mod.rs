//! The calls that record, list, withdraw and import a team's decisions.

mod applying;

pub(crate) use applying::Decided;
use jiff::Timestamp;
use patchsleuth_decisions::{Error, Patience};
use patchsleuth_domain::{
    Advisory, AgentMode, AgentOptions, CommitId, CommitView, DecisionKind, Signature, Snapshot, Source, TeamDecision,
};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use crate::{Gateway, find_options::FindOptions, input::understand};

const MAX_PAGE: usize = 1000;

impl Gateway {
    pub(crate) async fn record(
        &self,
        caller: &Caller,
        mut request: pb::RecordDecisionRequest,
    ) -> Result<TeamDecision, Status> {
        let kind = decode(request.kind)?;
        let (advisory, commit, repository) = match request.commit.take() {
            Some(name) => {
                let advisory = self.complete(&mut request).await?.advisory;
                let (snapshot, _) = self.snapshot(caller, request.repository, request.max_staleness_seconds).await?;
                let commit = self.commit_meant(caller, &snapshot, &advisory, kind, name).await?;
                (advisory, Some(commit), Some(snapshot.repository.to_string()))
            }
            None => (understand(&self.sources, request.advisory, request.input).await?.advisory, None, None),
        };
        // If a record covers several CVEs, a decision on it need not hold for each, so its aliases are dropped.
        let aliases = if advisory.cves().len() > 1 { Vec::new() } else { advisory.aliases };
        let decision = TeamDecision {
            id: String::new(),
            advisory: advisory.id.unwrap_or_default(),
            aliases,
            kind,
            commit,
            repository,
            product: request.product,
            within: request.within,
            made: signature(caller, request.author, request.reason),
            withdrawn: None,
        };
        self.decisions.record(&caller.team(), decision).await.map_err(decision_status)
    }

    /// Resolves the commit of a decision. A fix that is on no branch resolves to its squashed or rebased copy.
    async fn commit_meant(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        kind: DecisionKind,
        name: String,
    ) -> Result<CommitId, Status> {
        if kind != DecisionKind::Fix {
            return Ok(decode::<CommitView, _>(self.commit_view(caller, snapshot, &name).await?)?.commit);
        }
        let unplaced = Status::not_found(format!("{name} is on no branch or tag, even as a squash"));
        let agent = AgentOptions { mode: Some(AgentMode::Never), ..AgentOptions::default() };
        let options = FindOptions { top: 1, fixes: vec![name], agent, no_dense: true, ..FindOptions::default() };
        let candidates = self.finding_in(caller, snapshot, advisory, &options).await?.candidates;
        let named = candidates.iter().find(|pick| pick.evidence.iter().any(|evidence| evidence.source == Source::User));
        named.map(|pick| pick.commit).ok_or(unplaced)
    }

    pub(crate) async fn listed_decisions(
        &self,
        caller: &Caller,
        request: pb::ListDecisionsRequest,
    ) -> Result<pb::ListDecisionsResponse, Status> {
        let start = if request.page_token.is_empty() { Ok(0) } else { request.page_token.parse() };
        let start = start.map_err(|_| Status::invalid_argument("the page token is not one that this call gave out"))?;
        let size = if request.page_size == 0 { MAX_PAGE } else { MAX_PAGE.min(request.page_size as usize) };
        let book = self.decisions.book(&caller.team(), Patience::Wait).await.map_err(decision_status)?;
        let mut wanted = book.all().iter().enumerate().skip(start).filter(|(_, decision)| {
            (request.with_withdrawn || decision.withdrawn.is_none())
                && (request.advisory.is_empty() || decision.ids().any(|id| id.eq_ignore_ascii_case(&request.advisory)))
        });
        let decisions = wanted.by_ref().take(size).map(|(_, decision)| decision.clone().encode()).collect();
        Ok(pb::ListDecisionsResponse {
            decisions,
            next_page_token: wanted.next().map(|(at, _)| at.to_string()).unwrap_or_default(),
        })
    }

    pub(crate) async fn withdraw(
        &self,
        caller: &Caller,
        request: pb::WithdrawDecisionRequest,
    ) -> Result<TeamDecision, Status> {
        let signature = signature(caller, request.author, request.reason);
        self.decisions.withdraw(&caller.team(), &request.id, signature).await.map_err(decision_status)
    }

    pub(crate) async fn adopt(&self, caller: &Caller, decisions: Vec<pb::Decision>) -> Result<u32, Status> {
        let (mut decisions, now): (Vec<TeamDecision>, _) = (decode(decisions)?, Timestamp::now());
        for decision in &mut decisions {
            // The latest decision wins, so one dated in the future would override all others until then.
            if decision.made.time > now + std::time::Duration::from_mins(5) {
                return Err(Status::invalid_argument(format!(
                    "a decision on {} is dated in the future",
                    decision.advisory
                )));
            }
            [&mut decision.made]
                .into_iter()
                .chain(&mut decision.withdrawn)
                .for_each(|by| by.token = caller.name().into());
        }
        Ok(self.decisions.import(&caller.team(), decisions).await.map_err(decision_status)? as u32)
    }
}

fn signature(caller: &Caller, author: String, reason: String) -> Signature {
    let token = caller.name().to_owned();
    Signature { author: if author.is_empty() { token.clone() } else { author }, token, time: Timestamp::now(), reason }
}

pub(crate) fn decision_status(error: Error) -> Status {
    match error {
        Error::Invalid(_) => Status::invalid_argument(error.to_string()),
        Error::Unknown => Status::not_found(error.to_string()),
        Error::Store(_) => Status::unavailable(error.to_string()),
    }
}
