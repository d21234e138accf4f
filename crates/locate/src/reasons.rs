//! Explains a file's rank in plain words.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use patchsleuth_domain::{Evidence, Source};
use patchsleuth_index::{
    TermId,
    query::{Query, Term},
    terms::Terms,
};

use crate::{PRECEDENTS, Precedent, Revision, Table, model, revision::File};

const MAX_REASONS: usize = 4;
/// A feature family that adds less than this to the log-odds is not given as a reason.
const MIN_CONTRIBUTION: f32 = 0.25;

pub fn of_paper(revision: &Revision<'_>, query: &Query, precedents: &[Precedent], file: usize) -> Vec<Evidence> {
    [shared_words(&revision.files[file], query), precedent(precedents, file)].into_iter().flatten().collect()
}

/// Gives a reason for each of the feature families that add most to the row's score.
pub fn of_row(
    revision: &Revision<'_>,
    query: &Query,
    precedents: &[Precedent],
    table: &Table,
    row: usize,
) -> Vec<Evidence> {
    let mut families: BTreeMap<&str, f32> = BTreeMap::new();
    for (name, part) in model::contributions(table, row) {
        let family = name.split('.').next().unwrap_or(name);
        *families.entry(if family == "precedent" { "similar" } else { family }).or_default() += part;
    }
    let mut families: Vec<_> = families.into_iter().collect();
    families.sort_by(|a, b| b.1.total_cmp(&a.1));
    let file = &revision.files[table.files[row]];
    let has = |feature| table.value(feature, row) > 0.0;
    let said = |code, text: &str| Some(Evidence::new(Source::Advisory, code, text));
    let shown = |code, text: &str| Some(Evidence::new(Source::Git, code, text));
    let defined = listed(&query.names, |stem| file.terms.count(TermId::defined(stem)) > 0);
    let explain = |family| match family {
        "named" if has("named.file") => said("named_file", "the report names this file"),
        "named" => said("named_module", "the report names this module or class"),
        "frame" => said("stack_frame", "the report points at a line of it, as a stack trace does"),
        "symbol" if defined.is_some() => {
            shown("defines_symbol", &format!("defines {}, which the report names", defined.as_ref()?))
        }
        "symbol" => {
            let used = listed(&query.names, |stem| file.terms.count(TermId::used(stem)) > 0)?;
            shown("uses_symbol", &format!("uses {used}, which the report names"))
        }
        "path" => {
            let in_path = Terms::of(&file.path);
            let telling = |stem: &str| in_path.iter().any(|term| term == stem) && !in_most_paths(revision, stem);
            let words = listed(&query.terms, telling)?;
            shown("path_words", &format!("its path has the report's words {words}"))
        }
        "code" => shared_words(file, query),
        "weakness" => shown(
            "weakness_words",
            &format!("has the kind of code that fixes for {} change", query.weaknesses.first()?.name),
        ),
        "similar" => precedent(precedents, table.files[row])
            .or_else(|| shown("similar_changes", "earlier changes to it share words with the report")),
        "security" if has("security.fixes") => shown("security_fixes", "earlier commits about security changed it"),
        "activity" if has("activity.commits") => shown("activity", "is changed often or lately"),
        _ => None,
    };
    let telling = families.iter().filter_map(|&(family, part)| Some((explain(family)?, part))).enumerate();
    let kept = telling.filter(|(place, (_, part))| *place == 0 || *part >= MIN_CONTRIBUTION);
    kept.map(|(_, (reason, _))| reason).take(MAX_REASONS).collect()
}

/// Whether most paths have this word, as they often have the project's name.
fn in_most_paths(revision: &Revision<'_>, stem: &str) -> bool {
    let sources = || revision.files.iter().filter(|file| file.kind.ships());
    2 * sources().filter(|file| file.path.to_ascii_lowercase().contains_str(stem)).count() > sources().count()
}

fn shared_words(file: &File<'_>, query: &Query) -> Option<Evidence> {
    let words = listed(&query.terms, |stem| file.terms.count(TermId::used(stem)) > 0)?;
    Some(Evidence::new(Source::Git, "code_words", format!("its text has the report's words {words}")))
}

fn precedent(precedents: &[Precedent], file: usize) -> Option<Evidence> {
    let found = precedents.iter().take(PRECEDENTS).find(|precedent| precedent.files.contains(&file))?;
    Some(Evidence::new(
        Source::Git,
        "precedent",
        format!("was changed for {}, which reads like the report", found.label),
    ))
}

/// Lists the first four terms that pass the test, as the report spells them.
fn listed(terms: &[Term], passes: impl Fn(&str) -> bool) -> Option<String> {
    let mut words: Vec<&str> = Vec::new();
    for term in terms.iter().filter(|term| passes(&term.stem)) {
        words.extend((words.len() < 4 && !words.contains(&term.word.as_str())).then_some(term.word.as_str()));
    }
    (!words.is_empty()).then(|| words.join(", "))
}
