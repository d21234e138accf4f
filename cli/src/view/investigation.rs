//! An investigation: the Vulnerability Model, each row with its command and outcome, the attempts, and the cost.

use patchsleuth_domain::{Claim, Investigation, MatrixRow, RowKind, VulnerabilityModel, shorten};

use super::{Page, consultation::spent};

const WIDTH: usize = 300;

pub fn report(page: &mut Page, investigation: &Investigation) {
    let Investigation { model, resumed, vulnerability, matrix, attempts, usage, .. } = investigation;
    if let Some(vulnerability) = vulnerability {
        diagnosis(page, vulnerability);
    }
    if !matrix.is_empty() {
        page.line("");
        page.line("Matrix (unpatched -> patched)");
        matrix.iter().for_each(|row| page.labelled(row.kind.as_str(), lines(row)));
    }
    for (number, attempt) in (1..).zip(attempts) {
        page.line("");
        page.line(format!("Patch {number}: {}", attempt.outcome));
        page.labelled("model says", (!attempt.summary.is_empty()).then(|| shorten(&attempt.summary, WIDTH)));
        for test in &attempt.test_changes {
            let label = if test.is_new { "new test" } else { "changed test" };
            page.labelled(label, [format!("{}  {}", test.path, shorten(&test.reason, WIDTH))]);
        }
        let review =
            attempt.review.iter().map(|it| format!("{} {}: {}", it.verdict, it.dimension, shorten(&it.grounds, WIDTH)));
        page.labelled("review", review);
        let by_harness = attempt.findings.iter().filter(|_| attempt.review.is_empty());
        page.labelled("findings", by_harness.map(|finding| shorten(finding, WIDTH)));
    }
    page.line("");
    page.line(format!("{model}: {}{}", spent(usage), if *resumed { ", with the runs that this resumes" } else { "" }));
}

fn diagnosis(page: &mut Page, model: &VulnerabilityModel) {
    let claim = |Claim { statement, path, line, .. }: &Claim| match line {
        Some(line) => format!("{path}:{line}  {}", shorten(statement, WIDTH)),
        None => format!("(no code shows this)  {}", shorten(statement, WIDTH)),
    };
    page.line("");
    page.line(format!("Vulnerability model: {}", model.status.as_str().replace('_', " ")));
    page.labelled("root causes", model.root_causes.iter().map(claim));
    page.labelled("attack path", model.attack_path.iter().map(claim));
    page.labelled("boundary", (!model.boundary.is_empty()).then(|| shorten(&model.boundary, WIDTH)));
    let unsettled = model.objections.iter().map(|it| format!("{}: {}", it.investigator, shorten(&it.problem, WIDTH)));
    page.labelled("unsettled", unsettled);
}

fn lines(row: &MatrixRow) -> Vec<String> {
    let outcome = format!("{} -> {}  {}", row.before.outcome, row.after.outcome, shorten(&row.probe.purpose, WIDTH));
    let command = (row.kind != RowKind::Claim).then(|| format!("$ {}", row.probe.command));
    let waiver = row.waiver.as_ref().map(|waiver| format!("waived: {}", shorten(waiver, WIDTH)));
    [outcome].into_iter().chain(command).chain(waiver).collect()
}
