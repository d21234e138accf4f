//! Turns errors into one line on stderr and an exit status.

use std::{io::Write, process::ExitCode};

use patchsleuth_domain::{Invalid, printable, shorten};
use patchsleuth_wire::Reason;
use tonic::{Code, Status};

#[derive(Debug)]
pub enum Failure {
    /// Exit 1: a gate that the user asked for.
    Gate(String),
    /// Exit 2: the user can put it right.
    BadInput(String),
    /// Exit 3.
    Fault(String),
}

impl Failure {
    /// Help and the version are printed in full, and end the process.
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

/// What to do about it on the command line. The services name no flags.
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
