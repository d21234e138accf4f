//! The self-contained HTML page of a scan. A small script sorts, filters and pages it; without scripts it is a table.
//!
//! The markup is in `templates/scan/`. This module has the functions that the template calls.

use std::collections::BTreeMap;

use askama::Template;
use patchsleuth_domain::{Outcome, ScanRow, Verdict, shorten};

use super::overview::{Upgrade, by_urgency, tally, upgrades};
use crate::{html::words, link::commit_page};

/// Rows after this many start hidden, because a browser lays out a long table slowly.
const PAGE_ROWS: usize = 1000;

#[derive(Template)]
#[template(path = "scan/page.html")]
struct ScanPage<'a> {
    title: &'a str,
    counts: BTreeMap<Outcome, usize>,
    upgrades: Vec<Upgrade<'a>>,
    rows: Vec<&'a ScanRow>,
}

pub fn page(title: &str, rows: &[ScanRow]) -> String {
    let page = ScanPage { title, counts: tally(rows), upgrades: upgrades(rows), rows: by_urgency(rows) };
    page.render().expect("no value on the page fails to format")
}

/// The number by which the script sorts the severity column.
fn severity_rank(row: &ScanRow) -> u8 {
    row.severity.map_or(0, |severity| severity as u8 + 1)
}

/// What the row's status is based on.
fn basis(row: &ScanRow) -> Option<String> {
    match &row.check {
        _ if row.is_affected() && row.status != Outcome::Affected => Some("listed as affected".into()),
        Some(check) if row.status == check.status.into() => Some(format!("by {}", check.basis)),
        _ => None,
    }
}

fn short_summary(row: &ScanRow) -> String {
    shorten(&row.summary, 140)
}

/// The short hash of the fix, and its web page if it has one.
fn fix_link(row: &ScanRow) -> Option<(String, Option<String>)> {
    let commit = row.commit.filter(|_| row.verdict != Some(Verdict::NotFound))?;
    Some((commit.short(), row.repository.as_deref().and_then(|repository| commit_page(repository, commit))))
}
