//! The limits and permissions of test commands.

use std::{path::PathBuf, time::Duration};

use clap::{Args, builder::BoolishValueParser, value_parser};
use patchsleuth_sandbox::{Isolation, Limits, Policy};

const MAX_MIB: u64 = 1 << 30;

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Sandbox options")]
pub struct SandboxArgs {
    /// Let clients run test commands on this machine
    #[arg(long, env = "PATCHSLEUTH_ALLOW_COMMANDS", value_parser = BoolishValueParser::new())]
    pub allow_commands: bool,
    /// Run test commands without bubblewrap, with access to your files and network
    #[arg(long)]
    no_sandbox: bool,
    /// A folder that commands may read, such as a toolchain. Its bin folder is added to PATH; may be repeated
    #[arg(long, env = "PATCHSLEUTH_SANDBOX_MOUNT", value_name = "FOLDER", value_delimiter = ',')]
    sandbox_mount: Vec<PathBuf>,
    /// An environment variable for commands, which inherit none; may be repeated
    #[arg(long, env = "PATCHSLEUTH_SANDBOX_ENV", value_name = "NAME=VALUE", value_parser = variable)]
    sandbox_env: Vec<(String, String)>,
    /// The time limit for a command [default: 600]
    #[arg(long, env = "PATCHSLEUTH_SANDBOX_TIME", value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=86_400))]
    sandbox_time: Option<u64>,
    /// The memory limit for a command [default: 4096]
    #[arg(long, env = "PATCHSLEUTH_SANDBOX_MEMORY", value_name = "MIB", value_parser = value_parser!(u64).range(1..=MAX_MIB))]
    sandbox_memory: Option<u64>,
    /// The limit on a command's output [default: 16]
    #[arg(long, env = "PATCHSLEUTH_SANDBOX_OUTPUT", value_name = "MIB", value_parser = value_parser!(u64).range(1..=1024))]
    sandbox_output: Option<u64>,
    /// The limit on what a command writes to disk [default: 8192]
    #[arg(long, env = "PATCHSLEUTH_SANDBOX_DISK", value_name = "MIB", value_parser = value_parser!(u64).range(1..=MAX_MIB))]
    sandbox_disk: Option<u64>,
    /// The limit on a command's concurrent processes [default: 512]
    #[arg(long, env = "PATCHSLEUTH_SANDBOX_PROCESSES", value_name = "N", value_parser = value_parser!(u16).range(4..))]
    sandbox_processes: Option<u16>,
}

impl SandboxArgs {
    /// Returns `None` if commands are not allowed.
    pub fn policy(&self) -> Option<Policy> {
        let usual = Limits::default();
        self.allow_commands.then(|| Policy {
            isolation: if self.no_sandbox { Isolation::Unconfined } else { Isolation::Bubblewrap },
            limits: Limits {
                time: self.sandbox_time.map_or(usual.time, Duration::from_secs),
                memory: self.sandbox_memory.map_or(usual.memory, |mib| mib << 20),
                output: self.sandbox_output.map_or(usual.output, |mib| (mib << 20) as usize),
                processes: self.sandbox_processes.map_or(usual.processes, usize::from),
                disk: self.sandbox_disk.map_or(usual.disk, |mib| mib << 20),
            },
            mounts: self.sandbox_mount.clone(),
            variables: self.sandbox_env.clone(),
        })
    }

    /// Whether any option other than `--allow-commands` is set.
    pub fn are_given(&self) -> bool {
        *self != Self { allow_commands: self.allow_commands, ..Self::default() }
    }
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
