//! Gives the trainer the same candidates and features that a search has.

use patchsleuth_domain::Advisory;
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Generation, Ordinal};

use crate::{Table, case::Case, features::Features, pool::Pool, pull_requests, rules::discount};

pub struct TrainingRows {
    pub table: Table,
    /// For each row, the commit that would be shown.
    pub leads: Vec<Ordinal>,
    /// For each row, the merge of its pull request.
    pub merges: Vec<Option<Ordinal>>,
    /// For each row, what the rules multiply its share by.
    pub discounts: Vec<f64>,
}

pub fn training_rows(
    generation: &Generation,
    objects: &mut Objects,
    advisory: &Advisory,
) -> Result<TrainingRows, Error> {
    let case = Case::open(generation, objects, advisory)?;
    let pool = Pool::recall(&case, &[])?;
    Ok(TrainingRows {
        table: Features::of(&case, &pool)?.table,
        leads: pool.groups.iter().map(|group| group.lead).collect(),
        merges: pool.groups.iter().map(|group| pull_requests::merge_of(generation, group.lead)).collect(),
        discounts: pool.groups.iter().map(|group| discount(&case, group.lead)).collect(),
    })
}
