//! The sandbox of one investigation, and its cache of builds.
//!
//! A build is cached as it was before any probe ran, and is reused only for identical sources. So nothing that a probe
//! or another patch did can affect a later row.

use std::sync::{Arc, Mutex};

use patchsleuth_sandbox::{CommandResult, Sandbox, Scratch};

use crate::tree::Files;

pub(crate) struct Workshop {
    pub sandbox: Arc<Sandbox>,
    /// The builds of the unpatched tree and of the latest patch.
    builds: Mutex<[Option<Build>; 2]>,
}

struct Build {
    changes: Files,
    command: String,
    outcome: CommandResult,
    copy: Scratch,
}

impl Workshop {
    pub fn new(sandbox: &Arc<Sandbox>) -> Arc<Self> {
        Arc::new(Self { sandbox: sandbox.clone(), builds: Mutex::default() })
    }

    /// Returns a copy of the cached build, blocking while it copies. `None` if there is none, or copying fails.
    pub fn built(&self, changes: &Files, command: &str) -> Option<(Scratch, CommandResult)> {
        let mut builds = self.builds.lock().unwrap();
        let build = builds.iter_mut().flatten().find(|build| build.changes == *changes && build.command == command)?;
        Some((build.copy.duplicate().ok()?, build.outcome.clone()))
    }

    /// Caches a copy of a build, blocking while it copies.
    pub fn keep(&self, changes: &Files, command: &str, outcome: &CommandResult, copy: &mut Scratch) {
        let build = |copy| Build { changes: changes.clone(), command: command.into(), outcome: outcome.clone(), copy };
        self.builds.lock().unwrap()[usize::from(!changes.is_empty())] = copy.duplicate().ok().map(build);
    }
}
