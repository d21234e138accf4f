//! The one binary: arguments in, text out. Every command goes through the gateway, in this process or on a server.

mod advisory_input;
mod agent_input;
mod checkpoint;
mod client;
mod commands;
mod config;
mod confirmed;
mod dense_settings;
mod export;
mod failure;
mod folder;
mod inquiry;
mod investigation_input;
mod mcp;
mod model_settings;
mod offline;
mod sandbox_settings;
mod settings;
mod team;
mod tls;
mod tree;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::{commands::Command, config::Configured, failure::Failure, settings::Settings};

/// Indexing frees and allocates file-sized buffers on every core, which the system allocator returns to the kernel
/// each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds the commit that fixed a security advisory, its backports, and the releases that have it.
#[derive(Parser)]
#[command(
    name = "patchsleuth",
    version,
    after_help = "Exit status: 0 it ran, 1 a --fail-on gate, 2 bad input, 3 a fault."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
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

fn run() -> Result<(), Failure> {
    let configured = config::named_file().map(|file| Configured::read(&file, &Cli::command()));
    let configured = configured.transpose()?.unwrap_or_default();
    for (name, value) in configured.variables.iter().filter(|(name, _)| std::env::var_os(name).is_none()) {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var(name, value) };
    }
    let matches = configured.with_lists(Cli::command()).try_get_matches();
    let mut cli = matches.and_then(|matches| Cli::from_arg_matches(&matches)).map_err(Failure::of_arguments)?;
    // Whoever types `repair --test` is the one who could allow it.
    cli.settings.sandbox.allow_commands |= cli.command.runs_commands();
    // Worker threads take time to start, and one request does its work on blocking threads anyway.
    // Only they can cancel a test while the runtime shuts down, though.
    let mut runtime = if cli.command.is_long_running() || cli.settings.sandbox.allow_commands {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build().map_err(|error| Failure::Fault(format!("cannot start: {error}")))?;
    let outcome = runtime.block_on(cli.command.run(&cli.settings));
    if cli.settings.sandbox.allow_commands {
        // A test that still runs must be killed, and its scratch copy removed.
        runtime.shutdown_timeout(std::time::Duration::from_secs(5));
    } else {
        runtime.shutdown_background();
    }
    outcome
}
