//! `patchsleuth index`.

use clap::Args;
use patchsleuth_domain::Warning;
use patchsleuth_wire::pb;
use serde::Serialize;

use crate::{
    client::Client,
    failure::Failure,
    options::repository::RepositoryArgs,
    settings::Settings,
    view::{Format, Page, progress_bar},
};

#[derive(Args)]
#[command(mut_arg("repo", |repo| repo.required(true).help("The repository's path or URL")))]
pub struct Index {
    #[command(flatten)]
    repository: RepositoryArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Indexed {
    repository: String,
    generation: String,
    commits: u32,
    /// `None` unless whole histories are embedded.
    vectors: Option<u32>,
    warnings: Vec<Warning>,
}

impl Index {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let (client, repository) = (Client::new(settings)?, self.repository.given()?);
        let (snapshot, warnings) = client.index(repository.clone(), self.repository.max_staleness).await?;
        let vectors = embed(&client, repository).await?;
        let indexed = Indexed {
            repository: snapshot.repository.to_string(),
            generation: snapshot.generation,
            commits: snapshot.commits,
            vectors,
            warnings,
        };
        self.format.print(&indexed, |indexed| {
            let mut page = Page::default();
            let embedded = indexed.vectors.map(|count| format!(", {count} embedded")).unwrap_or_default();
            page.line(format!("{}: {} commits indexed{embedded}", indexed.repository, indexed.commits));
            page.warnings(&indexed.warnings);
            page
        })
    }
}

/// Embeds the history, if the server is set to. Returns the number of commits that now have a vector.
async fn embed(client: &Client, repository: Vec<u8>) -> Result<Option<u32>, Failure> {
    // The repository has only just been fetched.
    let request = pb::EmbedRequest { repository, max_staleness_seconds: Some(u32::MAX), ..Default::default() };
    let mut steps = client.gateway().embed(request).await?.into_inner();
    let mut bar = None;
    while let Some(progress) = steps.message().await?.and_then(|step| step.progress) {
        let start = || progress_bar("embedding", "commits", progress.total.into()).with_position(progress.done.into());
        bar.get_or_insert_with(start).set_position(progress.done.into());
    }
    Ok(bar.map(|bar| bar.position() as u32))
}
