//! One investigation, on a tree that the retriever sends. Its checkpoints go to the caller, so nothing is kept here.

use std::{sync::Arc, time::SystemTime};

use patchsleuth_domain::{Advisory, CommitId, CommitView, FilePatch, Investigation, Warning, printable, shorten};
use patchsleuth_evirepair::{File, Files, Investigated, RepairEvent, RepairJob};
use patchsleuth_report::patch_series;
use patchsleuth_sandbox::Isolation;
use patchsleuth_selection::render::{self, FILE_BUDGET};
use patchsleuth_serving::Caller;
use patchsleuth_wire::{Reason, Wire, decode, pb};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use crate::{Agent, select::Retrieved, testing::incomplete_tree};

/// The tree is held in memory.
const MAX_TREE_BYTES: usize = 1 << 30;

pub(crate) type Steps = UnboundedReceiverStream<Result<pb::InvestigateResponse, Status>>;

impl Agent {
    pub(crate) async fn start_investigation(
        &self,
        caller: &Caller,
        request: pb::InvestigateRequest,
    ) -> Result<Steps, Status> {
        let model = self.model()?.clone();
        let (case, warnings) = self.case(caller, request).await?;
        let (sender, receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let tell = |event| {
                let progress = Some(match event {
                    RepairEvent::Started { step, message } => {
                        pb::RepairProgress { step: step.into(), message, checkpoint: None }
                    }
                    RepairEvent::Checkpoint(checkpoint) => pb::RepairProgress {
                        step: "checkpoint".into(),
                        message: "reached a checkpoint".into(),
                        checkpoint: Some(checkpoint),
                    },
                });
                let _ = sender.send(Ok(pb::InvestigateResponse { progress, ..Default::default() }));
            };
            // If the caller disconnects, the conversations and their commands are cancelled.
            tokio::select! {
                () = sender.closed() => {}
                done = case.investigate(&*model, tell) => drop(sender.send(last_message(&case, done, warnings))),
            }
        });
        Ok(receiver.into())
    }

    async fn case(
        &self,
        caller: &Caller,
        request: pb::InvestigateRequest,
    ) -> Result<(RepairJob, Vec<Warning>), Status> {
        // The user may trust a test command, but a model's commands can be steered by the repository that it reads.
        if self.commands.as_ref().is_some_and(|policy| policy.isolation != Isolation::Bubblewrap) {
            return Err(Reason::SandboxRequired.error("a model's commands are never run without the sandbox"));
        }
        let sandbox = self.sandbox().await?;
        let advisory: Advisory = decode(request.advisory)?;
        let export = pb::ExportTreeRequest { snapshot: request.snapshot.clone(), commit: request.commit.clone() };
        let mut batches = self.retriever().export_tree(caller.request(export)).await?.into_inner();
        let (mut files, mut unread, mut bytes) = (Files::new(), Vec::new(), 0);
        while let Some(batch) = batches.message().await? {
            bytes += batch.files.iter().map(|file| file.content.len()).sum::<usize>();
            if bytes > MAX_TREE_BYTES {
                return Err(Status::failed_precondition("the tree is over an investigation's limit of 1 GiB"));
            }
            apply_files(&mut files, batch.files);
            unread.extend(batch.unread);
        }
        let given_tests = request.files.iter().map(|file| file.path.clone().into()).collect();
        apply_files(&mut files, request.files);
        let (commits, mut guide) = (
            Retrieved { agent: self, caller, snapshot: decode(request.snapshot)?, advisory: &advisory },
            String::new(),
        );
        for hash in &request.guide {
            let written = |view| render::commit(&view, &advisory.text(), FILE_BUDGET / request.guide.len());
            guide.extend(commits.view(hash).await?.map(written));
        }
        let case = RepairJob {
            advisory,
            commit: decode(request.commit)?,
            files: Arc::new(files),
            given_tests,
            suspects: decode(request.suspects)?,
            guide,
            test: request.test,
            options: decode(request.options.unwrap_or_default())?,
            context: self.context,
            sandbox,
        };
        Ok((case, Vec::from_iter(incomplete_tree(&unread))))
    }
}

fn apply_files(files: &mut Files, changes: Vec<pb::TreeFile>) {
    for pb::TreeFile { path, mode, content } in changes {
        match mode {
            0 => files.remove(&path[..]),
            _ => files.insert(path.into(), File { mode, content: content.into() }),
        };
    }
}

fn last_message(
    case: &RepairJob,
    done: Investigated,
    mut warnings: Vec<Warning>,
) -> Result<pb::InvestigateResponse, Status> {
    let Investigated { report, patch, files, small_window } = done;
    warnings.extend(small_window.map(Warning::small_window));
    let commit = (!patch.is_empty()).then(|| commit_of(case, &report, patch));
    let patch = patch_series(commit.as_slice(), None).map_err(|invalid| Status::internal(invalid.0))?;
    warnings.extend(Warning::crlf(&patch));
    let file = |(path, File { mode, content })| pb::TreeFile { path: Vec::from(path), mode, content: content.into() };
    Ok(pb::InvestigateResponse {
        progress: None,
        investigation: report.encode(),
        patch: patch.into(),
        files: files.into_iter().map(file).collect(),
        warnings: warnings.encode(),
    })
}

fn commit_of(case: &RepairJob, report: &Investigation, files: Vec<FilePatch>) -> CommitView {
    let flaw = case.advisory.id.as_deref().map_or("a reported security flaw".into(), |id| printable(&shorten(id, 60)));
    let summary = report.attempts.last().map_or("", |attempt| &attempt.summary);
    let (status, _, reason) = report.conclusion();
    let changed = report.attempts.last().into_iter().flat_map(|attempt| &attempt.test_changes).filter(|it| !it.is_new);
    let changed = changed.map(|test| format!("\nChanged test {}: {}", test.path, test.reason));
    let waived = report
        .matrix
        .iter()
        .filter_map(|row| Some(format!("\nWaived: {}: {}", row.probe.purpose, row.waiver.as_ref()?)));
    let caveats: String = changed.chain(waived).collect();
    CommitView {
        commit: CommitId([0; 20]),
        parents: vec![case.commit],
        author: "patchsleuth <patchsleuth@localhost>".into(),
        authored: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64),
        message: format!(
            "Fix {flaw}\n\n{summary}\n\nWritten by the model {}, and {status}:\n{reason}.{caveats}",
            report.model
        ),
        files,
        files_left_out: 0,
    }
}
