//! Turns errors into one line on stderr and an exit status.

use std::{io::Write, process::ExitCode};

use patchsleuth_assembly::AssemblyError;
use patchsleuth_domain::{Invalid, printable, shorten};
use patchsleuth_wire::Reason;
use tonic::{Code, Status};

#[derive(Debug)]
pub enum Failure {
    /// Exit 1: a `--fail-on` condition was met.
    Gate(String),
    /// Exit 2: the user can correct the input.
    BadInput(String),
    /// Exit 3: an internal error, or a service that failed.
    Fault(String),
}

impl Failure {
    /// Converts clap's error to one line. For `--help` and `--version`, prints the text and exits instead.
    pub fn of_arguments(error: clap::Error) -> Self {
        if !error.use_stderr() || error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit();
        }
        let text = error.render().to_string();
        let lines =
            text.lines().map(str::trim).take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        Self::BadInput(
            lines
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join(" ")
                .trim_start_matches("error: ")
                .to_owned(),
        )
    }

    pub fn line(&self) -> String {
        let (Self::Gate(cause) | Self::BadInput(cause) | Self::Fault(cause)) = self;
        printable(&shorten(cause, 1000))
    }

    pub fn report(self) -> ExitCode {
        let _ = writeln!(std::io::stderr(), "error: {}", self.line());
        ExitCode::from(match self {
            Self::Gate(_) => 1,
            Self::BadInput(_) => 2,
            Self::Fault(_) => 3,
        })
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::BadInput(invalid.0)
    }
}

impl From<patchsleuth_sources::Error> for Failure {
    fn from(error: patchsleuth_sources::Error) -> Self {
        patchsleuth_gateway::source_status(error).into()
    }
}

impl From<AssemblyError> for Failure {
    fn from(error: AssemblyError) -> Self {
        Self::BadInput(match error {
            AssemblyError::Sources(error) => return error.into(),
            AssemblyError::Stopped(_) => return Self::Fault(error.to_string()),
            AssemblyError::Invalid(cause) => cause,
            AssemblyError::NoShards => "name the shards with --shards URL, or with --indexer and --retriever".into(),
            AssemblyError::TokensWithoutGateway => {
                "--tokens is for a gateway; guard the other services with --client-ca".into()
            }
            AssemblyError::Unauthenticated(_) => {
                format!("{error}; pass --tokens or --client-ca, or --allow-unauthenticated if that is meant")
            }
        })
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let cause = if status.message().is_empty() { status.code().description() } else { status.message() };
        let cause = match Reason::of(&status).and_then(hint) {
            Some(hint) => format!("{cause}; {hint}"),
            None => cause.to_owned(),
        };
        match status.code() {
            Code::InvalidArgument
            | Code::NotFound
            | Code::FailedPrecondition
            | Code::OutOfRange
            | Code::PermissionDenied
            | Code::Unauthenticated => Self::BadInput(cause),
            _ => Self::Fault(cause),
        }
    }
}

/// Returns the command-line remedy for an error. The services name no flags.
fn hint(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::NoAdvisory => "name one, or give its text with --description",
        Reason::SeveralAdvisories => "give it to `patchsleuth scan`, or pick one with --select",
        Reason::NoRepository => "name it with --repo PATH_OR_URL",
        Reason::NotCloned => "see --offline and PATCHSLEUTH_OFFLINE",
        Reason::NoFix => "name one with --fix",
        Reason::NoModel => "give --model NAME and --model-url URL where the services run",
        Reason::NoEmbedder => "start it with --embedder",
        Reason::CommandsDisabled => "its operator can pass --allow-commands",
        Reason::NoSandbox => "--no-sandbox runs a --test without one",
        Reason::SandboxRequired => "leave --no-sandbox out",
        Reason::TokenMissing => "set PATCHSLEUTH_TOKEN",
        Reason::RepositoryNotAllowed => "see `serve --allow`",
        Reason::VexAsInput => "give it with --vex",
        _ => return None,
    })
}
