//! The validation matrix. Its rows come from the [`VulnerabilityModel`], and only the [`Harness`] runs and judges them.

use std::sync::Arc;

use bstr::ByteSlice;
use patchsleuth_domain::{MatrixRow, Probe, RowKind, RowOutcome, RowRun, VulnerabilityModel};
use patchsleuth_sandbox::{CommandResult, Error, Termination};

use crate::{
    probes::{PROBES, is_probe},
    tree::WorkTree,
    workshop::Workshop,
    workspace::{Workspace, excerpt},
};

const OUTPUT_BYTES: usize = 1_000;

/// Returns the rows that have a command, with the build first.
pub(crate) fn rows(model: &VulnerabilityModel, test: Option<&str>) -> Vec<MatrixRow> {
    let exits_0 =
        |purpose: &str, command: &str| Probe { purpose: purpose.into(), command: command.into(), ..Probe::default() };
    let mut rows = Vec::from_iter(model.build.as_deref().map(|build| row(RowKind::Build, exits_0("It builds", build))));
    let probes = [
        (RowKind::Oracle, model.oracle.as_slice()),
        (RowKind::Variant, &model.variants[..]),
        (RowKind::Preserved, &model.preserved[..]),
    ];
    rows.extend(probes.into_iter().flat_map(|(kind, probes)| probes.iter().map(move |probe| row(kind, probe.clone()))));
    rows.extend(test.map(|test| row(RowKind::Test, exits_0("The user's test passes", test))));
    rows
}

/// Returns a row for each claim that diagnosis could not confirm. Such a row cannot pass, but may be waived.
pub(crate) fn claim_rows(model: &VulnerabilityModel) -> impl Iterator<Item = MatrixRow> {
    let uncited = model.root_causes.iter().chain(&model.attack_path).filter(|claim| claim.line.is_none());
    let statements = uncited.map(|claim| &claim.statement).chain(&model.open_claims).chain(&model.coverage_gaps);
    statements.map(|purpose| row(RowKind::Claim, Probe { purpose: purpose.clone(), ..Probe::default() }))
}

fn row(kind: RowKind, probe: Probe) -> MatrixRow {
    MatrixRow { kind, probe, before: RowRun::NOT_RUN, after: RowRun::NOT_RUN, waiver: None }
}

/// Runs rows in order on a fresh copy of a tree.
pub(crate) struct Harness {
    workspace: Workspace,
    /// The command of the build row, once that has run.
    build: Option<String>,
    unbuilt: bool,
    /// Whether to cache the build, because the same tree may be built again.
    keeps_build: bool,
}

impl Harness {
    pub fn new(tree: WorkTree, workshop: &Arc<Workshop>) -> Self {
        Self { workspace: Workspace::new(tree, workshop), build: None, unbuilt: false, keeps_build: true }
    }

    pub fn without_keeping(self) -> Self {
        Self { keeps_build: false, ..self }
    }

    /// Fills in `before`.
    pub async fn baseline(mut self, rows: &mut [MatrixRow]) -> Result<(), Error> {
        for row in rows {
            row.before = self.run_repeatably(row).await?;
        }
        Ok(())
    }

    /// Fills in `after`.
    pub async fn validate(mut self, rows: &mut [MatrixRow]) -> Result<(), Error> {
        for row in rows.iter_mut().filter(|row| row.is_sound()) {
            row.after = self.run_repeatably(row).await?;
        }
        Ok(())
    }

    /// Returns each row's outcome on a deliberately broken tree. All rows run even if the build fails, to expose any
    /// row that does not need the project's code.
    pub async fn outcomes(mut self, rows: &[MatrixRow]) -> Result<Vec<RowOutcome>, Error> {
        self.keeps_build = false;
        let mut outcomes = Vec::new();
        for row in rows {
            outcomes.push(self.run(row).await?.outcome);
        }
        Ok(outcomes)
    }

    /// Runs a row. A probe runs twice, and counts as blocked if the two outcomes differ.
    async fn run_repeatably(&mut self, row: &MatrixRow) -> Result<RowRun, Error> {
        if self.unbuilt {
            return Ok(blocked("the build failed".into()));
        }
        let run = self.run(row).await?;
        self.unbuilt = row.kind == RowKind::Build && run.outcome != RowOutcome::Passed;
        let has_an_answer = matches!(run.outcome, RowOutcome::Passed | RowOutcome::Reproduced);
        if has_an_answer && !matches!(row.kind, RowKind::Build | RowKind::Test) {
            let again = self.run(row).await?.outcome;
            if again != run.outcome {
                return Ok(blocked(format!("two runs differed: {}, then {again}", run.outcome)));
            }
        }
        Ok(run)
    }

