//! The lexical retrieval of PatchHolmes (section 3.1): BM25 on the message and on the diff, and closeness to two dates.

use patchsleuth_domain::{Advisory, Day, Evidence, Neighbour, Ranking, Source, Verdict, Warning};
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, Field, Generation, Ordinal, Releases, best, bm25, terms::Terms};

use crate::{dense::DenseRanks, present};

const MESSAGE_WEIGHT: f32 = 0.35;
const DIFF_WEIGHT: f32 = 0.15;
const RESERVED_WEIGHT: f32 = 0.30;
const PUBLISHED_WEIGHT: f32 = 0.20;
/// Each field's scores are normalised over this many top hits, and dates are ranked within this many combined hits.
const HITS: usize = 10_000;
/// Lucene's limit on the clauses of a query.
const MAX_TERMS: usize = 1024;
/// Lucene's English stop words.
const STOP_WORDS: &str = "a an and are as at be but by for if in into is it no not of on or such that the their then there \
    these they this to was will with";

/// Ranks commits by the paper's method. That gives no confidence, so the verdict is never `found`.
pub fn rank(
    generation: &Generation,
    objects: &mut Objects,
    advisory: &Advisory,
    neighbours: &[Neighbour],
    top: usize,
) -> Result<Ranking, Error> {
    let releases = Releases::of(generation.graph(), advisory);
    let mut warnings = present::index_warnings(generation);
    if advisory.published.or(advisory.reserved).is_none() {
        warnings.push(Warning::new(
            "no_dates",
            "the advisory has no published or reserved date, so the time term is left out",
        ));
    }
    let (lexical, dense) = (lexical(generation, advisory)?, DenseRanks::of(generation.graph(), neighbours));
    let candidate = |(commit, score): (Ordinal, f32)| {
        let by_text = lexical.iter().find(|hit| hit.0 == commit).map(|(_, score)| {
            Evidence::new(Source::Git, "lexical_score", format!("scores {score:.3} on text and closeness in time"))
        });
        let evidence = by_text.into_iter().chain(dense.evidence([commit])).collect();
        present::describe(generation, objects, &releases, commit, score.into(), evidence)
    };
    let candidates: Vec<_> = dense.fuse(lexical.clone()).into_iter().take(top).map(candidate).collect();
    Ok(Ranking {
        verdict: if candidates.is_empty() { Verdict::NotFound } else { Verdict::Uncertain },
        candidates,
        warnings,
    })
}

/// Every hit with its score, best first.
pub fn lexical(generation: &Generation, advisory: &Advisory) -> Result<Vec<(Ordinal, f32)>, Error> {
    let graph = generation.graph();
    let terms = Terms::of(advisory.text());
    let mut terms: Vec<&str> = terms.iter().take(MAX_TERMS).collect();
    let stop_words = Terms::of(STOP_WORDS);
    terms.retain(|&term| stop_words.iter().all(|stop| stop != term));
    terms.sort_unstable();
    terms.dedup();
    let mut totals = vec![0.0; graph.commits().len()];
    for (fields, weight) in [(Field::MESSAGE, MESSAGE_WEIGHT), (Field::DIFF, DIFF_WEIGHT)] {
        let scores = bm25::score(generation, fields, terms.iter().map(|&term| (term, 1.0)))?.of_commit;
        let best = best::of_all(&scores, HITS);
        let (Some(&first), Some(&last)) = (best.first(), best.last()) else { continue };
        let (high, low) = (scores[first as usize], scores[last as usize]);
        for &commit in &best {
            totals[commit as usize] +=
                weight * if high > low { (scores[commit as usize] - low) / (high - low) } else { 1.0 };
        }
    }
    let time = |commit: Ordinal| i64::from(graph.times()[commit as usize]);
    let mut hits = best::of_all(&totals, HITS);
    hits.sort_unstable_by_key(|&commit| (time(commit), commit));
    let dates: [(Option<Day>, f32); 2] = [
        (advisory.reserved.or(advisory.published), RESERVED_WEIGHT),
        (advisory.published.or(advisory.reserved), PUBLISHED_WEIGHT),
    ];
    for (day, weight) in dates.into_iter().filter_map(|(day, weight)| Some((day?.start(), weight))) {
        let Some(nearest) = (0..hits.len()).min_by_key(|&rank| time(hits[rank]).abs_diff(day)) else { continue };
        for (rank, &commit) in hits.iter().enumerate() {
            totals[commit as usize] += weight / (1.0 + 2.0 * rank.abs_diff(nearest) as f32);
        }
    }
    let mut ranked: Vec<_> = hits.into_iter().map(|commit| (commit, totals[commit as usize])).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| graph.id(a.0).cmp(&graph.id(b.0))));
    Ok(ranked)
}
