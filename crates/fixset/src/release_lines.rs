//! Which releases hold which commits of the fix, and the table by release line.

use std::{cmp::Reverse, collections::BTreeMap};

use patchsleuth_domain::{FixMember, LineState, Relation, ReleaseLine, Role, Status};
use patchsleuth_index::{NamedCommit, Ordinal, Release};

use crate::{Case, fix::Fix};

const MAX_LINES_WITHOUT: usize = 12;
const LINE_WORDS: &[&str] =
    &["main", "master", "trunk", "develop", "dev", "next", "stable", "release", "releases", "maint"];

/// For every commit of the repository, which commits of the fix it descends from and has not reverted.
pub struct Holders {
    commits: Vec<Ordinal>,
    marks: Vec<u64>,
}

impl Holders {
    pub fn holds(&self, tip: Ordinal, commit: Ordinal) -> bool {
        self.commits.iter().position(|&own| own == commit).is_some_and(|bit| self.marks[tip as usize] >> bit & 1 == 1)
    }

    pub fn holds_any(&self, tip: Ordinal) -> bool {
        self.marks[tip as usize] != 0
    }
}

/// A commit of the fix that is worth showing.
struct Shown<'a> {
    commit: Ordinal,
    role: Role,
    required: bool,
    matched_by: &'a [Relation],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum LineName<'a> {
    Branch(&'a str),
    Version(Reverse<(u64, u64)>),
}

impl Case<'_> {
    pub(crate) fn holders(&self, fix: &Fix) -> Holders {
        let commits: Vec<Ordinal> = fix.commits().take(u64::BITS as usize).collect();
        let mut marks = vec![0u64; self.graph.commits().len()];
        commits.iter().enumerate().for_each(|(bit, &commit)| marks[commit as usize] |= 1 << bit);
        self.graph
            .spread_to_children(&mut marks, commits.iter().copied().min().unwrap_or(0), |own, parent| own | parent);
        for (bit, &commit) in commits.iter().enumerate() {
            if let Some(revert) = self.graph.reverted_by(commit) {
                self.graph.descendants([revert]).iter().for_each(|later| marks[later as usize] &= !(1 << bit));
            }
        }
        Holders { commits, marks }
    }

    /// The main line, then the branches that are named like one that releases are made from: `3.9`, `stable/1.x`.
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

    /// The lowest final release that holds the commit, and the lowest pre-release if that comes before it.
    fn first_releases(&self, holders: &Holders, commit: Ordinal) -> [Option<&Release>; 2] {
        let mut holding = self.releases.all().iter().filter(|release| holders.holds(release.commit, commit)).peekable();
        let early = holding.next_if(|release| release.version.is_prerelease());
        [holding.find(|release| !release.version.is_prerelease()), early]
    }

    /// The originals in the order in which they apply, then the ports that are not on mere topic branches.
    fn shown<'a>(&self, fix: &'a Fix) -> Vec<Shown<'a>> {
        let parts = fix.parts_in_order();
        let originals = parts.iter().map(|part| Shown {
            commit: part.commit,
            role: part.role,
            required: part.required,
            matched_by: &part.matched_by,
        });
        let ports = parts.iter().flat_map(|part| part.ports.iter().map(|port| (part.required, port)));
        let ports = ports.filter(|(_, port)| self.is_maintained(port.commit)).map(|(required, port)| {
            let role = if self.graph.reverted_by(port.commit).is_some() { Role::Reverted } else { Role::Backport };
            Shown { commit: port.commit, role, required, matched_by: &port.matched_by }
        });
        let mut ports: Vec<Shown> = ports.collect();
        ports.sort_by_key(|port| port.commit);
        originals.chain(ports).collect()
    }

    pub(crate) fn members(&self, fix: &Fix) -> Vec<FixMember> {
        let member = |commit, role, matched_by: &[Relation]| FixMember {
            commit: self.graph.id(commit),
            role,
            subject: self.subject(commit),
            matched_by: matched_by.to_vec(),
            first_release: self.releases.first_shipping(commit).map(|at| self.releases.all()[at].tag.clone()),
        };
        let shown = self.shown(fix).into_iter().map(|shown| member(shown.commit, shown.role, shown.matched_by));
        let merges = fix.merges.iter().map(|&merge| member(merge, Role::Fix, &[Relation::Delivery]));
        shown
            .chain(merges)
            .chain(fix.undone.iter().map(|&commit| member(commit, Role::Reverted, &[Relation::Revert])))
            .collect()
    }

    /// Branches with an unreleased fix come first, then the lines from the highest down.
    pub(crate) fn release_lines(&self, fix: &Fix, holders: &Holders, origin: Option<Ordinal>) -> Vec<ReleaseLine> {
        let mut lines: BTreeMap<LineName, Vec<Shown>> = BTreeMap::new();
        for shown in self.shown(fix).into_iter().filter(|shown| shown.role != Role::Reverted) {
            let [release, early] = self.first_releases(holders, shown.commit);
            let mut branches = self.line_branches().chain(self.graph.branches());
            let name =
                release.or(early).map(|release| LineName::Version(Reverse(release.version.line()))).or_else(|| {
                    Some(LineName::Branch(&branches.find(|branch| holders.holds(branch.commit, shown.commit))?.name))
                });
            lines.entry(name.unwrap_or(LineName::Branch("(no branch)"))).or_default().push(shown);
        }
        let mended =
            lines.keys().filter_map(|name| if let LineName::Version(line) = name { Some(line.0) } else { None });
        for line in self.lines_without(holders, origin, mended.min()) {
            lines.entry(LineName::Version(Reverse(line))).or_default();
        }
        lines.into_iter().map(|(name, shown)| self.release_line(&name, shown, holders)).collect()
    }

    /// The flawed lines without the fix, down to the one just below the lowest that got it.
    fn lines_without(&self, holders: &Holders, origin: Option<Ordinal>, lowest: Option<(u64, u64)>) -> Vec<(u64, u64)> {
        let flawed = origin.map(|origin| self.graph.descendants([origin]));
        let mut lines = Vec::new();
        for last in self.line_ends() {
            let below_all = lowest.is_none_or(|lowest| last.version.line() < lowest);
            let is_flawed = || match self.stated(last) {
                Status::Affected => true,
                Status::Fixed if !below_all => false,
                Status::NotAffected => false,
                _ => flawed.as_ref().is_none_or(|flawed| flawed.contains(last.commit)),
            };
            if !holders.holds_any(last.commit) && is_flawed() {
                lines.push(last.version.line());
            }
            if below_all || lines.len() == MAX_LINES_WITHOUT {
                break;
            }
        }
        lines
    }

    /// The last final release of each line, from the highest line down.
    pub(crate) fn line_ends(&self) -> Vec<&Release> {
        let mut ends: Vec<&Release> = self.releases.all().iter().rev().filter(|r| !r.version.is_prerelease()).collect();
        ends.dedup_by_key(|release| release.version.line());
        ends
    }

    fn release_line(&self, name: &LineName, mut shown: Vec<Shown>, holders: &Holders) -> ReleaseLine {
        shown.sort_by_key(|shown| shown.commit);
        // The line is fixed once it has all that is required. Where it has only looser matches, the first decides.
        let deciding = shown.iter().rfind(|shown| shown.required).or(shown.first());
        let [release, early] = deciding.map_or([None; 2], |shown| self.first_releases(holders, shown.commit));
        let mut matched_by: Vec<Relation> = shown.iter().flat_map(|shown| shown.matched_by).copied().collect();
        matched_by.sort();
        matched_by.dedup();
        if shown.iter().any(|shown| shown.matched_by.is_empty()) {
            matched_by.clear();
        }
        ReleaseLine {
            line: match name {
                LineName::Branch(name) => (*name).to_owned(),
                LineName::Version(Reverse((major, minor))) => format!("{major}.{minor}"),
            },
            state: match (deciding, release) {
                (None, _) => LineState::NoBackport,
                (_, None) => LineState::Unreleased,
                _ => LineState::Released,
            },
            commits: shown.iter().map(|shown| self.graph.id(shown.commit)).collect(),
            matched_by,
            first_release: release.map(|release| release.tag.clone()),
            first_prerelease: early.map(|release| release.tag.clone()),
        }
    }
}