    async fn run(&mut self, row: &MatrixRow) -> Result<RowRun, Error> {
        match self.outcome(row).await {
            Err(Error::UnsafePath(path)) => Ok(blocked(format!("{path} could not be written"))),
            outcome => Ok(judge(&row.probe, &outcome?)),
        }
    }

    /// Restores the files that a row relies on before running it. Earlier probes and patched code have run in this
    /// copy, and may have rewritten the probes or the user's tests.
    async fn outcome(&mut self, row: &MatrixRow) -> Result<CommandResult, Error> {
        match row.kind {
            RowKind::Build => {
                self.build = Some(row.probe.command.clone());
                return self.workspace.build(&row.probe.command, self.keeps_build).await;
            }
            RowKind::Test => {
                let patched = self.workspace.tree.only(|path| !is_probe(path));
                self.workspace = Workspace::new(patched, &self.workspace.workshop);
                if let Some(build) = &self.build {
                    self.workspace.build(build, false).await?;
                }
            }
            _ => self.workspace.restore(PROBES),
        }
        self.workspace.run(&row.probe.command).await
    }
}

fn blocked(cause: String) -> RowRun {
    RowRun { outcome: RowOutcome::Blocked, exit_status: None, output: cause }
}

/// Describes the rows that should pass but do not. If the build failed, only that is reported.
pub(crate) fn failures(rows: &[MatrixRow]) -> Vec<String> {
    let failed = rows.iter().filter(|row| row.is_sound() && row.after.outcome != RowOutcome::Passed);
    let is_unbuilt = failed.clone().any(|row| row.kind == RowKind::Build);
    let telling = failed.filter(|row| row.waiver.is_none() && (!is_unbuilt || row.kind == RowKind::Build));
    telling.map(|row| describe(row, &row.after)).collect()
}

pub(crate) fn describe(row: &MatrixRow, run: &RowRun) -> String {
    let Probe { purpose, command, .. } = &row.probe;
    let status = run.exit_status.map(|status| format!(", exit {status}")).unwrap_or_default();
    format!("{} row \"{purpose}\" (`{command}`): {}{status}. It printed: {}", row.kind, run.outcome, run.output)
}

/// Judges a probe by its output. The exit status alone never shows safety, since a probe may crash before it reaches
/// the flaw.
fn judge(probe: &Probe, ran: &CommandResult) -> RowRun {
    let printed = |text: &str| ran.output.contains_str(text.trim());
    let mut output = excerpt(&ran.output, OUTPUT_BYTES);
    let exit_status = match ran.ending {
        Termination::Exited(status) => Some(status),
        Termination::Stopped(limit) => {
            output += &format!("\n[Stopped at the {limit} limit.]");
            None
        }
        Termination::Cancelled => None,
    };
    let outcome = match exit_status {
        // 126 and 127 mean that the shell could not start the command. Its error may quote the unsafe text.
        None | Some(126 | 127) => RowOutcome::Blocked,
        _ if probe.unsafe_output.as_deref().is_some_and(printed) => RowOutcome::Reproduced,
        Some(0) if printed(&probe.safe_output) => RowOutcome::Passed,
        _ => RowOutcome::Failed,
    };
    RowRun { outcome, exit_status, output }
}

#[cfg(test)]
mod tests {
    use patchsleuth_sandbox::Limit;

    use super::{RowOutcome::*, Termination::*, *};

    #[test]
    fn an_attack_passes_only_by_showing_safe_behaviour() {
        let probe = Probe { safe_output: "SAFE".into(), unsafe_output: Some("UNSAFE".into()), ..Probe::default() };
        for (ending, output, expected) in [
            (Exited(0), "SAFE", Passed),
            (Exited(0), "UNSAFE", Reproduced),
            (Exited(139), "UNSAFE", Reproduced),
            (Exited(0), "PASS", Failed),
            (Exited(1), "SAFE", Failed),
            (Exited(127), "UNSAFE: not found", Blocked),
            (Stopped(Limit::Time), "SAFE", Blocked),
        ] {
            let ran = CommandResult { ending, output: output.into(), elapsed: Default::default() };
            assert_eq!(judge(&probe, &ran).outcome, expected, "{ending:?} {output}");
        }
    }
}
