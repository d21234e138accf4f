//! Picks the commits with the highest positive scores, best first. Ties go to the later commit.

use crate::Ordinal;

const BLOCK: usize = 32;

pub fn among(commits: impl IntoIterator<Item = Ordinal>, count: usize, score: impl Fn(Ordinal) -> f32) -> Vec<Ordinal> {
    let scored = commits.into_iter().map(|commit| (score(commit), commit)).filter(|entry| entry.0 > 0.0);
    // Positive floats sort in the same order as their bit patterns.
    let mut keys: Vec<u64> =
        scored.map(|(score, commit)| u64::from(score.to_bits()) << 32 | u64::from(commit)).collect();
    if keys.len() > count {
        keys.select_nth_unstable_by(count, |a, b| b.cmp(a));
        keys.truncate(count);
    }
    keys.sort_unstable_by(|a, b| b.cmp(a));
    keys.into_iter().map(|key| key as Ordinal).collect()
}

/// Returns the `count` best commits, given a score for every ordinal. It first picks the blocks with the highest
/// maxima, using vector instructions, and then searches only those.
pub fn of_all(scores: &[f32], count: usize) -> Vec<Ordinal> {
    let block = |number: Ordinal| number as usize * BLOCK..scores.len().min((number as usize + 1) * BLOCK);
    let blocks = among(0..scores.len().div_ceil(BLOCK) as Ordinal, count, |number| highest(&scores[block(number)]));
    among(blocks.into_iter().flat_map(block).map(|at| at as Ordinal), count, |commit| scores[commit as usize])
}

/// The highest score, or 0.
#[inline]
pub fn highest(scores: &[f32]) -> f32 {
    let higher = |a: f32, b: f32| if b > a { b } else { a };
    let (groups, rest) = scores.as_chunks::<8>();
    let lanes = groups.iter().fold([0.0; 8], |lanes, group| std::array::from_fn(|at| higher(lanes[at], group[at])));
    rest.iter().copied().fold(lanes.into_iter().fold(0.0, higher), higher)
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_sorting_where_many_scores_tie() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let (highest, count) = (random.i8(0..40), random.usize(..12));
            let scores: Vec<f32> = (0..random.usize(..900)).map(|_| random.i8(-2..=highest).into()).collect();
            let mut sorted: Vec<u32> = (0..scores.len() as u32).filter(|&at| scores[at as usize] > 0.0).collect();
            sorted.sort_by_key(|&at| std::cmp::Reverse((scores[at as usize] as i8, at)));
            sorted.truncate(count);
            assert_eq!(super::of_all(&scores, count), sorted);
        }
    }
}
