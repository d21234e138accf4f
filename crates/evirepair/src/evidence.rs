//! Combines the investigators' records into a [`VulnerabilityModel`], and finds the faults that need no reviewer.

use patchsleuth_domain::{
    Claim, DiagnosisStatus, Investigator, MatrixRow, Objection, PathKind, RowKind, RowOutcome, VulnerabilityModel,
};

use crate::{
    matrix::describe,
    records::Citation,
    state::State,
    tree::{WorkTree, plain},
};

/// `tree` must not contain the probes, so that a probe cannot be cited as the project's code.
pub(crate) fn assemble(state: &State, tree: &WorkTree) -> VulnerabilityModel {
    let claim = |Citation { statement, path, line, quote }| {
        let path = plain(&path).to_owned();
        // Documents and tests are no evidence: one may just repeat the report, and the other is not the program.
        let is_code = !PathKind::is_prose(path.as_bytes()) && !PathKind::serves_tests(path.as_bytes());
        Claim { line: tree.find_quote(&path, &quote, line).filter(|_| is_code), statement, path, quote }
    };
    let (reachability, boundary) =
        (state.reachability.clone().unwrap_or_default(), state.boundary.clone().unwrap_or_default());
    VulnerabilityModel {
        root_causes: reachability.root_causes.into_iter().map(claim).collect(),
        attack_path: reachability.attack_path.into_iter().map(claim).collect(),
        oracle: state.reproduction.clone().map(|reproduction| reproduction.oracle.into()),
        boundary: boundary.rule,
        variants: boundary.variants.into_iter().map(Into::into).collect(),
        preserved: boundary.preserved.into_iter().map(Into::into).collect(),
        build: state.hypotheses.as_ref().map(|record| record.build.trim().to_owned()).filter(|build| !build.is_empty()),
        files: state.probe_files.clone(),
        ..VulnerabilityModel::default()
    }
}

pub(crate) fn status(model: &VulnerabilityModel, rows: &[MatrixRow]) -> DiagnosisStatus {
    match model.confirmed {
        _ if model.status == DiagnosisStatus::Contradicted => model.status,
        true if model.open_claims.is_empty() && model.coverage_gaps.is_empty() => DiagnosisStatus::Confirmed,
        true => DiagnosisStatus::PartiallyConfirmed,
        false if rows.iter().any(|row| row.before.outcome == RowOutcome::Reproduced) => DiagnosisStatus::Suspected,
        false => DiagnosisStatus::NotReproduced,
    }
}

/// Returns the faults in a diagnosis. `rows` must have been run on the unpatched tree.
pub(crate) fn objections(model: &VulnerabilityModel, rows: &[MatrixRow]) -> Vec<Objection> {
    use Investigator::*;
    let mut found = Vec::new();
    let mut object = |investigator, problem: String| found.push(Objection { investigator, problem });
    if model.root_causes.is_empty() || model.attack_path.is_empty() {
        object(Reachability, "There is no root cause, or no attack path.".into());
    }
    for claim in model.root_causes.iter().chain(&model.attack_path).filter(|claim| claim.line.is_none()) {
        let Claim { statement, path, .. } = claim;
        let cause = "does not hold its quotation, or is a test or a document";
        object(Reachability, format!("No code backs \"{statement}\": {path} {cause}."));
    }
    if model.oracle.is_none() {
        object(Reproducer, "There is no oracle.".into());
    }
    if model.variants.is_empty() || model.preserved.is_empty() {
        object(Boundary, "There is no variant, or no preserved behaviour.".into());
    }
    for row in rows.iter().filter(|row| !row.is_sound()) {
        let problem = format!("On the unpatched code, {}", describe(row, &row.before));
        match row.kind {
            // After a failed build the other rows could not run, so their authors get no objections.
            RowKind::Build => {
                object(Coordinator, problem);
                return found;
            }
            RowKind::Oracle => object(Reproducer, problem),
            RowKind::Variant | RowKind::Preserved => object(Boundary, problem),
            RowKind::Test | RowKind::Claim => {}
        }
    }
    let is_new = |row: &&MatrixRow| model.oracle.as_ref().is_none_or(|oracle| oracle.command != row.probe.command);
    let mut variants = rows.iter().filter(|row| row.kind == RowKind::Variant).filter(is_new);
    if !model.variants.is_empty() && !variants.any(|row| row.before.outcome == RowOutcome::Reproduced) {
        object(Boundary, "No variant of your own makes the flaw fire.".into());
    }
    found
}

/// Objects to probes that never run the vulnerable code. `emptied` has each root-cause file, and the rows' outcomes with
/// that file emptied. A probe whose outcome does not change never ran the file.
pub(crate) fn probes_missing_the_code(rows: &[MatrixRow], emptied: &[(&str, Vec<RowOutcome>)]) -> Vec<Objection> {
    use Investigator::*;
    let noticed = |outcomes: &[RowOutcome], by: &dyn Fn(&MatrixRow) -> bool| {
        rows.iter().zip(outcomes).any(|(row, &outcome)| by(row) && outcome != row.before.outcome)
    };
    let fires = |row: &MatrixRow| row.before.outcome == RowOutcome::Reproduced;
    let mut found = Vec::new();
    for (kind, investigator) in
        [(RowKind::Oracle, Reproducer), (RowKind::Variant, Boundary), (RowKind::Preserved, Boundary)]
    {
        let counts = |row: &MatrixRow| row.kind == kind && (kind == RowKind::Preserved || fires(row));
        if !emptied.iter().any(|(_, outcomes)| noticed(outcomes, &counts)) {
            let problem = format!("No {kind} row runs the code at fault: emptying its files changes nothing.");
            found.push(Objection { investigator, problem });
        }
    }
    if found.is_empty() {
        found.extend(emptied.iter().filter(|(_, outcomes)| !noticed(outcomes, &fires)).map(|(path, _)| Objection {
            investigator: Boundary,
            problem: format!("{path} is said to hold a root cause, and no attack runs it. Add a variant that does."),
        }));
    }
    found
}
