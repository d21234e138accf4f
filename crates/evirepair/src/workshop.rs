//! The sandbox of one investigation, and the builds that it keeps.
//!
//! A build is kept as it stood before any probe ran, and serves only the very same sources. So nothing that a probe or
//! another patch did can reach a later row.

use std::sync::{Arc, Mutex};

use patchsleuth_sandbox::{Outcome, Sandbox, Scratch};

use crate::tree::Files;

pub(crate) struct Workshop {
    pub sandbox: Arc<Sandbox>,
    /// Of the unpatched tree, and of the latest patch.
    builds: Mutex<[Option<Build>; 2]>,
}

struct Build {
    changes: Files,
    command: String,
    outcome: Outcome,
    copy: Scratch,
}

impl Workshop {
    pub fn new(sandbox: &Arc<Sandbox>) -> Arc<Self> {
        Arc::new(Self { sandbox: sandbox.clone(), builds: Mutex::default() })
    }

    /// Blocks while it copies. `None` if there is no such build, or it cannot be copied.
    pub fn built(&self, changes: &Files, command: &str) -> Option<(Scratch, Outcome)> {
        let mut builds = self.builds.lock().unwrap();
        let build = builds.iter_mut().flatten().find(|build| build.changes == *changes && build.command == command)?;
        Some((build.copy.duplicate().ok()?, build.outcome.clone()))
    }

    /// Blocks while it copies.
    pub fn keep(&self, changes: &Files, command: &str, outcome: &Outcome, copy: &mut Scratch) {
        let build = |copy| Build { changes: changes.clone(), command: command.into(), outcome: outcome.clone(), copy };
        self.builds.lock().unwrap()[usize::from(!changes.is_empty())] = copy.duplicate().ok().map(build);
    }
}
