//! Features that compare the report's words with each file's code, definitions and path.

use foldhash::HashMap;
use patchsleuth_index::{
    TermId,
    bm25::idf,
    query::{Query, Term},
    terms::Terms,
};

use super::Column;
use crate::{Precedent, Revision, best, mentions::Mentions, precedent, relative};

pub fn columns(revision: &Revision<'_>, query: &Query, text: &str, precedents: &[Precedent]) -> Vec<Column> {
    let files = revision.files.len() as u32;
    let weighted = || query.terms.iter().map(|term| (term.stem.as_str(), term.weight));
    let ids =
        |terms: &[Term], id: fn(&str) -> TermId| terms.iter().map(|term| (id(&term.stem), 1.0)).collect::<Vec<_>>();
    let (rarity, share) = (|holders| idf(holders, files), |holders| 1.0 / holders as f32);
    let capped = |scores: Vec<f32>| scores.into_iter().map(f32::tanh).collect();

    let code = revision.score(weighted());
    let leading = revision.score(query.terms.iter().filter(|term| term.leading).map(|term| (term.stem.as_str(), 1.0)));
    let pairs = &query.compounds;
    let fix_words = Terms::of(query.weaknesses.iter().map(|weakness| weakness.code).collect::<Vec<_>>().join(" "));
    let mentions = Mentions::of(revision, text);
    let mut columns = vec![
        ("code.rank", by_rank(revision, &code)),
        ("code.bm25", relative(code)),
        ("code.leading", relative(leading)),
        (
            "code.coverage",
            relative(revision.tally(weighted().map(|(term, weight)| (TermId::used(term), weight)), rarity)),
        ),
        ("code.rare", capped(revision.tally(ids(&query.terms, TermId::used), share))),
        ("code.phrases", capped(revision.score(pairs.iter().map(|pair| (pair.as_str(), 0.1))))),
        ("weakness.code", relative(revision.score(fix_words.iter().map(|term| (term, 1.0))))),
        ("symbol.defines", capped(revision.tally(ids(&query.names, TermId::defined), share))),
        ("symbol.defines_first", revision.tally(ids(&query.names[..query.names.len().min(1)], TermId::defined), share)),
        ("symbol.uses", capped(revision.tally(ids(&query.names, TermId::used), |holders| share(holders).sqrt()))),
        ("code.defines", capped(revision.tally(ids(&query.terms, TermId::defined), share))),
        ("code.defines_phrase", capped(revision.tally(pairs.iter().map(|pair| (TermId::defined(pair), 1.0)), share))),
        ("named.file", mentions.file),
        ("named.early", mentions.early),
        ("frame.inner", mentions.frame),
        ("named.module", mentions.module),
        ("path.package", mentions.folder),
        ("precedent.votes", relative(precedent::votes(revision, precedents))),
    ];
    columns.extend(of_paths(revision, query, &fix_words));
    columns
}

/// Scores each file by its rank among the files that ship. Unlike BM25, this does not depend on the report's length.
fn by_rank(revision: &Revision<'_>, scores: &[f32]) -> Vec<f32> {
    let (mut ranks, mut ahead) = (vec![0.0; scores.len()], 0f32);
    for file in best(scores, usize::MAX) {
        ranks[file] = 1.0 / (1.0 + ahead).sqrt();
        ahead += f32::from(revision.files[file].kind.ships());
    }
    ranks
}

fn of_paths(revision: &Revision<'_>, query: &Query, fix_words: &Terms) -> Vec<Column> {
    let split: Vec<[Terms; 2]> =
        revision.files.iter().map(|file| [file.parts().0, file.parts().1].map(Terms::of)).collect();
    let mut holders: HashMap<&str, Vec<usize>> = HashMap::default();
    for (file, term) in split
        .iter()
        .enumerate()
        .flat_map(|(file, parts)| parts.iter().flat_map(Terms::iter).map(move |term| (file, term)))
    {
        let known = holders.entry(term).or_default();
        known.extend((known.last() != Some(&file)).then_some(file));
    }
    let files = revision.files.len() as u32;
    let rarity = |term: &str| idf(holders.get(term).map_or(0, Vec::len) as u32, files) / idf(0, files);
    let wanted: HashMap<&str, &Term> = query.terms.iter().map(|term| (term.stem.as_str(), term)).collect();
    let worth = |term: &str| wanted.get(term).map_or(0.0, |found| found.weight * rarity(term));
    let column = |value: &dyn Fn(&Terms, &Terms) -> f32| -> Vec<f32> {
        split.iter().map(|[folder, name]| value(folder, name)).collect()
    };
    let whole = |name: &Terms| name.iter().last().unwrap_or_default().to_owned();
    let covered = |name: &Terms| {
        let parts = name.iter().take(name.count().saturating_sub(1).max(1));
        let (found, all) = parts.fold((0.0, 0.1), |(found, all), part| {
            (found + rarity(part) * f32::from(wanted.contains_key(part)), all + rarity(part))
        });
        found / all
    };
    // Many projects run words together in their file names, or cut them short.
    let inside = |name: &Terms| {
        let name = whole(name);
        let overlaps = |term: &&Term| {
            term.stem != name
                && ((term.stem.len() >= 3 && name.contains(&term.stem))
                    || (name.len() >= 4 && term.stem.contains(&name)))
        };
        query
            .terms
            .iter()
            .filter(overlaps)
            .map(|term| term.stem.len().min(name.len()) as f32 / name.len().max(term.stem.len()) as f32)
            .fold(0.0, f32::max)
    };
    let is_name = |name: String| query.names.iter().any(|term| term.stem == name);
    vec![
        ("path.name", relative(column(&|_, name| name.iter().map(worth).sum()))),
        ("path.name_covered", column(&|_, name| covered(name))),
        (
            "path.name_leading",
            column(&|_, name| {
                name.iter()
                    .filter(|part| wanted.get(part).is_some_and(|term| term.leading))
                    .map(rarity)
                    .sum::<f32>()
                    .tanh()
            }),
        ),
        ("path.name_overlaps", column(&|_, name| inside(name))),
        ("path.name_phrase", column(&|_, name| f32::from(query.compounds.contains(&whole(name))))),
        ("named.class", column(&|_, name| f32::from(is_name(whole(name))) * rarity(&whole(name)))),
        ("path.folder", column(&|folder, _| folder.iter().map(worth).sum::<f32>().tanh())),
        (
            "weakness.path",
            column(&|_, name| f32::from(name.iter().any(|part| fix_words.iter().any(|word| word == part)))),
        ),
    ]
}
