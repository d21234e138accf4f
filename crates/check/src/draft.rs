//! Reads the commits of a fix in order, and collects the places that they edit.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use bstr::{BString, ByteSlice};
use patchsleuth_domain::{CommitId, Doubt};
use patchsleuth_syntax::ItemKind;
use serde::{Deserialize, Serialize};

use crate::{
    SourceFile,
    align::{self, counterpart, map_span, with_neighbours},
    guess::PhraseProfile,
    place::{Flaw, Place, Run},
    source::{digest_in_context, is_distinctive},
    states_version,
};

/// Flawed code with fewer tokens is too common to recognise anywhere but in its own function, under its own conditions.
const MIN_DISTINCT_TOKENS: usize = 14;
/// How many words of a flaw are kept for the text search that rules files out.
const MAX_WORDS: usize = 6;

/// One commit of a fix, also called a part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FixCommit {
    pub commit: CommitId,
    /// Whether code without this commit is still vulnerable. The other commits repair or refine the fix, and a proof
    /// needs them too.
    pub required: bool,
}

/// One file that a commit changes. `before` is empty for an added file, and `after` for a deleted one.
pub struct FileEdit {
    pub path: BString,
    pub old_path: BString,
    pub before: Arc<SourceFile>,
    pub after: Arc<SourceFile>,
}

/// A fix on one branch, while its commits are being added.
pub struct Draft {
    pub(crate) pick: CommitId,
    pub(crate) parts: Vec<FixCommit>,
    pub(crate) files: Vec<DraftFile>,
    pub(crate) gaps: Vec<Doubt>,
}

pub(crate) struct DraftFile {
    /// Every path that the file has had during the fix, the latest first.
    pub paths: Vec<BString>,
    /// The file before the first commit that changes it.
    pub first: Arc<SourceFile>,
    /// The file after the last commit that changes it.
    pub last: Arc<SourceFile>,
    pub places: Vec<DraftPlace>,
}

pub(crate) struct DraftPlace {
    pub name: Option<String>,
    is_import: bool,
    /// The commits that edit this place, as indexes into the draft's parts.
    pub parts: Vec<usize>,
    /// The file after the last of those commits.
    pub source: Arc<SourceFile>,
    /// The item in `source`, and its statements from the first edit to the last. `None` if the fix deletes the item.
    pub edited: Option<(usize, Range<usize>)>,
    /// Digests of the distinctive statements that the fix adds.
    pub written: Vec<u64>,
    replaced: Vec<Replaced>,
    /// The file before the last of those commits. It must not be mistaken for fixed.
    before: Arc<SourceFile>,
}

/// The statements that one edit replaced. The span is empty if the edit only adds code.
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

    /// Adds the next commit, in the order in which they apply. `follows(i)` says whether it descends from part `i`.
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

    /// Records that some of the fix could not be read, so that the rest is not taken for the whole fix.
    pub fn note_gap(&mut self, message: String) {
        self.gaps.push(Doubt::new("fix_unread", message));
    }
}

