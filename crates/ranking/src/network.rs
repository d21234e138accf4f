//! The second stage's model: a network with one hidden layer, as `training/network.py` writes it.

use serde::Deserialize;

use crate::{
    Family, Table,
    features::{UNKNOWN, squashed},
};

/// Weights are stored as whole numbers, which are quick to parse.
const WEIGHT_UNIT: f32 = 1e-3;
/// How many standard deviations from its mean a value must be to count as unusual.
const USUAL: f32 = 0.7;
/// Values are clamped to this many standard deviations, because the training data has almost none beyond it.
const FURTHEST: f32 = 12.0;

#[derive(Deserialize)]
pub(crate) struct Network {
    inputs: Vec<Input>,
    /// The bias of each hidden unit. The first unit is linear, and the others are ReLUs.
    biases: Vec<f32>,
    outputs: Vec<f32>,
    start: f32,
}

/// One feature, with a weight per hidden unit for each of its three encodings. An encoding that the network does not
/// use has no weights.
#[derive(Deserialize)]
struct Input {
    feature: String,
    mean: f32,
    spread: f32,
    value: Vec<i16>,
    unusual: Vec<i16>,
    unknown: Vec<i16>,
}

impl Input {
    fn forms(&self, raw: f32) -> [(f32, &[i16]); 3] {
        let value = ((squashed(raw) - self.mean) / self.spread).clamp(-FURTHEST, FURTHEST);
        let unknown = f32::from(raw.abs() >= -UNKNOWN);
        [(value, &self.value), ((value.abs() - USUAL).max(0.0), &self.unusual), (unknown, &self.unknown)]
    }

    fn add_to(&self, units: &mut [f32], raw: f32) {
        for (form, weights) in self.forms(raw).into_iter().filter(|(form, _)| *form != 0.0) {
            units.iter_mut().zip(weights).for_each(|(unit, &weight)| *unit += form * WEIGHT_UNIT * f32::from(weight));
        }
    }
}

impl Network {
    pub(crate) fn scores(&self, table: &Table) -> Vec<f32> {
        self.units(table).iter().map(|units| self.start + self.output(units, units)).collect()
    }

    /// Returns what each feature family adds to one candidate's score, relative to the table's average. It uses the
    /// fact that the network is linear near one candidate.
    pub(crate) fn contributions(&self, table: &Table, row: usize) -> [f64; Family::ALL.len()] {
        let (own, mut sums) = (&self.units(table)[row], [0.0; Family::ALL.len()]);
        for (input, column) in self.inputs.iter().filter_map(|input| Some((input, table.column(&input.feature)?))) {
            let effect = |&raw: &f32| {
                let mut units = vec![0.0; own.len()];
                input.add_to(&mut units, raw);
                self.output(&units, own)
            };
            let average = column.values.iter().map(effect).sum::<f32>() / table.rows as f32;
            sums[column.family as usize] += f64::from(effect(&column.values[row]) - average);
        }
        sums
    }

    /// Returns the hidden units of each row, before activation.
    fn units(&self, table: &Table) -> Vec<Vec<f32>> {
        let mut units = vec![self.biases.clone(); table.rows];
        for input in &self.inputs {
            units.iter_mut().zip(table.values(&input.feature)).for_each(|(units, &raw)| input.add_to(units, raw));
        }
        units
    }

    /// Returns the weighted sum of the `units` that are active in `state`.
    fn output(&self, units: &[f32], state: &[f32]) -> f32 {
        (0..units.len())
            .filter(|&unit| unit == 0 || state[unit] > 0.0)
            .map(|unit| units[unit] * self.outputs[unit])
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_and_contributions_follow_the_weights() {
        let network: Network = serde_json::from_str(
            r#"{"start": -1, "biases": [0, -0.5], "outputs": [1, 2], "inputs": [
                {"feature": "a", "mean": 0, "spread": 0.5, "value": [1000, 0], "unusual": [0, 1000], "unknown": [-3000, 0]}]}"#,
        )
        .unwrap();
        let mut table = Table { columns: Vec::new(), rows: 3 };
        table.add(Family::Time, "a", |row| [0.0, 1f32.exp() - 1.0, UNKNOWN][row]);
        for (score, expected) in network.scores(&table).into_iter().zip([-1.0, 2.6, -4.0]) {
            assert!((score - expected).abs() < 1e-4, "{score}");
        }
        assert!((network.contributions(&table, 0)[Family::Time as usize] - 1.0 / 3.0).abs() < 1e-4);
    }
}
