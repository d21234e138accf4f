//! The options that give a team decision's author and reason, and the calls that record and list decisions.

use clap::Args;
use patchsleuth_domain::{DecisionKind, TeamDecision};
use patchsleuth_wire::{decode, pb};

use crate::{client::Client, failure::Failure};

#[derive(Args, Clone)]
pub struct SignatureArgs {
    /// The reason for the decision, shown to your team
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub reason: String,
    /// The decision's author [default: your login name, or else the token's name]
    #[arg(long, env = "PATCHSLEUTH_AUTHOR", value_name = "NAME")]
    author: Option<String>,
}

impl SignatureArgs {
    pub async fn record(&self, client: &Client, request: pb::RecordDecisionRequest) -> Result<TeamDecision, Failure> {
        let request = pb::RecordDecisionRequest { reason: self.reason.clone(), author: self.author(), ..request };
        Ok(decode(client.gateway().record_decision(request).await?.into_inner().decision)?)
    }

    pub async fn withdraw(&self, client: &Client, id: String) -> Result<TeamDecision, Failure> {
        let request = pb::WithdrawDecisionRequest { id, reason: self.reason.clone(), author: self.author() };
        Ok(decode(client.gateway().withdraw_decision(request).await?.into_inner().decision)?)
    }

    #[must_use]
    pub fn or_because(&self, reason: &str) -> Self {
        Self { reason: if self.reason.is_empty() { reason } else { &self.reason }.into(), ..self.clone() }
    }

    fn author(&self) -> String {
        self.author.clone().or_else(|| std::env::var("USER").ok()).unwrap_or_default()
    }
}

/// Returns the team's decisions from all pages.
pub async fn list(client: &Client, advisory: &str, with_withdrawn: bool) -> Result<Vec<TeamDecision>, Failure> {
    let mut request = pb::ListDecisionsRequest { advisory: advisory.into(), with_withdrawn, ..Default::default() };
    let mut decisions = Vec::new();
    loop {
        let page = client.gateway().list_decisions(request.clone()).await?.into_inner();
        decisions.extend(decode::<Vec<TeamDecision>, _>(page.decisions)?);
        if page.next_page_token.is_empty() {
            return Ok(decisions);
        }
        request.page_token = page.next_page_token;
    }
}

pub fn in_words(decision: &TeamDecision) -> String {
    let commit = decision.commit.map(|commit| commit.short()).unwrap_or_default();
    let within = decision.within.as_ref().map(|within| format!(" in {within}")).unwrap_or_default();
    match decision.kind {
        DecisionKind::Fix => format!("{commit} is the fix"),
        DecisionKind::NotFix => format!("{commit} is not the fix"),
        DecisionKind::NotAffected => {
            format!("{} is not affected{within}", decision.product.as_deref().unwrap_or_default())
        }
    }
}

/// Returns the line to print after a decision is recorded or withdrawn.
pub fn receipt(decision: &TeamDecision) -> String {
    let done = if decision.withdrawn.is_some() { "Withdrawn" } else { "Recorded" };
    format!("{done} for {}: {} [{}]", decision.advisory, in_words(decision), decision.id)
}
