//! Answers a job's rows with the calls that a single `find` or `check` makes.

use patchsleuth_domain::{
    Advisory, Check, CopyCheck, Finding, Provenance, RepoSource, Snapshot, VendoredCopy, Verdict, Warning,
};
use patchsleuth_scan::{Asking, Investigator, Setback};
use patchsleuth_serving::Caller;
use patchsleuth_wire::Wire;
use tonic::{Code, Status};

use crate::{Gateway, find_options::FindOptions};

impl Gateway {
    pub fn investigator(&self, owner: &Caller) -> impl Investigator + Send + use<> {
        OnBehalf { gateway: self.clone(), caller: owner.for_bulk_work() }
    }
}

struct OnBehalf {
    gateway: Gateway,
    caller: Caller,
}

#[tonic::async_trait]
impl Investigator for OnBehalf {
    type Repository = (Snapshot, Vec<Warning>);

    async fn open(&self, repository: RepoSource) -> Result<Self::Repository, Setback> {
        self.gateway.snapshot(&self.caller, repository.encode(), None).await.map_err(setback)
    }

    async fn find(
        &self,
        (snapshot, warnings): &Self::Repository,
        advisory: &Advisory,
        confirmed: Vec<String>,
        asking: Asking,
    ) -> Result<Finding, Setback> {
        // The token's rights may have changed since the repository was opened, and a remote shard checks only folders.
        let admit = || self.gateway.access.admit(&self.caller, &snapshot.repository).map_err(setback);
        admit()?;
        let options = FindOptions { confirmed, agent: asking.options(), ..FindOptions::default() };
        let mut finding =
            self.gateway.finding_reused(&self.caller, snapshot, advisory, &options).await.map_err(setback)?;
        // Check again, because a conversation is slow and continues even if one of its reads is refused.
        admit()?;
        finding.warnings.extend(warnings.iter().cloned());
        if asking.is_spent() && self.gateway.has_model() && finding.verdict != Verdict::Found {
            let message = "the scan's budget of conversations was spent, so the model was not asked";
            finding.warnings.push(Warning::new(patchsleuth_domain::Code::AgentBudgetSpent, message));
        }
        Ok(finding)
    }

    async fn check(
        &self,
        (snapshot, warnings): &Self::Repository,
        advisory: &Advisory,
        finding: &Finding,
        at: &str,
    ) -> Result<Check, Setback> {
        // The plan has cut the advisory down to the component's own package.
        let mut check = self.gateway.check_in(&self.caller, snapshot, advisory, finding, at).await.map_err(setback)?;
        check.warnings.extend(warnings.iter().cloned());
        Ok(check)
    }

    async fn check_copy(
        &self,
        (snapshot, warnings): &Self::Repository,
        advisory: &Advisory,
        finding: &Finding,
        copy: &VendoredCopy,
    ) -> Result<CopyCheck, Setback> {
        let mut answer =
            self.gateway.check_copy(&self.caller, snapshot, advisory, finding, copy).await.map_err(setback)?;
        answer.check.warnings.extend(warnings.iter().cloned());
        Ok(answer)
    }

    fn provenance(&self, (snapshot, _): &Self::Repository, advisory: &Advisory) -> Option<Provenance> {
        Some(super::reuse::provenance(snapshot, advisory))
    }

    async fn revoked(&self) {
        self.caller.revoked().await;
    }
}

fn setback(failure: Status) -> Setback {
    let cause = failure.message().to_owned();
    match failure.code() {
        Code::Unavailable | Code::Aborted | Code::Internal | Code::Unknown | Code::DeadlineExceeded => {
            Setback::Passing(cause)
        }
        _ => Setback::Lasting(cause),
    }
}
