//! Writes the main fields of a scan as CSV.

use patchsleuth_domain::{ScanRow, printable};

type Column = (&'static str, fn(&ScanRow) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("name", |row| row.name.clone()),
    ("version", |row| row.version.clone()),
    ("purl", |row| row.purl.clone()),
    ("bom_ref", |row| row.bom_ref.clone()),
    ("advisory", |row| row.advisory.clone()),
    ("aliases", |row| Some(row.aliases.join(" "))),
    ("status", |row| Some(row.status.to_string())),
    ("basis", |row| Some(row.check.as_ref()?.basis.to_string())),
    ("upgrade_to", |row| row.upgrade_to().map(str::to_owned)),
    ("verdict", |row| Some(row.verdict?.to_string())),
    ("commit", |row| Some(row.commit?.to_string())),
    ("confidence", |row| Some(format!("{:.3}", row.confidence?))),
    ("repository", |row| row.repository.clone()),
    ("reason", |row| Some(row.reason.as_ref()?.code.clone())),
    ("explanation", |row| Some(row.explanation())),
    ("summary", |row| Some(row.summary.clone())),
    ("severity", |row| Some(row.severity?.to_string())),
    ("score", |row| Some(format!("{:.1}", row.score?))),
    ("listed", |row| Some(row.listed.to_string())),
    ("subject", |row| row.subject.clone()),
    ("package_upgrade", |row| row.package_upgrade.clone()),
    ("path", |row| row.path.clone()),
    ("fit", |row| Some(row.picks.as_ref()?.fit.to_string())),
];

/// Writes RFC 4180 CSV with a header. A cell that a spreadsheet would run as a formula is prefixed with an apostrophe.
pub fn csv(rows: &[ScanRow], to: impl std::io::Write) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_writer(to);
    writer.write_record(COLUMNS.iter().map(|(name, _)| name))?;
    for row in rows {
        let cells = COLUMNS.iter().map(|(_, cell)| printable(&cell(row).unwrap_or_default()));
        let inert =
            |cell: String| if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell };
        writer.write_record(cells.map(inert))?;
    }
    writer.flush()
}
