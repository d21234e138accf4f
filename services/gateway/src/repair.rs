//! One `repair`: find the fix, port it, and run the test without and with it. Failing that, ask a model.

use patchsleuth_domain::{
    Advisory, AgentMode, AgentOptions, Basis, Code, Finding, FixMember, FixSet, NewNames, PathKind, Repair,
    RepairStatus, Role, Snapshot, Status as Standing, TestRun, TestStage, Verdict, Warning,
};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, decode, pb};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use crate::{Gateway, find_options::FindOptions, input::valid_advisory};

const MAX_COMMAND_BYTES: usize = 64 << 10;

pub type Steps = ReceiverStream<Result<pb::RepairResponse, Status>>;
pub(crate) type Sender = mpsc::Sender<Result<pb::RepairResponse, Status>>;

/// A repair under way.
pub(crate) struct RepairJob<'a> {
    pub gateway: &'a Gateway,
    pub caller: &'a Caller,
    pub request: &'a pb::RepairRequest,
    pub sender: &'a Sender,
    pub snapshot: Snapshot,
    pub advisory: Advisory,
    pub repair: Repair,
    /// The patched files, which are written over the target's tree for tests.
    pub files: Vec<pb::TreeFile>,
}

impl Gateway {
    pub(crate) fn start_repair(&self, caller: Caller, request: pb::RepairRequest) -> Result<Steps, Status> {
        let advisory = valid_advisory(request.advisory.clone())?;
        for test in [request.test.as_deref(), request.hidden_test.as_ref().map(|hidden| hidden.command.as_str())] {
            validate(&request, test).map_err(Status::invalid_argument)?;
        }
        let (gateway, (sender, receiver)) = (self.clone(), mpsc::channel(8));
        tokio::spawn(async move {
            // A client that has gone cancels the work, and with it any command.
            tokio::select! {
                () = sender.closed() => {}
                repair = gateway.repaired(&caller, &request, advisory, &sender) => {
                    let last = repair.map(|repair| pb::RepairResponse { progress: None, repair: repair.encode() });
                    let _ = sender.send(last).await;
                }
            }
        });
        Ok(receiver.into())
    }

    async fn repaired(
        &self,
        caller: &Caller,
        request: &pb::RepairRequest,
        advisory: Advisory,
        sender: &Sender,
    ) -> Result<Repair, Status> {
        report(sender, "index", "bringing the index up to date").await;
        let (snapshot, mut warnings) =
            self.snapshot(caller, request.repository.clone(), request.max_staleness_seconds).await?;
        let commit = self.commit_at(caller, &snapshot, &advisory, &request.at, &mut warnings).await?;
        let repair = Repair { warnings, ..Repair::begun(advisory.id.clone(), &request.at, commit) };
        let mut job =
            RepairJob { gateway: self, caller, request, sender, snapshot, advisory, repair, files: Vec::new() };
        match &request.hidden_test {
            Some(hidden) => job.scored_by(hidden).await?,
            None => job.by_any_means().await?,
        }
        Ok(job.repair)
    }
}

