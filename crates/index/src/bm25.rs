//! Scores every commit with BM25, treating several fields as one.
//!
//! The statistics count only the generation's own commits and use exact lengths, so an updated index gives the same
//! scores as a fresh one.

use crate::{Error, Field, Generation, Ordinal};

/// Lucene's defaults.
const K1: f32 = 1.2;
const B: f32 = 0.75;

pub struct Scores {
    /// The score of each commit, by ordinal.
    pub of_commit: Vec<f32>,
    /// For each term, how many commits have it.
    pub frequencies: Vec<u32>,
}

pub fn idf(frequency: u32, commits: u32) -> f32 {
    (1.0 + (commits.saturating_sub(frequency) as f32 + 0.5) / (frequency as f32 + 0.5)).ln()
}

/// Scores every commit against a query of weighted terms.
pub fn score<'a>(
    generation: &Generation,
    fields: &[Field],
    terms: impl IntoIterator<Item = (&'a str, f32)>,
) -> Result<Scores, Error> {
    let (summary, commits) = (generation.summary(), generation.graph().commits());
    let average = (fields.iter().map(|&field| summary.lengths[field as usize]).sum::<u64>() as f32
        / summary.commits as f32)
        .max(1.0);
    let dampings: Vec<f32> =
        generation.total_lengths(fields).iter().map(|length| K1 * (1.0 - B + B * length / average)).collect();
    let mut scores = Scores { of_commit: vec![0.0; commits.len()], frequencies: Vec::new() };
    let (mut counts, mut holders) = (vec![0u32; commits.len()], vec![0; commits.len() + 1]);
    for (term, weight) in terms {
        let mut held = 0;
        for &field in fields {
            generation.postings(field, term, |block| held += tally(block, &mut counts, &mut holders[held..]))?;
        }
        scores.frequencies.push(held as u32);
        let weight = weight * idf(held as u32, summary.commits);
        for commit in holders[..held].iter().map(|&commit| commit as usize) {
            let count = std::mem::take(&mut counts[commit]) as f32;
            scores.of_commit[commit] += weight * count / (count + dampings[commit]);
        }
    }
    Ok(scores)
}

/// Adds a block of postings to `counts`, and writes the commits seen for the first time to `holders`. Returns their
/// number.
fn tally(block: &[(Ordinal, u32)], counts: &mut [u32], holders: &mut [Ordinal]) -> usize {
    let mut held = 0;
    for &(commit, count) in block {
        // Written without a branch, which would be mispredicted half of the time.
        holders[held] = commit;
        held += usize::from(counts[commit as usize] == 0);
        counts[commit as usize] += count;
    }
    held
}
