//! What overrules the trees: a commit that the user confirmed, or that the advisory links and git bears out.

use foldhash::HashSet;
use patchsleuth_domain::{Code, CommitId, CommitView, Evidence, LineKind, PathKind, Source, Warning, mention::Link};
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Field, Flag, Graph, Key, Ordinal, best, bm25, query::linked, terms::Terms};

use crate::{context::RankingContext, reading::diff::Diff};

/// The share of the probability from which the trees bear out a doubtful link.
const SUPPORT: f64 = 0.01;
/// What is left of the share of a commit that was reverted, or that changes nothing that runs.
pub const DISCOUNT: f64 = 0.02;
/// How many commits are read in search of what a dangling commit became.
const MAX_SUCCESSORS: usize = 6;
/// A merge of more commits joins two lines of development, and is no one change.
const MAX_MERGED: usize = 200;
/// A commit that changes more source files is taken to change more than layout and spelling.
const MAX_RESPELT_FILES: usize = 3;
const MAX_LISTED_FILES: usize = 1000;

pub struct Claim {
    pub commit: Ordinal,
    /// Whether the user made the claim. Otherwise the advisory did, and it may be wrong.
    pub confirmed: bool,
    pub evidence: Evidence,
    pub needs: Needs,
}

/// What a claim needs of the trees before it counts.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    /// That they have not found another commit.
    NoRival,
    /// That they also find its commit plausible. A pull request's number, for one, may be another repository's.
    Support,
}

impl Needs {
    pub fn is_met(self, share: f64, has_rival: bool) -> bool {
        match self {
            Self::Nothing => true,
            Self::NoRival => !has_rival,
            Self::Support => !has_rival && share >= SUPPORT,
        }
    }
}

#[derive(Default)]
pub struct Claims {
    pub all: Vec<Claim>,
    pub warnings: Vec<Warning>,
}

impl Claims {
    pub fn gather(case: &RankingContext, objects: &mut Objects, confirmed: &[CommitId]) -> Result<Self, Error> {
        let mut claims = Self::default();
        for id in confirmed {
            match resolve(case, objects, &id.to_string())? {
                Some(commit) => {
                    let evidence =
                        Evidence::new(Source::User, Code::Confirmed, format!("you named {} as the fix", id.short()));
                    claims.all.push(Claim { commit, confirmed: true, evidence, needs: Needs::Nothing });
                }
                None => claims.warn(
                    "confirmed_commit_missing",
                    format!("the confirmed fix {} is on no branch or tag", id.short()),
                ),
            }
        }
        for (link, called_fix) in &case.query.links {
            match link {
                Link::Commit(hex) => claims.add_commit_link(case, objects, hex, *called_fix)?,
                Link::PullRequest { project, .. } if !linked::is_own(project, objects, case.advisory) => {}
                Link::PullRequest { number, .. } => {
                    let merges = linked::pull_request(case.generation, objects, number)?;
                    for commit in merges.into_iter().flat_map(|commit| changes(case, objects, commit)) {
                        let evidence = Evidence::new(
                            Source::Advisory,
                            "linked_pull_request",
                            format!("links its pull request, {number}"),
                        );
                        claims.all.push(Claim { commit, confirmed: false, evidence, needs: Needs::Support });
                    }
                }
            }
        }
        Ok(claims)
    }

    fn add_commit_link(
        &mut self,
        case: &RankingContext,
        objects: &mut Objects,
        hex: &str,
        called_fix: bool,
    ) -> Result<(), Error> {
        let short = hex.get(..12).unwrap_or(hex);
        let Some(linked) = resolve(case, objects, hex)? else {
            self.warn(
                Code::LinkedCommitMissing,
                format!("the advisory links {short}, which is on no branch or tag of this repository"),
            );
            return Ok(());
        };
        let rewritten = !case.graph.id(linked).starts_with(hex);
        // A git range often ends at the release, and a release may well change source.
        let is_release = case.releases.all().iter().any(|release| release.commit == linked);
        let in_window =
            [linked].into_iter().chain(case.graph.twins(linked)).any(|twin| case.windows.holding(twin) != 0);
        // Advisories also link the commit that brought the flaw in, and fixes of other flaws.
        let needs = match (is_release, called_fix || in_window, case.windows.all.is_empty()) {
            (false, true, _) => Needs::Nothing,
            (false, false, true) => Needs::NoRival,
            _ => Needs::Support,
        };
        for commit in changes(case, objects, linked) {
            let text = if rewritten {
                format!("links {short}, which reached a branch as this commit")
            } else {
                format!("links {short}")
            };
            let evidence = Evidence::new(Source::Advisory, "linked_commit", text);
            self.all.push(Claim { commit, confirmed: false, evidence, needs });
        }
        Ok(())
    }

    fn warn(&mut self, code: impl AsRef<str>, message: String) {
        self.warnings.push(Warning::new(code, message));
    }
}

