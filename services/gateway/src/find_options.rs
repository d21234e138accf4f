//! The validated options of a `find`.

use patchsleuth_domain::{AgentOptions, Profile};
use patchsleuth_wire::{decode, pb};
use tonic::Status;

const DEFAULT_TOP: u32 = 10;
const MAX_TOP: u32 = 1000;

/// The search options that do not depend on the advisory or the repository.
#[derive(Debug, Clone)]
pub(crate) struct FindOptions {
    pub profile: Profile,
    pub top: u32,
    /// Hashes or refs that the caller names as the fix.
    pub fixes: Vec<String>,
    /// Hashes that were confirmed earlier as the fix.
    pub confirmed: Vec<String>,
    pub agent: AgentOptions,
    pub no_dense: bool,
    pub no_decisions: bool,
}

impl Default for FindOptions {
    fn default() -> Self {
        Self {
            profile: Profile::Default,
            top: DEFAULT_TOP,
            fixes: Vec::new(),
            confirmed: Vec::new(),
            agent: AgentOptions::default(),
            no_dense: false,
            no_decisions: false,
        }
    }
}

impl FindOptions {
    pub fn read(request: &pb::FindRequest) -> Result<Self, Status> {
        if request.top > MAX_TOP {
            return Err(Status::invalid_argument(format!("at most {MAX_TOP} candidates can be asked for")));
        }
        Ok(Self {
            profile: decode(request.profile)?,
            top: if request.top == 0 { DEFAULT_TOP } else { request.top },
            fixes: request.fixes.clone(),
            confirmed: request.confirmed.clone(),
            agent: decode(request.agent.clone().unwrap_or_default())?,
            no_dense: request.no_dense,
            no_decisions: request.no_decisions,
        })
    }
}
