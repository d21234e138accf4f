//! The step of a `repair` in which a language model writes the patch. If it cannot start, the result of porting is
//! kept.

use patchsleuth_domain::{AgentMode, Code, Investigation, InvestigationOptions, PathKind, Warning};
use patchsleuth_wire::{Reason, Wire, decode, pb};
use tonic::Status;

use crate::{
    AgentLink,
    repair::{RepairJob, report},
};

/// The porting failures after which the target may still be vulnerable.
const STILL_FLAWED: &[Code] =
    &[Code::NoFix, Code::UncertainFix, Code::RevertedFix, Code::Conflict, Code::TestsFail, Code::TestStopped];

impl RepairJob<'_> {
    pub(crate) async fn by_any_means(&mut self) -> Result<(), Status> {
        let options: InvestigationOptions = decode(self.request.investigation.clone().unwrap_or_default())?;
        let insists = options.diagnose_only || options.mode == Some(AgentMode::Always);
        match self.gateway.agent.as_ref().filter(|agent| agent.has_model) {
            _ if insists && options.mode == Some(AgentMode::Never) => {
                Err(Status::invalid_argument("a diagnosis needs the agent, which is switched off"))
            }
            None if insists => Err(Reason::no_model()),
            Some(agent) if insists => self.by_investigating(agent, options).await,
            agent => {
                self.by_porting().await?;
                let due =
                    options.mode != Some(AgentMode::Never) && STILL_FLAWED.iter().any(|code| self.repair.is(*code));
                if let Some(agent) = agent.filter(|_| due)
                    && let Err(status) = self.by_investigating(agent, options).await
                    && Reason::of(&status) != Some(Reason::NoModel)
                {
                    let message = format!("no model wrote a patch: {}", status.message());
                    self.repair.warnings.push(Warning::new("not_investigated", message));
                }
                Ok(())
            }
        }
    }

    async fn by_investigating(&mut self, agent: &AgentLink, options: InvestigationOptions) -> Result<(), Status> {
        report(self.sender, "locate", "ranking the files at fault").await;
        let (commit, usual) = (self.repair.commit, pb::LocateOptions::default());
        let suspects = self.gateway.suspects_in(self.caller, &self.snapshot, &self.advisory, commit, usual).await?;
        let request = pb::InvestigateRequest {
            snapshot: self.snapshot.clone().encode(),
            advisory: self.advisory.clone().encode(),
            commit: commit.encode(),
            suspects: suspects.files.encode(),
            guide: self.repair.commits.iter().map(|ported| ported.commit.encode()).collect(),
            // The user's command may need the fix's tests.
            files: self.files.iter().filter(|file| PathKind::serves_tests(&file.path)).cloned().collect(),
            test: self.request.test.clone(),
            options: options.encode(),
        };
        let mut steps = agent.client().investigate(self.caller.request(request)).await?.into_inner();
        while let Some(step) = steps.message().await? {
            if step.progress.is_some() {
                let _ = self.sender.send(Ok(pb::RepairResponse { progress: step.progress, repair: None })).await;
                continue;
            }
            let investigation: Investigation = decode(step.investigation)?;
            let (status, code, reason) = investigation.conclusion();
            // An uncertain guess at the fix is not reported, since the model has now read the code itself.
            if !self.repair.is(Code::NoFix) && !self.repair.is(Code::UncertainFix) {
                self.repair.warnings.push(Warning::new("not_ported", self.repair.reason.clone()));
            }
            self.warn(decode(step.warnings)?);
            (self.repair.investigation, self.repair.patch) = (Some(investigation), step.patch.into());
            self.files = step.files;
            self.repair.conclude(status, code, reason);
            return Ok(());
        }
        Err(Status::unavailable("the agent stopped before the investigation was done"))
    }
}
