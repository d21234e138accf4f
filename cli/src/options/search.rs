//! The options that control the search for a fix.

use clap::Args;
use patchsleuth_domain::{Advisory, Profile};
use patchsleuth_wire::{Wire, pb};

use crate::options::{advisory::AS_IT_IS, agent::AgentArgs};

/// The search options that do not depend on the advisory or the repository.
#[derive(Args, Clone)]
pub struct FindOptions {
    /// How many candidates to list
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub top: u32,
    /// The ranking method: "default", or "paper" for the published PatchHolmes pipeline
    #[arg(long, default_value = "default")]
    pub profile: Profile,
    #[command(flatten)]
    pub agent: AgentArgs,
    /// Search without embeddings, even if an embedder is configured
    #[arg(long)]
    no_dense: bool,
}

impl FindOptions {
    pub fn request(&self, repository: Vec<u8>, advisory: Advisory) -> pb::FindRequest {
        pb::FindRequest {
            repository,
            advisory: advisory.encode(),
            profile: self.profile.encode(),
            top: self.top,
            agent: self.agent.options().encode(),
            no_dense: self.no_dense,
            input: AS_IT_IS,
            ..Default::default()
        }
    }
}
