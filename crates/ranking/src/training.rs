//! Gives the trainer the same candidates and features that a search has.

use patchsleuth_domain::Advisory;
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Generation, Ordinal};

pub use crate::reading::diff::{Diff, Lines};
use crate::{
    Table,
    context::RankingContext,
    pool::Pool,
    pull_requests,
    reading::associations,
    scoring::{Scoring, best_first},
};

pub struct TrainingRows {
    /// Sorted by the built-in model, best first. The candidates whose diffs were read come before the others.
    pub candidates: Vec<TrainingCandidate>,
    /// The first stage's features, by [`TrainingCandidate::row`].
    pub first: Table,
    /// The second stage's features, for the candidates whose diffs were read.
    pub second: Table,
    /// What the advisory is about, for learning associations.
    pub cues: Vec<(String, f32)>,
}

pub struct TrainingCandidate {
    pub row: usize,
    /// The commit that would be shown.
    pub lead: Ordinal,
    /// The merge of its pull request.
    pub merge: Option<Ordinal>,
    /// The factor by which the rules multiply its share.
    pub discount: f64,
    pub read: Option<ReadCandidate>,
}

pub struct ReadCandidate {
    pub words: [(char, Vec<String>); 5],
    pub lines: Lines,
    /// The indices of the other candidates whose change this one also makes.
    pub stands_for: Vec<usize>,
}

impl TrainingRows {
    /// Builds the rows for one advisory, reading the diffs of the `shortlist` best candidates.
    pub fn of(
        generation: &Generation,
        objects: &mut Objects,
        advisory: &Advisory,
        shortlist: usize,
    ) -> Result<Self, Error> {
        let context = RankingContext::open(generation, objects, advisory)?;
        let pool = Pool::recall(&context, &[])?;
        let scoring = Scoring::of(&context, objects, &pool, shortlist)?;
        let (reading, merges) = (&scoring.reading, pull_requests::merges(generation, &pool));
        let unread = best_first(&scoring.first_scores, &scoring.discounts).into_iter();
        let rows = reading.rows.iter().copied().chain(unread.filter(|&row| scoring.place(row).is_none()));
        let candidate = |(at, row): (usize, usize)| TrainingCandidate {
            row,
            lead: pool.groups[row].lead,
            merge: merges[row],
            discount: scoring.discounts[row],
            read: reading.diffs.get(at).map(|diff| ReadCandidate {
                words: associations::words(diff),
                lines: diff.lines(),
                stands_for: (0..reading.rows.len()).filter(|&other| reading.stands_for(at, other)).collect(),
            }),
        };
        Ok(Self {
            candidates: rows.enumerate().map(candidate).collect(),
            cues: associations::cues(&context),
            first: scoring.features.table,
            second: scoring.reading.table,
        })
    }
}
