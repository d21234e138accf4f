//! `patchsleuth scan`.

mod dry_run;
mod job;
mod source;
mod table;
mod upload;

use std::{ffi::OsString, path::PathBuf};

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
    tree::{SourceTree, UpstreamArgs},
    view::{self, note, print_json},
};

#[derive(Args)]
pub struct Scan {
    /// A folder of source code, an SBOM, a scanner's report, or a list of ids, purls or advisory files; - for standard input
    #[arg(value_name = "FOLDER_OR_FILE", required_unless_present = "repo", conflicts_with_all = ["repo", "at"])]
    file: Option<PathBuf>,
    /// Scan a fork or a maintained branch of this repository
    #[arg(long, value_name = "PATH_OR_URL", requires = "at")]
    repo: Option<OsString>,
    /// Its branch, tag or commit
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    #[command(flatten)]
    upstreams: UpstreamArgs,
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
    /// The copies in source code, as a CycloneDX SBOM
    Sbom,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    components: Option<Vec<report::CopyReport<'a>>>,
    rows: &'a [ScanRow],
}

impl Scan {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let client = Client::new(settings)?;
        let confirmed = Confirmed::read(settings)?.all();
        let options = pb::CreateScanRequest { resume: !self.restart, confirmed, ..Default::default() };
        let upload = || Upload::read(self.file.as_deref().unwrap_or("-".as_ref()), &self.vex);
        let (scan, sbom) = match (self.source_tree()?, self.dry_run) {
            (Some(tree), true) => return source::dry_run(&tree, &self.upstreams, self.plain_format()?, &client).await,
            (Some(tree), false) => (source::start(&tree, &self.upstreams, options, &self.vex, &client).await?, None),
            (None, true) => return self.plain_format()?.print(&DryRun::of(upload()?, settings).await?, DryRun::text),
            (None, false) => {
                let upload = upload()?;
                let sbom = self.bom_link.then(|| upload.sbom()).transpose()?;
                (job::start(&client, options, upload).await?, sbom)
            }
        };
        let stream = |row: &ScanRow| match self.format {
            Format::Jsonl => view::write((serde_json::to_string(row).map_err(unwritable)? + "\n").as_bytes()),
            _ => Ok(()),
        };
        let mut rows = job::rows(&client, scan, stream).await?;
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

    fn source_tree(&self) -> Result<Option<SourceTree>, Failure> {
        let fork = self.repo.clone().zip(self.at.clone());
        let fork = fork.map(|(repo, at)| SourceTree::Fork { repository: repo.into_encoded_bytes(), at });
        match fork.or(self.file.clone().filter(|path| path.is_dir()).map(SourceTree::Folder)) {
            Some(_) if self.bom_link => Err(Failure::BadInput("--bom-link needs a CycloneDX SBOM".into())),
            None if self.upstreams.are_given() || self.format == Format::Sbom => {
                Err(Failure::BadInput("--upstream and --format sbom need a folder, or --repo and --at".into()))
            }
            tree => Ok(tree),
        }
    }

    fn plain_format(&self) -> Result<view::Format, Failure> {
        match self.format {
            Format::Text => Ok(view::Format::Text),
            Format::Json => Ok(view::Format::Json),
            _ => Err(Failure::BadInput("--dry-run prints text or json".into())),
        }
    }

    fn print(&self, rows: &[ScanRow]) -> Result<(), Failure> {
        let name = self.file.as_ref().map(|file| file.to_string_lossy()).or(self.at.as_deref().map(Into::into));
        let (name, now, is_source) = (name.unwrap_or_default(), jiff::Timestamp::now(), self.source_tree()?.is_some());
        match self.format {
            Format::Text if is_source => return source::text(rows, self.all).print(),
            Format::Text => return table::table(rows, self.all).print(),
            Format::Json => {
                let (summary, components) = (report::tally(rows), is_source.then(|| report::copies(rows)));
                print_json(&Results { summary, upgrades: report::upgrades(rows), components, rows })?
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
            Format::Sbom => print_json(&report::sbom(rows, &name, now))?,
            Format::Sarif => print_json(&report::sarif(rows, self.path_in_project().as_deref()))?,
            Format::Html => view::write(report::page(&name, rows).as_bytes())?,
        }
        note(if is_source && rows.is_empty() { view::copies::NONE.into() } else { table::summary(rows) });
        Ok(())
    }

    /// GitHub looks for an alert's file from the root of the project, which in CI is the working folder.
    fn path_in_project(&self) -> Option<String> {
        let given = self.file.as_ref().filter(|given| **given != *"-")?;
        let (file, here) = (std::path::absolute(given).ok()?, std::env::current_dir().ok()?);
        let name = file.file_name().filter(|_| !file.is_dir()).map(std::path::Path::new);
        Some(file.strip_prefix(here).ok().or(name)?.to_string_lossy().into_owned())
    }
}

fn unwritable(error: impl std::fmt::Display) -> Failure {
    Failure::Fault(format!("cannot write the result: {error}"))
}
