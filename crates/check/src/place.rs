//! One place that a fix edits, its known fixed and flawed states, and the exact test of a file against them.

use std::ops::Range;

use patchsleuth_syntax::Statement;
use serde::{Deserialize, Serialize};

use crate::{
    SourceFile,
    guess::{Guess, Lean, PhraseProfile},
    source::digest_in_context,
};

/// A function or top-level item that the fix edits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    pub name: Option<String>,
    /// The index of the first commit that edits it.
    pub part: usize,
    /// Imports change for many reasons, so they decide only for a fix that changes nothing else.
    pub is_import: bool,
    /// Whether a later commit undoes an earlier one's edit here, so that code from before the fix is also proved.
    pub is_undone: bool,
    /// The known fixed states. Matching any one of them proves the place.
    pub fixed: Vec<State>,
    pub flaws: Vec<Flaw>,
    pub profile: PhraseProfile,
    /// The edited lines and their neighbours, as upstream has them.
    pub quote: Vec<String>,
}

/// A state of a place that is known to be fixed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    /// The runs that must all be present. Empty if the fix deletes the place.
    pub runs: Vec<Run>,
    /// How many times each of the place's flaws may occur, since unrelated code can look the same.
    pub tolerated: Vec<usize>,
    /// How many times the function may have each statement that the fix removes or guards. An extra one may bypass the
    /// fix.
    pub limits: Vec<(u64, usize)>,
    /// How many functions may have the place's name. In some languages a later definition replaces an earlier one.
    pub definitions: usize,
}

/// Consecutive statements, each hashed with its enclosing conditions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    statements: Vec<u64>,
    /// How many times the fixed file has this run. A checked file needs as many.
    count: usize,
}

/// The statements that one edit replaced, with their neighbours.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Flaw {
    pub part: usize,
    pub statements: Vec<u64>,
    /// Whether the code is distinctive enough to count in any function, under any conditions.
    pub anywhere: bool,
    /// The index in `statements` at which the edit starts.
    pub offset: usize,
    /// Words for a quick text search: a file that lacks any of them cannot have the flaw.
    pub words: Vec<String>,
}

/// The result of looking for one place in one file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PlaceResult {
    /// Whether the file has a known fixed state of the place.
    pub proved: bool,
    /// The first commit whose old code the file has exactly.
    pub flawed: Option<usize>,
    pub lean: Lean,
    pub is_alike: bool,
    pub has_added_code: bool,
    /// The line number, counted from 1.
    pub line: u32,
    pub quote: Vec<String>,
}

fn occurrences<'a>(
    source: &'a SourceFile,
    wanted: &'a [u64],
    key: fn(&Statement) -> u64,
) -> impl Iterator<Item = usize> + 'a {
    let windows = source.code().statements.windows(wanted.len().max(1)).enumerate();
    windows.filter(move |(_, window)| window.iter().map(key).eq(wanted.iter().copied())).map(|(at, _)| at)
}

impl Run {
    pub fn of(source: &SourceFile, span: Range<usize>) -> Self {
        let statements: Vec<u64> = source.code().statements[span].iter().map(digest_in_context).collect();
        Self { count: occurrences(source, &statements, digest_in_context).count(), statements }
    }

    pub fn find(&self, source: &SourceFile) -> Option<usize> {
        occurrences(source, &self.statements, digest_in_context).nth(self.count.saturating_sub(1))
    }
}

impl Flaw {
    pub fn occurrences<'a>(&'a self, source: &'a SourceFile) -> impl Iterator<Item = usize> + 'a {
        occurrences(
            source,
            &self.statements,
            if self.anywhere { |statement| statement.digest } else { digest_in_context },
        )
    }
}

impl Place {
    /// Records the state of this place in a file that is known to be fixed.
    pub fn state_in(&self, source: &SourceFile, runs: Vec<Run>, watched: &[u64]) -> State {
        State {
            runs,
            tolerated: self.flaws.iter().map(|flaw| flaw.occurrences(source).count()).collect(),
            limits: watched.iter().map(|&digest| (digest, self.count_in(source, digest))).collect(),
            definitions: self.name.as_deref().map_or(0, |name| source.definitions_of(name)),
        }
    }

    fn count_in(&self, source: &SourceFile, digest: u64) -> usize {
        let code = source.code();
        let own = code.items.iter().filter(|item| item.name == self.name);
        own.flat_map(|item| &code.statements[item.statements.clone()]).filter(|own| own.digest == digest).count()
    }

    /// Returns the first statement of a known fixed state, if the file has one.
    pub fn proof_in(&self, source: &SourceFile) -> Option<usize> {
        let found: Vec<usize> = self.flaws.iter().map(|flaw| flaw.occurrences(source).count()).collect();
        let holds = |state: &&State| {
            state.runs.iter().all(|run| run.find(source).is_some())
                && found.iter().zip(&state.tolerated).all(|(found, tolerated)| found <= tolerated)
                && state.limits.iter().all(|&(digest, limit)| self.count_in(source, digest) <= limit)
                && self.name.as_deref().is_none_or(|name| source.definitions_of(name) <= state.definitions)
        };
        self.fixed.iter().find(holds).map(|state| state.runs.first().and_then(|run| run.find(source)).unwrap_or(0))
    }

    /// Returns the first flaw that the file has more often than any fixed state allows, and the statement where its
    /// edit starts.
    pub fn flaw_in(&self, source: &SourceFile) -> Option<(&Flaw, usize)> {
        self.flaws.iter().enumerate().find_map(|(number, flaw)| {
            let tolerated = self.fixed.iter().map(|state| state.tolerated[number]).max().unwrap_or(0);
            Some((flaw, flaw.occurrences(source).nth(tolerated)? + flaw.offset))
        })
    }

    /// Tests the file for a proof, and falls back to a guess.
    pub fn result_in(&self, source: &SourceFile) -> PlaceResult {
        if let Some(at) = self.proof_in(source) {
            let (lean, line, quote) = (Lean::Fixed, source.line_of(at), Vec::new());
            return PlaceResult { proved: true, flawed: None, lean, is_alike: true, has_added_code: true, line, quote };
        }
        let Guess { lean, is_alike, has_added_code, span, .. } = self.profile.read(self.name.as_deref(), source);
        let flaw = self.flaw_in(source);
        let line = source.line_of(flaw.map_or(span.start, |(_, at)| at));
        let flawed = flaw.map(|(flaw, _)| flaw.part);
        PlaceResult { proved: false, flawed, lean, is_alike, has_added_code, line, quote: source.quote(span) }
    }

    /// Whether a proof of this place shows that fixed code is present, rather than only that old code is absent.
    pub fn shows_code(&self) -> bool {
        !self.is_undone && self.fixed.iter().all(|state| !state.runs.is_empty())
    }
}
