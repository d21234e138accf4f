//! Turns the advisory's versions into release windows: the commits that a fixed release has and the one before it lacks.
//! The graph decides membership; dates play no part.

use patchsleuth_domain::{Advisory, EventKind, Version, Warning, prose};
use patchsleuth_index::{Graph, Ordinal, Releases, query::references};

const MAX_WINDOWS: usize = 16;

/// Where a window's version came from, most trusted first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    FixedField,
    /// The prose calls the version fixed, or a reference links its release.
    FixedInProse,
    LastAffected,
    /// The prose names the version without saying what it is.
    Named,
}

#[derive(Debug, Clone)]
pub struct Window {
    pub basis: Basis,
    pub version: Version,
    /// Whether the version has a tag. Otherwise the window is that of the next release.
    pub tagged: bool,
    /// Positions in [`Releases::all`]. With no `end`, the window contains all unreleased commits.
    pub start: Option<usize>,
    pub end: Option<usize>,
    /// The number of commits in the window, not counting merges.
    pub size: u32,
}

pub struct Windows {
    pub all: Vec<Window>,
    pub warnings: Vec<Warning>,
    /// The commits that are in at least one window.
    pub members: Vec<Ordinal>,
    /// For each commit, a low bit for each window whose end release contains it, and a high bit for each whose start
    /// release does.
    marks: Vec<u32>,
}

impl Windows {
    pub fn of(graph: &Graph, releases: &Releases, advisory: &Advisory) -> Self {
        let (mut all, mut warnings) = (Vec::<Window>::new(), Vec::new());
        let bounds = bounds(graph, releases, advisory, &mut warnings);
        let is_affected = |at: usize| {
            let lists = |fixed: bool| {
                bounds.iter().any(|(basis, version)| {
                    (*basis <= Basis::FixedInProse) == fixed && *version == releases.all()[at].version
                })
            };
            lists(false) && !lists(true)
        };
        for (basis, version) in bounds.iter().cloned() {
            let window = window(releases, basis, version);
            // In "2.72 and 2.73 are affected", the fix is not between the two.
            if window.end.is_some_and(is_affected) {
                continue;
            }
            if basis == Basis::FixedField && !window.tagged {
                let message =
                    format!("the fixed version {} matches no tag; the repository may be out of date", window.version);
                warnings.push(Warning::new("unresolved_version", message));
            }
            // A version below every tag belongs to another product, or predates this history.
            let placed = window.tagged || window.start.is_some();
            if placed
                && all.len() < MAX_WINDOWS
                && !all.iter().any(|known| (known.start, known.end) == (window.start, window.end))
            {
                all.push(window);
            }
        }
        let mut marks = vec![0; if all.is_empty() { 0 } else { graph.commits().len() }];
        for (number, window) in all.iter().enumerate() {
            let commit = |at: usize| releases.all()[at].commit as usize;
            if let Some(start) = window.start {
                marks[commit(start)] |= 1 << (MAX_WINDOWS + number);
            }
            match window.end {
                Some(end) => marks[commit(end)] |= 1 << number,
                None => graph.branches().iter().for_each(|branch| marks[branch.commit as usize] |= 1 << number),
            }
        }
        graph.spread_to_parents(&mut marks, |parent, child| parent | child);
        let mut windows = Self { all, warnings, marks, members: Vec::new() };
        if windows.all.is_empty() {
            return windows;
        }
        // A commit that is reverted in the start release but not in the end release counts as new in the end release.
        for (commit, revert) in graph.reverts() {
            let reverted_in_start_alone = windows.preceded(revert) & !(windows.marks[revert as usize] as u16);
            windows.marks[commit as usize] &= !(u32::from(reverted_in_start_alone) << MAX_WINDOWS);
        }
        windows.members = graph.commits().filter(|&commit| windows.holding(commit) != 0).collect();
        for &commit in windows.members.iter().filter(|&&commit| graph.parents(commit).len() < 2) {
            let holding = windows.holding(commit);
            (0..).zip(&mut windows.all).for_each(|(number, window)| window.size += u32::from(holding >> number & 1));
        }
        windows
    }

    /// Returns a bit for each window that contains the commit.
    #[inline]
    pub fn holding(&self, commit: Ordinal) -> u16 {
        self.marks.get(commit as usize).map_or(0, |&mark| mark as u16 & !((mark >> MAX_WINDOWS) as u16))
    }

