//! The state that every step shares: one advisory, and one generation of a repository's index.

use std::cell::OnceCell;

use patchsleuth_domain::{
    Advisory, EventKind,
    mention::{self, Link},
};
use patchsleuth_history::Objects;
use patchsleuth_index::{CommitSet, Generation, Graph, NamedCommit, Ordinal, Release, query::linked::linked_commits};

use crate::{Memory, claims::ReleaseClaims, commits::CommitReader, prepare::Preparer};

const MAX_LINKS: usize = 32;
const LINE_WORDS: &[&str] =
    &["main", "master", "trunk", "develop", "dev", "next", "stable", "release", "releases", "maint"];

pub struct FixContext<'a> {
    pub(crate) generation: &'a Generation,
    pub(crate) graph: &'a Graph,
    pub(crate) advisory: &'a Advisory,
    pub(crate) commits: CommitReader<'a>,
    pub(crate) claims: ReleaseClaims<'a>,
    pub(crate) preparer: Preparer<'a>,
    links: OnceCell<Vec<Ordinal>>,
    maintained: OnceCell<CommitSet>,
}

impl<'a> FixContext<'a> {
    pub fn new(generation: &'a Generation, objects: Objects, advisory: &'a Advisory, memory: &'a Memory) -> Self {
        Self {
            generation,
            graph: generation.graph(),
            advisory,
            commits: CommitReader::new(generation, objects),
            claims: ReleaseClaims::new(generation.graph(), advisory),
            preparer: Preparer::new(memory),
            links: OnceCell::new(),
            maintained: OnceCell::new(),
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

    /// Returns every commit that the advisory links, including through pull requests and its text.
    pub(crate) fn links(&self) -> &[Ordinal] {
        self.links.get_or_init(|| {
            let commits = linked_commits(self.generation, &mut self.commits.objects.borrow_mut(), self.advisory);
            commits.unwrap_or_default()
        })
    }

    /// Whether the commit is in a release, the default branch or a release branch, and not only on a topic branch.
    pub(crate) fn is_maintained(&self, commit: Ordinal) -> bool {
        let tips = || {
            let lines = self.line_branches().map(|branch| branch.commit);
            self.graph.ancestors(lines.chain(self.claims.releases.all().iter().map(|release| release.commit)))
        };
        self.graph.on_main_line(commit) || self.maintained.get_or_init(tips).contains(commit)
    }

    /// Returns the default branch, then the branches that are named like release branches: `3.9`, `stable/1.x`.
    pub(crate) fn line_branches(&self) -> impl Iterator<Item = &NamedCommit> {
        let named_like_line = |branch: &&NamedCommit| {
            let name = branch.name.strip_prefix("origin/").unwrap_or(&branch.name).to_lowercase();
            let words: Vec<&str> = name.split(['/', '-', '_', '.']).collect();
            let is_number = |word: &str| word == "x" || word.trim_start_matches('v').parse::<u16>().is_ok();
            let numbers = words.iter().filter(|word| is_number(word)).count();
            let others = words.iter().filter(|word| !is_number(word) && !LINE_WORDS.contains(word)).count();
            others == 0 || others == 1 && numbers >= 2
        };
        [self.graph.main_line()].into_iter().chain(self.graph.branches().iter().filter(named_like_line))
    }

    /// Returns the last final release of each release branch, highest version first.
    pub(crate) fn line_ends(&self) -> Vec<&Release> {
        let mut ends: Vec<&Release> =
            self.claims.releases.all().iter().rev().filter(|r| !r.version.is_prerelease()).collect();
        ends.dedup_by_key(|release| release.version.line());
        ends
    }
}
