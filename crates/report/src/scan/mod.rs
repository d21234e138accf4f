//! Writes the rows of a scan as CSV, HTML, VEX, SARIF or an SBOM.

mod copies;
mod csv;
mod enriched;
mod links;
mod overview;
mod page;

use jiff::Timestamp;
use patchsleuth_domain::{Advisory, Basis, Check, Code, CopyState, Evidence, Outcome, ScanRow, Source, Status};
use serde_json::{Value, json};

pub use self::{
    copies::{CopyReport, copies, sbom},
    csv::csv,
    enriched::enrich,
    links::{Sbom, link_into},
    overview::{Upgrade, by_urgency, sort_by_severity, summary, tally, upgrades},
    page::page,
};
use crate::{Product, Row, TOOL, link::encoded, sarif::message};

/// Rows without an advisory are left out, because OpenVEX cannot express them.
pub fn openvex(rows: &[ScanRow], now: Timestamp) -> Value {
    as_statements(rows, None, |statements| crate::openvex(statements, now))
}

/// Unchecked rows that have no statement are listed in the document's properties.
pub fn cyclonedx(rows: &[ScanRow], now: Timestamp) -> Value {
    let mut document = as_statements(rows, None, |statements| crate::cyclonedx(statements, now));
    let gaps = gaps(rows).map(|gap| json!({"name": format!("{TOOL}:not_checked"), "value": gap}));
    document["metadata"]["properties"] = gaps.collect();
    document
}

/// Unchecked rows that have no result are listed in the run's notifications. `declared_in` is the scanned file or
/// folder.
pub fn sarif(rows: &[ScanRow], declared_in: Option<&str>) -> Value {
    let mut log = as_statements(rows, declared_in, crate::sarif);
    let gaps = gaps(rows).map(|gap| json!({"level": "warning", "message": message(&format!("Not checked: {gap}"))}));
    log["runs"][0]["invocations"] =
        json!([{"executionSuccessful": true, "toolExecutionNotifications": gaps.collect::<Value>()}]);
    log
}

/// Whether the row gets a statement. An ignored finding gets none, since ignoring it does not show that it is safe.
/// Neither does a version that the advisory itself calls fixed.
fn is_stated(row: &ScanRow) -> bool {
    row.advisory.is_some()
        && row.name.is_some()
        && !row.has_reason(Code::Ignored)
        && !row.has_reason(Code::FixedVersion)
}

fn gaps(rows: &[ScanRow]) -> impl Iterator<Item = String> {
    let is_gap = |row: &&ScanRow| row.status == Outcome::NotChecked && !is_stated(row);
    rows.iter().filter(is_gap).map(|row| {
        let component = row.purl.as_ref().or(row.name.as_ref());
        let parts = component.into_iter().chain(&row.advisory).cloned().chain([row.explanation()]);
        Vec::from_iter(parts).join(": ")
    })
}

/// Calls a VEX or SARIF writer with the rows that have both an advisory and a component. Unchecked rows are included
/// with their reason, and are never cleared.
fn as_statements<T>(rows: &[ScanRow], declared_in: Option<&str>, write: impl FnOnce(&[Row]) -> T) -> T {
    let stated = rows.iter().filter(|row| is_stated(row));
    let parts: Vec<_> = stated.map(|row| (row, advisory(row), check(row, declared_in))).collect();
    let statements = parts.iter().map(|(row, advisory, check)| {
        let product = Product {
            name: row.name.clone().unwrap_or_default(),
            version: row.version.clone(),
            purl: stated_purl(row),
            bom_ref: row.bom_ref.clone(),
            declared_in: row
                .path
                .as_ref()
                .map(|path| under(declared_in, first_file(row, path)))
                .or(declared_in.map(str::to_owned)),
        };
        let decision = row.reason.as_ref().filter(|_| row.status == Outcome::Decided);
        Row { advisory, product, check, reported_as: &row.reported_as, decision }
    });
    write(&statements.collect::<Vec<_>>())
}

/// Returns the purl as the user wrote it. If the row is cleared and the purl has no version, the row's version is
/// added, because the statement would otherwise clear every version.
fn stated_purl(row: &ScanRow) -> Option<String> {
    let purl = row.purl.as_deref()?;
    let (package, rest) = purl.split_at(purl.find(['?', '#']).unwrap_or(purl.len()));
    let versioned = package.rsplit('/').next().is_some_and(|name| name.contains('@'));
    let cleared = matches!(row.status, Outcome::Fixed | Outcome::NotAffected | Outcome::Decided);
    let version = row.version.as_deref().filter(|_| cleared && !versioned);
    Some(version.map_or(purl.into(), |version| format!("{package}@{}{rest}", encoded(version))))
}

