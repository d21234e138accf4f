//! Learns the state that a release has at each place, since code moves on between a fix and its release.

use std::ops::Range;

use foldhash::HashSet;
use patchsleuth_syntax::{ItemKind, Statement, bare_name};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    SourceFile, SourceTree,
    align::{carry, counterpart, with_neighbours},
    draft::DraftPlace,
    place::{Place, Run, State},
};

/// A release whose code counts as fixed.
#[derive(Clone, Copy)]
pub struct FixedRelease<'a> {
    pub tree: &'a dyn SourceTree,
    pub kind: ReleaseKind,
}

/// Why a release's code counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReleaseKind {
    /// It is the first with the fix, and the advisory calls it fixed. Where it has reworked the fix, the whole item
    /// must be the same.
    Announced,
    /// It is the first with the fix, and the advisory is silent. It must then also look fixed.
    First,
    /// It is a later one that the advisory calls fixed. A match with it is no proof, so less must be the same.
    Later,
}

/// `None` if the release has the flaw there, or the place cannot be followed into it.
pub(crate) fn state_in(release: &SourceFile, kind: ReleaseKind, draft: &DraftPlace, place: &Place) -> Option<State> {
    let watched = draft.watched();
    let own = &place.fixed[0];
    let intact = own.runs.iter().all(|run| run.find(release).is_some());
    // Other code may have come to look like the flaw. Only where the fix is not intact is that the flaw itself.
    if place.flaw_in(release).is_some() && (!intact || own.runs.is_empty()) {
        return None;
    }
    let Some((item, span)) = draft.edited.as_ref().filter(|_| !intact) else {
        return Some(place.state_in(release, own.runs.clone(), &watched));
    };
    let digests =
        |source: &SourceFile, span: Range<usize>| Vec::from_iter(source.code().statements[span].iter().map(digest));
    let same = counterpart(&draft.source, *item, release);
    if let Some(same) = same.filter(|_| !span.is_empty()) {
        let carried = carry(span, (&draft.source, *item), (release, same));
        if kind == ReleaseKind::Later && !carried.is_empty()
            || digests(&draft.source, span.clone()) == digests(release, carried.clone())
        {
            let run = Run::of(release, with_neighbours(release, same, &carried));
            return Some(place.state_in(release, vec![run], &watched));
        }
    }
    let heirs = heirs(release, draft, same);
    if kind == ReleaseKind::First
        && heirs.is_empty()
        && !draft.written.is_empty()
        && place.sketch.read(place.name.as_deref(), release).has_lost_fix
    {
        return None;
    }
    let items: Vec<usize> = same.into_iter().chain(heirs).collect();
    let runs = items.iter().map(|&item| Run::of(release, release.span_of(item))).collect();
    (!items.is_empty() || place.is_import).then(|| place.state_in(release, runs, &watched))
}

fn digest(statement: &Statement) -> u64 {
    statement.digest
}

/// The other items that the fix's code may have moved to: those that have gained some of its statements, and the
/// new functions that the place calls.
fn heirs(release: &SourceFile, draft: &DraftPlace, same: Option<usize>) -> Vec<usize> {
    let (old, new) = (draft.source.code(), release.code());
    let stayed: HashSet<u64> =
        same.iter().flat_map(|&item| &new.statements[release.span_of(item)]).map(digest).collect();
    let left: HashSet<u64> = draft.written.iter().copied().filter(|own| !stayed.contains(own)).collect();
    let had: HashSet<(Option<&str>, u64)> =
        old.statements.iter().map(|own| (draft.source.name_of(own.item), own.digest)).collect();
    let used: HashSet<u64> = same.iter().flat_map(|&item| new.tokens_of(release.span_of(item))).copied().collect();
    let is_heir = |&item: &usize| {
        let name = release.name_of(item);
        let gained = |own: &_| left.contains(&digest(own)) && !had.contains(&(name, digest(own)));
        let called = name.filter(|_| new.items[item].kind == ItemKind::Function).is_some_and(|name| {
            used.contains(&xxh3_64(bare_name(name).as_bytes())) && draft.source.definitions_of(name) == 0
        });
        Some(item) != same && (called || new.statements[release.span_of(item)].iter().any(gained))
    };
    (0..new.items.len()).filter(is_heir).collect()
}