/// What the commit's share is multiplied by.
pub fn discount(case: &RankingContext, commit: Ordinal) -> f64 {
    if was_undone(case, commit) || !could_fix(case, commit) { DISCOUNT } else { 1.0 }
}

/// Whether a commit could change what the program does. Version bumps, documents and comments cannot.
pub fn could_fix(case: &RankingContext, commit: Ordinal) -> bool {
    let facts = case.generation.facts(commit);
    let unread = facts.has(Flag::Incomplete) || facts.has(Flag::Capped);
    let code = facts.added > 0 || facts.removed > 0 || (unread && facts.files_of(PathKind::Source) > 0);
    let is_release = || case.releases.all().iter().any(|release| release.commit == commit);
    let bump = facts.has(Flag::NamesVersion) && facts.added <= 3 && facts.added == facts.removed && is_release();
    let other = facts.files_of(PathKind::Vendored) > 0 || facts.files_of(PathKind::Config) > 0;
    !bump && !facts.has(Flag::Boundary) && (code || (other && !is_release()))
}

/// The commit, or the commits that a merge brought in, as far as they could be a fix and still stand.
fn changes(case: &RankingContext, objects: &mut Objects, commit: Ordinal) -> Vec<Ordinal> {
    let parts = if case.graph.parents(commit).len() > 1 { case.graph.brought_by(commit) } else { commit..commit + 1 };
    let is_release = || case.releases.all().iter().any(|release| release.commit == commit);
    if parts.len() > MAX_MERGED || case.graph.changes_of(commit).is_empty() && is_release() {
        return Vec::new();
    }
    let mut parts: Vec<_> = parts.filter(|&part| could_fix(case, part) && !was_undone(case, part)).collect();
    parts.retain(|&part| {
        ships(case, objects, part) && !Diff::read(objects, case.graph.id(part), MAX_RESPELT_FILES).is_superficial()
    });
    parts
}

/// Whether the commit changes more than tests, fuzzers and the settings of CI and linters.
fn ships(case: &RankingContext, objects: &mut Objects, commit: Ordinal) -> bool {
    let is_product = |path: &[u8]| !PathKind::serves_developers(path) && !PathKind::is_prose(path);
    let files = objects.commit(case.graph.id(commit)).and_then(|read| objects.changes_of(&read, MAX_LISTED_FILES));
    files.map_or(true, |files| files.iter().any(|file| is_product(&file.path)))
}

/// The commit's revert, unless that only took it out of a release branch and left it on the main line.
pub fn standing_revert(graph: &Graph, commit: Ordinal) -> Option<Ordinal> {
    graph.reverted_by(commit).filter(|&revert| graph.on_main_line(revert) || !graph.on_main_line(commit))
}

/// Whether the commit was reverted before any release had it. One that shipped is the fix, whatever came later.
fn was_undone(case: &RankingContext, commit: Ordinal) -> bool {
    let first = |commit| case.releases.first_position(commit);
    standing_revert(case.graph, commit).is_some_and(|revert| first(commit).is_none() || first(commit) == first(revert))
}

/// The commit with this hash or, if it is on no branch, its squash or rebase.
fn resolve(case: &RankingContext, objects: &mut Objects, hex: &str) -> Result<Option<Ordinal>, Error> {
    if let Some(commit) = case.graph.find_prefix(hex) {
        return Ok(Some(commit));
    }
    let Some(cited) = objects.commit_starting(hex).and_then(|id| objects.view(id).ok()) else { return Ok(None) };
    let lines = source_lines(&cited);
    let subject = Terms::of(cited.subject());
    let alike =
        bm25::score(case.generation, Field::MESSAGE, subject.iter().take(32).map(|term| (term, 1.0)))?.of_commit;
    let Some(file) = cited.files.iter().find(|file| file.kind().ships()) else { return Ok(None) };
    let fit = |commit: Ordinal| {
        (alike[commit as usize] + 1.0)
            * crate::timeline::closeness(cited.authored as f64, case.timeline.time(commit) as f64)
    };
    let successors = best::among(case.generation.lookup(Key::Path(&file.path))?, MAX_SUCCESSORS, fit);
    Ok(successors.into_iter().find(|&commit| {
        let view = objects.view(case.graph.id(commit));
        view.is_ok_and(|view| {
            !lines.is_empty() && 5 * source_lines(&view).intersection(&lines).count() >= 4 * lines.len()
        })
    }))
}

fn source_lines(view: &CommitView) -> HashSet<(LineKind, &[u8])> {
    let lines =
        view.files.iter().filter(|file| file.kind().ships()).flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
    lines
        .filter(|line| line.kind != LineKind::Context)
        .map(|line| (line.kind, line.text.trim_ascii()))
        .filter(|line| line.1.len() > 3)
        .collect()
}
