//! Works out which releases contain which commits of the fix, and groups them by release branch.

use std::{cmp::Reverse, collections::BTreeMap};

use patchsleuth_domain::{FixMember, LineState, Relation, ReleaseLine, Role, Status};
use patchsleuth_index::{Ordinal, Release};

use crate::{context::FixContext, fix::Fix, holders::Holders};

const MAX_LINES_WITHOUT: usize = 12;

/// A commit of the fix that appears in the output.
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

/// Returns the lowest final release that contains the commit, and the lowest pre-release if there is one before it.
fn first_releases<'a>(context: &'a FixContext, holders: &Holders, commit: Ordinal) -> [Option<&'a Release>; 2] {
    let mut holding =
        context.claims.releases.all().iter().filter(|release| holders.holds(release.commit, commit)).peekable();
    let early = holding.next_if(|release| release.version.is_prerelease());
    [holding.find(|release| !release.version.is_prerelease()), early]
}

/// Returns the original commits in the order in which they apply, then the backports, except those on topic branches.
fn shown_commits<'a>(context: &FixContext, fix: &'a Fix) -> Vec<Shown<'a>> {
    let parts = fix.parts_in_order();
    let originals = parts.iter().map(|part| Shown {
        commit: part.commit,
        role: part.role,
        required: part.required,
        matched_by: &part.matched_by,
    });
    let ports = parts.iter().flat_map(|part| part.ports.iter().map(|port| (part.required, port)));
    let ports = ports.filter(|(_, port)| context.is_maintained(port.commit)).map(|(required, port)| {
        let role = if context.graph.reverted_by(port.commit).is_some() { Role::Reverted } else { Role::Backport };
        Shown { commit: port.commit, role, required, matched_by: &port.matched_by }
    });
    let mut ports: Vec<Shown> = ports.collect();
    ports.sort_by_key(|port| port.commit);
    originals.chain(ports).collect()
}

pub fn fix_members(context: &FixContext, fix: &Fix) -> Vec<FixMember> {
    let member = |commit, role, matched_by: &[Relation]| FixMember {
        commit: context.graph.id(commit),
        role,
        subject: context.commits.subject(commit),
        matched_by: matched_by.to_vec(),
        first_release: context
            .claims
            .releases
            .first_shipping(commit)
            .map(|at| context.claims.releases.all()[at].tag.clone()),
    };
    let shown = shown_commits(context, fix).into_iter().map(|shown| member(shown.commit, shown.role, shown.matched_by));
    let merges = fix.merges.iter().map(|&merge| member(merge, Role::Fix, &[Relation::Delivery]));
    shown
        .chain(merges)
        .chain(fix.undone.iter().map(|&commit| member(commit, Role::Reverted, &[Relation::Revert])))
        .collect()
}

/// Returns the state of each release branch: first those with an unreleased fix, then by version, highest first.
pub fn release_lines(context: &FixContext, fix: &Fix, holders: &Holders, origin: Option<Ordinal>) -> Vec<ReleaseLine> {
    let mut lines: BTreeMap<LineName, Vec<Shown>> = BTreeMap::new();
    for shown in shown_commits(context, fix).into_iter().filter(|shown| shown.role != Role::Reverted) {
        let [release, early] = first_releases(context, holders, shown.commit);
        let mut branches = context.line_branches().chain(context.graph.branches());
        let name = release.or(early).map(|release| LineName::Version(Reverse(release.version.line()))).or_else(|| {
            Some(LineName::Branch(&branches.find(|branch| holders.holds(branch.commit, shown.commit))?.name))
        });
        lines.entry(name.unwrap_or(LineName::Branch("(no branch)"))).or_default().push(shown);
    }
    let mended = lines.keys().filter_map(|name| if let LineName::Version(line) = name { Some(line.0) } else { None });
    for line in lines_without(context, holders, origin, mended.min()) {
        lines.entry(LineName::Version(Reverse(line))).or_default();
    }
    lines.into_iter().map(|(name, shown)| release_line(context, &name, shown, holders)).collect()
}

/// Returns the affected release branches that lack the fix, down to the one just below the lowest fixed branch.
fn lines_without(
    context: &FixContext,
    holders: &Holders,
    origin: Option<Ordinal>,
    lowest: Option<(u64, u64)>,
) -> Vec<(u64, u64)> {
    let flawed = origin.map(|origin| context.graph.descendants([origin]));
    let mut lines = Vec::new();
    for last in context.line_ends() {
        let below_all = lowest.is_none_or(|lowest| last.version.line() < lowest);
        let is_flawed = || match context.claims.stated(last) {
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

fn release_line(context: &FixContext, name: &LineName, mut shown: Vec<Shown>, holders: &Holders) -> ReleaseLine {
    shown.sort_by_key(|shown| shown.commit);
    // A branch is fixed once it contains every required commit. If none of its commits is required, the first one
    // decides.
    let deciding = shown.iter().rfind(|shown| shown.required).or(shown.first());
    let [release, early] = deciding.map_or([None; 2], |shown| first_releases(context, holders, shown.commit));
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
        commits: shown.iter().map(|shown| context.graph.id(shown.commit)).collect(),
        matched_by,
        first_release: release.map(|release| release.tag.clone()),
        first_prerelease: early.map(|release| release.tag.clone()),
    }
}
