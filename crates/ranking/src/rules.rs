//! Rules that overrule the ranker: a commit that the user confirmed, or one that the advisory links and git supports.

use foldhash::HashSet;
use patchsleuth_domain::{Code, CommitId, CommitView, Evidence, LineKind, PathKind, Source, Warning, mention::Link};
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Field, Flag, Graph, Key, Ordinal, best, bm25, query::linked, terms::Terms};

use crate::{context::RankingContext, reading::diff::Diff};

/// The minimum probability from the ranker at which a doubtful link is accepted.
const SUPPORT: f64 = 0.01;
/// The factor applied to the share of a commit that was reverted, or that changes no code that runs.
pub const DISCOUNT: f64 = 0.02;
/// How many commits are read to find the squashed or rebased version of a commit that is on no branch.
const MAX_SUCCESSORS: usize = 6;
/// A merge of more commits joins two branches, and is not a single change.
const MAX_MERGED: usize = 200;
/// A commit that changes more source files is taken to change more than layout and spelling.
const MAX_RESPELT_FILES: usize = 3;
const MAX_LISTED_FILES: usize = 1000;

pub struct Claim {
    pub commit: Ordinal,
    /// Whether the user named this commit as the fix. If not, the advisory linked it, and the link may be wrong.
    pub confirmed: bool,
    pub evidence: Evidence,
    pub needs: Requirement,
}

/// What the ranker's scores must show before a claimed commit is accepted as the fix.
#[derive(Clone, Copy)]
pub enum Requirement {
    Nothing,
    /// The ranker has not confidently found a different commit.
    NoRival,
    /// As `NoRival`, and the ranker also finds this commit plausible. A pull request's number, for example, may belong
    /// to another repository.
    Support,
}

impl Requirement {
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
    pub fn gather(context: &RankingContext, objects: &mut Objects, confirmed: &[CommitId]) -> Result<Self, Error> {
        let mut claims = Self::default();
        for id in confirmed {
            match resolve(context, objects, &id.to_string())? {
                Some(commit) => {
                    let evidence =
                        Evidence::new(Source::User, Code::Confirmed, format!("you named {} as the fix", id.short()));
                    claims.all.push(Claim { commit, confirmed: true, evidence, needs: Requirement::Nothing });
                }
                None => claims.warn(
                    "confirmed_commit_missing",
                    format!("the confirmed fix {} is on no branch or tag", id.short()),
                ),
            }
        }
        for (link, called_fix) in &context.query.links {
            match link {
                Link::Commit(hex) => claims.add_commit_link(context, objects, hex, *called_fix)?,
                Link::PullRequest { project, .. } if !linked::is_own(project, objects, context.advisory) => {}
                Link::PullRequest { number, .. } => {
                    let merges = linked::pull_request(context.generation, objects, number)?;
                    for commit in merges.into_iter().flat_map(|commit| changes(context, objects, commit)) {
                        let evidence = Evidence::new(
                            Source::Advisory,
                            "linked_pull_request",
                            format!("links its pull request, {number}"),
                        );
                        claims.all.push(Claim { commit, confirmed: false, evidence, needs: Requirement::Support });
                    }
                }
            }
        }
        Ok(claims)
    }

