//! Features from the commits that changed a file.

use patchsleuth_domain::PathKind;
use patchsleuth_index::{Field, Flag, Generation, Ordinal, bm25, query::Query, terms::Terms};

use super::Column;
use crate::{Error, relative};

const SECURITY_WORDS: &str = "security vulnerability cve ghsa xss csrf ssrf injection overflow traversal exploit \
    attacker malicious sanitize oob asan fuzz redos";
const DAY: f32 = 86_400.0;

/// Values for each commit, indexed by ordinal, that are summed over the commits of a file.
pub struct Signals {
    /// The commit's weight, which falls as it changes more files.
    focus: Vec<f32>,
    days_old: Vec<f32>,
    message: Vec<f32>,
    diff: Vec<f32>,
    security: Vec<f32>,
    weakness: Vec<f32>,
    guards: Vec<f32>,
}

impl Signals {
    pub fn of(past: &Generation, query: &Query) -> Result<Self, Error> {
        let weighted = || query.terms.iter().map(|term| (term.stem.as_str(), term.weight));
        let worded = |words: &str| -> Result<_, Error> {
            Ok(bm25::score(past, Field::MESSAGE, Terms::of(words).iter().map(|term| (term, 1.0)))?.of_commit)
        };
        let facts = || past.graph().commits().map(|commit| past.facts(commit));
        let times = past.graph().times();
        let now = times.last().copied().unwrap_or_default();
        let flagged = worded(SECURITY_WORDS)?.into_iter().zip(facts());
        let weakness = query.weaknesses.iter().map(|weakness| weakness.message).collect::<Vec<_>>().join(" ");
        Ok(Self {
            focus: facts().map(|facts| 1.0 / f32::from(facts.files_of(PathKind::Source).max(1)).sqrt()).collect(),
            days_old: times.iter().map(|&time| now.saturating_sub(time) as f32 / DAY).collect(),
            message: relative(bm25::score(past, Field::MESSAGE, weighted())?.of_commit),
            diff: relative(
                bm25::score(past, &[Field::Header, Field::Added, Field::Test, Field::Doc], weighted())?.of_commit,
            ),
            security: flagged.map(|(score, facts)| f32::from(score > 0.0 || facts.has(Flag::NamesAdvisory))).collect(),
            weakness: relative(worded(&weakness)?),
            guards: facts().map(|facts| f32::from(facts.conditions > 0 && facts.added < 30)).collect(),
        })
    }

    /// `touched` has the commits of each file.
    pub fn columns(&self, touched: &[Vec<Ordinal>]) -> Vec<Column> {
        let fold = |worth: &dyn Fn(usize) -> f32, join: fn(f32, f32) -> f32| -> Vec<f32> {
            let of_file = |commits: &Vec<Ordinal>| {
                commits.iter().map(|&at| worth(at as usize) * self.focus[at as usize]).fold(0.0, join)
            };
            touched.iter().map(of_file).collect()
        };
        let sum = |worth: &dyn Fn(usize) -> f32| fold(worth, |sum, worth| sum + worth);
        let log = |sums: Vec<f32>| sums.into_iter().map(f32::ln_1p).collect();
        let fresh = |at: usize, days: f32| 1.0 / (1.0 + self.days_old[at] / days).powi(2);
        let counts = sum(&|_| 1.0);
        let density =
            |sums: Vec<f32>| relative(sums.iter().zip(&counts).map(|(sum, count)| sum / (count + 3.0)).collect());
        vec![
            ("similar.messages", log(sum(&|at| self.message[at].powi(3)))),
            ("similar.best_message", fold(&|at| self.message[at], f32::max)),
            ("similar.message_density", density(sum(&|at| self.message[at].powi(2)))),
            ("similar.recent_messages", relative(sum(&|at| self.message[at].powi(2) * fresh(at, 365.0)))),
            ("similar.diffs", log(sum(&|at| self.diff[at].powi(3)))),
            ("similar.best_diff", fold(&|at| self.diff[at], f32::max)),
            ("security.fixes", log(sum(&|at| self.security[at]))),
            ("security.recent_fixes", log(sum(&|at| self.security[at] * fresh(at, 180.0)))),
            ("security.same_weakness", log(sum(&|at| self.weakness[at].powi(2)))),
            ("activity.guards", log(sum(&|at| self.guards[at] * fresh(at, 1500.0)))),
            ("activity.year", log(sum(&|at| fresh(at, 730.0)))),
            ("activity.month", log(sum(&|at| fresh(at, 60.0)))),
            ("activity.days", log(sum(&|at| fresh(at, 3.0)))),
            ("activity.commits", log(counts.clone())),
        ]
    }
}