fn advisory(row: &ScanRow) -> Advisory {
    let (id, aliases, summary, cwes) =
        (row.advisory.clone(), row.aliases.clone(), row.summary.clone(), row.cwes.clone());
    Advisory { id, aliases, summary, cwes, rating: row.rating(), ..Advisory::default() }
}

/// Returns the first file that was checked in a copy. Viewers show alerts only on files, and a copy is usually a
/// folder.
fn first_file<'a>(row: &'a ScanRow, copy: &'a str) -> &'a str {
    let mut read = row.check.iter().flat_map(|check| &check.copies).filter(|file| file.state != CopyState::Absent);
    read.next().map_or(copy, |file| &file.path)
}

fn under(folder: Option<&str>, path: &str) -> String {
    folder.filter(|folder| !folder.is_empty()).map_or(path.into(), |folder| format!("{folder}/{path}"))
}

fn check(row: &ScanRow, folder: Option<&str>) -> Check {
    let unknown = || Check { evidence: Vec::new(), ..Check::by_advisory(&Advisory::default(), None, "", None) };
    let mut check = row.check.as_deref().cloned().unwrap_or_else(unknown);
    match row.path {
        Some(_) => check.at = folder.unwrap_or_default().into(),
        // These paths are in the component's repository, but a viewer would look for them in the user's.
        None => check.locations.clear(),
    }
    check.upgrade_to = row.upgrade_to().map(str::to_owned);
    if let Some(reason) = row.reason.as_ref().filter(|_| row.status == Outcome::NotChecked) {
        check.evidence.push(Evidence::new(Source::Advisory, &reason.code, format!("not checked: {}", reason.message)));
        check.basis = Basis::Advisory;
        check.status = if row.is_affected() { Status::Affected } else { Status::Unknown };
    }
    check
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hostile() -> ScanRow {
        let (name, advisory) = (Some("=SUM(1,2)".into()), Some("CVE-2031-1".into()));
        ScanRow { name, advisory, summary: "</script><b>\n".into(), ..ScanRow::default() }
            .not_checked("no_purl", "no purl")
    }

    #[test]
    fn text_stays_text() {
        let mut table = Vec::new();
        csv(&[hostile()], &mut table).unwrap();
        let lines: Vec<&str> = str::from_utf8(&table).unwrap().lines().collect();
        assert!(lines.len() == 2 && lines[1].starts_with("\"'=SUM(1,2)\","), "{lines:?}");
        assert!(!page("<b>", &[hostile()]).contains("<b>"));
    }

    #[test]
    fn a_row_that_was_not_checked_is_never_cleared() {
        let cleared = Check { status: Status::Fixed, basis: Basis::History, ..check(&hostile(), None) };
        let rows = [ScanRow { check: Some(cleared.into()), ..hostile() }];
        let vex = openvex(&rows, Timestamp::UNIX_EPOCH);
        assert_eq!(vex["statements"][0]["status"], "under_investigation");
    }

    #[test]
    fn one_version_does_not_clear_them_all() {
        for (given, stated) in [("pkg:npm/@a/b?c=d", "pkg:npm/@a/b@2?c=d"), ("pkg:npm/b@2.0", "pkg:npm/b@2.0")] {
            let (purl, version) = (Some(given.into()), Some("2".into()));
            assert_eq!(stated_purl(&ScanRow { purl, version, status: Outcome::Fixed, ..hostile() }).unwrap(), stated);
        }
    }

    #[test]
    fn sarif_points_at_the_scanned_file() {
        let locations = vec![patchsleuth_domain::Location { path: "upstream.c".into(), line: 7 }];
        let rows = [ScanRow { check: Some(Check { locations, ..check(&hostile(), None) }.into()), ..hostile() }];
        let result = &sarif(&rows, Some("sbom.json"))["runs"][0]["results"][0];
        assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "sbom.json");
    }

    #[test]
    fn a_component_that_was_not_checked_is_mentioned() {
        let rows = [ScanRow { advisory: None, ..hostile() }];
        for document in [cyclonedx(&rows, Timestamp::UNIX_EPOCH), sarif(&rows, None)] {
            assert!(document.to_string().contains("=SUM(1,2): no purl"), "{document}");
        }
    }
}
