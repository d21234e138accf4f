//! `patchsleuth scan`.

mod dry_run;
mod job;
mod table;
mod upload;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use patchsleuth_domain::{Gate, Outcome, ScanRow, Severity};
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
    /// An SBOM, a scanner's report, or a list of ids, purls or advisory files; - for standard input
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
    fail_on: Vec<FailOn>,
    /// Let findings that are rated below this pass --fail-on: low, medium, high or critical
    #[arg(long, value_name = "SEVERITY", requires = "fail_on")]
    min_severity: Option<Severity>,
    /// Your decisions, in OpenVEX or CycloneDX; may be repeated
    #[arg(long, value_name = "FILE")]
    vex: Vec<PathBuf>,
    /// In the text, list every row: also what is clean, and what is only counted
    #[arg(long)]
    all: bool,
    /// In a CycloneDX VEX, point into the SBOM with BOM-Links, which trivy needs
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
enum FailOn {
    Affected,
    Unknown,
    #[value(name = "not_checked", alias = "not-checked")]
    NotChecked,
}

impl From<FailOn> for Gate {
    fn from(flag: FailOn) -> Self {
        match flag {
            FailOn::Affected => Self::Affected,
            FailOn::Unknown => Self::Unknown,
            FailOn::NotChecked => Self::NotChecked,
        }
    }
}

#[derive(Serialize)]
struct Results<'a> {
    summary: std::collections::BTreeMap<Outcome, usize>,
    upgrades: Vec<report::Upgrade<'a>>,
    rows: &'a [ScanRow],
}

impl Scan {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let client = Client::new(settings)?;
        let upload = Upload::read(&self.file, &self.vex)?;
        if self.dry_run {
            let format = match self.format {
                Format::Text => view::Format::Text,
                Format::Json => view::Format::Json,
                _ => return Err(Failure::BadInput("--dry-run prints text or json".into())),
            };
            return format.print(&DryRun::of(upload, settings).await?, DryRun::text);
        }
        let sbom = self.bom_link.then(|| upload.sbom()).transpose()?;

        let confirmed = Confirmed::read(settings)?.all();
        let options = pb::CreateScanRequest { resume: !self.restart, confirmed, ..Default::default() };
        let stream = |row: &ScanRow| match self.format {
            Format::Jsonl => view::write((serde_json::to_string(row).map_err(unwritable)? + "\n").as_bytes()),
            _ => Ok(()),
        };
        let mut rows = job::rows(&client, options, upload, stream).await?;
        report::sort_by_severity(&mut rows);
        if let Some(sbom) = sbom.filter(|_| self.format == Format::Cyclonedx) {
            let unlinked = report::link_into(&sbom, &mut rows).len();
            if unlinked > 0 {
                note(format!(
                    "warning: {unlinked} cleared findings have no BOM-Link, since trivy would also hide a package beneath them; --format openvex has no such limit"
                ));
            }
        }
        let assumed =
            rows.iter().filter_map(|row| row.reason.as_ref()).find(|reason| reason.code == "assumed_coverage");
        assumed.iter().for_each(|reason| note(format!("warning: {} [{}]", reason.message, reason.code)));
        self.print(&rows)?;
        let gate = self.fail_on.iter().map(|flag| Gate::from(*flag)).max();
        match rows.iter().filter(|row| gate.is_some_and(|gate| row.fails(gate, self.min_severity))).count() {
            0 => Ok(()),
            caught => Err(Failure::Gate(format!("--fail-on matches {caught} of {} rows", rows.len()))),
        }
    }

    fn print(&self, rows: &[ScanRow]) -> Result<(), Failure> {
        let (name, now) = (self.file.to_string_lossy(), jiff::Timestamp::now());
        match self.format {
            Format::Text => return table::table(rows, self.all).print(),
            Format::Json => {
                print_json(&Results { summary: report::tally(rows), upgrades: report::upgrades(rows), rows })?
            }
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
            Format::Sarif => print_json(&report::sarif(rows, self.path_in_project().as_deref()))?,
            Format::Html => view::write(report::page(&name, rows).as_bytes())?,
        }
        note(table::summary(rows));
        Ok(())
    }

    /// GitHub looks for an alert's file from the root of the project, which in CI is the working folder.
    fn path_in_project(&self) -> Option<String> {
        let (file, here) = (std::path::absolute(&self.file).ok()?, std::env::current_dir().ok()?);
        let path = file.strip_prefix(here).ok().or(file.file_name().map(std::path::Path::new))?;
        (self.file != *"-").then(|| path.to_string_lossy().into_owned())
    }
}

fn unwritable(error: impl std::fmt::Display) -> Failure {
    Failure::Fault(format!("cannot write the result: {error}"))
}
