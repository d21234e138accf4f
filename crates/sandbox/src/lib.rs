//! Runs untrusted commands: on a [`Scratch`] copy of a tree, in bubblewrap, within [`Limits`]. Every call blocks. One
//! [`Sandbox`] can run many commands at once, each on its own copy.

mod bubblewrap;
mod limits;
mod scratch;
mod supervise;
mod usage;

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
};

pub use limits::{CommandResult, Limit, Limits, Termination};
pub use scratch::Scratch;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no sandbox to run commands in: {0}")]
    Unavailable(String),
    #[error("{} cannot be shown to commands: {cause}", folder.display())]
    Mount { folder: PathBuf, cause: String },
    #[error("{0:?} is not a safe path inside a tree")]
    UnsafePath(bstr::BString),
    #[error("the sandbox failed: {0}")]
    Io(#[from] io::Error),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Isolation {
    #[default]
    Bubblewrap,
    /// Applies the limits, the scratch copy and a clean environment, but commands can reach the user's files and
    /// network.
    Unconfined,
}

/// What the owner of the machine allows. None of it may come from a request.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub isolation: Isolation,
    pub limits: Limits,
    /// Folders that commands may read besides the system's, such as a toolchain. Their `bin` folders are on `PATH`.
    pub mounts: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Sandbox {
    policy: Policy,
    bubblewrap: Option<PathBuf>,
}

impl Sandbox {
    /// Fails if the isolation does not work on this machine, so that a broken sandbox is never mistaken for a failing
    /// command.
    pub fn new(mut policy: Policy) -> Result<Self, Error> {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        policy.mounts =
            policy.mounts.iter().map(|folder| mountable(folder, home.as_deref())).collect::<Result<_, _>>()?;
        if policy.isolation == Isolation::Unconfined {
            return Ok(Self { policy, bubblewrap: None });
        }
        let sandbox = Self { policy, bubblewrap: Some(bubblewrap::find()?) };
        let trial = supervise::run(sandbox.command(&Scratch::new()?, "true"), None, &Limits::default(), &|| false)?;
        if trial.ending != Termination::Exited(0) {
            let cause = String::from_utf8_lossy(&trial.output).lines().next().unwrap_or_default().to_owned();
            return Err(Error::Unavailable(format!("bubblewrap 0.8 or later must be able to start ({cause})")));
        }
        Ok(sandbox)
    }

    pub fn isolation(&self) -> Isolation {
        self.policy.isolation
    }

    /// Runs a shell command in the root of the tree, until it exits, exceeds a limit, or `cancelled` returns true.
    pub fn run(&self, scratch: &Scratch, script: &str, cancelled: &dyn Fn() -> bool) -> Result<CommandResult, Error> {
        Ok(supervise::run(self.command(scratch, script), Some(scratch.folder()), &self.policy.limits, cancelled)?)
    }

    fn command(&self, scratch: &Scratch, script: &str) -> Command {
        let mut search = std::ffi::OsString::new();
        for folder in &self.policy.mounts {
            search.push(folder.join("bin"));
            search.push(":");
        }
        search.push("/usr/local/bin:/usr/bin:/bin");
        let (mut command, temporary) = match &self.bubblewrap {
            Some(program) => (bubblewrap::shell(program, scratch, &self.policy), "/tmp".into()),
            None => (Command::new("/bin/sh"), scratch.temporary()),
        };
        // Bubblewrap itself gets the clean environment, because a command can read the environment of process 1.
        command
            .env_clear()
            .env("PATH", search)
            .env("HOME", &temporary)
            .env("TMPDIR", &temporary)
            .env("LANG", "C.UTF-8");
        command.envs(self.policy.variables.iter().cloned()).current_dir(scratch.tree()).args(["-c", "--", script]);
        command
    }
}

fn mountable(folder: &Path, home: Option<&Path>) -> Result<PathBuf, Error> {
    let refuse = |cause: String| Error::Mount { folder: folder.into(), cause };
    let real = folder.canonicalize().map_err(|error| refuse(error.to_string()))?;
    if home.is_some_and(|home| home.starts_with(&real)) {
        return Err(refuse("it holds the whole home folder; name the toolchain's own folder".into()));
    }
    Ok(std::path::absolute(folder)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_toolchain_may_be_mounted_but_not_the_home_around_it() {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        std::fs::create_dir_all(home.join("tools")).unwrap();
        assert_eq!(mountable(&home.join("tools"), Some(&home)).unwrap(), home.join("tools"));
        for folder in [&home, root.path(), &home.join("tools/.."), &home.join("absent")] {
            assert!(matches!(mountable(folder, Some(&home)), Err(Error::Mount { .. })), "{folder:?}");
        }
    }
}
