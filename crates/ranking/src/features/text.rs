//! Features of the words, files and identifiers that a candidate shares with the advisory.

use patchsleuth_domain::PathKind;
use patchsleuth_index::{Error, Field, best, bm25};

use super::{ALL_FIELDS, Family, Table, UNKNOWN, flag, most, share};
use crate::{
    context::RankingContext,
    matches::{Matches, each, sum},
    pool::Pool,
};

const CODE: &[Field] = &[Field::Header, Field::Added, Field::Removed];
const PARTS: [(&str, &[Field]); 10] = [
    ("subject", &[Field::Subject]),
    ("message", Field::MESSAGE),
    ("path", &[Field::Path]),
    ("header", &[Field::Header]),
    ("added", &[Field::Added]),
    ("removed", &[Field::Removed]),
    ("code", CODE),
    ("tests", &[Field::Test]),
    ("docs", &[Field::Doc]),
    ("anywhere", ALL_FIELDS),
];

pub fn add_terms(table: &mut Table, context: &RankingContext, pool: &Pool, terms: &Matches) {
    let (query, groups) = (&context.query, &pool.groups);
    let mut add = |name: &str, value: &dyn Fn(usize) -> f32| table.add(Family::Text, name, value);
    let weights: Vec<f32> = query.terms.iter().zip(&terms.rarity).map(|(term, rarity)| term.weight * rarity).collect();
    let total = sum(terms.known, &weights);
    for (name, scores) in [("message", &context.message), ("diff", &context.diff), ("text", &context.text)] {
        let own: Vec<f32> = groups.iter().map(|group| most(group.members().map(|at| scores[at as usize]))).collect();
        let best = best::highest(scores);
        add(&format!("{name}_bm25"), &|row| own[row]);
        add(&format!("{name}_bm25_of_best"), &|row| share(own[row], best));
        add(&format!("{name}_bm25_of_query"), &|row| share(own[row], total));
    }
    for (name, fields) in PARTS {
        add(&format!("{name}_coverage"), &|row| share(sum(terms.within(row, fields), &weights), total));
    }
    let leading =
        query.terms.iter().enumerate().fold(0, |bits, (bit, term)| bits | u64::from(term.leading) << bit) & terms.known;
    for (name, fields) in [("message", Field::MESSAGE), ("anywhere", ALL_FIELDS)] {
        add(&format!("{name}_title_coverage"), &|row| {
            share(sum(terms.within(row, fields) & leading, &weights), sum(leading, &weights))
        });
    }
    let rarest = bm25::idf(1, context.generation.summary().commits);
    for (name, fields) in
        [("message", Field::MESSAGE), ("added", &[Field::Added, Field::Test]), ("path", &[Field::Path])]
    {
        add(&format!("{name}_rarest"), &|row| {
            most(each(terms.within(row, fields)).map(|term| terms.rarity[term])) / rarest
        });
    }
    // The reverse of coverage: how much of the commit's text the advisory accounts for.
    let length = |row: usize, field: Field| f32::from(context.generation.lengths(groups[row].lead)[field as usize]);
    for (name, field) in
        [("subject", Field::Subject), ("path", Field::Path), ("header", Field::Header), ("added", Field::Added)]
    {
        add(&format!("{name}_explained"), &|row| terms.weight(row, &[field]) / (length(row, field) + 2.0).sqrt());
    }
    add("subject_precision", &|row| {
        share(terms.within(row, &[Field::Subject]).count_ones() as f32, length(row, Field::Subject))
    });
    add("newly_added", &|row| {
        sum(terms.within(row, &[Field::Added]) & !terms.within(row, &[Field::Removed]), &terms.rarity)
    });
    add("said_and_done", &|row| sum(terms.within(row, Field::MESSAGE) & terms.within(row, Field::DIFF), &terms.rarity));
    add("query_length", &|_| query.length as f32);
    // Words that the history has never seen suggest that the advisory is about another project.
    add("query_known", &|_| share(terms.known.count_ones() as f32, query.terms.len() as f32));
}

