//! Which of up to 64 terms each candidate has, field by field.

use patchsleuth_index::{Error, Field, Generation, Ordinal, bm25, terms::Terms};

use crate::pool::Pool;

const FIELDS: usize = Field::Key as usize;

pub struct Matches {
    /// For each candidate and field, one bit per term. Equivalent commits are combined, and a merge's message counts as
    /// body text.
    bits: Vec<[u64; FIELDS]>,
    /// Each term's IDF, in the searched field in which it is most frequent.
    pub rarity: Vec<f32>,
    /// A bit for each term that some commit of the history has.
    pub known: u64,
}

impl Matches {
    pub fn of<'t>(
        generation: &Generation,
        pool: &Pool,
        fields: &[Field],
        terms: impl Iterator<Item = &'t str>,
    ) -> Result<Self, Error> {
        let (mut by_row, mut rarity, mut known) = (vec![[0u64; FIELDS]; pool.row_count], Vec::new(), 0);
        for (bit, term) in terms.take(64).enumerate() {
            let mut most = 0;
            for &field in fields {
                let frequency = generation.holders_among(&pool.members, field, term, |commit| {
                    if let Some(row) = pool.row(commit) {
                        by_row[row][field as usize] |= 1 << bit;
                    }
                })?;
                most = most.max(frequency);
            }
            rarity.push(bm25::idf(most, generation.summary().commits));
            known |= u64::from(most > 0) << bit;
        }
        let of = |commit: &Ordinal| pool.row(*commit).map_or([0; FIELDS], |row| by_row[row]);
        let bits = pool.groups.iter().map(|group| {
            let mut bits =
                group.twins.iter().map(of).fold([0; FIELDS], |a, b| std::array::from_fn(|field| a[field] | b[field]));
            group.merges.iter().flat_map(of).for_each(|message| bits[Field::Body as usize] |= message);
            bits
        });
        Ok(Self { bits: bits.collect(), rarity, known })
    }

    /// Like [`Self::of`], for unstemmed words separated by spaces. A compound such as `strip_tags` matches only as a
    /// whole.
    pub fn of_words(generation: &Generation, pool: &Pool, fields: &[Field], words: &str) -> Result<Self, Error> {
        let mut terms: Vec<String> = Vec::new();
        for term in words.split_whitespace().filter_map(|word| Terms::of(word).iter().last().map(str::to_owned)) {
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
        Self::of(generation, pool, fields, terms.iter().map(String::as_str))
    }

    /// Returns a bit for each term that the candidate has in any of the fields.
    pub fn within(&self, candidate: usize, fields: &[Field]) -> u64 {
        fields.iter().fold(0, |bits, &field| bits | self.bits[candidate][field as usize])
    }

    /// Returns the summed rarity of the terms that the candidate has in any of the fields.
    pub fn weight(&self, candidate: usize, fields: &[Field]) -> f32 {
        sum(self.within(candidate, fields), &self.rarity)
    }
}

pub fn each(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

pub fn sum(bits: u64, weights: &[f32]) -> f32 {
    each(bits).filter_map(|term| weights.get(term)).fold(0.0, |sum, weight| sum + weight)
}
