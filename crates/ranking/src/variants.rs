//! Variants are commits that the index groups with a candidate by similarity alone, and whose patch differs. The
//! grouping may be wrong, or the variant may be the more complete fix, so each is also listed separately.

use patchsleuth_domain::Relation;
use patchsleuth_index::{Generation, Ordinal};

/// The probability that people cite a variant rather than the candidate, where there are variants.
pub const CHANCE: f64 = 0.15;
const MAX_VARIANTS: usize = 3;

/// Returns the variants of `lead`, newest first, with one commit for each distinct patch.
pub fn of(generation: &Generation, lead: Ordinal) -> Vec<Ordinal> {
    let graph = generation.graph();
    let differs = |&twin: &Ordinal| {
        matches!(generation.twin_relation(lead, twin), Relation::Authorship | Relation::SimilarChange)
    };
    let mut twins: Vec<Ordinal> = graph.twins(lead).filter(differs).collect();
    twins.sort_by_key(|&twin| std::cmp::Reverse((graph.times()[twin as usize], twin)));
    let mut variants: Vec<Ordinal> = Vec::new();
    for twin in twins {
        let is_new = variants.iter().all(|&known| generation.twin_relation(known, twin) != Relation::PatchId);
        variants.extend((is_new && variants.len() < MAX_VARIANTS).then_some(twin));
    }
    variants
}
