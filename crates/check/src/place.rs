//! One place that a fix edits, its known states, and the exact test of a file against them.

use std::ops::Range;

use patchsleuth_syntax::Statement;
use serde::{Deserialize, Serialize};

use crate::{
    SourceFile,
    guess::{Guess, Lean, Sketch},
    source::placed,
};

/// A function or top-level item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    pub name: Option<String>,
    /// The first part of the fix that edits it.
    pub part: usize,
    /// An import changes with a fix and without one, so it never speaks for a tree alone.
    pub is_import: bool,
    /// Whether a later part takes back what an earlier one did here, so that the flawed code passes too.
    pub is_taken_back: bool,
    /// Any one of them is enough.
    pub fixed: Vec<State>,
    pub flaws: Vec<Flaw>,
    pub sketch: Sketch,
    /// The edited lines and their neighbours, as upstream has them.
    pub quote: Vec<String>,
}

/// A state that is known to be fixed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    /// All must be there. There are none for code that the fix deletes.
    pub runs: Vec<Run>,
    /// How often each of the place's flaws may occur, since other code can look the same.
    pub tolerated: Vec<usize>,
    /// How often the function may have each statement that the fix removes or guards. One more may be a way round.
    pub limits: Vec<(u64, usize)>,
    /// How many functions may have the place's name. In some languages a later one replaces the first.
    pub definitions: usize,
}

/// Statements that follow one another, each with the conditions around it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    statements: Vec<u64>,
    count: usize,
}

/// One edit's statements as they were before a part of the fix, with their neighbours.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Flaw {
    pub part: usize,
    pub statements: Vec<u64>,
    /// Whether it is distinct enough to be the flaw under any conditions, in a function of any name.
    pub anywhere: bool,
    /// Where in it the edit starts.
    pub offset: usize,
    /// A file without all of these words cannot have it.
    pub words: Vec<String>,
}

/// A place as one file has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sighting {
    /// Whether it has a known fixed state.
    pub proved: bool,
    /// The first part whose flawed code is there exactly.
    pub flawed: Option<usize>,
    pub lean: Lean,
    pub is_alike: bool,
    pub has_written: bool,
    /// From 1.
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
        let statements: Vec<u64> = source.code().statements[span].iter().map(placed).collect();
        Self { count: occurrences(source, &statements, placed).count(), statements }
    }

    pub fn find(&self, source: &SourceFile) -> Option<usize> {
        occurrences(source, &self.statements, placed).nth(self.count.saturating_sub(1))
    }
}

impl Flaw {
    pub fn occurrences<'a>(&'a self, source: &'a SourceFile) -> impl Iterator<Item = usize> + 'a {
        occurrences(source, &self.statements, if self.anywhere { |statement| statement.digest } else { placed })
    }
}

impl Place {
    /// The state that a fixed file has, given the runs that show it.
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

    /// Where the file has a known fixed state, if it has one.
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

    /// The first flaw that the file has more often than any fixed state does, and where its edit starts.
    pub fn flaw_in(&self, source: &SourceFile) -> Option<(&Flaw, usize)> {
        self.flaws.iter().enumerate().find_map(|(number, flaw)| {
            let tolerated = self.fixed.iter().map(|state| state.tolerated[number]).max().unwrap_or(0);
            Some((flaw, flaw.occurrences(source).nth(tolerated)? + flaw.offset))
        })
    }

    pub fn sight(&self, source: &SourceFile) -> Sighting {
        if let Some(at) = self.proof_in(source) {
            let (lean, line, quote) = (Lean::Fixed, source.line_of(at), Vec::new());
            return Sighting { proved: true, flawed: None, lean, is_alike: true, has_written: true, line, quote };
        }
        let Guess { lean, is_alike, has_written, span, .. } = self.sketch.read(self.name.as_deref(), source);
        let flaw = self.flaw_in(source);
        let line = source.line_of(flaw.map_or(span.start, |(_, at)| at));
        let flawed = flaw.map(|(flaw, _)| flaw.part);
        Sighting { proved: false, flawed, lean, is_alike, has_written, line, quote: source.quote(span) }
    }

    /// Whether being proved says more than that some code is absent.
    pub fn shows_code(&self) -> bool {
        !self.is_taken_back && self.fixed.iter().all(|state| !state.runs.is_empty())
    }
}
