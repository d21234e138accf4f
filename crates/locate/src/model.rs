//! The learned weights, as `benches/locate/train.py` writes them: one for each feature, and a softmax over the files.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use crate::Table;

#[derive(Deserialize)]
struct Model {
    weights: BTreeMap<String, f32>,
}

static MODEL: LazyLock<Model> =
    LazyLock::new(|| serde_json::from_str(include_str!("../weights.json")).expect("a test reads the built-in weights"));

/// What each feature adds to the log-odds of a row.
pub fn contributions(table: &Table, row: usize) -> impl Iterator<Item = (&'static str, f32)> {
    table.columns.iter().map(move |(name, values)| (*name, values[row] * MODEL.weights.get(*name).unwrap_or(&0.0)))
}

/// Each row's probability: a softmax over the table.
pub fn shares(table: &Table) -> Vec<f32> {
    let scores: Vec<f32> =
        (0..table.files.len()).map(|row| contributions(table, row).map(|(_, part)| part).sum()).collect();
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    let odds: Vec<f32> = scores.iter().map(|score| (score - highest).exp()).collect();
    let total: f32 = odds.iter().sum();
    odds.into_iter().map(|odds| odds / total).collect()
}
