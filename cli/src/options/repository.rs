//! The options that name a repository.

use std::ffi::OsString;

use clap::Args;

use crate::failure::Failure;

#[derive(Args)]
pub struct RepositoryArgs {
    /// The repository's path or URL [default: inferred from the advisory]
    #[arg(long, value_name = "PATH_OR_URL")]
    repo: Option<OsString>,
    /// Fetch a remote repository again if its clone is older than this [default: 3600]
    #[arg(long, value_name = "SECONDS")]
    pub max_staleness: Option<u32>,
}

impl RepositoryArgs {
    pub fn given(&self) -> Result<Vec<u8>, Failure> {
        let repo = self
            .repo
            .as_ref()
            .ok_or_else(|| Failure::BadInput("name the repository with --repo PATH_OR_URL".into()))?;
        Ok(repo.as_encoded_bytes().to_vec())
    }
}
