//! Draws every release as a cell, and lists the ranges beneath.

use patchsleuth_domain::{ReleaseStatus, Versions};

use super::{escape, table, words};

pub fn drawing(versions: &Versions) -> String {
    let cell = |release: &ReleaseStatus| {
        let guessed =
            if release.proved || release.status == patchsleuth_domain::Status::Affected { "" } else { " guessed" };
        format!(
            "<i class=\"{}{guessed}\" title=\"{}: {}\"></i>",
            release.likely,
            escape(&release.tag),
            release.answer()
        )
    };
    let row = |range: &[ReleaseStatus]| {
        let (first, last) = (&range[0], &range[range.len() - 1]);
        let note = if first.differs() { words(first.stated.as_str()) } else { String::new() };
        [cell(first), escape(&first.tag), escape(&last.tag), first.answer(), note]
    };
    let cells: String = versions.releases.iter().map(cell).collect();
    let ranges = table(["", "From", "To", "Status", "The advisory differs"], versions.ranges().map(row));
    if cells.is_empty() { cells } else { format!("<div class=\"releases\"><p>{cells}</p>\n{ranges}</div>\n") }
}
