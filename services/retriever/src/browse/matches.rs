//! Looks up the commits that match a query in the index.

use std::collections::BTreeSet;

use patchsleuth_domain::{CommitQuery, CommitQuestion};
use patchsleuth_index::{
    Error, Field, Generation, Key, Ordinal, best, bm25,
    terms::{self, Terms},
};

const MAX_WORD_MATCHES: usize = 300;
const CHANGED_LINES: &[Field] = &[Field::Added, Field::Removed, Field::Test, Field::Doc];

pub type Commits = BTreeSet<Ordinal>;

pub fn has_a_term(text: &str) -> bool {
    Terms::of(text).count() > 0
}

/// A search for words returns the best match first. A search for exact text returns the commits that have its words,
/// and the caller checks their diffs.
pub fn of(generation: &Generation, query: &CommitQuery, in_release: Option<Commits>) -> Result<Vec<Ordinal>, Error> {
    let (subject, path) = (query.subject.trim(), query.path.trim().trim_start_matches("./"));
    let in_file = (!path.is_empty()).then(|| changing_file(generation, path)).transpose()?;
    let scope = in_file.into_iter().chain(in_release).reduce(|one, other| &one & &other);
    let is_in_scope = |commit: &Ordinal| scope.as_ref().is_none_or(|commits| commits.contains(commit));
    let found = match query.question {
        CommitQuestion::Words => {
            let (terms, fields) = (Terms::of(subject), [Field::MESSAGE, Field::DIFF].concat());
            let scores = bm25::score(generation, &fields, terms.iter().map(|term| (term, 1.0)))?.of_commit;
            let commits = generation.graph().commits().filter(is_in_scope);
            return Ok(best::among(commits, MAX_WORD_MATCHES, |commit| scores[commit as usize]));
        }
        CommitQuestion::History if subject.is_empty() => scope.clone().unwrap_or_default(),
        CommitQuestion::History => changing_function(generation, subject)?,
        CommitQuestion::Text | CommitQuestion::Parents => having_all(generation, CHANGED_LINES, subject)?,
    };
    Ok(found.into_iter().filter(is_in_scope).collect())
}

/// The commits that change a file. It is matched by its whole path, then its name, then the words of its path, which
/// finds a folder or a class.
fn changing_file(generation: &Generation, path: &str) -> Result<Commits, Error> {
    let name = path.rsplit('/').next().unwrap_or(path);
    for key in [Key::Path(path.as_bytes()), Key::FileName(name.as_bytes())] {
        let commits = generation.lookup(key)?;
        if !commits.is_empty() {
            return Ok(commits.into_iter().collect());
        }
    }
    having_all(generation, &[Field::Path], path)
}

/// The commits that change the function. If the index has no such function, those that change a line with its name.
fn changing_function(generation: &Generation, function: &str) -> Result<Commits, Error> {
    let name = terms::whole(function.trim_end_matches("()"));
    let inside = generation.having(&[Field::Header], &name)?;
    Ok(Commits::from_iter(if inside.is_empty() { generation.having(CHANGED_LINES, &name)? } else { inside }))
}

/// The commits that have every term of the text. Except in paths, a term that no commit has is skipped, since the text
/// may begin or end inside a word.
fn having_all(generation: &Generation, fields: &[Field], text: &str) -> Result<Commits, Error> {
    let mut sets = Vec::new();
    for term in Terms::of(text).iter() {
        sets.push(Commits::from_iter(generation.having(fields, [term])?));
    }
    let is_known = |set: &Commits| !set.is_empty() || fields == [Field::Path];
    Ok(sets.into_iter().filter(is_known).reduce(|all, next| &all & &next).unwrap_or_default())
}
