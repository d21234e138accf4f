//! Weights for pairs of an advisory's word (a "cue") and a commit's word, as `training/associations.py` learns them.
//!
//! The table has one line per cue, in order: the cue, then each commit word with its weight.

use foldhash::HashMap;
use patchsleuth_index::terms::Terms;

use super::diff::Diff;
use crate::context::RankingContext;

const TABLE: &str = include_str!("../../associations.txt");
const MAX_TERM_CUES: usize = 32;
const MAX_WORDS: usize = 80;

/// Returns the advisory's cues with their strengths: its weakness classes, its terms, and `*`, which every advisory
/// has.
pub fn cues(context: &RankingContext) -> Vec<(String, f32)> {
    let terms = context.query.terms.iter().take(MAX_TERM_CUES);
    let strength = 2.0 / (terms.len() as f32 + 4.0).sqrt();
    let classes = context.query.weaknesses.iter().zip([1.0, 0.6, 0.4]);
    let classes = classes.map(|(class, strength)| (format!("*{}", class.name.replace(' ', "-")), strength));
    let terms = terms.map(|term| (term.stem.clone(), strength));
    [("*".to_owned(), 1.0)].into_iter().chain(classes).chain(terms).collect()
}

/// A commit's distinct terms, by the part that has them: subject, message, paths, added code and removed code.
pub fn words(diff: &Diff) -> [(char, Vec<String>); 5] {
    let added = Terms::of(bstr::join("\n", diff.source_edits().flat_map(|edit| &edit.added)));
    let removed = Terms::of(bstr::join("\n", diff.source_edits().flat_map(|edit| &edit.removed)));
    let distinct = |terms: &Terms, without: &Terms| {
        let mut seen: foldhash::HashSet<&str> = without.iter().collect();
        terms.iter().filter(|term| seen.insert(term)).take(MAX_WORDS).map(str::to_owned).collect()
    };
    let none = Terms::default();
    [
        ('s', distinct(&Terms::of(diff.subject()), &none)),
        ('m', distinct(&Terms::of(&diff.message), &none)),
        ('p', distinct(&Terms::of(bstr::join("\n", &diff.paths)), &none)),
        ('a', distinct(&added, &removed)),
        ('r', distinct(&removed, &added)),
    ]
}

/// Two weights for each commit word: how typical it is of any fix, and of a fix for this advisory.
pub struct Associations(HashMap<(char, &'static str), [f32; 2]>);

impl Associations {
    pub fn of(cues: &[(String, f32)]) -> Self {
        Self::from_table(TABLE, cues)
    }

    fn from_table(table: &'static str, cues: &[(String, f32)]) -> Self {
        let mut weights: HashMap<_, [f32; 2]> = HashMap::default();
        for (cue, words) in table.lines().filter_map(|line| line.split_once(' ')) {
            let Some((_, strength)) = cues.iter().find(|known| known.0 == cue) else { continue };
            let entry = |entry: &'static str| {
                let (word, hundredths) = entry.rsplit_once('=')?;
                Some(((word.chars().next()?, word.get(2..)?), hundredths.parse::<i16>().ok()?))
            };
            for (word, hundredths) in words.split(' ').filter_map(entry) {
                weights.entry(word).or_default()[usize::from(cue != "*")] += strength * f32::from(hundredths) / 100.0;
            }
        }
        Self(weights)
    }

    /// Sums both weights over a commit's words. A word counts for less in a part that has many words.
    pub fn score(&self, words: &[(char, Vec<String>)]) -> [f32; 2] {
        let mut sums = [0.0; 2];
        for (part, words) in words {
            let strength = 2.0 / (words.len() as f32 + 4.0).sqrt();
            for weights in words.iter().filter_map(|word| self.0.get(&(*part, word.as_str()))) {
                sums = [sums[0] + strength * weights[0], sums[1] + strength * weights[1]];
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_counts_for_the_cues_that_the_advisory_has() {
        let table = "* s:fix=30\nreplai a:captcha=90 s:fix=-30\nsess a:logout=60\n";
        let associations = Associations::from_table(table, &[("*".into(), 1.0), ("replai".into(), 0.5)]);
        let five = |words: &str| words.split(' ').map(str::to_owned).collect();
        let [any, own] = associations.score(&[('s', five("fix a b c captcha")), ('a', five("captcha logout a b c"))]);
        assert!((any - 0.2).abs() < 1e-6 && (own - 0.2).abs() < 1e-6, "{any} {own}");
    }
}
