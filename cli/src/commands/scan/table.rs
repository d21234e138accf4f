//! A scan's rows for the terminal: what there is to act on, and a count of the rest.

use std::collections::BTreeMap;

use patchsleuth_domain::{Code, Outcome, ScanRow, Verdict, shorten};
use patchsleuth_report::scan::{by_urgency, summary, upgrades};

use crate::view::Page;

/// When more components than this are unchecked for the same reason, they are counted instead of listed.
const FEW: usize = 10;

pub fn table(rows: &[ScanRow], show_all: bool) -> Page {
    let mut gaps: BTreeMap<&str, Vec<&ScanRow>> = BTreeMap::new();
    for row in rows.iter().filter(|row| is_gap(row)) {
        gaps.entry(code(row)).or_default().push(row);
    }
    gaps.retain(|_, rows| !show_all && (rows.len() > FEW || rows[0].has_reason(Code::File)));
    let is_shown = |row: &&ScanRow| show_all || !(is_clean(row) || is_gap(row) && gaps.contains_key(code(row)));
    let shown = Vec::from_iter(by_urgency(rows).into_iter().filter(is_shown));

    let mut page = Page::default();
    if !shown.is_empty() {
        let heads = ["STATUS", "SEVERITY", "COMPONENT", "ADVISORY", "UPGRADE TO", "FIX", "NOTE"];
        page.table("", heads, shown.iter().map(|row| cells(row)));
        page.line("");
    }
    let mut section = |title: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            page.line(title);
            lines.iter().for_each(|line| page.line(format!("  {line}")));
            page.line("");
        }
    };
    section("Upgrades:", upgrades(rows).iter().map(|upgrade| shorten(&upgrade.to_string(), 160)).collect());
    let counted = |(code, rows): (&&str, &Vec<&ScanRow>)| {
        format!("{} {code}, such as {}: {}", rows.len(), component(rows[0]), rows[0].explanation())
    };
    section("Not checked:", gaps.iter().map(counted).collect());
    if shown.len() < rows.len() {
        page.line(format!("--all lists the other {} rows.", rows.len() - shown.len()));
    }
    page.line(summary(rows));
    page
}

/// Returns the name and version, shortened so that one long name does not widen the table.
pub fn label(name: &str, version: &str) -> String {
    format!("{} {}", shorten(name, 60), shorten(version, 40)).trim().to_owned()
}

fn is_clean(row: &ScanRow) -> bool {
    matches!(row.status, Outcome::Fixed | Outcome::NotAffected | Outcome::NoAdvisories) && !row.listed
}

fn is_gap(row: &ScanRow) -> bool {
    row.status == Outcome::NotChecked && row.advisory.is_none() && row.name.is_some()
}

fn code(row: &ScanRow) -> &str {
    row.reason.as_ref().map_or("", |reason| &reason.code)
}

fn component(row: &ScanRow) -> String {
    label(row.name.as_deref().unwrap_or_default(), row.version.as_deref().unwrap_or_default())
}

fn words(status: Outcome) -> String {
    status.as_str().replace('_', " ")
}

fn cells(row: &ScanRow) -> [String; 7] {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let subject = shorten(&text(&row.subject), 50);
    let fix = match (row.verdict, row.commit) {
        (Some(Verdict::Found), Some(commit)) => format!("{} {subject}", commit.short()),
        (Some(Verdict::Uncertain), Some(commit)) => format!("{}? {subject}", commit.short()),
        (Some(_), _) => "not found".into(),
        (None, _) => String::new(),
    };
    let note = match (&row.reason, &row.check) {
        (Some(reason), _) => reason.message.clone(),
        (None, Some(check)) => format!("by {}", check.basis),
        (None, None) => text(&row.repository),
    };
    let is_unconfirmed = row.is_affected() && row.status != Outcome::Affected;
    let note = if is_unconfirmed { format!("listed as affected; {note}") } else { note };
    let upgrade = row.upgrade_to().map(str::to_owned);
    let severity = row.rating().map(|rating| rating.to_string());
    [words(row.status), text(&severity), component(row), shorten(&text(&row.advisory), 40), text(&upgrade), fix, note]
}
