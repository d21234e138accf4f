//! Follows the parts of a fix through their files, and gathers the places that they edit.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{CommitId, Doubt};
use patchsleuth_syntax::ItemKind;
use serde::{Deserialize, Serialize};

use crate::{
    SourceFile,
    align::{self, carry, counterpart, with_neighbours},
    guess::Sketch,
    place::{Flaw, Place, Run},
    source::{is_telling, placed},
    states_version,
};

/// With fewer tokens, flawed code counts only in its own function and under its own conditions.
const MIN_DISTINCT_TOKENS: usize = 14;
const MAX_WORDS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FixCommit {
    pub commit: CommitId,
    /// Whether the flaw stands without it. The others repair or refine the fix, and a proof needs them too.
    pub required: bool,
}

/// One file that a part changes. A side on which it does not exist is empty.
pub struct FileEdit {
    pub path: BString,
    pub old_path: BString,
    pub before: Arc<SourceFile>,
    pub after: Arc<SourceFile>,
}

/// A fix on one line of history, while it is being prepared.
pub struct Draft {
    pub(crate) pick: CommitId,
    pub(crate) parts: Vec<FixCommit>,
    pub(crate) files: Vec<DraftFile>,
    pub(crate) gaps: Vec<Doubt>,
}

pub(crate) struct DraftFile {
    /// The latest first.
    pub paths: Vec<BString>,
    pub first: Arc<SourceFile>,
    pub last: Arc<SourceFile>,
    pub places: Vec<DraftPlace>,
}

pub(crate) struct DraftPlace {
    pub name: Option<String>,
    is_import: bool,
    /// The parts that edit it.
    pub parts: Vec<usize>,
    /// The file after the last of those.
    pub source: Arc<SourceFile>,
    /// The item there, and the statements from its first edit to its last. `None` if the fix deletes the item.
    pub edited: Option<(usize, Range<usize>)>,
    /// The statements that the fix writes.
    pub written: Vec<u64>,
    replaced: Vec<Replaced>,
    /// The file before the last of its parts, which must not pass for fixed.
    before: Arc<SourceFile>,
}

/// What one edit replaced. The span is empty where it only adds.
struct Replaced {
    part: usize,
    source: Arc<SourceFile>,
    item: usize,
    span: Range<usize>,
}

impl Draft {
    pub fn new(pick: CommitId) -> Self {
        Self { pick, parts: Vec::new(), files: Vec::new(), gaps: Vec::new() }
    }

    /// Parts come in the order in which they apply. `follows` says whether this one descends from an earlier one.
    pub fn add(&mut self, part: FixCommit, edits: Vec<FileEdit>, follows: impl Fn(usize) -> bool) {
        let number = self.parts.len();
        self.parts.push(part);
        for FileEdit { path, old_path, before, after } in edits {
            let places = edited_places(number, &before, &after);
            let at = self.files.iter().position(|file| file.paths.contains(&old_path)).unwrap_or_else(|| {
                self.files.push(DraftFile {
                    paths: vec![old_path],
                    first: before,
                    last: after.clone(),
                    places: vec![],
                });
                self.files.len() - 1
            });
            let file = &mut self.files[at];
            file.paths.retain(|known| *known != path);
            file.paths.insert(0, path);
            file.last = after;
            file.absorb(places, &follows);
        }
    }

    /// Notes that some of the fix could not be read, so that the rest cannot pass for all of it.
    pub fn note_gap(&mut self, message: String) {
        self.gaps.push(Doubt::new("fix_unread", message));
    }
}