impl DraftFile {
    /// Adds a later commit's places. One that an earlier commit edited too is merged with it, and covers both edits.
    fn absorb(&mut self, mut later: Vec<DraftPlace>, follows: &dyn Fn(usize) -> bool) {
        for earlier in std::mem::take(&mut self.places) {
            let successor = earlier.edited.as_ref().filter(|_| earlier.parts.iter().all(|&part| follows(part)));
            let successor = successor.and_then(|(item, span)| {
                let same = counterpart(&earlier.source, *item, &later.first()?.before)?;
                let successor =
                    later.iter_mut().find(|place| place.replaced.iter().any(|own| own.is_last_in(place, same)))?;
                if let Some((own_item, own)) = &mut successor.edited {
                    let mapped = map_span(span, (&earlier.source, *item), (&successor.source, *own_item));
                    *own = own.start.min(mapped.start)..own.end.max(mapped.end);
                }
                Some(successor)
            });
            match successor {
                Some(successor) => {
                    successor.parts.splice(0..0, earlier.parts);
                    successor.written.extend(earlier.written);
                    successor.replaced.splice(0..0, earlier.replaced);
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

    /// Describes the replaced code so that it can be searched for. `fixed` is the file after the fix.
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
        Flaw { statements: statements.iter().map(digest_in_context).collect(), anywhere: false, ..flaw }
    }
}

impl DraftPlace {
    /// Digests of the statements that the fix removes, and of those that it inserts code before.
    pub fn watched(&self) -> Vec<u64> {
        let mut watched = Vec::new();
        for Replaced { source, item, span, .. } in &self.replaced {
            let statements = &source.code().statements;
            let removed = statements[span.clone()]
                .iter()
                .filter(|own| !source.code().ends_block(own) && (source.code().parsed || own.tokens.len() > 1));
            let guarded = statements[span.end..source.span_of(*item).end]
                .first()
                .filter(|own| span.is_empty() && is_distinctive(own));
            watched.extend(removed.chain(guarded).map(|own| own.digest));
        }
        watched
    }

    /// Returns `None` if the code before and after the fix cannot be told apart, as when a function only moves.
    pub fn prepare(&self) -> Option<Place> {
        let code = self.source.code();
        let run = self.edited.as_ref().map(|(item, span)| with_neighbours(&self.source, *item, span));
        // A place that an earlier commit of the fix created has no code from before the fix.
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
            is_undone: false,
            fixed: Vec::new(),
            flaws: self.replaced.iter().map(|own| own.flaw(&self.source)).collect(),
            profile: PhraseProfile::of([before, after], &Vec::from_iter(near), run.as_ref().map_or(1, Range::len)),
            quote: run.clone().map(|run| self.source.quote(run)).unwrap_or_default(),
        };
        let runs = run.map(|run| Run::of(&self.source, run)).into_iter().collect();
        place.fixed.push(place.state_in(&self.source, runs, &self.watched()));
        place.is_undone = oldest.is_some_and(|own| place.proof_in(&own.source).is_some());
        let mut earlier = self.replaced.iter().map(|own| &own.source).chain([&self.before]);
        earlier.any(|source| place.proof_in(source).is_none()).then_some(place)
    }
}

/// Splits a span into the piece that lies in each item.
fn by_item(source: &SourceFile, span: Range<usize>) -> Vec<(usize, Range<usize>)> {
    let statements = &source.code().statements;
    let items = statements[span.clone()].chunk_by(|a, b| a.item == b.item).map(|run| run[0].item);
    items
        .map(|item| (item, source.span_of(item)))
        .map(|(i, own)| (i, own.start.max(span.start)..own.end.min(span.end)))
        .collect()
}

/// Diffs one commit's change to a file, and returns the places that it edits. Version bumps are skipped.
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
    // The key is `Ok(item after the fix)`, or `Err(item before the fix)` for one that the fix deletes.
    let mut places: BTreeMap<Result<usize, usize>, DraftPlace> = BTreeMap::new();
    for edit in edits.iter().filter(|edit| !only_versions(before, &edit.old) || !only_versions(after, &edit.new)) {
        let (mut removed, mut added) = (by_item(before, edit.old.clone()), by_item(after, edit.new.clone()));
        // An edit inside an item belongs to that item on both sides, even if it only adds or only removes statements.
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
            own.written
                .extend(new.statements[span.clone()].iter().filter(|own| is_distinctive(own)).map(|own| own.digest));
        }
        for (item, span) in removed {
            let kept = pairs.iter().find(|pair| pair.0 == item).map(|pair| pair.1);
            let alike = |other: &usize| {
                after.name_of(*other) == before.name_of(item)
                    && new.items[*other].kind == old.items[item].kind
                    && pairs.iter().all(|pair| pair.1 != *other)
            };
            let successor = kept.or_else(|| added.iter().map(|piece| piece.0).find(alike));
            pairs.extend(successor.map(|successor| (item, successor)));
            let own = places.entry(successor.ok_or(item)).or_insert_with(|| place(before, item));
            own.replaced.push(Replaced { part, source: before.clone(), item, span });
        }
    }
    places.into_values().collect()
}
