//! `patchsleuth scan`.

mod dry_run;
pub mod job;
mod records;
mod review;
mod source;
mod table;
pub mod upload;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use patchsleuth_domain::{AgentMode, Gate, ScanRow, Severity, inert_json, shorten};
use patchsleuth_report::scan as report;
use patchsleuth_wire::{
    Wire,
    pb::{self, ScanFormat},
};

use self::{
    records::RecordFolder,
    review::Reviewer,
    upload::{Upload, holds_only_advisories},
};
use crate::{
    client::Client,
    failure::Failure,
    files::confirmed::Confirmed,
    settings::Settings,
    team::SignatureArgs,
    tree::{SourceTree, UpstreamArgs},
    view::{self, note},
};

#[derive(Args)]
#[command(mut_arg("reason", |reason| reason.requires("review")))]
pub struct Scan {
    /// What to scan: a source folder, an SBOM, a scanner's report, a list of ids, purls or files, or a folder or zip
    /// archive of advisories. Use - for standard input
    #[arg(value_name = "FOLDER_OR_FILE", required_unless_present_any = ["repo", "ecosystem"], conflicts_with_all = ["repo", "at"])]
    file: Option<PathBuf>,
    /// Scan a fork or a maintained branch of this repository
    #[arg(long, value_name = "PATH_OR_URL", requires = "at")]
    repo: Option<OsString>,
    /// The branch, tag or commit of --repo to scan
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Scan every record of this ecosystem in the offline database
    #[arg(long, value_name = "NAME", conflicts_with_all = ["file", "repo"])]
    ecosystem: Option<String>,
    #[command(flatten)]
    upstreams: UpstreamArgs,
    /// List what was read and what would be done, without using the network
    #[arg(long, conflicts_with = "fail_on")]
    dry_run: bool,
    /// Start again, instead of resuming an interrupted run of this scan
    #[arg(long)]
    restart: bool,
    /// Exit with 1 if any row has this status, or one listed before it
    #[arg(long, value_enum, value_delimiter = ',', value_name = "STATUS")]
    fail_on: Vec<FailOn>,
    /// Make --fail-on ignore findings rated below this: low, medium, high or critical
    #[arg(long, value_name = "SEVERITY", requires = "fail_on")]
    min_severity: Option<Severity>,
    /// An OpenVEX or CycloneDX file with your own decisions; may be repeated
    #[arg(long, value_name = "FILE")]
    vex: Vec<PathBuf>,
    /// In text output, list every row, including clean ones and those that are normally only counted
    #[arg(long)]
    all: bool,
    /// In a CycloneDX VEX, refer to the SBOM's components by BOM-Link, which trivy needs
    #[arg(long)]
    bom_link: bool,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// With --format osv, write each record to a file of its own in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "dry_run")]
    output: Option<PathBuf>,
    /// After the scan, show each uncertain or doubted fix, to accept or reject it for your team
    #[arg(long, conflicts_with = "dry_run")]
    review: bool,
    /// When to ask the language model: "auto" (if the ranker is not sure), "always" or "never"
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    agent: AgentMode,
    /// The maximum number of advisories that the model is asked about [default: 200]
    #[arg(long, value_name = "N")]
    agent_budget: Option<u32>,
    /// The maximum number of tokens in each conversation [default: 500000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    agent_tokens: Option<u64>,
    #[command(flatten)]
    signature: SignatureArgs,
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
    /// The vendored copies that were found, as a CycloneDX SBOM
    Sbom,
    Sarif,
    Html,
    /// Each scanned advisory with its fix added, one record per line
    Osv,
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

impl Scan {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let reviewer = self.review.then(Reviewer::at_terminal).transpose()?;
        let output = self.output.as_deref().map(|folder| self.record_folder(folder)).transpose()?;
        let client = Client::new(settings)?;
        let options = pb::CreateScanRequest {
            resume: !self.restart,
            confirmed: Confirmed::read(settings)?.all(),
            ecosystem: self.ecosystem.clone().unwrap_or_default(),
            each_record: self.format == Format::Osv,
            keep_links: self.bom_link,
            agent: self.agent.encode(),
            agent_budget: self.agent_budget,
            agent_tokens: self.agent_tokens,
            ..Default::default()
        };
        let (tree, upload) = (self.source_tree()?, || Upload::read(self.file.as_deref(), &self.vex));
        let scan = match (&tree, self.dry_run) {
            (Some(tree), true) => return source::dry_run(tree, &self.upstreams, self.plain_format()?, &client).await,
            (Some(tree), false) => source::start(tree, &self.upstreams, options, &self.vex, &client).await?,
            (None, true) => return dry_run::print(upload()?.into_parts(options), self.plain_format()?, settings).await,
            (None, false) => job::start(&client, options, upload()?).await?,
        };

