//! The one binary: arguments in, text out. Every command goes through the gateway, in this process or on a server.

mod client;
mod commands;
mod failure;
mod files;
mod inquiry;
mod mcp;
mod options;
mod settings;
mod team;
mod tree;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::{
    commands::Command,
    failure::Failure,
    settings::{Settings, placement},
};

/// Indexing frees and allocates file-sized buffers on every core, which the system allocator returns to the kernel
/// each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds the commit that fixed a security advisory, its backports, and the releases that have it.
#[derive(Parser)]
#[command(
    name = "patchsleuth",
    version,
    after_help = "Exit status: 0 success, 1 a --fail-on condition was met, 2 bad input, 3 an internal or service error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

impl Cli {
    fn parser() -> clap::Command {
        placement::for_parsing(Self::command())
    }

    /// The commands as man pages and completions show them.
    fn documented() -> clap::Command {
        placement::for_documentation(Self::command())
    }
}

fn main() -> ExitCode {
    // A panic is a fault like any other: one line, and exit 3.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        Failure::Fault(format!("a bug at {place}: {}", panic.payload_as_str().unwrap_or_default())).report();
    }));
    match std::panic::catch_unwind(run) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(failure)) => failure.report(),
        Err(_) => ExitCode::from(3),
    }
}

fn parse_arguments() -> Result<(Command, Settings), Failure> {
    let mut matches = Cli::parser().try_get_matches().map_err(Failure::of_arguments)?;
    if let Some(file) = settings::file::named_in(&matches) {
        matches = settings::file::apply(&file, Cli::parser())?.try_get_matches().map_err(Failure::of_arguments)?;
    }
    let cli = Cli::from_arg_matches(&matches).map_err(Failure::of_arguments)?;
    Ok((cli.command, Settings::from_arg_matches(&matches).map_err(Failure::of_arguments)?))
}

fn run() -> Result<(), Failure> {
    let (command, mut settings) = parse_arguments()?;
    // A user who runs `repair` supplies the test command, and so needs no further permission.
    settings.sandbox.allow_commands |= command.runs_commands();
    // Worker threads take time to start, and a single request does its work on blocking threads anyway. But only a
    // multi-threaded runtime can cancel a test command while it shuts down.
    let mut runtime = if command.is_long_running() || settings.sandbox.allow_commands {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build().map_err(|error| Failure::Fault(format!("cannot start: {error}")))?;
    let outcome = runtime.block_on(command.run(&settings));
    if settings.sandbox.allow_commands {
        // A test that still runs must be killed, and its scratch copy removed.
        runtime.shutdown_timeout(std::time::Duration::from_secs(5));
    } else {
        runtime.shutdown_background();
    }
    outcome
}
