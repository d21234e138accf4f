//! A scan of source code for the terminal: each copy, with what there is to act on, and the series that repairs them.

use std::path::Path;

use patchsleuth_domain::{Fit, Outcome, Picks, ScanRow, SeriesItem, Status, shorten};
use patchsleuth_report::scan::{CopyReport, copies};

use super::Page;

pub const NONE: &str = "No copy of another project was found. --upstream names one to look for.";
const MAX_NAMED_FILES: usize = 5;

/// Returns the rows that belong to no copy.
pub fn add_copies(page: &mut Page, rows: &[ScanRow], show_all: bool) -> Vec<ScanRow> {
    let copies = copies(rows);
    for copy in &copies {
        add_copy(page, copy, show_all);
        page.line("");
    }
    if copies.is_empty() {
        page.line(NONE);
    }
    rows.iter().filter(|row| row.path.is_none() || row.repository.is_none()).cloned().collect()
}

fn add_copy(page: &mut Page, copy: &CopyReport, show_all: bool) {
    let modified = &copy.summary.modified;
    let edits = match modified.len() {
        0 => "unmodified".into(),
        1 => "1 file modified".into(),
        count => format!("{count} files modified"),
    };
    page.line(format!("{}   {}, nearest {}, {edits}", copy.path, copy.name, copy.release));
    let shown = modified.iter().take(if show_all { usize::MAX } else { MAX_NAMED_FILES });
    let named = Vec::from_iter(shown.map(|path| inside(copy, path)));
    if !named.is_empty() {
        page.line(format!(
            "  modified: {}{}",
            named.join(", "),
            if named.len() < modified.len() { ", ..." } else { "" }
        ));
    }
    let is_old = |row: &&ScanRow| !show_all && row.status == Outcome::Fixed && row.inherited && !row.is_affected();
    let (old, mut listed): (Vec<&ScanRow>, Vec<&ScanRow>) = copy.rows.iter().copied().partition(is_old);
    listed.sort_by_key(|row| (row.status, !row.is_affected(), row.likely != Status::Affected));
    let label = |row: &ScanRow| row.status.as_str().replace('_', " ").to_uppercase();
    let id = |row: &ScanRow| shorten(row.advisory.as_deref().unwrap_or_default(), 40);
    let [labels, ids] = [label, id].map(|cell| listed.iter().map(|row| cell(row).chars().count()).max().unwrap_or(0));
    let more = if listed.is_empty() { "" } else { " more" };
    for row in listed {
        page.line(format!("  {:labels$}  {:ids$}  {}", label(row), id(row), detail(copy, row)));
    }
    if !old.is_empty() {
        page.line(format!("  {}{more} fixed up to {}", old.len(), copy.release));
    }
}

fn inside<'a>(copy: &CopyReport, path: &'a str) -> &'a str {
    path.strip_prefix(copy.path).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

fn detail(copy: &CopyReport, row: &ScanRow) -> String {
    let doubt = || row.doubts.first().map(|doubt| shorten(&doubt.message, 110)).unwrap_or_default();
    let listed =
        if row.listed && !row.is_cleared() { format!("; the advisory lists {}", copy.release) } else { String::new() };
    match (row.status, &row.reason, &row.check) {
        (_, Some(reason), _) => reason.message.clone(),
        (Outcome::Affected, _, Some(check)) => {
            let place = check.locations.first().map(|at| format!("{}:{}   ", inside(copy, &at.path), at.line));
            place.unwrap_or_default() + &row.picks.as_ref().map_or_else(doubt, cherry_pick)
        }
        (Outcome::Fixed, ..) if row.inherited => format!("already in {}{listed}", copy.release),
        (Outcome::Fixed, ..) if row.is_cleared() => "patched by hand".into(),
        (Outcome::Fixed, ..) => format!("it has the code of a later release{listed}"),
        (Outcome::NotAffected, ..) => "older than the flaw".into(),
        _ if row.likely == Status::Unknown => doubt() + &listed,
        _ => format!("likely {}: {}{listed}", row.likely.as_str().replace('_', " "), doubt()),
    }
}

fn cherry_pick(Picks { commits, fit }: &Picks) -> String {
    let fit = match (fit, commits.len()) {
        (Fit::Clean, 1) => "applies cleanly",
        (Fit::Clean, _) => "apply cleanly",
        (Fit::Adapted, _) => "`repair` can adapt it",
        (Fit::Conflict, _) => "conflicts",
    };
    format!("cherry-pick {} ({fit})", hashes(commits))
}

fn hashes(commits: &[patchsleuth_domain::CommitId]) -> String {
    Vec::from_iter(commits.iter().map(|commit| commit.short()[..8].to_owned())).join(" ")
}

/// `written` are the files of the series and of its unfinished part, if there are any.
pub fn series(items: &[SeriesItem], [patch, unfinished]: [Option<&Path>; 2], has_crlf: bool) -> Page {
    let mut page = Page::default();
    let cells = |item: &SeriesItem| {
        let state = match item.fit {
            Some(Fit::Clean) => "ported",
            Some(Fit::Adapted) => "adapted",
            Some(Fit::Conflict) => "CONFLICT",
            None => "LEFT OUT",
        };
        let [path, advisory] = [&item.path, &item.advisory].map(|text| text.clone().unwrap_or_default());
        [state.into(), path, advisory, hashes(&item.commits), shorten(&item.reason, 160)]
    };
    if !items.is_empty() {
        page.table("", ["STATE", "COPY", "ADVISORY", "COMMITS", "WHY"], items.iter().map(cells));
        page.line("");
    }
    let option = if has_crlf { " --keep-cr" } else { "" };
    page.line(match patch {
        Some(path) => format!("Wrote {}, for `git am{option}`. Nothing was built or tested.", path.display()),
        None => "No fix was ported, and no patch was written.".into(),
    });
    if let Some(path) = unfinished {
        page.line(format!("UNFINISHED: {} applies after it, and leaves conflict markers to resolve.", path.display()));
    }
    page
}
