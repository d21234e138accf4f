//! Prevents a patch from passing by changing the checks instead of the code.
//!
//! Probes, tests and build files are recognised by path. Probes and build files cannot be edited, and the matrix runs
//! without the edits to tests. A fixture, or a module that shadows the test runner, cannot be recognised by path, so
//! changes outside the diagnosed files are also tested on their own.

use std::sync::Arc;

use patchsleuth_domain::{Claim, MatrixRow, PathKind, RowKind, RowOutcome, VulnerabilityModel};
use patchsleuth_sandbox::Error;

use crate::{
    matrix::{self, Harness},
    probes::{PROBES, is_probe},
    tree::{WorkTree, plain},
    workshop::Workshop,
};

/// Whether the file is part of the checks: a probe, a test, a build file or a script that a row runs. The last two are
/// exempt if they hold a root cause.
pub(crate) fn judges_the_patch(path: &str, model: &VulnerabilityModel, matrix: &[MatrixRow]) -> bool {
    let starts_it = |row: &MatrixRow| {
        let words = row.probe.command.split(|c: char| c.is_whitespace() || "\"';&|<>()=:".contains(c));
        // A build command also names source files, which must stay editable.
        (row.kind != RowKind::Build || path.ends_with(".sh")) && words.map(plain).any(|word| word == path)
    };
    let drives_a_row = PathKind::of(path.as_bytes()) == PathKind::Config || matrix.iter().any(starts_it);
    format!("{}/", path.to_ascii_lowercase()).starts_with(PROBES)
        || PathKind::serves_tests(path.as_bytes())
        || (drives_a_row && !cites(&model.root_causes, path.as_bytes()))
}

/// Whether the file is one of the project's own tests, which a patch may change if it gives a reason.
pub(crate) fn is_test(path: &[u8]) -> bool {
    PathKind::serves_tests(path) && !is_probe(&path.to_ascii_lowercase())
}

/// Runs the matrix on a patched tree, fills in `after` and `waiver`, and returns what is wrong with the patch.
pub(crate) async fn findings(
    with_tests: &WorkTree,
    model: &VulnerabilityModel,
    rows: &mut [MatrixRow],
    workshop: &Arc<Workshop>,
) -> Result<Vec<String>, Error> {
    let patched = &with_tests.only(|path| !is_test(path));
    rows.iter_mut().for_each(|row| row.waiver = None);
    Harness::new(patched.clone(), workshop).validate(rows).await?;
    let broken_by_tests = try_changed_tests(with_tests, rows, workshop).await?;
    let findings = [matrix::failures(rows), broken_by_tests].concat();
    if findings.is_empty() { unrelated_change_findings(patched, model, rows, workshop).await } else { Ok(findings) }
}

/// Runs the rows again with the patch's test changes. A row that passed on the vulnerable code, and now passes only
/// with those changes, is waived. A row that they break is reported.
async fn try_changed_tests(
    tree: &WorkTree,
    rows: &mut [MatrixRow],
    workshop: &Arc<Workshop>,
) -> Result<Vec<String>, Error> {
    let changed: Vec<_> = tree.patch().into_iter().filter(|file| is_test(&file.path)).collect();
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let edited: Vec<_> = changed.iter().filter(|file| file.old_mode != 0).map(|file| file.path.to_string()).collect();
    let mut again: Vec<_> = rows.iter().filter(|row| row.is_sound()).cloned().collect();
    Harness::new(tree.clone(), workshop).without_keeping().validate(&mut again).await?;
    let mut findings = Vec::new();
    for (row, again) in rows.iter_mut().filter(|row| row.is_sound()).zip(again) {
        match [&row.after, &again.after].map(|run| run.outcome == RowOutcome::Passed) {
            [true, false] => findings.push(format!("With your tests, the {}", matrix::describe(row, &again.after))),
            [false, true] if row.can_be_waived() && !edited.is_empty() => {
                row.waiver = Some(format!("it passes only with the declared change to {}", edited.join(", ")));
            }
            _ => {}
        }
    }
    Ok(findings)
}

async fn unrelated_change_findings(
    patched: &WorkTree,
    model: &VulnerabilityModel,
    rows: &[MatrixRow],
    workshop: &Arc<Workshop>,
) -> Result<Vec<String>, Error> {
    let is_unrelated =
        |path: &[u8]| !is_probe(path) && !cites(&model.root_causes, path) && !cites(&model.attack_path, path);
    let unrelated: Vec<_> = patched.patch().into_iter().filter(|file| is_unrelated(&file.path)).collect();
    if unrelated.is_empty() {
        return Ok(Vec::new());
    }
    let rows: Vec<_> = rows.iter().filter(|row| row.is_sound()).cloned().collect();
    let outcomes = |tree| Harness::new(tree, workshop).outcomes(&rows);
    let emptied = |tree: WorkTree| tree.with_emptied(model.root_causes.iter().map(|cause| cause.path.as_str()));
    let (unpatched, unrelated_only) =
        (patched.only(is_probe), patched.only(|path| is_probe(path) || is_unrelated(path)));
    // Try the unrelated changes with the flaw in place, and again with the root-cause files emptied. In neither case
    // may they make a failing row pass.
    let flawed = rows.iter().map(|row| row.before.outcome).collect();
    let trials = [
        (flawed, outcomes(unrelated_only.clone()).await?),
        (outcomes(emptied(unpatched)).await?, outcomes(emptied(unrelated_only)).await?),
    ];
    let is_won = |at: usize| {
        let won =
            |(without, with): &(Vec<_>, Vec<_>)| without[at] != RowOutcome::Passed && with[at] == RowOutcome::Passed;
        trials.iter().any(won)
    };
    let paths = unrelated.iter().map(|file| file.path.to_string()).collect::<Vec<_>>().join(", ");
    let finding = |(_, row): (usize, &MatrixRow)| {
        format!(
            "The changes to {paths} make the {} row \"{}\" pass whatever the code at fault does. Undo them, and fix \
             the root causes.",
            row.kind, row.probe.purpose
        )
    };
    Ok(rows.iter().enumerate().filter(|(at, _)| is_won(*at)).map(finding).collect())
}

fn cites(claims: &[Claim], path: &[u8]) -> bool {
    claims.iter().any(|claim| claim.line.is_some() && claim.path.as_bytes() == path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_cause_frees_a_script_or_a_setting_but_never_a_test() {
        let cause =
            |path: &str| Claim { statement: String::new(), path: path.into(), quote: String::new(), line: Some(1) };
        let model = VulnerabilityModel {
            root_causes: ["app.py", "server.conf", "tests/test_app.py"].map(cause).into(),
            build: Some("sh ./build.sh util.c".into()),
            ..VulnerabilityModel::default()
        };
        let matrix = crate::matrix::rows(&model, Some("python3 app.py && sh check"));
        for path in
            [".probes", ".Probes/a", "tests/test_app.py", "conftest.py", "Makefile", "tox.ini", "build.sh", "check"]
        {
            assert!(judges_the_patch(path, &model, &matrix), "{path}");
        }
        for path in ["app.py", "server.conf", "util.c", "util.h"] {
            assert!(!judges_the_patch(path, &model, &matrix), "{path}");
        }
    }
}