impl DraftFile {
    /// A place that an earlier part edited too becomes one place, whose run covers the edits of both.
    fn absorb(&mut self, mut later: Vec<DraftPlace>, follows: &dyn Fn(usize) -> bool) {
        for earlier in std::mem::take(&mut self.places) {
            let heir = earlier.edited.as_ref().filter(|_| earlier.parts.iter().all(|&part| follows(part)));
            let heir = heir.and_then(|(item, span)| {
                let same = counterpart(&earlier.source, *item, &later.first()?.before)?;
                let heir =
                    later.iter_mut().find(|place| place.replaced.iter().any(|own| own.is_last_in(place, same)))?;
                if let Some((own_item, own)) = &mut heir.edited {
                    let carried = carry(span, (&earlier.source, *item), (&heir.source, *own_item));
                    *own = own.start.min(carried.start)..own.end.max(carried.end);
                }
                Some(heir)
            });
            match heir {
                Some(heir) => {
                    heir.parts.splice(0..0, earlier.parts);
                    heir.written.extend(earlier.written);
                    heir.replaced.splice(0..0, earlier.replaced);
                }
                None => self.places.push(earlier),
            }
        }
        self.places.extend(later);
    }
}

impl Replaced {
    fn is_last_in(&self, place: &DraftPlace, item: usize) -> bool {
        self.item == item && place.parts.last() == Some(&self.part)
    }

    fn flaw(&self, fixed: &SourceFile) -> Flaw {
        let (code, run) = (self.source.code(), with_neighbours(&self.source, self.item, &self.span));
        let statements = &code.statements[run.clone()];
        let mut words: Vec<String> =
            statements.iter().map(|own| self.source.text[own.word.clone()].to_str_lossy().into()).collect();
        words.retain(|word| !word.contains(char::REPLACEMENT_CHARACTER));
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        words.truncate(MAX_WORDS);
        let digests = statements.iter().map(|own| own.digest).collect();
        let offset = self.span.start - run.start;
        let flaw = Flaw { part: self.part, statements: digests, anywhere: true, offset, words };
        if code.tokens_of(run).len() >= MIN_DISTINCT_TOKENS && flaw.occurrences(fixed).next().is_none() {
            return flaw;
        }
        Flaw { statements: statements.iter().map(placed).collect(), anywhere: false, ..flaw }
    }
}

impl DraftPlace {
    /// The statements that the fix removes, and those that it puts new code in front of.
    pub fn watched(&self) -> Vec<u64> {
        let mut watched = Vec::new();
        for Replaced { source, item, span, .. } in &self.replaced {
            let statements = &source.code().statements;
            let removed = statements[span.clone()]
                .iter()
                .filter(|own| !source.code().ends_block(own) && (source.code().parsed || own.tokens.len() > 1));
            let guarded = statements[span.end..source.span_of(*item).end]
                .first()
                .filter(|own| span.is_empty() && is_telling(own));
            watched.extend(removed.chain(guarded).map(|own| own.digest));
        }
        watched
    }

    /// `None` if nothing tells its two sides apart, as when a function only moves.
    pub fn prepare(&self) -> Option<Place> {
        let code = self.source.code();
        let run = self.edited.as_ref().map(|(item, span)| with_neighbours(&self.source, *item, span));
        // What an earlier part added was not there before the fix.
        let oldest = self.replaced.first().filter(|own| own.part == self.parts[0]);
        let before = oldest.map_or(&[][..], |own| own.source.code().tokens_of(own.source.span_of(own.item)));
        let after = self.edited.as_ref().map_or(&[][..], |(item, _)| code.tokens_of(self.source.span_of(*item)));
        let near = self
            .replaced
            .iter()
            .map(|own| own.source.code().tokens_of(with_neighbours(&own.source, own.item, &own.span)));
        let mut place = Place {
            name: self.name.clone(),
            part: self.parts[0],
            is_import: self.is_import,
            is_taken_back: false,
            fixed: Vec::new(),
            flaws: self.replaced.iter().map(|own| own.flaw(&self.source)).collect(),
            sketch: Sketch::of([before, after], &Vec::from_iter(near), run.as_ref().map_or(1, Range::len)),
            quote: run.clone().map(|run| self.source.quote(run)).unwrap_or_default(),
        };
        let runs = run.map(|run| Run::of(&self.source, run)).into_iter().collect();
        place.fixed.push(place.state_in(&self.source, runs, &self.watched()));
        place.is_taken_back = oldest.is_some_and(|own| place.proof_in(&own.source).is_some());
        let mut earlier = self.replaced.iter().map(|own| &own.source).chain([&self.before]);
        earlier.any(|source| place.proof_in(source).is_none()).then_some(place)
    }
}

