//! Recognises the update of a dependency that the advisory blames. Every training label changes code, so the
//! model cannot learn this.

use patchsleuth_domain::PathKind;
use patchsleuth_index::{query::Term, terms::Terms};

use crate::{context::RankingContext, reading::diff::Diff};

/// The factor by which such an update's odds are multiplied. It is assumed, not learned.
pub const ODDS: f32 = 40.0;
/// A sentence with one of these words may name the dependency.
const BLAME: &str = "depend depends dependency dependencies bundled bundles vendored packaged embedded upstream";
const UPDATE: &str = "bump update upgrade";

pub struct Blame<'a> {
    /// The query's terms from the sentences that mention a dependency.
    suspects: Vec<&'a Term>,
}

impl<'a> Blame<'a> {
    pub fn of(context: &'a RankingContext) -> Self {
        let (text, blame, update) = (context.advisory.text(), Terms::of(BLAME), Terms::of(UPDATE));
        let sentences = text.split("\n\n").flat_map(|paragraph| paragraph.split(". ")).map(Terms::of);
        let blaming: Vec<Terms> = sentences.filter(|own| own.iter().any(|stem| has(&blame, stem))).collect();
        let is_suspect = |term: &&Term| {
            let stem = term.stem.as_str();
            let is_name = stem.starts_with(char::is_alphabetic) && !has(&blame, stem) && !has(&update, stem);
            is_name && !term.is_product() && blaming.iter().any(|sentence| has(sentence, stem))
        };
        Self { suspects: context.query.terms.iter().filter(is_suspect).collect() }
    }

    /// Returns the blamed dependency that this commit updates. Its name must be in the subject, and in a changed
    /// manifest or vendored path.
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
