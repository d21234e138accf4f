//! `error.proto`: the reason of an error, which travels as `google.rpc.ErrorInfo` (AIP-193).

use std::collections::HashMap;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

pub use crate::pb::ErrorReason as Reason;

const DOMAIN: &str = "patchsleuth";
const PREFIX: &str = "ERROR_REASON_";

impl Reason {
    /// The message must name no flag. The command line adds its own hints.
    pub fn error(self, message: impl Into<String>) -> Status {
        with_reason(&Status::new(self.code(), message), &self.as_str_name()[PREFIX.len()..])
    }

    pub fn of(status: &Status) -> Option<Self> {
        let info = status.get_details_error_info().filter(|info| info.domain == DOMAIN)?;
        Self::from_str_name(&format!("{PREFIX}{}", info.reason))
    }

    pub fn no_model() -> Status {
        Self::NoModel.error("no model is set up")
    }

    fn code(self) -> Code {
        match self {
            Self::Unspecified => Code::Unknown,
            Self::NoAdvisory
            | Self::UnknownAdvisory
            | Self::UnreadableAdvisory
            | Self::SeveralAdvisories
            | Self::NoRepository
            | Self::VexAsInput => Code::InvalidArgument,
            Self::NotCloned
            | Self::NoFix
            | Self::NoModel
            | Self::NoEmbedder
            | Self::NoSandbox
            | Self::SandboxRequired
            | Self::ScanIncomplete => Code::FailedPrecondition,
            Self::TokenMissing => Code::Unauthenticated,
            Self::CommandsDisabled
            | Self::TokenLacksRepository
            | Self::TokenLacksRight
            | Self::RepositoryNotAllowed => Code::PermissionDenied,
            Self::ServerBusy | Self::RateLimited | Self::TooManyScans => Code::ResourceExhausted,
        }
    }
}

pub fn with_reason(status: &Status, reason: &str) -> Status {
    let details = ErrorDetails::with_error_info(reason, DOMAIN, HashMap::new());
    Status::with_error_details_and_metadata(status.code(), status.message(), details, status.metadata().clone())
}
