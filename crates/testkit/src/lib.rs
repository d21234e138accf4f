//! Builds small git repositories for tests, with git itself. Everything here panics on failure.

pub mod scripted_model;

use std::{
    cell::Cell,
    path::{Path, PathBuf},
    process::Command,
};

use patchsleuth_domain::CommitId;

const DAY: i64 = 86_400;
/// 2023-01-01.
const START: i64 = 1_672_531_200;

/// The description of the flaw that is fixed in [`Project::with_fix`].
pub const DESCRIPTION: &str = "In shelf before 1.2.0, the read_page function in src/pages.py joins a page name to the \
    root directory unchecked, so a name with '../' reads other files (path traversal).";

/// A work tree on the branch `main`, in a scratch folder. Each git command runs a day after the last.
pub struct Project {
    scratch: tempfile::TempDir,
    clock: Cell<i64>,
}

impl Default for Project {
    fn default() -> Self {
        let project = Self { scratch: tempfile::tempdir().expect("a scratch folder"), clock: Cell::new(START) };
        std::fs::create_dir(project.path()).expect("a folder for the repository");
        project.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
        project
    }
}

impl Project {
    /// Three releases, with the fix for [`DESCRIPTION`] between v1.1.0 and v1.2.0. Returns the fix too.
    pub fn with_fix() -> (Self, CommitId) {
        let project = Self::default();
        let pages = |guard: &str| {
            format!("import os\n\n\ndef read_page(root, name):\n{guard}    return (root / name).read_bytes()\n")
        };
        project.commit("Start shelf", &[("src/pages.py", &pages("")), ("README.md", "# shelf\n")]);
        project.release("1.0.0");
        project.chores("badge");
        project.release("1.1.0");
        project.chores("ledger");
        let guard = "    if not (root / name).resolve().is_relative_to(root):\n        raise ValueError(\"outside the root\")\n";
        let fix = project.commit("Keep page paths inside the root directory", &[("src/pages.py", &pages(guard))]);
        project.commit("Describe read_page in the manual", &[("docs/pages.md", "See read_page.\n")]);
        project.chores("queue");
        project.release("1.2.0");
        project.chores("roster");
        (project, fix)
    }

    pub fn path(&self) -> PathBuf {
        self.scratch().join("repo")
    }

    /// A folder beside the repository, for homes, clones and input files.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Sets the Unix time of the next git command.
    pub fn set_clock(&self, time: i64) {
        self.clock.set(time);
    }

    /// Runs git in the work tree, whatever the user's settings are, and returns its trimmed output.
    pub fn git(&self, arguments: &[&str]) -> String {
        let date = format!("{} +0000", self.clock.replace(self.clock.get() + DAY));
        let mut command = Command::new("git");
        command
            .current_dir(self.path())
            .args(arguments)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ALLOW_PROTOCOL", "file")]);
        for role in ["AUTHOR", "COMMITTER"] {
            for (part, value) in [("NAME", "Test"), ("EMAIL", "test@example.invalid"), ("DATE", &date)] {
                command.env(format!("GIT_{role}_{part}"), value);
            }
        }
        let output = command.output().expect("git is installed");
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Writes the files and commits everything in the work tree.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> CommitId {
        for (path, content) in files {
            let path = self.path().join(path);
            std::fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a folder for the file");
            std::fs::write(path, content).expect("the file is written");
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.resolve("HEAD")
    }

    pub fn resolve(&self, revision: &str) -> CommitId {
        self.git(&["rev-parse", &format!("{revision}^{{commit}}")]).parse().expect("a full hash")
    }

    /// Commits a version file and tags it `vVERSION`.
    pub fn release(&self, version: &str) -> CommitId {
        let commit = self.commit(&format!("Release {version}"), &[("VERSION", version)]);
        self.git(&["tag", "--annotate", "--message", version, &format!("v{version}")]);
        commit
    }

    /// A few everyday commits about one area.
    pub fn chores(&self, area: &str) {
        let path = format!("src/{area}.py");
        for (subject, factor) in [("Add", 2), ("Retune", 3), ("Speed up", 5)] {
            let code = format!("def count_{area}(items):\n    return len(items) * {factor}\n");
            self.commit(&format!("{subject} the {area} counter"), &[(&path, &code)]);
        }
    }
}
