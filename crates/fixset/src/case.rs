//! One advisory against one state of a repository, and the questions that every step asks of them.

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
    sync::Arc,
};

use foldhash::HashMap;
use patchsleuth_check::{PreparedFix, is_program};
use patchsleuth_domain::{
    Advisory, Check, CommitId, EventKind, FixSet, Invalid, PathKind, Role, Status, Version, Warning,
    mention::{self, Link, Mention},
    prose::Bound,
    shorten,
};
use patchsleuth_history::{Change, Objects};
use patchsleuth_index::{
    CommitSet, Flag, Generation, Graph, Key, Ordinal, Release, Releases, query::linked::linked_commits,
};

use crate::{
    Memory,
    change::CodeChange,
    fix::{Fix, MAX_GIVEN},
    trail::Trail,
    trees::MAX_FILE_BYTES,
};

const MAX_READ_FILES: usize = 24;
const MAX_SUBJECT: usize = 300;
const MAX_LINKS: usize = 32;
/// A ticket that more commits name is a theme, and a message that names more tickets is a summary.
const MAX_TICKET_COMMITS: usize = 16;
const MAX_TICKETS: usize = 4;

pub struct Case<'a> {
    pub(crate) generation: &'a Generation,
    pub(crate) graph: &'a Graph,
    pub(crate) advisory: &'a Advisory,
    pub(crate) releases: Releases<'a>,
    pub(crate) objects: RefCell<Objects>,
    pub(crate) memory: &'a Memory,
    pub(crate) prose: OnceCell<Vec<Bound>>,
    /// The prepared fixes that this case has used, by their keys on disk.
    pub(crate) used: RefCell<HashMap<String, Arc<PreparedFix>>>,
    /// A case is asked about one fix.
    pub(crate) trail: OnceCell<Trail>,
    pub(crate) prose_start: OnceCell<Option<Version>>,
    stated: RefCell<HashMap<String, Status>>,
    links: OnceCell<Vec<Ordinal>>,
    changes: RefCell<HashMap<Ordinal, Rc<CodeChange>>>,
    lineages: RefCell<HashMap<Ordinal, Rc<Lineage>>>,
    maintained: OnceCell<CommitSet>,
}

/// The commits before and after one commit.
pub(crate) struct Lineage {
    pub earlier: CommitSet,
    pub later: CommitSet,
}

impl Lineage {
    pub fn contains(&self, commit: Ordinal) -> bool {
        self.earlier.contains(commit) || self.later.contains(commit)
    }
}

impl Drop for Case<'_> {
    fn drop(&mut self) {
        self.store_prepared();
    }
}

impl<'a> Case<'a> {
    pub(crate) const MAX_LISTED_FILES: usize = 1000;

    pub fn new(generation: &'a Generation, objects: Objects, advisory: &'a Advisory, memory: &'a Memory) -> Self {
        let (graph, objects) = (generation.graph(), RefCell::new(objects));
        let releases = Releases::of(graph, advisory);
        Self {
            generation,
            graph,
            advisory,
            releases,
            objects,
            memory,
            prose: OnceCell::new(),
            used: RefCell::default(),
            trail: OnceCell::new(),
            prose_start: OnceCell::new(),
            stated: RefCell::default(),
            links: OnceCell::new(),
            changes: RefCell::default(),
            lineages: RefCell::default(),
            maintained: OnceCell::new(),
        }
    }

    /// The whole fix, and where the advisory disagrees with it. `commits` is the pick, then any others that the user
    /// named.
    pub fn expand(&self, commits: &[CommitId]) -> Result<(FixSet, Vec<Warning>), Invalid> {
        let fix = self.grow(commits)?;
        let (origin, by_name) = self.traced_origin(fix.primary().commit).unzip();
        let holders = self.holders(&fix);
        let set = FixSet {
            members: self.members(&fix),
            release_lines: self.release_lines(&fix, &holders, origin),
            functions: self.functions(&fix),
            introduced_by: origin.map(|commit| self.describe_origin(commit)),
        };
        let mut warnings = self.audit(&fix, &holders, origin);
        // Lines that were moved or rewritten may have had the flaw long before.
        let alone = fix.parts.len() == 1 && self.change(fix.primary().commit).files.len() == 1;
        let firm = origin.filter(|&origin| by_name == Some(true) || alone && self.is_addition(origin));
        warnings.extend(firm.and_then(|origin| self.early_start(origin)));
        Ok((set, warnings))
    }

