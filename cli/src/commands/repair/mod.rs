//! `patchsleuth repair`.

mod series;

use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use patchsleuth_domain::{self as domain, Code, InvestigationOptions, RepairStatus};
use patchsleuth_wire::{Wire, decode, pb};
use tokio::signal::unix::{SignalKind, signal};

use self::series::SeriesArgs;
use crate::{
    client::Client,
    failure::Failure,
    files::{
        checkpoint::Checkpoint,
        confirmed::Confirmed,
        patch::{require_writable, write_patch},
    },
    options::{
        advisory::{AS_IT_IS, AdvisoryArgs},
        investigation::InvestigationArgs,
        repository::RepositoryArgs,
    },
    settings::Settings,
    tree::SourceTree,
    view::{self, Format},
};

#[derive(Args)]
pub struct Repair {
    #[command(flatten)]
    advisory: AdvisoryArgs,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// The version, tag, branch or commit to patch
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    #[command(flatten)]
    series: SeriesArgs,
    /// A commit that you know to be the fix; may be repeated
    #[arg(long, value_name = "COMMIT")]
    fix: Vec<String>,
    /// Port only the --fix commits, in that order, and not the whole fix set
    #[arg(long, requires = "fix")]
    exact: bool,
    /// Leave out the fix's changes to this file or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    exclude: Vec<OsString>,
    /// A shell command that fails without the fix and passes with it. It runs in the sandbox
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Where to write the patch for `git am`. Nothing is written if the repair fails
    #[arg(long, value_name = "PATCH_FILE", required_unless_present = "diagnose_only")]
    output: Option<PathBuf>,
    #[command(flatten)]
    investigation: InvestigationArgs,
    /// Have the model diagnose the flaw, and stop there
    #[arg(long, conflicts_with = "fail_on")]
    diagnose_only: bool,
    /// Start the model's work again, instead of resuming an earlier run
    #[arg(long)]
    restart: bool,
    /// Exit with 1 on this status or a worse one
    #[arg(long, value_enum, value_name = "STATUS")]
    fail_on: Option<Gate>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Unverified,
    Failed,
}

