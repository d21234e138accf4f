//! Recognises the update of a dependency that the advisory blames. Every training label changes code, so the
//! model cannot learn this.

use patchsleuth_domain::PathKind;
use patchsleuth_index::{query::Term, terms::Terms};

use crate::{context::RankingContext, reading::diff::Diff};

/// What the odds of such an update are multiplied by. It is assumed.
pub const ODDS: f32 = 40.0;
/// A sentence with one of these may name the dependency.
const BLAME: &str = "depend depends dependency dependencies bundled bundles vendored packaged embedded upstream";
const UPDATE: &str = "bump update upgrade";

pub struct Blame<'a> {
    /// The terms of the sentences that speak of a dependency.
    suspects: Vec<&'a Term>,
}

impl<'a> Blame<'a> {
    pub fn of(case: &'a RankingContext) -> Self {
        let (text, blame, update) = (case.advisory.text(), Terms::of(BLAME), Terms::of(UPDATE));
        let sentences = text.split("\n\n").flat_map(|paragraph| paragraph.split(". ")).map(Terms::of);
        let blaming: Vec<Terms> = sentences.filter(|own| own.iter().any(|stem| has(&blame, stem))).collect();
        let is_suspect = |term: &&Term| {
            let stem = term.stem.as_str();
            let is_name = stem.starts_with(char::is_alphabetic) && !has(&blame, stem) && !has(&update, stem);
            is_name && !term.is_product() && blaming.iter().any(|sentence| has(sentence, stem))
        };
        Self { suspects: case.query.terms.iter().filter(is_suspect).collect() }
    }

    /// The suspect that the commit says it updates, and changes in a manifest or a vendored folder.
    pub fn updated_by(&self, diff: &Diff) -> Option<&'a str> {
        if self.suspects.is_empty() || diff.source_edits().any(|edit| !edit.added.is_empty()) {
            return None;
        }
        let (subject, mut changed) = (Terms::of(diff.subject()), Terms::default());
        Terms::of(UPDATE).iter().find(|verb| has(&subject, verb))?;
        for edit in diff.files_of(PathKind::Config).flat_map(|file| &file.edits) {
            edit.added.iter().chain([&edit.context]).for_each(|text| changed.add_text(text));
        }
        let vendored = diff.paths.iter().filter(|path| PathKind::of(path) == PathKind::Vendored);
        vendored.for_each(|path| changed.add_text(path));
        let updated = self.suspects.iter().find(|term| has(&subject, &term.stem) && has(&changed, &term.stem))?;
        Some(&updated.word)
    }
}

fn has(terms: &Terms, stem: &str) -> bool {
    terms.iter().any(|own| own == stem)
}