    pub(crate) fn grow(&self, commits: &[CommitId]) -> Result<Fix, Invalid> {
        let find = |id: &CommitId| self.graph.find(*id).ok_or_else(|| Invalid(format!("{id} is on no branch or tag")));
        if commits.len() > MAX_GIVEN {
            return Err(Invalid(format!("a fix can have at most {MAX_GIVEN} commits")));
        }
        let commits = commits.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let (&pick, given) = commits.split_first().ok_or_else(|| Invalid("no commit was given".into()))?;
        let mut fix = self.with_reverts(self.original(self.inside_merge(pick)));
        if fix.primary().role != Role::Reverted {
            let named = self.named_commits(given);
            self.add_parts(&mut fix, &named);
            self.add_ports(&mut fix, &named);
        }
        Ok(fix)
    }

    /// A merge that brings in one change to the code stands for that change. Any other is taken whole.
    fn inside_merge(&self, commit: Ordinal) -> Ordinal {
        match self.commits_of_merge(commit)[..] {
            [only] => only,
            _ => commit,
        }
    }

    /// The commits that the advisory gives as fixes, and that are on a branch or tag.
    pub(crate) fn linked(&self) -> Vec<Ordinal> {
        let references = self.advisory.references.iter().filter(|reference| reference.kind != "INTRODUCED");
        let hashes = references.filter_map(|reference| match mention::change_link(&reference.url)? {
            Link::Commit(hex) => Some(hex),
            Link::PullRequest { .. } => None,
        });
        let hashes = hashes.chain(self.advisory.commits(EventKind::Fixed).into_iter().map(str::to_owned));
        let starts = self.advisory.commits(EventKind::Introduced);
        let is_start = |commit| starts.iter().any(|hex| hex.len() > 6 && self.graph.id(commit).starts_with(hex));
        let mut commits: Vec<_> =
            hashes.filter_map(|hex| self.graph.find_prefix(&hex)).filter(|&c| !is_start(c)).collect();
        commits.sort_unstable();
        commits.dedup();
        commits.truncate(MAX_LINKS);
        commits
    }

    /// Those, and what the advisory's pull requests and its text lead to.
    pub(crate) fn links(&self) -> &[Ordinal] {
        self.links.get_or_init(|| {
            let commits = linked_commits(self.generation, &mut self.objects.borrow_mut(), self.advisory);
            commits.unwrap_or_default()
        })
    }

    /// An index that cannot be read here failed the ranking before, so a failure only means no commits.
    pub(crate) fn lookup(&self, key: Key<'_>) -> Vec<Ordinal> {
        self.generation.lookup(key).unwrap_or_default()
    }

    pub(crate) fn citing(&self, commit: Ordinal) -> Vec<Ordinal> {
        self.lookup(Key::InMessage(&Mention::Commit(self.graph.id(commit).to_string())))
    }

    /// Each ticket that the commit's message names, with the commits that name it.
    pub(crate) fn tickets(&self, commit: Ordinal) -> Vec<(String, Vec<Ordinal>)> {
        let mentions = mention::in_text(self.message(commit).as_bytes());
        let tickets: Vec<_> =
            mentions.iter().filter_map(|mention| self.ticket(mention)).take(MAX_TICKETS + 1).collect();
        if tickets.len() > MAX_TICKETS { Vec::new() } else { tickets }
    }

    pub(crate) fn ticket(&self, mention: &Mention) -> Option<(String, Vec<Ordinal>)> {
        let Mention::Ticket(ticket) = mention else { return None };
        let commits = self.lookup(Key::InMessage(mention));
        (commits.len() <= MAX_TICKET_COMMITS).then(|| (ticket.clone(), commits))
    }

