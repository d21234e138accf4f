//! Recalls the commits worth ranking. Hints add commits and never exclude one.

use patchsleuth_domain::PathKind;
use patchsleuth_index::{Error, Field, Ordinal, best, bm25, query::weakness::SECURITY_WORDS, terms::Terms};

use crate::{context::RankingContext, timeline::closeness};

/// A release window of up to this many commits is recalled in full.
const WINDOW: usize = 300;

/// Returns the commits to rank. The list may contain duplicates.
pub fn commits(context: &RankingContext) -> Result<Vec<Ordinal>, Error> {
    let (graph, priors) = (context.graph, context.priors());
    let mut found = best::of_all(&context.text, 60);
    let mut products = Vec::with_capacity(priors.len());
    for (scores, count) in [(&context.text, 100), (&context.message, 50), (&context.diff, 50)] {
        products.clear();
        products.extend(scores.iter().zip(&priors).map(|(score, prior)| score * prior));
        found.extend(best::of_all(&products, count));
    }
    let prior = |commit: Ordinal| priors[commit as usize];
    let ships =
        |commit: Ordinal| if context.generation.facts(commit).files_of(PathKind::Source) > 0 { 1.0 } else { 0.3 };
    let in_window = |commit: Ordinal| (context.text[commit as usize] + 1.0) * prior(commit) * ships(commit);
    found.extend(best::among(context.windows.members.iter().copied(), WINDOW, in_window));
    // Without a window or a date this takes the newest commits.
    found.extend(best::of_all(&priors, 80));

    let mut scores = products;
    scores.fill(0.0);
    let classes = context.query.weaknesses.iter().flat_map(|weakness| weakness.message.split(' ').take(3));
    let vocabulary = Terms::of(classes.chain([SECURITY_WORDS]).collect::<Vec<_>>().join(" "));
    for (term, &field) in vocabulary.iter().flat_map(|term| Field::MESSAGE.iter().map(move |field| (term, field))) {
        context.generation.holders(field, term, |commit| scores[commit as usize] = prior(commit))?;
    }
    found.extend(best::of_all(&scores, 40));

    scores.fill(0.0);
    let mut add_named = |commits: &[Ordinal]| {
        let rarity = bm25::idf(commits.len() as u32, context.generation.summary().commits);
        commits.iter().for_each(|&commit| scores[commit as usize] += rarity);
    };
    context.files.iter().for_each(|(_, changing)| add_named(changing));
    for name in &context.query.names {
        add_named(&context.generation.having(&[Field::Header], [&name.stem])?);
    }
    scores.iter_mut().zip(&priors).for_each(|(score, prior)| *score *= prior * prior);
    found.extend(best::of_all(&scores, 50));

    let trail = &context.trail;
    found.extend(
        trail.notes().take(60).chain(trail.by_ticket.iter().chain(&trail.by_lead).map(|lead| lead.0).take(200)),
    );
    if let Some(noted) = trail.notes().map(|note| graph.times()[note as usize]).min() {
        let terms = trail.terms.iter().map(|term| (term.stem.as_str(), term.weight));
        let mut echo = bm25::score(context.generation, Field::MESSAGE, terms)?.of_commit;
        for (echo, &time) in echo.iter_mut().zip(graph.times()) {
            *echo = (*echo + 1.0) * closeness(time.into(), noted.into());
        }
        found.extend(best::of_all(&echo, 40));
    }
    Ok(found)
}
