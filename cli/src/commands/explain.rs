//! `patchsleuth explain`.

use clap::Args;
use patchsleuth_domain::Explanation;
use patchsleuth_wire::{Wire, decode, pb};

use crate::{
    client::Client,
    failure::Failure,
    options::{
        advisory::{AS_IT_IS, AdvisoryArgs},
        repository::RepositoryArgs,
    },
    settings::Settings,
    view::{self, Format},
};

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct Explain {
    #[command(flatten)]
    advisory: AdvisoryArgs,
    /// The commit, as a hash, tag or branch
    commit: String,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Explain {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let (client, max_staleness_seconds) = (Client::new(settings)?, self.repository.max_staleness);
        let (advisory, repository) = self.advisory.resolve(&self.repository, &client).await?;
        client.show_indexing(&repository, max_staleness_seconds).await?;
        let request = pb::ExplainRequest {
            repository,
            advisory: advisory.encode(),
            commit: self.commit,
            max_staleness_seconds,
            input: AS_IT_IS,
            ..Default::default()
        };
        let explanation: Explanation = decode(client.gateway().explain(request).await?.into_inner().explanation)?;
        self.format.print(&explanation, view::explanation::text)
    }
}
