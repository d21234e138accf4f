//! `patchsleuth db`: the offline advisory database.

use std::{collections::HashSet, path::PathBuf};

use clap::{Args, Subcommand};
use patchsleuth_formats::MAX_INVENTORY_BYTES;
use patchsleuth_sources::database::{Coverage, Imported, Summary, files_under};
use patchsleuth_wire::{decode, pb};

use crate::{
    client::{Client, in_parts},
    failure::Failure,
    files::read_limited,
    settings::Settings,
    view::{Format, Page, note},
};

/// The text lists this many skipped files, and the JSON all of them.
const SHOWN: usize = 10;

#[derive(Args)]
pub struct Db {
    #[command(subcommand)]
    action: Action,
    /// The output format
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// Add the records in folders, files or zip archives, such as OSV's all.zip
    Import {
        /// Advisory files in any supported format, or folders or zip archives of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Declare that the files hold every advisory of this ecosystem, so a package without one is clean; may be
        /// repeated
        #[arg(long, value_name = "ECOSYSTEM", value_delimiter = ',')]
        covers: Vec<String>,
    },
    /// Download OSV's export, or only what has changed since the last update
    Update {
        /// An ecosystem, such as PyPI or npm [default: those in the database, or all if it is empty]
        #[arg(value_name = "ECOSYSTEM")]
        ecosystems: Vec<String>,
    },
    /// Show what the database holds
    Status,
}

impl Db {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let client = Client::new(settings)?;
        let (mut options, mut files, mut skipped) = (pb::ImportAdvisoriesRequest::default(), Vec::new(), Vec::new());
        match self.action {
            Action::Import { paths, covers } if settings.server.is_none() => {
                options.paths = paths.into_iter().map(|path| path.into_os_string().into_encoded_bytes()).collect();
                options.covers = covers;
            }
            Action::Import { paths, covers } => {
                options.covers = covers;
                for path in paths {
                    for file in files_under(&path)? {
                        file.map_or_else(|why| skipped.push(why), |file| files.push(file));
                    }
                }
            }
            Action::Update { ecosystems } => options.download = Some(pb::ExportedEcosystems { ecosystems }),
            Action::Status => {
                let reply = client.gateway().get_advisory_database(pb::GetAdvisoryDatabaseRequest {}).await?;
                return self.format.print(&summary(reply.into_inner().database)?, holdings);
            }
        }
        let mut parts = vec![options];
        let mut sent = HashSet::new();
        for path in files.iter().filter(|path| sent.insert(*path)) {
            let name = path.display().to_string();
            let content = read_limited(path, MAX_INVENTORY_BYTES);
            let content = content.map_err(|error| Failure::BadInput(format!("cannot read {name}: {error}")))?;
            let files = in_parts(content).map(|content| vec![pb::AdvisoryFile { name: name.clone(), content }]);
            parts.extend(files.map(|files| pb::ImportAdvisoriesRequest { files, ..Default::default() }));
        }
        let reply = client.gateway().import_advisories(tokio_stream::iter(parts)).await?.into_inner();
        skipped.extend(reply.skipped);
        self.format.print(&Imported { imported: reply.imported, skipped, database: summary(reply.database)? }, outcome)
    }
}

/// Decodes the summary, and prints its warnings to stderr.
fn summary(database: Option<pb::AdvisoryDatabase>) -> Result<Summary, Failure> {
    let pb::AdvisoryDatabase { records, ecosystems, written, exports, covered, warnings } =
        database.unwrap_or_default();
    warnings.iter().for_each(|warning| note(format!("warning: {} [{}]", warning.message, warning.code)));
    let coverage = |number| match pb::Coverage::try_from(number) {
        Ok(pb::Coverage::Declared) => Coverage::Declared,
        Ok(pb::Coverage::Archive) => Coverage::Archive,
        Ok(pb::Coverage::Export) => Coverage::Export,
        _ => Coverage::Assumed,
    };
    let exports = exports.into_iter().map(|(name, time)| decode(time).map(|time| (name, time)));
    Ok(Summary {
        records,
        ecosystems: ecosystems.into_iter().collect(),
        written: decode(written)?,
        exports: exports.collect::<Result<_, _>>()?,
        covered: covered.into_iter().map(|(name, number)| (name, coverage(number))).collect(),
    })
}

fn holdings(summary: &Summary) -> Page {
    let mut page = Page::default();
    let Some(written) = summary.written else {
        page.line("There is no database yet: run `patchsleuth db update` or `patchsleuth db import PATH`.");
        return page;
    };
    let noun = if summary.records == 1 { "record" } else { "records" };
    page.line(format!("The database has {} {noun}, as of {written:.0}.", summary.records));
    let covered = |name| match summary.covered.get(name) {
        None => "no: a package without a record is not checked; see --covers",
        Some(Coverage::Assumed) => "assumed, from version 1",
        Some(Coverage::Declared) => "by --covers",
        Some(Coverage::Archive) => "by OSV's archive",
        Some(Coverage::Export) => "by db update",
    };
    let rows = summary.ecosystems.iter().map(|(name, count)| [name.clone(), count.to_string(), covered(name).into()]);
    page.table("  ", ["ECOSYSTEM", "RECORDS", "COVERED"], rows);
    page
}

fn outcome(imported: &Imported) -> Page {
    let mut page = holdings(&imported.database);
    page.line(format!("Added or replaced: {}. Skipped: {}.", imported.imported, imported.skipped.len()));
    page.labelled("skipped", imported.skipped.iter().take(SHOWN));
    if imported.skipped.len() > SHOWN {
        page.line("--format json lists all that were skipped.");
    }
    page
}
