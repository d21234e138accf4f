//! One `check`: find the fix, then have the retriever judge the version or the folder against it.

use patchsleuth_domain::{Advisory, Check, CopyCheck, Finding, Gate, Snapshot, Sought, Target, VendoredCopy, Versions};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

use crate::{Gateway, find_options::FindOptions, input::Understood, repair::series_of};

/// A find, and the check that followed it if the request had a target.
pub(crate) struct Inquiry {
    pub snapshot: Snapshot,
    pub advisory: Advisory,
    /// The document that the advisory came in, if that is an OSV record.
    pub record: Option<serde_json::Value>,
    pub finding: Finding,
    pub check: Option<Check>,
    pub gate: Option<Gate>,
    /// The files that the caller must send before the check can run.
    pub needed: Vec<Vec<u8>>,
}

impl Inquiry {
    pub fn into_response(self) -> pb::CheckResponse {
        let fails_gate = self.check.as_ref().zip(self.gate).is_some_and(|(check, gate)| gate.catches(check));
        pb::CheckResponse {
            fails_gate,
            check: self.check.encode(),
            finding: self.finding.encode(),
            needed: self.needed,
        }
    }
}

impl Gateway {
    pub(crate) async fn inquiry(&self, caller: &Caller, request: pb::CheckRequest) -> Result<Inquiry, Status> {
        let pb::CheckRequest { search, target, finding, gate } = request;
        let gate: Option<Gate> = decode(gate)?;
        let mut search = search.ok_or_else(|| Status::invalid_argument("the request lacks its search"))?;
        let options = FindOptions::read(&search)?;
        let Understood { advisory, record, mut warnings, .. } = self.complete(&mut search).await?;
        let (snapshot, of_copy) = self.snapshot(caller, search.repository, search.max_staleness_seconds).await?;
        warnings.extend(of_copy);
        let finding = match finding {
            Some(earlier) => decode(earlier)?,
            None => {
                let mut finding = self.finding_in(caller, &snapshot, &advisory, &options).await?;
                finding.warnings.splice(0..0, warnings);
                finding
            }
        };
        let mut judged = pb::JudgeResponse::default();
        if target.is_some() {
            judged = self.judge(caller, &snapshot, &advisory, &finding, target).await?;
        }
        Ok(Inquiry { snapshot, advisory, record, finding, gate, check: decode(judged.check)?, needed: judged.needed })
    }

    /// Checks a version or a ref against a finding in the same snapshot. An unsure finding sets only `likely`.
    pub(crate) async fn check_in(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        finding: &Finding,
        at: &str,
    ) -> Result<Check, Status> {
        let target = Target::Revision(at.into()).encode();
        decode(self.judge(caller, snapshot, advisory, finding, target).await?.check)
    }

    pub(crate) async fn check_copy(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        finding: &Finding,
        copy: &VendoredCopy,
    ) -> Result<CopyCheck, Status> {
        let mut question = question(snapshot, advisory, finding);
        let series = series_of(&finding.fix).into_iter().map(|commits| pb::CommitSeries { commits }).collect();
        let (snapshot, copy) = (question.snapshot.take(), copy.clone().encode());
        let request = pb::JudgeCopyRequest { snapshot, question: Some(question), copy, series };
        let judged = self.retriever().judge_copy(caller.request(request)).await?.into_inner();
        Ok(CopyCheck { check: decode(judged.check)?, inherited: judged.inherited, picks: decode(judged.picks)? })
    }

    pub(crate) async fn versions_of(&self, caller: &Caller, inquiry: &Inquiry) -> Result<Versions, Status> {
        let mut question = question(&inquiry.snapshot, &inquiry.advisory, &inquiry.finding);
        let request = pb::JudgeReleasesRequest { snapshot: question.snapshot.take(), question: Some(question) };
        let judged = self.retriever().judge_releases(caller.request(request)).await?;
        decode(judged.into_inner().versions)
    }

    async fn judge(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        finding: &Finding,
        target: Option<pb::Target>,
    ) -> Result<pb::JudgeResponse, Status> {
        let request = pb::JudgeRequest { target, ..question(snapshot, advisory, finding) };
        Ok(self.retriever().judge(caller.request(request)).await?.into_inner())
    }
}

fn question(snapshot: &Snapshot, advisory: &Advisory, finding: &Finding) -> pb::JudgeRequest {
    let Sought { commits, chance, vouched, given, confirmed } = finding.sought();
    let (snapshot, advisory) = (snapshot.clone().encode(), advisory.clone().encode());
    pb::JudgeRequest { snapshot, advisory, commits: commits.encode(), target: None, chance, vouched, given, confirmed }
}
