//! Reads commits from git and from the index, and caches the results. It is independent of the advisory.

use std::{cell::RefCell, rc::Rc};

use bstr::ByteSlice;
use foldhash::HashMap;
use patchsleuth_check::is_program;
use patchsleuth_domain::{
    CommitId, PathKind,
    mention::{self, Mention},
    shorten,
};
use patchsleuth_history::{Change, Objects};
use patchsleuth_index::{CommitSet, Field, Flag, Generation, Graph, Key, Ordinal, terms};

use crate::{
    change::CodeChange,
    trees::{CommitTree, MAX_FILE_BYTES},
};

pub const MAX_LISTED_FILES: usize = 1000;
const MAX_READ_FILES: usize = 24;
const MAX_SUBJECT: usize = 300;
/// A ticket that more commits mention is an umbrella issue, and a message that mentions more tickets is a summary.
const MAX_TICKET_COMMITS: usize = 16;
const MAX_TICKETS: usize = 4;

/// The ancestors and descendants of one commit.
pub(crate) struct Lineage {
    pub earlier: CommitSet,
    pub later: CommitSet,
}

impl Lineage {
    pub fn contains(&self, commit: Ordinal) -> bool {
        self.earlier.contains(commit) || self.later.contains(commit)
    }
}

pub struct CommitReader<'a> {
    pub generation: &'a Generation,
    pub graph: &'a Graph,
    pub objects: RefCell<Objects>,
    changes: RefCell<HashMap<Ordinal, Rc<CodeChange>>>,
    lineages: RefCell<HashMap<Ordinal, Rc<Lineage>>>,
}

impl<'a> CommitReader<'a> {
    pub fn new(generation: &'a Generation, objects: Objects) -> Self {
        let (changes, lineages) = Default::default();
        Self { generation, graph: generation.graph(), objects: RefCell::new(objects), changes, lineages }
    }

    /// Returns the commits that have the key. Errors give an empty list, because an unreadable index has already failed
    /// the ranking.
    pub fn lookup(&self, key: Key<'_>) -> Vec<Ordinal> {
        self.generation.lookup(key).unwrap_or_default()
    }

    pub fn citing(&self, commit: Ordinal) -> Vec<Ordinal> {
        self.lookup(Key::InMessage(&Mention::Commit(self.graph.id(commit).to_string())))
    }

    /// Returns each ticket that the commit's message mentions, with all commits that mention it.
    pub fn tickets(&self, commit: Ordinal) -> Vec<(String, Vec<Ordinal>)> {
        let mentions = mention::in_text(self.message(commit).as_bytes());
        let tickets: Vec<_> =
            mentions.iter().filter_map(|mention| self.ticket(mention)).take(MAX_TICKETS + 1).collect();
        if tickets.len() > MAX_TICKETS { Vec::new() } else { tickets }
    }

    pub fn ticket(&self, mention: &Mention) -> Option<(String, Vec<Ordinal>)> {
        let Mention::Ticket(ticket) = mention else { return None };
        let commits = self.lookup(Key::InMessage(mention));
        (commits.len() <= MAX_TICKET_COMMITS).then(|| (ticket.clone(), commits))
    }

    pub fn message(&self, commit: Ordinal) -> String {
        self.objects
            .borrow_mut()
            .commit(self.graph.id(commit))
            .map(|read| read.message().into_owned())
            .unwrap_or_default()
    }

    pub fn subject(&self, commit: Ordinal) -> String {
        self.objects
            .borrow_mut()
            .commit(self.graph.id(commit))
            .map(|read| shorten(&read.subject(), MAX_SUBJECT))
            .unwrap_or_default()
    }

    pub fn short(&self, commit: Ordinal) -> String {
        self.graph.id(commit).short()
    }

    /// Returns the files that the commit changes against its first parent, or an empty list if it cannot be read.
    pub fn files(&self, commit: Ordinal) -> Vec<Change> {
        let objects = &mut *self.objects.borrow_mut();
        objects
            .commit(self.graph.id(commit))
            .and_then(|read| objects.changes_of(&read, MAX_LISTED_FILES))
            .unwrap_or_default()
    }

    pub fn change(&self, commit: Ordinal) -> Rc<CodeChange> {
        let read = || {
            let files = self.files(commit).into_iter().filter(|file| is_program(&file.path));
            let patches = files.take(MAX_READ_FILES).map(|file| self.objects.borrow_mut().patch(file, MAX_FILE_BYTES));
            Rc::new(CodeChange::of(patches.collect()))
        };
        self.changes.borrow_mut().entry(commit).or_insert_with(read).clone()
    }

    /// Whether the commit may change code, judged from the index alone. It is false for merges.
    pub fn may_change_code(&self, commit: Ordinal) -> bool {
        let facts = self.generation.facts(commit);
        (facts.added > 0 || facts.removed > 0) && !facts.has(Flag::Cosmetic)
    }

    /// Whether the commit changes code and is small enough to be a fix, and so is worth reading.
    pub fn is_focused(&self, commit: Ordinal) -> bool {
        self.may_change_code(commit)
            && usize::from(self.generation.facts(commit).files_of(PathKind::Source)) <= MAX_READ_FILES
    }

    pub fn lineage(&self, commit: Ordinal) -> Rc<Lineage> {
        let trace =
            || Rc::new(Lineage { earlier: self.graph.ancestors([commit]), later: self.graph.descendants([commit]) });
        self.lineages.borrow_mut().entry(commit).or_insert_with(trace).clone()
    }

    /// Returns the days between two commits, negative if `to` is the earlier.
    pub fn days(&self, from: Ordinal, to: Ordinal) -> i64 {
        (i64::from(self.graph.times()[to as usize]) - i64::from(self.graph.times()[from as usize])) / 86_400
    }

    pub fn tree(&self, commit: Ordinal) -> CommitTree<'_> {
        self.tree_of(self.graph.id(commit))
    }

    pub fn tree_of(&self, commit: CommitId) -> CommitTree<'_> {
        CommitTree::of(&self.objects, commit)
    }

    /// Whether the commit writes new code, rather than moving or rewriting old code.
    pub fn is_addition(&self, commit: Ordinal) -> bool {
        let facts = self.generation.facts(commit);
        facts.removed <= 2 + facts.added / 20 && !facts.has(Flag::Capped) && !facts.has(Flag::Incomplete)
    }

    /// The commits that add a line of code with this identifier.
    pub fn adding(&self, identifier: &[u8]) -> Vec<Ordinal> {
        self.generation.having(&[Field::Added], terms::whole(&identifier.to_str_lossy())).unwrap_or_default()
    }

    pub fn share_subject(&self, a: Ordinal, b: Ordinal) -> bool {
        let subject = self.generation.facts(a).subject;
        subject != 0 && subject == self.generation.facts(b).subject
    }
}
