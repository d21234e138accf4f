//! Indexes the advisory's text, so that a commit's text can be compared with it by words and by phrases.

use foldhash::{HashMap, HashSet};
use patchsleuth_index::terms::Terms;

use crate::{context::RankingContext, features::Features, matches::sum};

const MAX_TEXT: usize = 6000;
/// Words with a common prefix of this length count as related ("kin"): "auth" and "authorize".
const PREFIX: usize = 4;
const MAX_PLACES: usize = 8;

/// A bit for each of the query's terms and for each of its names.
#[derive(Clone, Copy, Default)]
pub struct Hits {
    pub terms: u64,
    pub names: u64,
}

impl std::ops::BitOr for Hits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { terms: self.terms | other.terms, names: self.names | other.names }
    }
}

pub struct Wording<'a> {
    pub text: String,
    hits: HashMap<&'a str, Hits>,
    by_prefix: HashMap<&'a [u8], u64>,
    /// The positions of each term in the text.
    places: HashMap<String, Vec<usize>>,
    letter_runs: HashSet<[u8; 4]>,
    weights: Vec<f32>,
    total: f32,
    features: &'a Features,
}

impl<'a> Wording<'a> {
    pub fn of(context: &'a RankingContext, features: &'a Features) -> Self {
        let mut text = context.advisory.text();
        text.truncate(text.floor_char_boundary(MAX_TEXT));
        let (mut hits, mut by_prefix) = (HashMap::<_, Hits>::default(), HashMap::<_, u64>::default());
        for (bit, term) in context.query.terms.iter().enumerate() {
            hits.entry(term.stem.as_str()).or_default().terms = 1 << bit;
            if let Some(prefix) = term.stem.as_bytes().get(..PREFIX) {
                *by_prefix.entry(prefix).or_default() |= 1 << bit;
            }
        }
        for (bit, name) in context.query.names.iter().enumerate() {
            hits.entry(name.stem.as_str()).or_default().names = 1 << bit;
        }
        let mut places: HashMap<String, Vec<usize>> = HashMap::default();
        for (at, term) in Terms::of(&text).iter().enumerate() {
            let known = places.entry(term.to_owned()).or_default();
            known.extend((known.len() < MAX_PLACES).then_some(at));
        }
        let weights: Vec<f32> =
            context.query.terms.iter().zip(&features.terms.rarity).map(|(term, rarity)| term.weight * rarity).collect();
        let total = sum(features.terms.known, &weights).max(1.0);
        Self { letter_runs: letter_runs(&text).collect(), text, hits, by_prefix, places, weights, total, features }
    }

    pub fn hits(&self, terms: &Terms) -> Hits {
        terms.iter().filter_map(|term| self.hits.get(term)).fold(Hits::default(), |all, &hits| all | hits)
    }

    /// Returns a bit for each query term that shares its prefix with one of `terms`.
    pub fn kin(&self, terms: &Terms) -> u64 {
        terms
            .iter()
            .filter_map(|term| self.by_prefix.get(term.as_bytes().get(..PREFIX)?))
            .fold(0, |all, bits| all | bits)
    }

    pub fn has(&self, term: &str) -> bool {
        self.places.contains_key(term)
    }

    /// Returns the fraction of the query's total weight that these terms have.
    pub fn coverage(&self, terms: u64) -> f32 {
        sum(terms, &self.weights) / self.total
    }

    pub fn rarity(&self, terms: u64) -> f32 {
        sum(terms, &self.features.terms.rarity)
    }

    pub fn name_rarity(&self, names: u64) -> f32 {
        sum(names, &self.features.names.rarity)
    }

    pub fn phrases(&self, terms: &Terms) -> Phrases {
        let mut phrases = Phrases::default();
        // `open` has the shared phrases that end at the previous term: their position in the advisory, length, and
        // query terms.
        let (mut open, mut paired): (Vec<(usize, u32, u64)>, u64) = (Vec::new(), 0);
        for term in terms.iter() {
            let own = self.hits.get(term).map_or(0, |hits| hits.terms);
            let longer = |&at: &usize| match open.iter().find(|run| run.0 + 1 == at) {
                Some(&(_, length, bits)) => (at, length + 1, bits | own),
                None => (at, 1, own),
            };
            open = self.places.get(term).into_iter().flatten().map(longer).collect();
            for &(_, length, bits) in open.iter().filter(|run| run.1 > 1) {
                phrases.longest = phrases.longest.max(length as f32);
                if bits.count_ones() > 1 {
                    phrases.rarest = phrases.rarest.max(self.rarity(bits));
                    paired |= bits;
                }
            }
        }
        Phrases { coverage: self.coverage(paired), ..phrases }
    }

    /// Returns the fraction of the text's four-letter sequences that the advisory has. It tolerates different spelling
    /// and spacing.
    pub fn letters_shared(&self, text: &str) -> f32 {
        let (shared, all) = letter_runs(text)
            .fold((0.0, 4.0), |(shared, all), run| (shared + f32::from(self.letter_runs.contains(&run)), all + 1.0));
        shared / all
    }
}

/// Runs of terms that a text shares with the advisory, in the same order.
#[derive(Default)]
pub struct Phrases {
    /// The length of the longest shared phrase, in terms.
    pub longest: f32,
    pub rarest: f32,
    pub coverage: f32,
}

fn letter_runs(text: &str) -> impl Iterator<Item = [u8; 4]> + use<'_> {
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase());
    let runs = letters.scan([0; 4], |run, letter| {
        *run = [run[1], run[2], run[3], letter];
        Some(*run)
    });
    runs.skip(3)
}
