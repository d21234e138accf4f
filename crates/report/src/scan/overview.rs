//! Summarises a scan: the counts, the order of urgency, and the upgrades that close its findings.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use patchsleuth_domain::{Outcome, ScanRow, Scheme, Severity, Version};
use serde::Serialize;

/// Counts the rows with each outcome, most urgent outcome first.
pub fn tally(rows: &[ScanRow]) -> BTreeMap<Outcome, usize> {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.status).or_default() += 1);
    counts
}

/// Sorts the most severe rows first. Ties keep the input's order.
pub fn sort_by_severity(rows: &mut [ScanRow]) {
    rows.sort_unstable_by_key(|row| (severity_key(row), row.number));
}

/// Orders rows for a reader: affected, then possibly affected, then the rest by status. Each group is sorted by
/// severity.
pub fn by_urgency(rows: &[ScanRow]) -> Vec<&ScanRow> {
    let mut ordered = Vec::from_iter(rows);
    ordered.sort_by_key(|row| {
        let is_open = row.advisory.is_some() && !row.is_decided() && row.status <= Outcome::NotChecked;
        let group = match () {
            _ if row.is_affected() => None,
            _ if is_open => Some(Outcome::Unknown),
            _ => Some(row.status),
        };
        (group, severity_key(row), row.status, row.number)
    });
    ordered
}

fn severity_key(row: &ScanRow) -> Reverse<(Option<Severity>, Option<u32>)> {
    Reverse((row.severity, row.score.map(|score| (score * 10.0).round() as u32)))
}

/// One release that closes several of a component's findings.
#[derive(Debug, PartialEq, Serialize)]
pub struct Upgrade<'a> {
    pub name: &'a str,
    pub purl: Option<&'a str>,
    pub from: &'a str,
    pub to: &'a str,
    /// The advisories that it closes.
    pub closes: Vec<&'a str>,
    /// The highest severity among `closes`.
    pub severity: Option<Severity>,
    /// How many of the component's findings it leaves open.
    pub leaves: usize,
}

impl std::fmt::Display for Upgrade<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} to {} closes {}", self.name, self.from, self.to, self.closes.len())?;
        if self.leaves > 0 { write!(f, " and leaves {}", self.leaves) } else { Ok(()) }
    }
}

/// Returns one upgrade for each affected package version that has a fixed release, most severe first.
pub fn upgrades(rows: &[ScanRow]) -> Vec<Upgrade<'_>> {
    let mut packages: HashMap<_, BTreeMap<&str, &ScanRow>> = HashMap::new();
    for row in rows.iter().filter(|row| row.is_affected()) {
        let package = row.purl.as_deref().and_then(|purl| purl.split('?').next());
        packages
            .entry((&row.name, &row.version, package))
            .or_default()
            .extend(row.advisory.as_deref().map(|id| (id, row)));
    }
    let mut upgrades = Vec::from_iter(packages.values().filter_map(upgrade));
    upgrades.sort_by_key(|one| (Reverse((one.severity, one.closes.len())), one.name, one.from, one.purl));
    upgrades
}

fn upgrade<'a>(findings: &BTreeMap<&'a str, &'a ScanRow>) -> Option<Upgrade<'a>> {
    // Git may show that a later release is needed than the advisory says, or name one where the advisory has none.
    let targets = |row: &'a ScanRow| {
        row.package_upgrade
            .as_deref()
            .into_iter()
            .chain(row.check.as_ref().and_then(|check| check.upgrade_to.as_deref()))
    };
    let number = |release: &'a str| release.trim_start_matches(|c: char| !c.is_ascii_digit());
    let rank = |release: &'a str| Version::parse(number(release), Scheme::Generic);
    let planned = findings.values().find_map(|row| row.package_upgrade.as_deref());
    let highest = findings.values().flat_map(|row| targets(row)).max_by_key(|release| rank(release))?;
    let to = planned.filter(|planned| rank(planned) >= rank(highest)).unwrap_or(number(highest));
    let closed = Vec::from_iter(findings.iter().filter(|(_, row)| targets(row).next().is_some()));
    let any = closed.first()?.1;
    Some(Upgrade {
        name: any.name.as_deref()?,
        purl: any.purl.as_deref(),
        from: any.version.as_deref()?,
        to,
        severity: closed.iter().filter_map(|(_, row)| row.severity).max(),
        leaves: findings.len() - closed.len(),
        closes: closed.iter().map(|(id, _)| **id).collect(),
    })
}

/// The counts by status, in one line.
pub fn summary(rows: &[ScanRow]) -> String {
    if rows.is_empty() {
        return "The report has no findings.".into();
    }
    let counts = tally(rows);
    let parts: Vec<_> =
        counts.iter().map(|(status, count)| format!("{count} {}", status.as_str().replace('_', " "))).collect();
    let unconfirmed = rows.iter().filter(|row| row.is_affected() && row.status != Outcome::Affected).count();
    let listed = match (unconfirmed, counts.get(&Outcome::Affected).unwrap_or(&0)) {
        (0, _) => String::new(),
        (_, shown) => format!(
            "{} affected in all, {unconfirmed} of them only by an advisory's range or a scanner. ",
            shown + unconfirmed
        ),
    };
    let caveat = if counts.contains_key(&Outcome::NotChecked) { " What was not checked may be affected." } else { "" };
    format!("{listed}Rows: {}.{caveat}", parts.join(", "))
}