        let (request, mut rows) = (self.export_request(scan.id.clone()), Vec::new());
        let take = |row: ScanRow| {
            if self.format == Format::Jsonl {
                view::write(inert_json(&(serde_json::to_string(&row).map_err(unwritable)? + "\n")).as_bytes())?;
            }
            rows.extend((self.format == Format::Text || self.review && review::is_open(&row)).then_some(row));
            Ok(())
        };
        job::follow(&client, scan, take).await?;
        report::sort_by_severity(&mut rows);
        match self.format {
            Format::Text if tree.is_some() => source::text(&rows, self.all).print()?,
            Format::Text => table::table(&rows, self.all).print()?,
            _ => {}
        }
        rows.retain(|row| self.review && review::is_open(row));
        rows.shrink_to_fit();

        let summary = match output {
            Some(mut folder) => job::export(&client, request, |part| folder.add(part)).await?,
            None => job::export(&client, request, view::write).await?,
        };
        self.sum_up(&summary, tree.is_some());
        if let Some(reviewer) = reviewer {
            reviewer.step_through(&rows, &self.signature, &client).await?;
        }
        match summary.failing_rows {
            0 => Ok(()),
            caught => Err(Failure::Gate(format!("--fail-on matches {caught} of {} rows", summary.total_rows))),
        }
    }

    fn source_tree(&self) -> Result<Option<SourceTree>, Failure> {
        let fork = self.repo.clone().zip(self.at.clone());
        let fork = fork.map(|(repo, at)| SourceTree::Fork { repository: repo.into_encoded_bytes(), at });
        let is_source = |path: &PathBuf| path.is_dir() && self.format != Format::Osv && !holds_only_advisories(path);
        match fork.or(self.file.clone().filter(is_source).map(SourceTree::Folder)) {
            Some(_) if self.bom_link => Err(Failure::BadInput("--bom-link needs a CycloneDX SBOM".into())),
            Some(_) if self.format == Format::Osv => {
                Err(Failure::BadInput("--format osv needs advisories to scan".into()))
            }
            None if self.upstreams.are_given() || self.format == Format::Sbom => Err(Failure::BadInput(
                "--upstream and --format sbom need a folder of source, or --repo and --at".into(),
            )),
            tree => Ok(tree),
        }
    }

    fn record_folder(&self, folder: &Path) -> Result<RecordFolder, Failure> {
        if self.format != Format::Osv {
            return Err(Failure::BadInput("--output goes with --format osv".into()));
        }
        RecordFolder::create(folder, self.file.as_deref())
    }

    fn plain_format(&self) -> Result<view::Format, Failure> {
        match self.format {
            Format::Text => Ok(view::Format::Text),
            Format::Json => Ok(view::Format::Json),
            _ => Err(Failure::BadInput("--dry-run prints text or json".into())),
        }
    }

    fn export_request(&self, id: String) -> pb::ExportScanRequest {
        let format = match self.format {
            // These have been printed row by row.
            Format::Text | Format::Jsonl => ScanFormat::Unspecified,
            Format::Json => ScanFormat::Json,
            Format::Csv => ScanFormat::Csv,
            Format::Openvex => ScanFormat::Openvex,
            Format::Cyclonedx => ScanFormat::Cyclonedx,
            Format::Sbom => ScanFormat::Sbom,
            Format::Sarif => ScanFormat::Sarif,
            Format::Html => ScanFormat::Html,
            Format::Osv => ScanFormat::Osv,
        };
        let file = self.file.as_ref().map(|file| file.display().to_string());
        pb::ExportScanRequest {
            id,
            format: format.into(),
            name: file.or(self.at.clone()).or(self.ecosystem.clone()).unwrap_or_default(),
            path: self.path_in_project(),
            bom_link: self.bom_link,
            gate: self.fail_on.iter().map(|flag| Gate::from(*flag)).max().encode(),
            min_severity: self.min_severity.encode(),
        }
    }

    fn sum_up(&self, summary: &pb::ScanSummary, is_source: bool) {
        summary.warnings.iter().for_each(|warning| note(format!("warning: {} [{}]", warning.message, warning.code)));
        if self.format != Format::Text {
            note(if is_source && summary.total_rows == 0 { view::copies::NONE } else { &summary.text });
        }
        for enrichment in summary.enrichment.iter() {
            for (label, ids) in [("Contradicted", &enrichment.contradicted), ("To review", &enrichment.to_review)] {
                if !ids.is_empty() {
                    note(format!("{label}: {}", shorten(&ids.join(" "), if self.all { usize::MAX } else { 200 })));
                }
            }
        }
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