impl RepairJob<'_> {
    async fn scored_by(&mut self, hidden: &pb::HiddenTest) -> Result<(), Status> {
        let before = self.test(&hidden.command, TestStage::Before, hidden.files.clone()).await?;
        if before.shows_a_flaw() {
            self.by_any_means().await?;
        } else {
            self.repair
                .fail("void_hidden_test", format!("the hidden test does not show the flaw ({})", before.ending()));
        }
        self.repair.hidden_runs.push(before);
        if !self.repair.patch.is_empty() {
            let files = [&self.files[..], &hidden.files].concat();
            let after = self.test(&hidden.command, TestStage::After, files).await?;
            self.repair.hidden_runs.push(after);
        }
        Ok(())
    }

    /// Leaves the repair `failed` where there is no fix, or the fix does not port or pass.
    pub(crate) async fn by_porting(&mut self) -> Result<(), Status> {
        let series = self.series().await?;
        if series.is_empty() {
            return Ok(());
        }
        report(self.sender, "port", &format!("porting the fix to {}", self.repair.commit.short())).await;
        let request = pb::PortFixRequest {
            snapshot: self.snapshot.clone().encode(),
            target: self.repair.commit.encode(),
            series: series.into_iter().map(|commits| pb::CommitSeries { commits }).collect(),
            excluded: self.request.excluded.clone(),
            with_prerequisites: !self.request.exact,
        };
        let ported = self.gateway.retriever().port_fix(self.caller.request(request)).await?.into_inner();
        self.repair.warnings.extend(decode::<Vec<Warning>, _>(ported.warnings)?);
        self.repair.ported(decode(ported.commits)?, ported.patch.into());
        self.files = ported.files;
        if let Some(command) = self.request.test.as_ref().filter(|_| self.repair.status != RepairStatus::Failed) {
            // The run without the fix needs the fix's new tests, or it would fail only because they are missing.
            let named =
                |path: &Vec<u8>| ported.added.contains(path) && command.contains(&*String::from_utf8_lossy(path));
            let is_test = |file: &&pb::TreeFile| PathKind::serves_tests(&file.path) || named(&file.path);
            let tests: Vec<_> = self.files.iter().filter(is_test).cloned().collect();
            let written = tests.iter().map(|file| &file.content[..]).chain([command.as_bytes()]);
            let new_names = NewNames::new(ported.new_names, written);
            let before = self.test(command, TestStage::Before, tests).await?;
            let after = self.test(command, TestStage::After, self.files.clone()).await?;
            self.repair.runs = vec![before, after];
            self.repair.tested(&new_names);
        }
        Ok(())
    }

    /// Returns the alternative commit series that make the fix. If there are none, the repair's reason says why.
    async fn series(&mut self) -> Result<Vec<Vec<String>>, Status> {
        if self.request.exact {
            return Ok(vec![self.request.fixes.clone()]);
        }
        report(self.sender, "find", "finding the fix").await;
        let (fixes, confirmed) = (self.request.fixes.clone(), self.request.confirmed.clone());
        // Only a fix with the verdict `found` is ported, and a model's pick never gives that verdict.
        let agent = AgentOptions { mode: Some(AgentMode::Never), ..AgentOptions::default() };
        let find = FindOptions { top: 1, fixes, confirmed, agent, ..FindOptions::default() };
        let finding = self.gateway.finding_in(self.caller, &self.snapshot, &self.advisory, &find).await?;
        self.repair.warnings.extend(finding.warnings.clone());
        if finding.verdict == Verdict::Found && self.needs_no_fix(&finding).await? {
            return Ok(Vec::new());
        }
        let series = if finding.verdict == Verdict::Found { series_of(&finding.fix) } else { Vec::new() };
        match (finding.verdict, finding.candidates.first()) {
            _ if !series.is_empty() => {}
            (Verdict::Found, Some(best)) => {
                let reason = format!("the fix {} was reverted", best.commit.short());
                self.repair.fail(Code::RevertedFix, reason);
            }
            (Verdict::Uncertain, Some(best)) => {
                self.repair.fail(Code::UncertainFix, format!("{} may be the fix", best.commit.short()));
            }
            _ => {}
        }
        Ok(series)
    }

    /// Whether the target is already fixed or not affected. Porting to it would conflict, or apply the fix twice.
    async fn needs_no_fix(&mut self, finding: &Finding) -> Result<bool, Status> {
        let (gateway, at) = (self.gateway, &self.request.at);
        let check = gateway.check_in(self.caller, &self.snapshot, &self.advisory, finding, at).await?;
        let (code, reason) = match check.status {
            _ if check.basis == Basis::Advisory => return Ok(false),
            _ if check.warnings.iter().any(|warning| warning.is(Code::FollowUpMissing)) => return Ok(false),
            Standing::Fixed => (Code::AlreadyFixed, "the target has the fix already"),
            Standing::NotAffected => (Code::NotAffected, "the target does not have the flawed code"),
            _ => return Ok(false),
        };
        self.repair.fail(code, reason);
        Ok(true)
    }

    async fn test(&mut self, command: &str, stage: TestStage, files: Vec<pb::TreeFile>) -> Result<TestRun, Status> {
        let side = if stage == TestStage::Before { "without" } else { "with" };
        report(self.sender, &format!("test_{stage}"), &format!("running the test {side} the fix")).await;
        let request = pb::RunTestRequest {
            snapshot: self.snapshot.clone().encode(),
            commit: self.repair.commit.encode(),
            files,
            command: command.into(),
            stage: stage.encode(),
        };
        let agent = self.gateway.agent.as_ref();
        let agent =
            agent.ok_or_else(|| Status::failed_precondition("this gateway has no agent service to run tests"))?;
        let tested = agent.client().run_test(self.caller.request(request)).await?.into_inner();
        self.warn(decode(tested.warnings)?);
        decode(tested.run)
    }

    pub(crate) fn warn(&mut self, mut warnings: Vec<Warning>) {
        warnings.retain(|warning| !self.repair.warnings.contains(warning));
        self.repair.warnings.extend(warnings);
    }
}

/// Returns the original commits, then the backports of each release branch that has one for every original.
pub(crate) fn series_of(fix: &FixSet) -> Vec<Vec<String>> {
    let having = |wanted: &dyn Fn(&FixMember) -> bool| -> Vec<String> {
        let members = fix.members.iter().filter(|member| wanted(member));
        members.map(|member| member.commit.encode()).collect()
    };
    let mut series = vec![having(&FixMember::is_part)];
    for line in &fix.release_lines {
        let commits = having(&|member| member.role != Role::Reverted && line.commits.contains(&member.commit));
        if commits.len() == series[0].len() && !series.contains(&commits) {
            series.push(commits);
        }
    }
    series.retain(|commits| !commits.is_empty());
    series
}

fn validate(request: &pb::RepairRequest, test: Option<&str>) -> Result<(), String> {
    Err(match test {
        _ if request.at.trim().is_empty() => "name the version to patch".into(),
        _ if request.exact && request.fixes.is_empty() => "an exact port needs the commits of the fix".into(),
        Some(command) if command.trim().is_empty() || command.contains('\0') => "the test is not a command".into(),
        Some(command) if command.len() > MAX_COMMAND_BYTES => {
            format!("the test command is over the limit of {} KiB", MAX_COMMAND_BYTES >> 10)
        }
        _ => return Ok(()),
    })
}

pub(crate) async fn report(sender: &Sender, step: &str, message: &str) {
    let progress = Some(pb::RepairProgress { step: step.into(), message: message.into(), checkpoint: None });
    // An error means that the client has gone, which ends the work anyway.
    let _ = sender.send(Ok(pb::RepairResponse { progress, repair: None })).await;
}
