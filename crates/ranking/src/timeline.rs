//! Commit times, corrected where they contradict the commit graph.

use patchsleuth_index::{Graph, Ordinal};

pub const DAY: f32 = 86_400.0;
const SECONDS_A_DAY: u32 = 86_400;
/// No real history extends this far from its median date, so a commit that is further away has a wrong date.
const MAX_DAYS_FROM_MIDDLE: usize = 40 * 365;
/// How many ancestors are tried for a date in place of a wrong one.
const MAX_STEPS: usize = 64;

pub struct Timeline<'a> {
    graph: &'a Graph,
    /// For each day since 1970, how many commits came before it.
    before: Vec<u32>,
    middle_day: usize,
}

impl<'a> Timeline<'a> {
    pub fn of(graph: &'a Graph) -> Self {
        let mut before = vec![0; (u32::MAX / SECONDS_A_DAY) as usize + 2];
        graph.times().iter().for_each(|time| before[(time / SECONDS_A_DAY) as usize + 1] += 1);
        (1..before.len()).for_each(|day| before[day] += before[day - 1]);
        let middle_day = before.partition_point(|&count| count <= graph.commits().end / 2);
        Self { graph, before, middle_day }
    }

    /// Returns the commit's Unix time. If that is decades from the rest of the history, it returns the nearest
    /// plausible ancestor's.
    pub fn plausible_time(&self, commit: Ordinal) -> i64 {
        self.plausible(commit).into()
    }

    fn plausible(&self, commit: Ordinal) -> u32 {
        let line = std::iter::successors(Some(commit), |&at| self.graph.parents(at).first().copied());
        let fits = |time: &u32| ((time / SECONDS_A_DAY) as usize).abs_diff(self.middle_day) < MAX_DAYS_FROM_MIDDLE;
        let times = self.graph.times();
        line.take(MAX_STEPS).map(|at| times[at as usize]).find(fits).unwrap_or(times[commit as usize])
    }

    /// Returns the commit's Unix time, corrected if it is well before most of its nearest ancestors or after most of
    /// its descendants.
    pub fn time(&self, commit: Ordinal) -> i64 {
        let graph = self.graph;
        let median = |step: &dyn Fn(&Ordinal) -> Option<Ordinal>| {
            let mut near = [0; 5];
            let count = near
                .iter_mut()
                .zip(std::iter::successors(step(&commit), step))
                .map(|(time, at)| *time = self.plausible(at))
                .count();
            near[..count].sort_unstable();
            (count >= 3).then(|| near[count / 2])
        };
        let floor = median(&|&at| graph.parents(at).first().copied());
        let ceiling =
            median(&|&at| Some(at + 1).filter(|&next| next < graph.commits().end && graph.parents(next).contains(&at)));
        let own = self.plausible(commit);
        i64::from(match (floor, ceiling) {
            (Some(floor), _)
                if own.saturating_add(SECONDS_A_DAY) < floor && ceiling.is_none_or(|ceiling| floor <= ceiling) =>
            {
                floor
            }
            (_, Some(ceiling))
                if own > ceiling.saturating_add(SECONDS_A_DAY) && floor.is_none_or(|floor| floor <= ceiling) =>
            {
                ceiling
            }
            _ => own,
        })
    }

    /// How many commits were made from the day of `from` to the day of `to`. Negative if `to` is earlier.
    pub fn commits_between(&self, from: i64, to: i64) -> f32 {
        let before =
            |time: i64| self.before[(time.clamp(0, u32::MAX.into()) / i64::from(SECONDS_A_DAY)) as usize] as f32;
        before(to) - before(from)
    }
}

/// Returns 1 for a commit made just before the date, falling towards 0 with distance, and faster after the date than
/// before. The Unix times are floats so that a loop over all commits can use vector instructions.
#[inline]
pub fn closeness(time: f64, date: f64) -> f32 {
    let days = (date - time) as f32 / DAY + 1.0;
    1.0 / (1.0 + days / if days >= 0.0 { 90.0 } else { -20.0 })
}
