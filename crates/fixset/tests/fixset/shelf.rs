//! A small project with a flaw, and helpers that query it.

use patchsleuth_domain::{
    Advisory, Affected, Check, CheckOutcome, CommitId, Event, EventKind, FixSet, Range, RangeKind, Sought, Target,
};
use patchsleuth_fixset::{FixContext, Memory};
use patchsleuth_history::Repository;
use patchsleuth_index::Home;
use patchsleuth_testkit::Project;

pub const PATH: &str = "src/pages.py";
pub const GUARD: &str =
    "    if not (root / name).resolve().is_relative_to(root):\n        raise ValueError(\"outside the root\")\n";
pub const READ: &str = "    return (root / name).read_bytes()\n";
pub const WRITE: &str = "    return (root / name).write_bytes(data)\n";

pub struct Shelf {
    pub project: Project,
    pub advisory: Advisory,
}

impl Shelf {
    /// v0.9.0 has neither function; v1.0.0 and v1.1.0 have both, unguarded.
    pub fn new() -> Self {
        let shelf = Self { project: Project::default(), advisory: Advisory::described("Path traversal") };
        let start = "def list_pages(root):\n    return sorted(root.iterdir())\n";
        shelf.project.commit("Start shelf", &[(PATH, start)]);
        shelf.project.release("0.9.0");
        let read = format!("def read_page(root, name):\n    note_access(name)\n{READ}");
        let write = format!("def write_page(root, name, data):\n    make_backup(name)\n{WRITE}");
        shelf.project.commit("Read and write pages", &[(PATH, &[start, &read, &write].join("\n\n"))]);
        for (area, version) in [("badge", "1.0.0"), ("queue", "1.1.0")] {
            shelf.project.chores(area);
            shelf.project.release(version);
        }
        shelf.stating("0", "1.2.0")
    }

    pub fn stating(mut self, introduced: &str, fixed: &str) -> Self {
        let events = [(EventKind::Introduced, introduced), (EventKind::Fixed, fixed)];
        let events = events.map(|(kind, value)| Event { kind, value: value.into() }).to_vec();
        let ranges = vec![Range { kind: RangeKind::Ecosystem, repo: None, events }];
        self.advisory.affected = vec![Affected { ranges, ..Affected::default() }];
        self
    }

    pub fn edit(&self, message: &str, old: &str, new: &str) -> CommitId {
        let text = std::fs::read_to_string(self.project.path().join(PATH)).unwrap();
        assert!(text.contains(old));
        self.project.commit(message, &[(PATH, &text.replacen(old, new, 1))])
    }

    pub fn guard(&self, message: &str, line: &str) -> CommitId {
        self.edit(message, line, &[GUARD, line].concat())
    }

    pub fn fix(&self) -> CommitId {
        self.guard("Keep page paths inside the root", READ)
    }

    pub fn branch(&self, name: &str, start: &str) {
        self.project.git(&["switch", "--quiet", "--create", name, start]);
    }

    pub fn ask<T>(&self, question: impl FnOnce(FixContext) -> T) -> T {
        let repository = Repository::open(&self.project.path()).unwrap();
        let store = Home::new(self.project.scratch().join("home")).store(&repository.id());
        let generation = store.update(&repository, &|_, _| true).unwrap();
        question(FixContext::new(&generation, repository.objects(), &self.advisory, &Memory::default()))
    }

    pub fn expand(&self, pick: CommitId) -> (FixSet, Vec<String>) {
        let (set, warnings) = self.ask(|context| patchsleuth_fixset::expand(&context, &[pick]).unwrap());
        (set, warnings.into_iter().map(|warning| warning.code).collect())
    }

    pub fn check(&self, commits: &[CommitId], at: &str) -> Check {
        self.check_for(&given(commits), at)
    }

    pub fn check_for(&self, sought: &Sought, at: &str) -> Check {
        match self.ask(|context| patchsleuth_fixset::check(&context, sought, &Target::Revision(at.into()))).unwrap() {
            CheckOutcome::Answered(check) => *check,
            needs => panic!("{needs:?}"),
        }
    }

    pub fn statuses<const N: usize>(&self, fix: CommitId, targets: [&str; N]) -> [&'static str; N] {
        targets.map(|at| self.check(&[fix], at).status.as_str())
    }
}

pub fn given(commits: &[CommitId]) -> Sought {
    Sought { commits: commits.into(), given: true, ..Sought::default() }
}

pub fn roles(set: &FixSet) -> Vec<(CommitId, &str)> {
    set.members.iter().map(|member| (member.commit, member.role.as_str())).collect()
}
