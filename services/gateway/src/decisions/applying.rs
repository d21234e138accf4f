//! Applies a team's decisions to a find. Fixes named in the request override them.

use patchsleuth_decisions::{OnCommits, Patience};
use patchsleuth_domain::{
    Advisory, Candidate, CommitId, DecisionKind, Evidence, FixSet, Ranking, Relation, Snapshot, Source, TeamDecision,
    Verdict, Warning,
};
use patchsleuth_formats::{Component, Decision, Statement, Subject};
use patchsleuth_scan::Input;
use patchsleuth_serving::Caller;
use tonic::Status;

use super::decision_status;
use crate::{Gateway, find_options::FindOptions};

#[derive(Debug, Default)]
pub(crate) struct Decided {
    on_commits: OnCommits,
    outage: Option<Warning>,
}

impl Gateway {
    /// Reads the team's decisions. While the store is down, a job waits, and a single request gets the last known ones
    /// with a warning.
    pub(crate) async fn decided(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        advisory: &Advisory,
        options: &FindOptions,
    ) -> Result<Decided, Status> {
        if options.no_decisions || advisory.id.is_none() {
            return Ok(Decided::default());
        }
        let (team, patience) = (caller.team(), if caller.is_bulk() { Patience::Wait } else { Patience::Hurry });
        let (book, outage) = match self.decisions.book(&team, patience).await {
            Ok(book) => (book, None),
            Err(error) if caller.is_bulk() => return Err(decision_status(error)),
            Err(error) => {
                let warning = Warning::new("decisions_unavailable", format!("{error}; some may not have been applied"));
                (self.decisions.last_known(&team).unwrap_or_default(), Some(warning))
            }
        };
        let mut on_commits = book.on_commits(advisory, &snapshot.repository.to_string());
        if !options.fixes.is_empty() || !options.confirmed.is_empty() {
            on_commits.fixes.clear();
        }
        Ok(Decided { on_commits, outage })
    }

    /// Adds the team's "not affected" decisions to a scan. Returns a fingerprint of all its decisions.
    pub(crate) async fn add_team_decisions(&self, caller: &Caller, input: &mut Input) -> Result<String, Status> {
        let book = self.decisions.book(&caller.team(), Patience::Wait).await.map_err(decision_status)?;
        let cleared = book.all().iter().filter(|one| one.kind == DecisionKind::NotAffected && one.withdrawn.is_none());
        let statement = |one: &TeamDecision| Statement {
            ids: one.ids().map(str::to_owned).collect(),
            subject: Subject {
                component: Component { purl: one.product.clone(), ..Component::default() },
                versions: None,
                product: one.within.clone(),
            },
            decision: Some(Decision::NotAffected),
            reason: one.made.to_string(),
            time: Some(one.made.time),
        };
        input.add_team_statements(cleared.map(statement).collect());
        Ok(if book.all().is_empty() { String::new() } else { book.stamp().into() })
    }
}

impl Decided {
    /// Adds the team's fixes to the options, and raises `top` by the number of candidates that may be rejected.
    pub fn widen(&self, mut options: FindOptions) -> FindOptions {
        options.confirmed.extend(self.on_commits.fixes.iter().filter_map(|fix| Some(fix.commit?.to_string())));
        options.top += self.on_commits.rejections.len() as u32;
        options
    }

    /// Removes rejected candidates. If the best one is removed, the verdict is at most uncertain.
    pub fn drop_rejected(&self, ranking: &mut Ranking) {
        let best = ranking.candidates.first().map(|best| best.commit);
        let mut warnings = Vec::new();
        ranking.candidates.retain(|candidate| {
            let is_named = candidate.evidence.iter().any(|evidence| evidence.source == Source::User);
            let rejection = about(&self.on_commits.rejections, candidate).filter(|_| !is_named);
            let note = |by: &TeamDecision| {
                format!("your team decided that {} is not the fix ({})", candidate.commit.short(), by.made)
            };
            warnings.extend(rejection.map(|by| Warning::new("rejected_by_team", note(by))));
            rejection.is_none()
        });
        warnings.retain(|warning| !ranking.warnings.contains(warning));
        ranking.warnings.extend(warnings);
        ranking.verdict = match ranking.candidates.first() {
            None => Verdict::NotFound,
            Some(next) if Some(next.commit) != best && ranking.verdict == Verdict::Found => Verdict::Uncertain,
            Some(_) => ranking.verdict,
        };
    }

    /// Adds evidence that names who confirmed the pick.
    pub fn credit(&self, pick: &mut Candidate) {
        let text = about(&self.on_commits.fixes, pick).map(|fix| format!("your team decided so ({})", fix.made));
        pick.evidence.extend(text.map(|text| Evidence::new(Source::User, "team_decision", text)));
    }

    /// Removes rejected commits from the fix set.
    pub fn prune(&self, fix: &mut FixSet, pick: CommitId) {
        let is_rejected =
            |commit| commit != pick && self.on_commits.rejections.iter().any(|by| by.commit == Some(commit));
        let dropped = fix
            .members
            .extract_if(.., |member| is_rejected(member.commit) && !member.matched_by.contains(&Relation::Confirmed));
        for member in Vec::from_iter(dropped) {
            fix.release_lines.retain(|line| line.commits != [member.commit]);
            fix.release_lines.iter_mut().for_each(|line| line.commits.retain(|commit| *commit != member.commit));
        }
    }

    pub fn outage(&self) -> Option<Warning> {
        self.outage.clone()
    }
}

/// Returns the decision on the candidate or on one of its equivalents.
fn about<'a>(decisions: &'a [TeamDecision], candidate: &Candidate) -> Option<&'a TeamDecision> {
    let copies = || [candidate.commit].into_iter().chain(candidate.equivalents.iter().map(|copy| copy.commit));
    decisions.iter().find(|decision| copies().any(|commit| decision.commit == Some(commit)))
}