    fn add_commit_link(
        &mut self,
        context: &RankingContext,
        objects: &mut Objects,
        hex: &str,
        called_fix: bool,
    ) -> Result<(), Error> {
        let short = hex.get(..12).unwrap_or(hex);
        let Some(linked) = resolve(context, objects, hex)? else {
            self.warn(
                Code::LinkedCommitMissing,
                format!("the advisory links {short}, which is on no branch or tag of this repository"),
            );
            return Ok(());
        };
        let rewritten = !context.graph.id(linked).starts_with(hex);
        // A git range often ends at the release commit, which may change source without being the fix.
        let is_release = context.releases.all().iter().any(|release| release.commit == linked);
        let in_window =
            [linked].into_iter().chain(context.graph.twins(linked)).any(|twin| context.windows.holding(twin) != 0);
        // Advisories also link the commit that introduced the flaw, and fixes of other flaws.
        let needs = match (is_release, called_fix || in_window, context.windows.all.is_empty()) {
            (false, true, _) => Requirement::Nothing,
            (false, false, true) => Requirement::NoRival,
            _ => Requirement::Support,
        };
        for commit in changes(context, objects, linked) {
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

/// Returns the factor by which the commit's share is multiplied.
pub fn discount(context: &RankingContext, commit: Ordinal) -> f64 {
    if was_undone(context, commit) || !could_fix(context, commit) { DISCOUNT } else { 1.0 }
}

/// Whether a commit could change what the program does. Version bumps, documents and comments cannot.
pub fn could_fix(context: &RankingContext, commit: Ordinal) -> bool {
    let facts = context.generation.facts(commit);
    let unread = facts.has(Flag::Incomplete) || facts.has(Flag::Capped);
    let code = facts.added > 0 || facts.removed > 0 || (unread && facts.files_of(PathKind::Source) > 0);
    let is_release = || context.releases.all().iter().any(|release| release.commit == commit);
    let bump = facts.has(Flag::NamesVersion) && facts.added <= 3 && facts.added == facts.removed && is_release();
    let other = facts.files_of(PathKind::Vendored) > 0 || facts.files_of(PathKind::Config) > 0;
    !bump && !facts.has(Flag::Boundary) && (code || (other && !is_release()))
}

/// Returns the commit, or the commits that a merge brought in, without those that cannot be a fix or were reverted.
fn changes(context: &RankingContext, objects: &mut Objects, commit: Ordinal) -> Vec<Ordinal> {
    let parts =
        if context.graph.parents(commit).len() > 1 { context.graph.brought_by(commit) } else { commit..commit + 1 };
    let is_release = || context.releases.all().iter().any(|release| release.commit == commit);
    if parts.len() > MAX_MERGED || context.graph.changes_of(commit).is_empty() && is_release() {
        return Vec::new();
    }
    let mut parts: Vec<_> = parts.filter(|&part| could_fix(context, part) && !was_undone(context, part)).collect();
    parts.retain(|&part| {
        ships(context, objects, part)
            && !Diff::read(objects, context.graph.id(part), MAX_RESPELT_FILES).is_superficial()
    });
    parts
}

/// Whether the commit changes more than tests, fuzzers and the settings of CI and linters.
fn ships(context: &RankingContext, objects: &mut Objects, commit: Ordinal) -> bool {
    let is_product = |path: &[u8]| !PathKind::serves_developers(path) && !PathKind::is_prose(path);
    let files = objects.commit(context.graph.id(commit)).and_then(|read| objects.changes_of(&read, MAX_LISTED_FILES));
    files.map_or(true, |files| files.iter().any(|file| is_product(&file.path)))
}

/// Returns the commit's revert, unless that is only on a release branch and the default branch still has the change.
pub fn standing_revert(graph: &Graph, commit: Ordinal) -> Option<Ordinal> {
    graph.reverted_by(commit).filter(|&revert| graph.on_main_line(revert) || !graph.on_main_line(commit))
}

/// Whether the commit was reverted before any release contained it. A commit that shipped is the fix even if reverted
/// later.
fn was_undone(context: &RankingContext, commit: Ordinal) -> bool {
    let first = |commit| context.releases.first_position(commit);
    standing_revert(context.graph, commit)
        .is_some_and(|revert| first(commit).is_none() || first(commit) == first(revert))
}

/// Returns the commit with this hash or, if it is on no branch, its squashed or rebased version.
fn resolve(context: &RankingContext, objects: &mut Objects, hex: &str) -> Result<Option<Ordinal>, Error> {
    if let Some(commit) = context.graph.find_prefix(hex) {
        return Ok(Some(commit));
    }
    let Some(cited) = objects.commit_starting(hex).and_then(|id| objects.view(id).ok()) else { return Ok(None) };
    let lines = source_lines(&cited);
    let subject = Terms::of(cited.subject());
    let alike =
        bm25::score(context.generation, Field::MESSAGE, subject.iter().take(32).map(|term| (term, 1.0)))?.of_commit;
    let Some(file) = cited.files.iter().find(|file| file.kind().ships()) else { return Ok(None) };
    let fit = |commit: Ordinal| {
        (alike[commit as usize] + 1.0)
            * crate::timeline::closeness(cited.authored as f64, context.timeline.time(commit) as f64)
    };
    let successors = best::among(context.generation.lookup(Key::Path(&file.path))?, MAX_SUCCESSORS, fit);
    Ok(successors.into_iter().find(|&commit| {
        let view = objects.view(context.graph.id(commit));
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
