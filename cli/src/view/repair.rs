//! A repair's report: its status and why, then what became of each file, then the test runs.

use std::path::Path;

use patchsleuth_domain::{Code, PortState, PortedFile, Repair, RepairStatus, shorten};

use super::{Page, SUBJECT_WIDTH};

const HUNK_LINES: usize = 20;
const OUTPUT_LINES: usize = 15;

pub fn text(repair: &Repair, output: &Path) -> Page {
    let mut page = Page::default();
    let advisory = repair.advisory.as_deref().unwrap_or("The advisory");
    page.line(format!("{advisory} at {} ({})", repair.at, repair.commit.short()));
    page.line("");
    let status = if repair.is(Code::Diagnosed) { &repair.code } else { repair.status.as_str() };
    page.line(format!("{}  {} [{}]", status.to_uppercase(), repair.reason, repair.code));
    let patch = if repair.patch.is_empty() { "none was written".into() } else { output.display().to_string() };
    page.labelled("patch", [patch]);
    for commit in &repair.commits {
        page.line("");
        page.line(format!("{}  {}", commit.commit.short(), shorten(&commit.subject, SUBJECT_WIDTH)));
        commit.files.iter().for_each(|file| page.labelled(file.state.as_str(), fate(file)));
    }
    if !repair.runs.is_empty() {
        page.line("");
    }
    for run in &repair.runs {
        let place = if run.sandboxed { "in the sandbox" } else { "without a sandbox" };
        page.line(format!(
            "test {} the fix: {}, {:.1} s {place}",
            run.stage,
            run.ending(),
            run.milliseconds as f64 / 1e3
        ));
        if repair.status != RepairStatus::Verified && run.exit_status != Some(0) {
            let lines: Vec<_> = run.output.lines().collect();
            lines[lines.len().saturating_sub(OUTPUT_LINES)..].iter().for_each(|line| page.line(format!("  | {line}")));
        }
    }
    if let Some(investigation) = &repair.investigation {
        super::investigation::report(&mut page, investigation);
    }
    if !repair.warnings.is_empty() {
        page.line("");
        page.warnings(&repair.warnings);
    }
    page
}

fn fate(file: &PortedFile) -> Vec<String> {
    let mut headline = file.path.clone();
    if file.ported_to.iter().any(|path| *path != file.path) {
        headline += &format!(" -> {}", file.ported_to.join(", "));
    }
    if !file.adaptations.is_empty() {
        let adaptations: Vec<_> = file.adaptations.iter().map(|kind| kind.as_str().replace('_', " ")).collect();
        headline += &format!(" ({})", adaptations.join(", "));
    }
    let mut lines = vec![headline];
    for rejected in file.rejected.iter().filter(|_| file.state == PortState::Conflict) {
        lines.push(format!("  {}", rejected.reason));
        lines.extend(rejected.hunk.lines().take(HUNK_LINES).map(|line| format!("  | {}", shorten(line, 160))));
        lines.extend(rejected.hunk.lines().nth(HUNK_LINES).map(|_| "  | …".into()));
    }
    lines
}
