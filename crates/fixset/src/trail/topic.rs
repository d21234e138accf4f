//! Describes a fix by weighted index terms, to measure how relevant older lines and commits are to it.

use bstr::BString;
use foldhash::{HashMap, HashSet};
use patchsleuth_domain::LineKind;
use patchsleuth_index::{Field, Key, Ordinal, terms::Terms};

use crate::{change::is_code, context::FixContext};

/// The maximum lines read from each file's additions, from its removals, and from each commit message.
const MAX_LINES: usize = 60;
const MAX_TERMS: usize = 200;

pub struct Topic {
    /// Each term's rarity, multiplied by the number of ways in which the fix uses it.
    weights: HashMap<String, f64>,
    /// For each earlier commit, the summed rarity of the fix's terms that it adds and does not remove.
    brought: HashMap<Ordinal, f64>,
}

impl Topic {
    pub fn of(context: &FixContext, parts: &[Ordinal]) -> Self {
        let [added, removed] = [LineKind::Added, LineKind::Removed].map(|kind| {
            let mut terms = Terms::default();
            for change in parts.iter().map(|&part| context.commits.change(part)) {
                for file in &change.files {
                    let lines = file.lines(kind).take(MAX_LINES).filter(|line| is_code(&file.path, line));
                    lines.for_each(|line| terms.add_text(line));
                }
            }
            distinct(&terms)
        });
        let mut message = Terms::default();
        for text in parts.iter().map(|&part| context.commits.message(part)) {
            let prose = text.lines().filter(|line| !line.contains("-by:") && !line.contains("://"));
            prose.take(MAX_LINES).for_each(|line| message.add_text(line.as_bytes()));
        }
        let (said, edited) = (distinct(&message), &added | &removed);

        let earlier = &context.commits.lineage(parts[0]).earlier;
        let commits = (earlier.iter().count() + 1) as f64;
        let holders = |field: Field, term: &str| {
            let mut holders = context.generation.having(&[field], [term]).unwrap_or_default();
            holders.retain(|commit| earlier.contains(*commit) && !parts.contains(commit));
            holders
        };
        let mut topic = Self { weights: HashMap::default(), brought: HashMap::default() };
        // Sorted, so that floating-point sums do not depend on hash order.
        let mut terms = Vec::from_iter(&edited | &said);
        terms.sort_unstable();
        for term in terms {
            let adding = holders(Field::Added, &term);
            let rarity = (1.0 - ((adding.len() + 1) as f64).log(commits)).powi(2);
            if edited.contains(&term) {
                let removing = holders(Field::Removed, &term);
                for commit in adding.into_iter().filter(|commit| removing.binary_search(commit).is_err()) {
                    *topic.brought.entry(commit).or_default() += rarity;
                }
            }
            let ways = [edited.contains(&term), added.contains(&term) != removed.contains(&term), said.contains(&term)];
            topic.weights.insert(term, rarity * ways.into_iter().map(f64::from).sum::<f64>());
        }
        topic
    }

    pub fn weight_of(&self, line: &[u8]) -> f64 {
        let terms = Terms::of(line);
        let mut terms = Vec::from_iter(terms.iter());
        terms.sort_unstable();
        terms.dedup();
        terms.into_iter().filter_map(|term| self.weights.get(term)).sum()
    }

    /// Returns the commits that introduced some of the fix's terms into these files, each with its score relative to
    /// the best.
    pub fn related(&self, context: &FixContext, paths: &HashSet<BString>) -> Vec<(Ordinal, f64)> {
        let mut commits: Vec<Ordinal> = paths.iter().flat_map(|path| context.commits.lookup(Key::Path(path))).collect();
        commits.sort_unstable();
        commits.dedup();
        let scored = || commits.iter().filter_map(|commit| Some((*commit, *self.brought.get(commit)?)));
        let most = scored().map(|(_, score)| score).fold(f64::MIN_POSITIVE, f64::max);
        scored().map(|(commit, score)| (commit, score / most)).collect()
    }
}

/// Returns the first `MAX_TERMS` distinct terms.
fn distinct(terms: &Terms) -> HashSet<String> {
    let mut found = HashSet::default();
    for term in terms.iter() {
        found.extend((found.len() < MAX_TERMS).then(|| term.to_owned()));
    }
    found
}
