//! `patchsleuth db`: the offline advisory database in this machine's data folder.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use patchsleuth_sources::database::{self, Database, Imported, Summary};

use crate::{
    failure::Failure,
    settings::Settings,
    view::{Format, Page},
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
            Action::Import { paths } => database::import(&home, &paths)?,
            Action::Update { ecosystems } => database::update(settings.sources()?, &ecosystems).await?,
            Action::Status => {
                let summary = Database::open(&home)?.map(|database| database.summary().clone());
                return self.format.print(&summary.unwrap_or_default(), holdings);
            }
        };
        self.format.print(&imported, outcome)
    }
}

fn holdings(summary: &Summary) -> Page {
    let mut page = Page::default();
    let Some(written) = summary.written else {
        page.line("There is no database yet: run `patchsleuth db update` or `patchsleuth db import PATH`.");
        return page;
    };
    page.line(format!("The database has {} records, as of {written:.0}.", summary.records));
    let rows = summary.ecosystems.iter().map(|(name, count)| [name.clone(), count.to_string()]);
    page.table("  ", ["ECOSYSTEM", "RECORDS"], rows);
    page
}

fn outcome(imported: &Imported) -> Page {
    let mut page = holdings(&imported.database);
    page.line(format!("Added or replaced: {}. Skipped: {}.", imported.imported, imported.skipped.len()));
    page.labelled("skipped", imported.skipped.iter().take(SHOWN));
    page
}
