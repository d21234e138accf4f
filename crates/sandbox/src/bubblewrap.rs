//! Builds the bubblewrap command line. A command sees the system's programs, its own tree, and nothing else.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Error, Policy, Scratch};

const TREE: &str = "/scratch";
const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// The entries of `/etc` that programs need to start. The rest is hidden, since it holds keys and registry tokens.
const SETTINGS: &[&str] = &["alternatives", "ld.so.cache", "passwd", "group", "mime.types", "protocols", "services"];
/// Debian keeps part of each of these runtimes under `/etc`, in a folder whose name holds a version.
const RUNTIME_SETTINGS: &[&str] = &["java-", "php"];

pub fn find() -> Result<PathBuf, Error> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&search).filter(|folder| folder.is_absolute()).map(|at| at.join("bwrap"));
    places.find(|place| place.is_file()).ok_or_else(|| Error::Unavailable("bubblewrap (bwrap) is not installed".into()))
}

/// Returns a command that starts `/bin/sh` in the sandbox. The caller adds the shell's arguments.
pub fn shell(program: &Path, scratch: &Scratch, policy: &Policy) -> Command {
    let mut command = Command::new(program);
    command.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
    command.args(["--die-with-parent", "--new-session", "--hostname", "localhost"]);
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    for folder in ["/tmp", "/dev/shm"] {
        // A tmpfs uses memory that is charged to no process, so it needs its own limit.
        command.args(["--size", &(policy.limits.memory / 4).max(1).to_string(), "--tmpfs", folder]);
    }
    for path in SYSTEM.iter().map(PathBuf::from).chain(settings()).chain(policy.mounts.iter().cloned()) {
        command.arg("--ro-bind-try").args([&path, &path]);
    }
    command.arg("--ro-bind").arg(scratch.hosts()).arg("/etc/hosts");
    command.arg("--bind").arg(scratch.tree()).args([TREE, "--chdir", TREE]);
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "/bin/sh"]);
    command
}

fn settings() -> impl Iterator<Item = PathBuf> {
    let wanted = |name: &str| SETTINGS.contains(&name) || RUNTIME_SETTINGS.iter().any(|start| name.starts_with(start));
    let entries = std::fs::read_dir("/etc").into_iter().flatten().flatten();
    entries.filter(move |entry| entry.file_name().to_str().is_some_and(wanted)).map(|entry| entry.path())
}