/// The stretch of a span that each item has.
fn by_item(source: &SourceFile, span: Range<usize>) -> Vec<(usize, Range<usize>)> {
    let statements = &source.code().statements;
    let items = statements[span.clone()].chunk_by(|a, b| a.item == b.item).map(|run| run[0].item);
    items
        .map(|item| (item, source.span_of(item)))
        .map(|(i, own)| (i, own.start.max(span.start)..own.end.min(span.end)))
        .collect()
}

fn edited_places(part: usize, before: &Arc<SourceFile>, after: &Arc<SourceFile>) -> Vec<DraftPlace> {
    let (old, new) = (before.code(), after.code());
    let edits = align::edits((before, 0..old.statements.len()), (after, 0..new.statements.len()), true);
    let place = |source: &SourceFile, item: usize| DraftPlace {
        name: source.name_of(item).map(Into::into),
        is_import: source.code().items[item].kind == ItemKind::Import,
        parts: vec![part],
        source: after.clone(),
        edited: None,
        written: Vec::new(),
        replaced: Vec::new(),
        before: before.clone(),
    };
    let only_versions = |source: &SourceFile, span: &Range<usize>| {
        span.len() <= 8
            && by_item(source, span.clone()).iter().all(|(item, _)| source.name_of(*item).is_none())
            && source.lines_of(span.clone()).all(|line| line.trim_ascii().is_empty() || states_version(line))
    };
    // By the item after the fix, or by the one before it that the fix deletes.
    let mut places: BTreeMap<Result<usize, usize>, DraftPlace> = BTreeMap::new();
    for edit in edits.iter().filter(|edit| !only_versions(before, &edit.old) || !only_versions(after, &edit.new)) {
        let (mut removed, mut added) = (by_item(before, edit.old.clone()), by_item(after, edit.new.clone()));
        // An edit inside an item touches it on both sides, though one side may have no statement.
        let above = edit.old.start.checked_sub(1).zip(edit.new.start.checked_sub(1));
        let below = (edit.old.end < old.statements.len()).then_some((edit.old.end, edit.new.end));
        let mut pairs = Vec::new();
        for ((old_at, new_at), edge) in [above.zip(Some(0)), below.zip(Some(1))].into_iter().flatten() {
            let (old_item, new_item) = (old.statements[old_at].item, new.statements[new_at].item);
            let [old_edge, new_edge] = [&edit.old, &edit.new].map(|span| [span.start, span.end][edge]);
            let has = |pieces: &[(usize, Range<usize>)], item| pieces.iter().any(|piece| piece.0 == item);
            match (has(&removed, old_item), has(&added, new_item)) {
                (false, false) => continue,
                (true, false) => added.push((new_item, new_edge..new_edge)),
                (false, true) => removed.push((old_item, old_edge..old_edge)),
                (true, true) => {}
            }
            pairs.push((old_item, new_item));
        }
        for (item, span) in &added {
            let own = places.entry(Ok(*item)).or_insert_with(|| place(after, *item));
            let known = own.edited.take().map_or(span.clone(), |(_, known)| known);
            own.edited = Some((*item, known.start.min(span.start)..known.end.max(span.end)));
            own.written.extend(new.statements[span.clone()].iter().filter(|own| is_telling(own)).map(|own| own.digest));
        }
        for (item, span) in removed {
            let kept = pairs.iter().find(|pair| pair.0 == item).map(|pair| pair.1);
            let alike = |other: &usize| {
                after.name_of(*other) == before.name_of(item)
                    && new.items[*other].kind == old.items[item].kind
                    && pairs.iter().all(|pair| pair.1 != *other)
            };
            let heir = kept.or_else(|| added.iter().map(|piece| piece.0).find(alike));
            pairs.extend(heir.map(|heir| (item, heir)));
            let own = places.entry(heir.ok_or(item)).or_insert_with(|| place(before, item));
            own.replaced.push(Replaced { part, source: before.clone(), item, span });
        }
    }
    places.into_values().collect()
}