impl Repair {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let real = |path: Option<&Path>| path?.canonicalize().ok();
        if real(self.output.as_deref()).is_some_and(|output| Some(output) == real(self.advisory.path())) {
            return Err(Failure::BadInput("--output would overwrite the advisory".into()));
        }
        refuse_idle_sandbox_options(settings)?;
        // Check the output path before the tests run, which can take long.
        self.output.as_deref().map(require_writable).transpose()?;
        let output = self.output.clone().unwrap_or_default();
        if let Some(tree) = self.source_tree()? {
            return match (self.fail_on, self.series.run(tree, &output, self.format, settings).await?) {
                (Some(_), (open @ 1.., _)) => Err(Failure::Gate(format!("the series leaves {open} rows open"))),
                (Some(Gate::Unverified), (_, true)) => Err(Failure::Gate("the series was not tested".into())),
                _ => Ok(()),
            };
        }
        let at = self.at.ok_or_else(|| Failure::BadInput("name the version to patch with --at REF".into()))?;
        let (client, max_staleness_seconds) = (Client::new(settings)?, self.repository.max_staleness);
        let (advisory, repository) = self.advisory.resolve(&self.repository, &client).await?;
        client.show_indexing(&repository, max_staleness_seconds).await?;
        let confirmed =
            if self.fix.is_empty() { Confirmed::read(settings)?.fixes(&advisory, &repository) } else { Vec::new() };
        let mut request = pb::RepairRequest {
            confirmed,
            repository,
            advisory: advisory.encode(),
            at,
            fixes: self.fix,
            exact: self.exact,
            excluded: self.exclude.into_iter().map(OsString::into_vec).collect(),
            test: self.test,
            input: AS_IT_IS,
            max_staleness_seconds,
            ..Default::default()
        };
        let saved = Checkpoint::of(settings, &request)?;
        let (checkpoint, diagnose_only) = (saved.read().filter(|_| !self.restart), self.diagnose_only);
        request.investigation =
            InvestigationOptions { checkpoint, diagnose_only, ..self.investigation.options() }.encode();
        let show = |progress: pb::RepairProgress| {
            progress.checkpoint.map_or_else(|| view::note(progress.message), |checkpoint| saved.save(&checkpoint));
            std::future::ready(())
        };
        let mut repair = unless_interrupted(follow(&client, request, show)).await??;
        if let Some(hint) = hint(&repair) {
            repair.reason = format!("{}; {hint}", repair.reason);
        }
        if !repair.patch.is_empty() {
            write_patch(&output, &repair.patch)?;
        }
        saved.settle(&repair);
        self.format.print(&repair, |repair| view::repair::text(repair, &output))?;
        match (self.fail_on, repair.status) {
            (Some(_), RepairStatus::Failed) | (Some(Gate::Unverified), RepairStatus::Unverified) => {
                Err(Failure::Gate(format!("the repair's status is {}", repair.status)))
            }
            _ => Ok(()),
        }
    }

    /// Returns the folder or fork to repair as a whole, if the user named one instead of an advisory.
    fn source_tree(&self) -> Result<Option<SourceTree>, Failure> {
        let refuse = |cause: &str| Err(Failure::BadInput(cause.into()));
        let tree = match (self.advisory.path(), self.repository.given().ok().zip(self.at.clone())) {
            (Some(folder), None) if folder.is_dir() && self.at.is_none() => SourceTree::Folder(folder.into()),
            (None, Some((repository, at))) if !self.advisory.is_described() && self.fix.is_empty() => {
                SourceTree::Fork { repository, at }
            }
            _ if self.series.are_given() => {
                return refuse("--upstream and --conflict-markers need a folder, or --repo and --at with no advisory");
            }
            _ => return Ok(None),
        };
        if self.test.is_some() || self.diagnose_only || !self.exclude.is_empty() || !self.fix.is_empty() {
            return refuse("--test, --fix, --exclude and --diagnose-only need an advisory");
        }
        Ok(Some(tree))
    }
}

/// Returns the flag that gets past a failed repair. The services name no flags.
fn hint(repair: &domain::Repair) -> Option<&'static str> {
    let was_skipped = repair.commits.is_empty() && (repair.is(Code::AlreadyFixed) || repair.is(Code::NotAffected));
    if was_skipped {
        Some("`check` shows why, and --exact ports the fix even so")
    } else if repair.is(Code::RevertedFix) {
        Some("--exact ports it even so")
    } else if repair.is(Code::UncertainFix) {
        Some("if it is, pass it to --fix")
    } else {
        None
    }
}

pub fn refuse_idle_sandbox_options(settings: &Settings) -> Result<(), Failure> {
    if settings.server.is_some() && settings.sandbox.are_given() {
        return Err(Failure::BadInput("a server has its own sandbox options: pass them to `serve`".into()));
    }
    Ok(())
}

/// Runs a repair to its end, and passes each progress message to `tell`.
pub async fn follow<F: Future<Output = ()>>(
    client: &Client,
    request: pb::RepairRequest,
    mut tell: impl FnMut(pb::RepairProgress) -> F,
) -> Result<domain::Repair, Failure> {
    let mut steps = client.gateway().repair(request).await?.into_inner();
    while let Some(step) = steps.message().await? {
        match step.progress {
            Some(progress) => tell(progress).await,
            None => return Ok(decode(step.repair)?),
        }
    }
    Err(Failure::Fault("the gateway stopped before the repair was done".into()))
}

/// Stops the work on SIGINT or SIGTERM. Being killed would leave the scratch copy and an unsandboxed test behind.
pub async fn unless_interrupted<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    let sent = async |kind| signal(kind).ok()?.recv().await;
    let interrupted = || Err(Failure::Fault("the repair was interrupted".into()));
    tokio::select! {
        done = work => Ok(done),
        Some(()) = sent(SignalKind::interrupt()) => interrupted(),
        Some(()) = sent(SignalKind::terminate()) => interrupted(),
    }
}
