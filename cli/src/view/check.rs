//! A check: the status first, then what it rests on and what to do.

use patchsleuth_domain::{Basis, Check, Difference, FileCopy, Finding, Status, Verdict, shorten};
use serde::Serialize;

use super::{Page, finding::headline};

const COLUMN_WIDTH: usize = 56;

#[derive(Serialize)]
pub struct Answer<'a> {
    advisory: Option<&'a str>,
    repository: &'a str,
    #[serde(flatten)]
    check: Check,
    /// The verdict of the search for the fix.
    verdict: Verdict,
    #[serde(skip)]
    finding: &'a Finding,
}

impl<'a> Answer<'a> {
    /// Joins a check and its finding. The search's warnings come before the check's.
    pub fn of(check: &Check, finding: &'a Finding) -> Self {
        let mut check = check.clone();
        let own = std::mem::take(&mut check.warnings);
        check.warnings =
            finding.warnings.iter().filter(|warning| !own.contains(warning)).chain(&own).cloned().collect();
        let Finding { advisory, repository, verdict, .. } = finding;
        Self { advisory: advisory.as_deref(), repository, check, verdict: *verdict, finding }
    }
}

pub fn text(answer: &Answer) -> Page {
    let (mut page, check) = (Page::default(), &answer.check);
    page.line(format!("{} in {}", answer.advisory.unwrap_or("The advisory"), answer.repository));
    page.line("");
    let basis = match (check.status, check.basis) {
        (Status::Unknown, _) => "",
        (_, Basis::History) => ", by its history",
        (_, Basis::Content) => ", by its code",
        (_, Basis::Advisory) => ", by the advisory's word alone",
    };
    let spelled = |status: Status| status.as_str().replace('_', " ");
    let guesses = check.likely != check.status && check.likely != Status::Unknown;
    let likely = if guesses { format!("; likely {}", spelled(check.likely)) } else { String::new() };
    page.line(format!("{}  {}{basis}{likely}", spelled(check.status).to_uppercase(), check.at));
    page.evidence(&check.evidence);
    page.labelled("doubts", check.doubts.iter().map(|doubt| format!("{} [{}]", doubt.message, doubt.code)));
    if check.copies.len() > 1 {
        let state = |copy: &FileCopy| format!("{}: {}", copy.path, copy.state.as_str().replace('_', " "));
        page.labelled("files", check.copies.iter().map(state));
    }
    page.labelled("unfixed at", check.locations.iter().map(|place| format!("{}:{}", place.path, place.line)));
    page.labelled("upgrade to", &check.upgrade_to);
    let members = answer.finding.fix.members.iter().filter(|member| check.fix_commits.contains(&member.commit));
    page.labelled("the fix", members.map(super::fix_set::titled));
    let is_open = answer.verdict == Verdict::Uncertain && !answer.finding.fix.members.is_empty();
    if let Some(pick) = answer.finding.candidates.first().filter(|_| is_open) {
        page.labelled("perhaps", [headline(pick), format!("if that is the fix, add --fix {}", pick.commit.short())]);
    }
    for difference in &check.differences {
        side_by_side(&mut page, difference);
    }
    if !check.warnings.is_empty() {
        page.line("");
        page.warnings(&check.warnings);
    }
    page
}

/// Shows upstream's code beside the checked code, and marks the lines that the other side lacks.
fn side_by_side(page: &mut Page, difference: &Difference) {
    let Difference { path, line, function, upstream, checked } = difference;
    let column = |own: &[String], other: &[String], mark: char| -> Vec<String> {
        let lines: Vec<String> = own.iter().map(|line| line.replace('\t', "  ")).collect();
        let margin = lines.iter().filter_map(|line| line.find(|c| c != ' ')).min().unwrap_or(0);
        let cells = lines.iter().zip(own).flat_map(|(line, original)| {
            let mark = if other.iter().any(|theirs| theirs.trim() == original.trim()) { ' ' } else { mark };
            let characters: Vec<char> = line.get(margin..).unwrap_or_default().chars().collect();
            Vec::from_iter(characters.chunks(COLUMN_WIDTH).map(|row| format!("{mark} {}", String::from_iter(row))))
        });
        cells.collect()
    };
    let (left, right) = (column(upstream, checked, '+'), column(checked, upstream, '!'));
    let cell = |column: &[String], row: usize| column.get(row).cloned().unwrap_or_default();
    let rows = (0..left.len().max(right.len())).map(|row| [cell(&left, row), format!("| {}", cell(&right, row))]);
    let function = function.as_ref().map(|name| format!(", in {}", shorten(name, 80))).unwrap_or_default();
    page.line("");
    page.line(format!("  {path}:{line}{function}"));
    page.table("  ", ["  upstream, fixed", "|   checked"], rows);
}
