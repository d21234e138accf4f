//! Runs one selection, reading commits through the retriever.

use patchsleuth_conversation::{Replay, Trace};
use patchsleuth_domain::{
    Advisory, AgentOptions, Candidate, CommitPage, CommitQuery, CommitView, Consultation, Snapshot,
};
use patchsleuth_selection::{Commits, ReadError, Selection};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Wire, decode, pb};
use tonic::{Code, Status};

use crate::Agent;

impl Agent {
    pub(crate) async fn consultation(
        &self,
        caller: &Caller,
        request: pb::SelectRequest,
    ) -> Result<Consultation, Status> {
        let options: AgentOptions = decode(request.options.unwrap_or_default())?;
        let candidates: Vec<Candidate> = decode(request.candidates)?;
        let advisory = &decode(request.advisory)?;
        let commits = Retrieved { agent: self, caller, snapshot: decode(request.snapshot)?, advisory };
        // Read a commit first, to check the caller's access before any tokens are spent.
        let first = candidates.first().ok_or_else(|| Status::invalid_argument("there are no candidates"))?;
        commits.view(&first.commit.to_string()).await?;
        let selection = Selection {
            advisory,
            candidates: &candidates,
            profile: decode(request.profile)?,
            options: &options,
            context: self.context,
        };
        let consultation = match &options.replay {
            Some(json) => {
                let trace = Trace::from_json(json).map_err(|invalid| Status::invalid_argument(invalid.to_string()))?;
                Selection { context: trace.context, ..selection }.run(&Replay::new(trace), &commits).await
            }
            None => selection.run(self.model()?.as_ref(), &commits).await,
        };
        consultation.map_err(|error| Status::unavailable(error.to_string()))
    }
}

pub(crate) struct Retrieved<'a> {
    pub agent: &'a Agent,
    pub caller: &'a Caller,
    pub snapshot: Snapshot,
    pub advisory: &'a Advisory,
}

impl Retrieved<'_> {
    pub async fn view(&self, hash: &str) -> Result<Option<CommitView>, Status> {
        let read = pb::ReadCommitRequest { snapshot: self.snapshot.clone().encode(), commit: hash.to_owned() };
        match self.agent.retriever().read_commit(self.caller.request(read)).await {
            Ok(response) => Ok(Some(decode(response.into_inner().view)?)),
            // No such commit, or one whose objects are missing or too large to send.
            Err(status) if matches!(status.code(), Code::NotFound | Code::FailedPrecondition | Code::OutOfRange) => {
                Ok(None)
            }
            Err(status) => Err(status),
        }
    }
}

impl Commits for Retrieved<'_> {
    async fn read(&self, hash: &str) -> Result<Option<CommitView>, ReadError> {
        self.view(hash).await.map_err(|status| ReadError(status.message().to_owned()))
    }

    async fn browse(&self, query: CommitQuery) -> Result<Result<CommitPage, String>, ReadError> {
        let (snapshot, advisory) = (self.snapshot.clone().encode(), self.advisory.clone().encode());
        let browse = self.caller.request(pb::BrowseRequest { snapshot, query: query.encode(), advisory });
        match self.agent.retriever().browse(browse).await.and_then(|response| decode(response.into_inner().page)) {
            Ok(page) => Ok(Ok(page)),
            Err(status) if status.code() == Code::InvalidArgument => Ok(Err(status.message().to_owned())),
            Err(status) => Err(ReadError(status.message().to_owned())),
        }
    }
}
