//! `patchsleuth locate`.

use std::path::{Path, PathBuf};

use clap::Args;
use patchsleuth_domain::{PastIssue, Profile, Suspects};
use patchsleuth_formats::{MAX_ISSUES_BYTES, read_issues};
use patchsleuth_wire::{Wire, decode, pb};

use crate::{
    client::Client,
    failure::Failure,
    files::read_limited,
    options::{
        advisory::{AS_IT_IS, AdvisoryArgs},
        repository::RepositoryArgs,
    },
    settings::Settings,
    view::{self, Format},
};

#[derive(Args)]
pub struct Locate {
    #[command(flatten)]
    advisory: AdvisoryArgs,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// The version, tag, branch or commit whose files are ranked [default: the default branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// How many files to list
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    top: u32,
    /// The ranking method: "default", or "paper" for the published PatchRecall
    #[arg(long, default_value = "default")]
    profile: Profile,
    /// With --profile paper, the weight of similar past changes, from 0 to 1 [default: 0.4]
    #[arg(long, value_name = "WEIGHT")]
    alpha: Option<f64>,
    /// Solved issues to learn from: JSON Lines with "text" and "files"
    #[arg(long, value_name = "FILE")]
    issues: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Locate {
    pub async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let issues = self.issues.as_deref().map(issues).transpose()?.unwrap_or_default();
        let (client, max_staleness_seconds) = (Client::new(settings)?, self.repository.max_staleness);
        let (advisory, repository) = self.advisory.resolve(&self.repository, &client).await?;
        client.show_indexing(&repository, max_staleness_seconds).await?;
        let options = pb::LocateOptions {
            profile: self.profile.encode(),
            top: self.top,
            alpha: self.alpha,
            issues: issues.encode(),
        };
        let request = pb::LocateRequest {
            repository,
            advisory: advisory.encode(),
            at: self.at.unwrap_or_default(),
            options: Some(options),
            max_staleness_seconds,
            input: AS_IT_IS,
            ..Default::default()
        };
        let suspects: Suspects = decode(client.gateway().locate(request).await?.into_inner().suspects)?;
        self.format.print(&suspects, view::suspects::text)
    }
}

fn issues(path: &Path) -> Result<Vec<PastIssue>, Failure> {
    let refuse = |cause: String| Failure::BadInput(format!("cannot read the issues {}: {cause}", path.display()));
    let bytes = read_limited(path, MAX_ISSUES_BYTES).map_err(|error| refuse(error.to_string()))?;
    read_issues(&bytes).map_err(|invalid| refuse(invalid.0))
}