    /// Returns a bit for each window whose start release already contains the commit.
    pub fn preceded(&self, commit: Ordinal) -> u16 {
        self.marks.get(commit as usize).map_or(0, |&mark| (mark >> MAX_WINDOWS) as u16)
    }

    pub fn select(&self, bits: u16) -> impl Iterator<Item = &Window> {
        self.all.iter().enumerate().filter(move |(number, _)| bits >> number & 1 == 1).map(|(_, window)| window)
    }
}

/// Returns the advisory's version bounds: from its fields, and also from its prose unless a field gives a tagged fixed
/// version.
fn bounds(
    graph: &Graph,
    releases: &Releases,
    advisory: &Advisory,
    warnings: &mut Vec<Warning>,
) -> Vec<(Basis, Version)> {
    let mut found = Vec::new();
    for (kind, basis) in [(EventKind::Fixed, Basis::FixedField), (EventKind::LastAffected, Basis::LastAffected)] {
        for text in advisory.versions(kind) {
            match releases.named(text).map(|release| release.version.clone()).or_else(|| releases.version(text)) {
                Some(version) if version.pseudo_commit().is_none() => found.push((basis, version)),
                Some(_) => {}
                None => warnings.push(Warning::new(
                    "unresolved_version",
                    format!("the advisory's version {text:?} is not a version or a tag"),
                )),
            }
        }
        // Git ranges that were derived from versions give the release's commit, not the fix.
        let commits: Vec<_> = advisory.commits(kind).into_iter().filter_map(|hex| graph.find_prefix(hex)).collect();
        let tagged = releases.all().iter().filter(|release| commits.contains(&release.commit));
        found.extend(tagged.map(|release| (basis, release.version.clone())));
        if !found.is_empty() {
            break;
        }
    }
    if !found.iter().any(|(basis, version)| *basis == Basis::FixedField && releases.position(version).is_ok()) {
        found.extend(prose::bounds(&advisory.text(), releases.scheme()).into_iter().map(|bound| match bound.kind {
            EventKind::Fixed => (Basis::FixedInProse, bound.version),
            _ => (if bound.stated { Basis::LastAffected } else { Basis::Named }, bound.version),
        }));
        // A linked release is taken to be the fixed one, unless the prose calls that version affected.
        for release in advisory.references.iter().filter_map(|link| releases.named(references::release_in(&link.url)?))
        {
            if !found.iter().any(|(_, version)| *version == release.version) {
                found.push((Basis::FixedInProse, release.version.clone()));
            }
        }
    }
    found
}

fn window(releases: &Releases, basis: Basis, version: Version) -> Window {
    let all = releases.all();
    let position = releases.position(&version).or_else(|at| misspelt(releases, &version, at).ok_or(at));
    let is_final = |at: &usize| !all[*at].version.is_prerelease();
    let final_from = |from: usize| (from..all.len()).find(is_final);
    // A tag from which lower versions descend is mistyped, such as `v1.20` for 1.2.0.
    let in_order = |at: &usize| {
        releases
            .first_position(all[*at].commit)
            .is_none_or(|first| first >= *at || all[first].commit == all[*at].commit)
    };
    let final_below = |above: usize| (0..above).rev().filter(is_final).find(in_order);
    let (start, end) = match (basis <= Basis::FixedInProse, position) {
        (true, Ok(at)) if version.is_prerelease() => (at.checked_sub(1), Some(at)),
        (true, Ok(at)) => (final_below(at), Some(at)),
        (false, Ok(at)) => (Some(at), final_from(at + 1)),
        (_, Err(at)) => (final_below(at).or(at.checked_sub(1)), final_from(at)),
    };
    Window { basis, version, tagged: position.is_ok(), start, end, size: 0 }
}

/// Returns the position of the release that a misspelt version such as `2.0.RELAESE` means: the one with the same
/// numbers.
fn misspelt(releases: &Releases, version: &Version, position: usize) -> Option<usize> {
    let text = version.to_string();
    let word = text.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let is_word = word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    position.checked_sub(1).filter(|&below| is_word && releases.all()[below].version.numbers() == version.numbers())
}
