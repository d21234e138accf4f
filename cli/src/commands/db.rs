//! `patchsleuth db`: the offline advisory database in this machine's data folder.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use patchsleuth_sources::database::{self, Coverage, Database, Imported, Summary};

use crate::{
    failure::Failure,
    settings::Settings,
    view::{Format, Page, note},
};

/// The text lists this many skipped files, and the JSON all of them.
const SHOWN: usize = 10;

#[derive(Args)]
pub struct Db {
    #[command(subcommand)]
    action: Action,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// Add the records in folders, files or zip archives, such as OSV's all.zip
    Import {
        /// Each file may be in any format of advisory
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// These have every advisory of the ecosystem, so a package without one is clean; may be repeated
        #[arg(long, value_name = "ECOSYSTEM", value_delimiter = ',')]
        covers: Vec<String>,
    },
    /// Download OSV's export, or what has changed in it
    Update {
        /// Such as PyPI or npm [default: those in the database, or all if it is empty]
        #[arg(value_name = "ECOSYSTEM")]
        ecosystems: Vec<String>,
    },
    /// Show what the database holds
    Status,
}

impl Db {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        if settings.server.is_some() {
            return Err(Failure::BadInput(
                "db works on this machine's data folder; run it on the server itself".into(),
            ));
        }
        let home = settings.home()?;
        let imported = match self.action {
            Action::Import { paths, covers } => database::import(&home, &paths, &covers)?,
            Action::Update { ecosystems } => database::update(settings.sources()?, &ecosystems).await?,
            Action::Status => {
                let summary = Database::open(&home)?.map(|database| database.summary().clone());
                let summary = summary.unwrap_or_default();
                warn(&summary);
                return self.format.print(&summary, holdings);
            }
        };
        warn(&imported.database);
        self.format.print(&imported, outcome)
    }
}

fn warn(summary: &Summary) {
    summary.warnings().iter().for_each(|warning| note(format!("warning: {} [{}]", warning.message, warning.code)));
}

fn holdings(summary: &Summary) -> Page {
    let mut page = Page::default();
    let Some(written) = summary.written else {
        page.line("There is no database yet: run `patchsleuth db update` or `patchsleuth db import PATH`.");
        return page;
    };
    page.line(format!("The database has {} records, as of {written:.0}.", summary.records));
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
