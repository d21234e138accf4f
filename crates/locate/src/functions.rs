//! The functions of one file that the report most likely means.

use bstr::ByteSlice;
use patchsleuth_domain::SuspectFunction;
use patchsleuth_history::Objects;
use patchsleuth_index::{
    bm25::idf,
    query::Query,
    terms::{self, Terms},
};
use patchsleuth_syntax::bare_name;

use crate::{
    best,
    revision::{File, saturated},
};

const SHOWN: usize = 3;
const MAX_BYTES: usize = 1 << 20;

/// Ranks the file's functions. Those that the report names come first. The rest go by BM25, with a bonus for words in
/// the function's name.
pub fn likeliest(objects: &mut Objects, file: &File<'_>, query: &Query) -> Vec<SuspectFunction> {
    let text = objects.blob(file.blob, MAX_BYTES).unwrap_or_default();
    let functions = patchsleuth_syntax::functions(&file.path, &text).unwrap_or_default();
    let lines: Vec<&[u8]> = text.lines().collect();
    let body = |function: &patchsleuth_syntax::Function| {
        let mut terms = Terms::default();
        let own = lines.iter().take(function.lines.end as usize).skip(function.lines.start as usize);
        own.for_each(|line| terms.add_text(line));
        let mut counts = vec![0.0; query.terms.len()];
        for place in terms.iter().filter_map(|term| query.terms.iter().position(|wanted| wanted.stem == term)) {
            counts[place] += 1.0;
        }
        (counts, terms.count() as f32)
    };
    let bodies: Vec<(Vec<f32>, f32)> = functions.iter().map(body).collect();
    let average = (bodies.iter().map(|body| body.1).sum::<f32>() / bodies.len() as f32).max(1.0);
    let names: Vec<Terms> = functions.iter().map(|function| Terms::of(bare_name(&function.name))).collect();
    let mut scores = vec![0.0; functions.len()];
    for (place, term) in query.terms.iter().enumerate() {
        let holders = bodies.iter().filter(|body| body.0[place] > 0.0).count();
        let weight = term.weight * idf(holders as u32, bodies.len() as u32);
        for ((score, (counts, length)), name) in scores.iter_mut().zip(&bodies).zip(&names) {
            *score += weight
                * (saturated(counts[place], length / average) + f32::from(name.iter().any(|part| part == term.stem)));
        }
    }
    let above_all = 1.0 + scores.iter().copied().fold(0.0, f32::max);
    for (score, function) in scores.iter_mut().zip(&functions) {
        let name = terms::whole(bare_name(&function.name));
        *score += above_all * f32::from(query.names.iter().any(|named| Some(&named.stem) == name.as_ref()));
    }
    let suspect = |at: usize| SuspectFunction { name: functions[at].name.clone(), line: functions[at].lines.start + 1 };
    best(&scores, SHOWN).into_iter().map(suspect).collect()
}
