//! `patchsleuth cache`.

use std::ffi::OsString;

use clap::Subcommand;
use indicatif::HumanBytes;
use patchsleuth_wire::pb;
use serde::Serialize;

use crate::{
    client::Client,
    failure::Failure,
    settings::Settings,
    view::{Format, Page},
};

#[derive(Subcommand)]
pub enum Cache {
    /// List the indexes and clones in the data folder
    List {
        /// The output format
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Remove the index and clone of repositories. A local repository itself is never changed
    Remove {
        /// A repository, as `cache list` shows it or as it was given to --repo
        #[arg(value_name = "PATH_OR_URL", required_unless_present_any = ["all", "repo"])]
        repositories: Vec<OsString>,
        /// The same as the PATH_OR_URL argument
        #[arg(long, value_name = "PATH_OR_URL")]
        repo: Vec<OsString>,
        /// Remove every repository's index and clone
        #[arg(long, conflicts_with_all = ["repositories", "repo"])]
        all: bool,
    },
}

#[derive(Serialize)]
struct Listing {
    repositories: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    repository: String,
    commits: u32,
    index_bytes: u64,
    clone_bytes: u64,
    last_used: String,
}

impl Cache {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let client = Client::new(settings)?;
        let stored = async || {
            Ok::<_, Failure>(client.gateway().list_cache(pb::ListCacheRequest {}).await?.into_inner().repositories)
        };
        match self {
            Self::List { format } => {
                format.print(&Listing { repositories: stored().await?.into_iter().map(entry).collect() }, table)
            }
            Self::Remove { repositories, repo, all } => {
                let mut names: Vec<_> =
                    repositories.into_iter().chain(repo).map(OsString::into_encoded_bytes).collect();
                if all {
                    names.extend(stored().await?.into_iter().map(|stored| stored.repository));
                }
                let mut freed = 0;
                for repository in names {
                    freed += client
                        .gateway()
                        .remove_cache(pb::RemoveCacheRequest { repository, ..Default::default() })
                        .await?
                        .into_inner()
                        .freed_bytes;
                }
                crate::view::write(format!("freed {}\n", HumanBytes(freed)).as_bytes())
            }
        }
    }
}

fn entry(stored: pb::StoredRepository) -> Entry {
    let pb::StoredRepository { repository, commits, index_bytes, clone_bytes, last_used } = stored;
    Entry {
        repository: String::from_utf8_lossy(&repository).into_owned(),
        commits,
        index_bytes,
        clone_bytes,
        last_used,
    }
}

fn table(listing: &Listing) -> Page {
    let size = |bytes: u64| if bytes == 0 { "-".to_owned() } else { HumanBytes(bytes).to_string() };
    let rows = listing.repositories.iter().map(|entry| {
        [
            entry.commits.to_string(),
            size(entry.index_bytes),
            size(entry.clone_bytes),
            entry.last_used.clone(),
            entry.repository.clone(),
        ]
    });
    let mut page = Page::default();
    page.table("", ["COMMITS", "INDEX", "CLONE", "LAST USED", "REPOSITORY"], rows);
    page
}
