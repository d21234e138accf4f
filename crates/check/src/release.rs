//! Learns each place's state in a fixed release, since code often changes between a fix and its release.

use std::ops::Range;

use foldhash::HashSet;
use patchsleuth_syntax::{ItemKind, Statement, bare_name};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    SourceFile, SourceTree,
    align::{counterpart, map_span, with_neighbours},
    draft::DraftPlace,
    place::{Place, Run, State},
};

/// A release whose code counts as fixed.
#[derive(Clone, Copy)]
pub struct FixedRelease<'a> {
    pub tree: &'a dyn SourceTree,
    pub kind: ReleaseKind,
}

/// Why a release counts as fixed. This decides how closely other code must match it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReleaseKind {
    /// The first release with the fix, which the advisory calls fixed. Where it reworked the fix, the whole item must
    /// match.
    Announced,
    /// The first release with the fix, which the advisory does not call fixed. Its code must also look fixed.
    First,
    /// A later release that the advisory calls fixed. Matching it is not a proof, so only the edited statements and
    /// their neighbours must match.
    Later,
}

/// The place's state in a release. `None` if the release has the flaw there, or the place cannot be found in it.
pub(crate) fn state_in(release: &SourceFile, kind: ReleaseKind, draft: &DraftPlace, place: &Place) -> Option<State> {
    let watched = draft.watched();
    let own = &place.fixed[0];
    let intact = own.runs.iter().all(|run| run.find(release).is_some());
    // Unrelated code may have come to look like the flaw. A match counts as the flaw only if the fix is not intact.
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
        let mapped = map_span(span, (&draft.source, *item), (release, same));
        if kind == ReleaseKind::Later && !mapped.is_empty()
            || digests(&draft.source, span.clone()) == digests(release, mapped.clone())
        {
            let run = Run::of(release, with_neighbours(release, same, &mapped));
            return Some(place.state_in(release, vec![run], &watched));
        }
    }
    let successors = successors(release, draft, same);
    if kind == ReleaseKind::First
        && successors.is_empty()
        && !draft.written.is_empty()
        && place.profile.read(place.name.as_deref(), release).has_lost_fix
    {
        return None;
    }
    let items: Vec<usize> = same.into_iter().chain(successors).collect();
    let runs = items.iter().map(|&item| Run::of(release, release.span_of(item))).collect();
    (!items.is_empty() || place.is_import).then(|| place.state_in(release, runs, &watched))
}

fn digest(statement: &Statement) -> u64 {
    statement.digest
}

/// The other items that the fix's code may have moved to: those that gained some of its statements, and new functions
/// that the place calls.
fn successors(release: &SourceFile, draft: &DraftPlace, same: Option<usize>) -> Vec<usize> {
    let (old, new) = (draft.source.code(), release.code());
    let stayed: HashSet<u64> =
        same.iter().flat_map(|&item| &new.statements[release.span_of(item)]).map(digest).collect();
    let left: HashSet<u64> = draft.written.iter().copied().filter(|own| !stayed.contains(own)).collect();
    let had: HashSet<(Option<&str>, u64)> =
        old.statements.iter().map(|own| (draft.source.name_of(own.item), own.digest)).collect();
    let used: HashSet<u64> = same.iter().flat_map(|&item| new.tokens_of(release.span_of(item))).copied().collect();
    let is_successor = |&item: &usize| {
        let name = release.name_of(item);
        let gained = |own: &_| left.contains(&digest(own)) && !had.contains(&(name, digest(own)));
        let called = name.filter(|_| new.items[item].kind == ItemKind::Function).is_some_and(|name| {
            used.contains(&xxh3_64(bare_name(name).as_bytes())) && draft.source.definitions_of(name) == 0
        });
        Some(item) != same && (called || new.statements[release.span_of(item)].iter().any(gained))
    };
    (0..new.items.len()).filter(is_successor).collect()
}
