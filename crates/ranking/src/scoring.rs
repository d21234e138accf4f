//! The two stages. The first scores the whole pool from the index; the second reads the best few and corrects their scores.

use patchsleuth_history::Objects;
use patchsleuth_index::Error;

use crate::{
    Family, Model,
    case::Case,
    features::Features,
    model::softmax,
    pool::Pool,
    reading::Reading,
    rules::{self, discount},
};

/// The part of its share that a candidate gives to a better one that makes the same change. The rest keeps it listed.
const POOLED: f64 = 0.9;
/// The part of its share that a change of layout or spelling gives to the commit whose lines it tidies.
const HANDED_ON: f64 = 0.5;

pub struct Scoring {
    pub features: Features,
    pub reading: Reading,
    /// By row of the pool: the first stage's scores, and those after reading.
    pub first_scores: Vec<f32>,
    scores: Vec<f32>,
    /// By row: what the rules multiply its share by.
    pub discounts: Vec<f64>,
}

impl Scoring {
    /// Reads the `shortlist` best candidates.
    pub fn of(case: &Case, objects: &mut Objects, pool: &Pool, shortlist: usize) -> Result<Self, Error> {
        let (model, features) = (Model::built_in(), Features::of(case, pool)?);
        let first_scores = model.first.scores(&features.table);
        let mut discounts: Vec<f64> = pool.groups.iter().map(|group| discount(case, group.lead)).collect();
        let mut rows = best_first(&first_scores, &discounts);
        rows.truncate(shortlist);
        let mut reading = Reading::of(case, objects, pool, &features, rows);

        let (rows, table) = (&reading.rows, &mut reading.table);
        let shares = softmax(&first_scores);
        let best_other = |at: usize| rows.get(usize::from(at == 0)).map_or(0.0, |&row| first_scores[row]);
        table.add(Family::Contest, "first_score", |at| first_scores[rows[at]]);
        table.add(Family::Contest, "first_share", |at| shares[rows[at]] as f32);
        table.add(Family::Contest, "first_margin", |at| first_scores[rows[at]] - best_other(at));
        let mut scores = first_scores.clone();
        if !rows.is_empty() {
            for ((&row, correction), diff) in rows.iter().zip(model.second.scores(table)).zip(&reading.diffs) {
                scores[row] += correction;
                discounts[row] = if diff.is_superficial() { rules::DISCOUNT } else { discounts[row] };
            }
        }
        Ok(Self { features, reading, first_scores, scores, discounts })
    }

    /// Each candidate's share of the probability. What is left of 1 belongs to "none of these".
    pub fn shares(&self) -> Vec<f64> {
        let (undiscounted, rows) = (softmax(&self.scores), &self.reading.rows);
        let mut shares: Vec<f64> =
            undiscounted.iter().zip(&self.discounts).map(|(share, discount)| share * discount).collect();
        for (tidying, tidied) in self.reading.tidyings() {
            shares[rows[tidied]] += HANDED_ON * undiscounted[rows[tidying]] * self.discounts[rows[tidied]];
        }
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| shares[rows[b]].total_cmp(&shares[rows[a]]));
        while let Some((&best, others)) = order.split_first() {
            let (copies, rest): (Vec<usize>, _) =
                others.iter().partition(|&&other| self.reading.stands_for(best, other));
            for copy in copies {
                shares[rows[best]] += POOLED * shares[rows[copy]];
                shares[rows[copy]] *= 1.0 - POOLED;
            }
            order = rest;
        }
        shares
    }

    /// The row's place among those that were read.
    pub fn place(&self, row: usize) -> Option<usize> {
        self.reading.rows.iter().position(|&read| read == row)
    }

    /// What each family of features adds to the row's score.
    pub fn contributions(&self, row: usize) -> [f64; Family::ALL.len()] {
        let model = Model::built_in();
        let first = model.first.contributions(&self.features.table, row);
        let second = self.place(row).map(|at| model.second.contributions(&self.reading.table, at)).unwrap_or_default();
        std::array::from_fn(|family| first[family] + second[family])
    }
}

/// The rows, by their discounted odds.
pub fn best_first(scores: &[f32], discounts: &[f64]) -> Vec<usize> {
    let odds: Vec<f64> =
        scores.iter().zip(discounts).map(|(&score, discount)| f64::from(score) + discount.ln()).collect();
    let mut rows: Vec<usize> = (0..scores.len()).collect();
    rows.sort_by(|&a, &b| odds[b].total_cmp(&odds[a]));
    rows
}
