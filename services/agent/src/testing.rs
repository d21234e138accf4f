//! Runs a test command on a scratch copy of a commit's tree, which the retriever sends.

use std::sync::Arc;

use bstr::ByteSlice;
use patchsleuth_domain::{TestRun, TestStage, Warning};
use patchsleuth_sandbox::{Error, Isolation, Sandbox, Scratch, Termination};
use patchsleuth_serving::{Caller, blocking};
use patchsleuth_wire::{Reason, Wire, decode, pb};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::Agent;

const KEPT_OUTPUT_BYTES: usize = 8 << 10;

impl Agent {
    pub(crate) async fn test(
        &self,
        caller: &Caller,
        request: pb::RunTestRequest,
    ) -> Result<pb::RunTestResponse, Status> {
        let (sandbox, stage) = (self.sandbox().await?, decode(request.stage)?);
        let (scratch, warnings) = self.scratch(caller, request.snapshot, request.commit).await?;
        let run = run(&sandbox, apply_files(scratch, request.files).await?, request.command, stage).await?;
        Ok(pb::RunTestResponse { run: run.encode(), warnings: warnings.encode() })
    }

    /// Fails unless this machine's operator allows commands, and the sandbox works here.
    pub(crate) async fn sandbox(&self) -> Result<Arc<Sandbox>, Status> {
        let refusal = || Reason::CommandsDisabled.error("this server runs no commands");
        let policy = self.commands.clone().ok_or_else(refusal)?;
        blocking(|| Sandbox::new(policy).map(Arc::new).map_err(failure)).await
    }

    /// A fresh copy of the commit's tree.
    async fn scratch(
        &self,
        caller: &Caller,
        snapshot: Option<pb::Snapshot>,
        commit: String,
    ) -> Result<(Scratch, Vec<Warning>), Status> {
        let request = caller.request(pb::ExportTreeRequest { snapshot, commit });
        let mut batches = self.retriever().export_tree(request).await?.into_inner();
        let (mut scratch, mut unread) = (Scratch::new().map_err(failure)?, Vec::new());
        while let Some(batch) = batches.message().await? {
            scratch = apply_files(scratch, batch.files).await?;
            unread.extend(batch.unread);
        }
        Ok((scratch, Vec::from_iter(incomplete_tree(&unread))))
    }
}

pub(crate) fn incomplete_tree(unread: &[Vec<u8>]) -> Option<Warning> {
    let message = format!("{} files, such as {}, are too large or missing", unread.len(), unread.first()?.as_bstr());
    Some(Warning::new("incomplete_tree", message + ", and commands ran without them"))
}

/// Writes and removes files in the copy.
async fn apply_files(mut scratch: Scratch, files: Vec<pb::TreeFile>) -> Result<Scratch, Status> {
    blocking(move || {
        for pb::TreeFile { path, mode, content } in files {
            if mode == 0 { scratch.remove(&path) } else { scratch.write(&path, mode, &content) }.map_err(failure)?;
        }
        Ok(scratch)
    })
    .await
}

/// The command ends when this future is dropped.
async fn run(sandbox: &Arc<Sandbox>, scratch: Scratch, command: String, stage: TestStage) -> Result<TestRun, Status> {
    let (sandbox, dropped) = (sandbox.clone(), CancellationToken::new());
    let _guard = dropped.clone().drop_guard();
    blocking(move || {
        let outcome = sandbox.run(&scratch, &command, &|| dropped.is_cancelled()).map_err(failure)?;
        let (exit_status, stopped_by) = match outcome.ending {
            Termination::Exited(status) => (Some(status), None),
            Termination::Stopped(limit) => (None, Some(limit.to_string())),
            Termination::Cancelled => return Err(Status::cancelled("the test was cancelled")),
        };
        let output = outcome.output[outcome.output.len().saturating_sub(KEPT_OUTPUT_BYTES)..].to_str_lossy().into();
        let sandboxed = sandbox.isolation() == Isolation::Bubblewrap;
        let milliseconds = outcome.elapsed.as_millis() as u64;
        Ok(TestRun { stage, command, sandboxed, exit_status, stopped_by, milliseconds, output })
    })
    .await
}

fn failure(error: Error) -> Status {
    match error {
        Error::Unavailable(_) => Reason::NoSandbox.error(error.to_string()),
        Error::Mount { .. } | Error::UnsafePath(_) => Status::failed_precondition(error.to_string()),
        Error::Io(_) => Status::internal(error.to_string()),
    }
}
