//! The two stages. The first scores the whole pool from the index; the second reads the best few and scores them again.

use patchsleuth_history::Objects;
use patchsleuth_index::Error;

use crate::{
    Family, Model, Table,
    context::RankingContext,
    dependency::{self, Blame},
    features::Features,
    model::softmax,
    pool::Pool,
    reading::Reading,
    rules::{self, discount},
};

/// The fraction of its share that a candidate gives to a better one that makes the same change. It keeps the rest, and
/// stays listed.
const POOLED: f64 = 0.9;
/// The fraction of its share that a change of layout or spelling gives to the commit whose lines it tidies.
const HANDED_ON: f64 = 0.5;
/// The factor applied to a fix in a sibling package, if the advisory's own package got the same fix. It is assumed, not
/// learned.
const SIBLING_PACKAGE: f64 = 0.2;

pub struct Scoring {
    pub features: Features,
    pub reading: Reading,
    /// For each row of the pool, the first stage's score and the final score.
    pub first_scores: Vec<f32>,
    scores: Vec<f32>,
    /// For each row of the pool, the factor by which the rules multiply its share.
    pub discounts: Vec<f64>,
    /// For each candidate that was read, the dependency that it updates and that the advisory blames.
    pub updated: Vec<Option<String>>,
}

impl Scoring {
    /// Scores the pool, then reads the diffs of the `shortlist` best candidates and scores those again.
    pub fn of(context: &RankingContext, objects: &mut Objects, pool: &Pool, shortlist: usize) -> Result<Self, Error> {
        let (model, features) = (Model::built_in(), Features::of(context, pool)?);
        let first_scores = model.first.scores(&features.table);
        let mut discounts: Vec<f64> = pool.groups.iter().map(|group| discount(context, group.lead)).collect();
        let mut rows = best_first(&first_scores, &discounts);
        rows.truncate(shortlist);
        let reading = Reading::of(context, objects, pool, &features, rows);
        let mut scores = first_scores.clone();
        if let Some(package) = context.product.folder() {
            let siblings =
                reading.rows.iter().enumerate().filter(|(at, _)| reading.is_for_sibling_package(*at, package));
            siblings.for_each(|(_, &row)| discounts[row] *= SIBLING_PACKAGE);
        }
        for (&row, diff) in reading.rows.iter().zip(&reading.diffs) {
            discounts[row] = if diff.is_superficial() { rules::DISCOUNT } else { discounts[row] };
        }
        if !reading.rows.is_empty() {
            for (&row, second) in reading.rows.iter().zip(model.second.scores(&shortlisted(&features, &reading))) {
                scores[row] += model.second_share * (second - scores[row]);
            }
        }
        let blame = Blame::of(context);
        let updated: Vec<_> = reading.diffs.iter().map(|diff| blame.updated_by(diff).map(str::to_owned)).collect();
        for (&row, _) in reading.rows.iter().zip(&updated).filter(|(_, name)| name.is_some()) {
            scores[row] += dependency::ODDS.ln();
        }
        Ok(Self { features, reading, first_scores, scores, discounts, updated })
    }

    /// Returns each candidate's probability. They sum to less than 1, and the remainder is the probability of "none of
    /// these".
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

    /// Returns the row's position in the shortlist, if its diff was read.
    pub fn place(&self, row: usize) -> Option<usize> {
        self.reading.rows.iter().position(|&read| read == row)
    }

    /// What each family of features adds to the row's score.
    pub fn contributions(&self, row: usize) -> [f64; Family::ALL.len()] {
        let model = Model::built_in();
        let first = model.first.contributions(&self.features.table, row);
        let Some(at) = self.place(row) else { return first };
        let second = model.second.contributions(&shortlisted(&self.features, &self.reading), at);
        std::array::from_fn(|family| first[family] + f64::from(model.second_share) * (second[family] - first[family]))
    }
}

/// The features of both stages, for the candidates that were read.
fn shortlisted(features: &Features, reading: &Reading) -> Table {
    let mut table = Table { columns: reading.table.columns.clone(), rows: reading.rows.len() };
    for column in &features.table.columns {
        table.add(column.family, &column.name, |at| column.values[reading.rows[at]]);
    }
    table
}

/// Returns the rows sorted by their discounted odds, best first.
pub fn best_first(scores: &[f32], discounts: &[f64]) -> Vec<usize> {
    let odds: Vec<f64> =
        scores.iter().zip(discounts).map(|(&score, discount)| f64::from(score) + discount.ln()).collect();
    let mut rows: Vec<usize> = (0..scores.len()).collect();
    rows.sort_by(|&a, &b| odds[b].total_cmp(&odds[a]));
    rows
}