pub fn add_context(table: &mut Table, context: &RankingContext, pool: &Pool) -> Result<(), Error> {
    let joined = Matches::of(context.generation, pool, ALL_FIELDS, context.query.compounds.iter().map(String::as_str))?;
    table.add(Family::Text, "compounds_in_code", |row| joined.weight(row, CODE));
    table.add(Family::Text, "compounds_anywhere", |row| joined.weight(row, ALL_FIELDS));
    table.add(Family::Text, "topic_files", |row| {
        let group = &pool.groups[row];
        let files = context.generation.facts(group.lead).files_of(PathKind::Source).max(1);
        context.topics.iter().map(|topic| topic.support(&group.twins)).sum::<f32>() / f32::from(files).sqrt()
    });
    Ok(())
}

pub fn add_product(table: &mut Table, context: &RankingContext, pool: &Pool) -> Result<(), Error> {
    let (product, path) = (&context.product, &[Field::Path]);
    table.add(Family::Names, "product_known", |_| product.words_known.unwrap_or(UNKNOWN));
    table.add(Family::Names, "package_known", |_| product.package_known.unwrap_or(UNKNOWN));
    let folder = Matches::of(context.generation, pool, path, product.package_terms.iter().map(String::as_str))?;
    let total = sum(folder.known, &folder.rarity);
    let if_known = |value: f32| if folder.known == 0 { UNKNOWN } else { value };
    table.add(Family::Names, "package_folder_coverage", |row| if_known(share(folder.weight(row, path), total)));
    table.add(Family::Names, "package_folder_missed", |row| total - folder.weight(row, path));
    Ok(())
}

pub fn add_names(table: &mut Table, context: &RankingContext, pool: &Pool, names: &Matches) {
    let (query, groups) = (&context.query, &pool.groups);
    let mut add = |name: &str, value: &dyn Fn(usize) -> f32| table.add(Family::Names, name, value);
    let rarest = bm25::idf(1, context.generation.summary().commits);
    let if_named = |value: f32| if names.known == 0 { UNKNOWN } else { value };
    for (name, fields) in PARTS.iter().filter(|part| !matches!(part.0, "subject" | "docs")) {
        add(&format!("names_in_{name}"), &|row| if_named(names.weight(row, fields) / rarest));
    }
    add("names_coverage", &|row| if_named(share(names.weight(row, ALL_FIELDS), sum(names.known, &names.rarity))));
    add("names_known", &|_| {
        if query.names.is_empty() { UNKNOWN } else { names.known.count_ones() as f32 / query.names.len() as f32 }
    });

    let touched = |row: usize| {
        context
            .files
            .iter()
            .filter(move |(_, commits)| groups[row].twins.iter().any(|twin| commits.binary_search(twin).is_ok()))
    };
    let counts: Vec<f32> = (0..groups.len()).map(|row| touched(row).count() as f32).collect();
    let if_filed = |value: f32| if context.files.is_empty() { UNKNOWN } else { value };
    add("files_named", &|row| if_filed(counts[row] / context.files.len() as f32));
    add("files_named_rarity", &|row| {
        if_filed(
            most(
                touched(row).map(|(_, commits)| bm25::idf(commits.len() as u32, context.generation.summary().commits)),
            ) / rarest,
        )
    });
    add("files_named_of_changed", &|row| {
        if_filed(counts[row] / f32::from(context.generation.facts(groups[row].lead).files_of(PathKind::Source).max(1)))
    });
    // The linear model sees no difference between "unknown" and "none", so a miss is a feature of its own.
    add("named_files_missed", &|row| flag(!context.files.is_empty() && counts[row] == 0.0));
    add("files_known", &|_| {
        if query.files.is_empty() { UNKNOWN } else { context.files.len() as f32 / query.files.len() as f32 }
    });
}