    pub(crate) fn message(&self, commit: Ordinal) -> String {
        self.objects
            .borrow_mut()
            .commit(self.graph.id(commit))
            .map(|read| read.message().into_owned())
            .unwrap_or_default()
    }

    pub(crate) fn subject(&self, commit: Ordinal) -> String {
        self.objects
            .borrow_mut()
            .commit(self.graph.id(commit))
            .map(|read| shorten(&read.subject(), MAX_SUBJECT))
            .unwrap_or_default()
    }

    pub(crate) fn short(&self, commit: Ordinal) -> String {
        self.graph.id(commit).short()
    }

    /// The files that the commit changes against its first parent. None, if it cannot be read.
    pub(crate) fn files(&self, commit: Ordinal) -> Vec<Change> {
        let objects = &mut *self.objects.borrow_mut();
        objects
            .commit(self.graph.id(commit))
            .and_then(|read| objects.changes_of(&read, Self::MAX_LISTED_FILES))
            .unwrap_or_default()
    }

    pub(crate) fn change(&self, commit: Ordinal) -> Rc<CodeChange> {
        let read = || {
            let files = self.files(commit).into_iter().filter(|file| is_program(&file.path));
            let patches = files.take(MAX_READ_FILES).map(|file| self.objects.borrow_mut().patch(file, MAX_FILE_BYTES));
            Rc::new(CodeChange::of(patches.collect()))
        };
        self.changes.borrow_mut().entry(commit).or_insert_with(read).clone()
    }

    /// Tells from the index alone. It is false for merges.
    pub(crate) fn may_change_code(&self, commit: Ordinal) -> bool {
        let facts = self.generation.facts(commit);
        (facts.added > 0 || facts.removed > 0) && !facts.has(Flag::Cosmetic)
    }

    /// Whether the commit is of the size of a fix, and so is worth reading.
    pub(crate) fn is_focused(&self, commit: Ordinal) -> bool {
        self.may_change_code(commit)
            && usize::from(self.generation.facts(commit).files_of(PathKind::Source)) <= MAX_READ_FILES
    }

    pub(crate) fn lineage(&self, commit: Ordinal) -> Rc<Lineage> {
        let trace =
            || Rc::new(Lineage { earlier: self.graph.ancestors([commit]), later: self.graph.descendants([commit]) });
        self.lineages.borrow_mut().entry(commit).or_insert_with(trace).clone()
    }

    /// Negative if `to` is the earlier.
    pub(crate) fn days(&self, from: Ordinal, to: Ordinal) -> i64 {
        (i64::from(self.graph.times()[to as usize]) - i64::from(self.graph.times()[from as usize])) / 86_400
    }

    /// Whether the commit is in a release or on its way to one, and not merely on somebody's topic branch.
    pub(crate) fn is_maintained(&self, commit: Ordinal) -> bool {
        let tips = || {
            let lines = self.line_branches().map(|branch| branch.commit);
            self.graph.ancestors(lines.chain(self.releases.all().iter().map(|release| release.commit)))
        };
        self.graph.on_main_line(commit) || self.maintained.get_or_init(tips).contains(commit)
    }

    /// What the advisory's own ranges say of a release.
    pub(crate) fn stated(&self, release: &Release) -> Status {
        let known = self.stated.borrow().get(&release.tag).copied();
        known.unwrap_or_else(|| {
            let status = Check::by_advisory(self.advisory, None, "", Some(&release.version.to_string())).status;
            self.stated.borrow_mut().insert(release.tag.clone(), status);
            status
        })
    }

    /// The releases that the advisory names as fixed.
    pub(crate) fn stated_fixes(&self) -> Vec<&Release> {
        self.advisory
            .versions(EventKind::Fixed)
            .into_iter()
            .take(MAX_LINKS)
            .filter_map(|v| self.releases.named(v))
            .collect()
    }
}
