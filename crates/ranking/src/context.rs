//! The data about one advisory and one repository that is computed before any candidate is chosen.

use patchsleuth_domain::Advisory;
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Field, Flag, Generation, Graph, Key, Ordinal, Releases, bm25, query::Query};

use crate::{
    product::Product,
    timeline::{Timeline, closeness},
    topics::Topic,
    trail::Trail,
    windows::Windows,
};

/// The weight of the diff's BM25 score, relative to the message's, when the two are added.
const DIFF_SHARE: f32 = 0.7;

pub struct RankingContext<'a> {
    pub generation: &'a Generation,
    pub graph: &'a Graph,
    pub advisory: &'a Advisory,
    pub query: Query,
    pub product: Product,
    pub releases: Releases<'a>,
    pub windows: Windows,
    pub timeline: Timeline<'a>,
    pub trail: Trail,
    pub topics: Vec<Topic>,
    /// The BM25 scores of each commit, by ordinal: of its message, of its diff, and of both together.
    pub message: Vec<f32>,
    pub diff: Vec<f32>,
    pub text: Vec<f32>,
    /// Each file that the advisory names and the history has, with the commits that change it.
    pub files: Vec<(String, Vec<Ordinal>)>,
    /// When the advisory was published, reserved and first discussed, as Unix times.
    dates: Vec<i64>,
    /// The middle of the year in the advisory's id.
    pub id_time: Option<i64>,
}

impl<'a> RankingContext<'a> {
    pub fn open(generation: &'a Generation, objects: &mut Objects, advisory: &'a Advisory) -> Result<Self, Error> {
        let (graph, query) = (generation.graph(), Query::of(advisory));
        let releases = Releases::of(graph, advisory);
        let terms = || query.terms.iter().map(|term| (term.stem.as_str(), term.weight));
        let mut files = Vec::new();
        for path in &query.files {
            let mut commits = generation.lookup(Key::Path(path.as_bytes()))?;
            if commits.is_empty() && path.contains('.') {
                commits = generation.lookup(Key::FileName(path.rsplit('/').next().unwrap_or(path).as_bytes()))?;
            }
            files.extend((!commits.is_empty()).then(|| (path.clone(), commits)));
        }
        let year = query
            .ids
            .iter()
            .filter_map(|id| id.split('-').nth(1)?.parse::<i64>().ok())
            .filter(|year| (1990..2100).contains(year))
            .min();
        let message = bm25::score(generation, Field::MESSAGE, terms())?.of_commit;
        let diff = bm25::score(generation, Field::DIFF, terms())?.of_commit;
        let dates = [advisory.published, advisory.reserved, query.first_discussed, query.stated_day];
        Ok(Self {
            windows: Windows::of(graph, &releases, advisory),
            product: Product::of(generation, advisory)?,
            timeline: Timeline::of(graph),
            trail: Trail::follow(generation, objects, &query)?,
            topics: Topic::all(generation, objects, &message)?,
            text: message.iter().zip(&diff).map(|(message, diff)| message + DIFF_SHARE * diff).collect(),
            message,
            diff,
            dates: dates.iter().flatten().map(|day| day.start()).collect(),
            id_time: year.map(|year| (year - 1970) * 31_557_600 + 15_778_800),
            generation,
            graph,
            advisory,
            query,
            releases,
            files,
        })
    }

    /// Whether the history is shallow, and the advisory's releases do not show that the fix is in the part that is
    /// present.
    pub fn may_lack_fix(&self) -> bool {
        let is_cut = |&commit: &Ordinal| self.generation.facts(commit).has(Flag::Boundary);
        self.generation.summary().boundaries > 0
            && (self.windows.all.is_empty() || self.windows.members.iter().any(is_cut))
    }

    /// Returns how well a time fits the advisory's dates, from 0 to 1. It is 1 if the advisory has no dates.
    pub fn timeliness(&self, time: i64) -> f32 {
        let mut fit = [0.0];
        self.fill_timeliness(&mut fit, [time as f64].into_iter());
        fit[0]
    }

    /// Computes [`Self::timeliness`] for many times. `fits` must start as zeros.
    #[inline]
    fn fill_timeliness(&self, fits: &mut [f32], times: impl Iterator<Item = f64> + Clone) {
        for &date in &self.dates {
            fits.iter_mut().zip(times.clone()).for_each(|(fit, time)| *fit = fit.max(closeness(time, date as f64)));
        }
        match self.id_time {
            _ if !self.dates.is_empty() => {}
            Some(middle) => (fits.iter_mut().zip(times))
                .for_each(|(fit, time)| *fit = 1.0 / (1.0 + ((time - middle as f64) as f32 / 3e7).powi(2))),
            None => fits.fill(1.0),
        }
    }

    /// Returns the unnormalised probability that a commit is the fix, from its time and release window alone.
    pub fn prior(&self, commit: Ordinal, time: i64) -> f32 {
        prior(self.timeliness(time), self.windows.holding(commit) != 0)
    }

    /// The prior of every commit at its own time, by ordinal.
    pub fn priors(&self) -> Vec<f32> {
        let times = self.graph.times();
        let mut priors = vec![0.0; times.len()];
        self.fill_timeliness(&mut priors, times.iter().map(|&time| time.into()));
        priors.iter_mut().for_each(|fit| *fit = prior(*fit, false));
        for &commit in &self.windows.members {
            priors[commit as usize] = self.prior(commit, self.timeline.plausible_time(commit));
        }
        priors
    }
}

#[inline]
fn prior(timeliness: f32, in_window: bool) -> f32 {
    if in_window { timeliness.sqrt() + 0.3 } else { timeliness.sqrt() * 0.4 }
}
