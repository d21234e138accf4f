//! `patchsleuth scan`.

mod dry_run;
mod job;
mod table;
mod upload;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use patchsleuth_domain::{Outcome, ScanRow};
use patchsleuth_report::scan as report;
use patchsleuth_wire::pb;
use serde::Serialize;

use self::{dry_run::DryRun, upload::Upload};
use crate::{
    client::Client,
    confirmed::Confirmed,
    failure::Failure,
    settings::Settings,
    view::{self, note, print_json},
};

#[derive(Args)]
pub struct Scan {
    /// An SBOM, a scanner's report, or a list of ids or advisory files; - for standard input
    #[arg(value_name = "SBOM_OR_REPORT")]
    file: PathBuf,
    /// List what was read and what would be done, without using the network
    #[arg(long, conflicts_with = "fail_on")]
    dry_run: bool,
    /// Start afresh, even if an earlier run of this scan was cut off
    #[arg(long)]
    restart: bool,
    /// Exit 1 if any row has this status, or one before it in this list
    #[arg(long, value_enum, value_delimiter = ',', value_name = "STATUS")]
    fail_on: Vec<Gate>,
    /// In a CycloneDX VEX, point into the SBOM with BOM-Links instead of repeating its components
    #[arg(long)]
    bom_link: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Jsonl,
    Csv,
    Openvex,
    #[value(alias = "cyclonedx-vex")]
    Cyclonedx,
    Sarif,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Affected,
    Unknown,
    #[value(name = "not_checked", alias = "not-checked")]
    NotChecked,
}

impl Gate {
    fn catches(self, row: &ScanRow) -> bool {
        row.is_affected()
            || match self {
                Self::Affected => false,
                Self::Unknown => row.status == Outcome::Unknown,
                Self::NotChecked => {
                    matches!(row.status, Outcome::Unknown | Outcome::NotChecked) && !report::is_ignored(row)
                }
            }
    }
}

#[derive(Serialize)]
struct Results<'a> {
    summary: std::collections::BTreeMap<Outcome, usize>,
    rows: &'a [ScanRow],
}

impl Scan {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let client = Client::new(settings)?;
        let upload = Upload::read(&self.file)?;
        if self.dry_run {
            let format = match self.format {
                Format::Text => view::Format::Text,
                Format::Json => view::Format::Json,
                _ => return Err(Failure::BadInput("--dry-run prints text or json".into())),
            };
            return format.print(&DryRun::of(upload, settings).await?, DryRun::text);
        }
        let unlinkable = || Failure::BadInput("--bom-link needs a CycloneDX SBOM with a serialNumber".into());
        let link = self.bom_link.then(|| upload.inventory()?.bom_link.ok_or_else(unlinkable)).transpose()?;

        let confirmed = Confirmed::read(settings)?.all();
        let options = pb::CreateScanRequest { resume: !self.restart, confirmed, ..Default::default() };
        let stream = |row: &ScanRow| match self.format {
            Format::Jsonl => view::write((serde_json::to_string(row).map_err(unwritable)? + "\n").as_bytes()),
            _ => Ok(()),
        };
        let mut rows = job::rows(&client, options, upload, stream).await?;
        if let Some(link) = link.filter(|_| self.format == Format::Cyclonedx) {
            report::link_into(&link, &mut rows);
        }
        self.print(&rows)?;
        match rows.iter().filter(|row| self.fail_on.iter().any(|gate| gate.catches(row))).count() {
            0 => Ok(()),
            caught => Err(Failure::Gate(format!("--fail-on matches {caught} of {} rows", rows.len()))),
        }
    }

    fn print(&self, rows: &[ScanRow]) -> Result<(), Failure> {
        let (name, now) = (self.file.to_string_lossy(), jiff::Timestamp::now());
        match self.format {
            Format::Text => return table::table(rows).print(),
            Format::Json => print_json(&Results { summary: report::tally(rows), rows })?,
            Format::Jsonl => {}
            Format::Csv => {
                let mut table = Vec::new();
                report::csv(rows, &mut table).map_err(unwritable)?;
                view::write(&table)?;
            }
            Format::Openvex => {
                let document = report::openvex(rows, now);
                if document["statements"][0].is_null() {
                    note("warning: no advisory is on any component, and OpenVEX's schema wants at least one statement");
                }
                print_json(&document)?;
            }
            Format::Cyclonedx => print_json(&report::cyclonedx(rows, now))?,
            Format::Sarif => print_json(&report::sarif(rows, Some(&*name).filter(|name| *name != "-")))?,
            Format::Html => view::write(report::page(&name, rows).as_bytes())?,
        }
        note(table::summary(rows));
        Ok(())
    }
}

fn unwritable(error: impl std::fmt::Display) -> Failure {
    Failure::Fault(format!("cannot write the result: {error}"))
}
