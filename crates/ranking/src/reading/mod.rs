//! The second stage's input: the diffs of the first stage's best candidates, and the features that need those diffs.

pub mod associations;
mod change;
pub mod diff;
mod message;
mod substance;
mod wording;

use patchsleuth_domain::PathKind;
use patchsleuth_history::Objects;
use patchsleuth_index::Ordinal;

use self::{
    associations::Associations,
    diff::{Diff, Lines},
    wording::Wording,
};
use crate::{
    Family, Table,
    context::RankingContext,
    features::{Features, flag},
    pool::Pool,
    timeline::DAY,
};

/// How many source files of each candidate are read.
const MAX_SOURCES: usize = 6;
/// This many shared lines are no coincidence, even if the enclosing functions differ.
const MIN_COPIED_LINES: usize = 16;
/// Changes to one file within this many days of each other may be steps of one piece of work.
const NEAR_DAYS: f32 = 10.0;

/// One candidate's features. Every candidate gets the same names in the same order.
type Values = Vec<(&'static str, f32)>;

pub struct Reading {
    /// The pool's rows that were read, best first. The other fields are in the same order.
    pub rows: Vec<usize>,
    pub diffs: Vec<Diff>,
    pub table: Table,
    leads: Vec<Ordinal>,
    lines: Vec<Lines>,
    placed_lines: Vec<Lines>,
}

impl Reading {
    pub fn of(
        context: &RankingContext,
        objects: &mut Objects,
        pool: &Pool,
        features: &Features,
        rows: Vec<usize>,
    ) -> Self {
        let mut read = |&row: &usize| {
            let group = &pool.groups[row];
            let mut diff = Diff::read(objects, context.graph.id(group.lead), MAX_SOURCES);
            if let Some(merge) = group.merges.first().and_then(|&merge| objects.commit(context.graph.id(merge)).ok()) {
                diff.message += "\n";
                diff.message += &patchsleuth_domain::shorten(&merge.message(), 1000);
            }
            diff
        };
        let diffs: Vec<Diff> = rows.iter().map(&mut read).collect();
        let leads = rows.iter().map(|&row| pool.groups[row].lead).collect();
        let lines = diffs.iter().map(Diff::lines).collect();
        let placed_lines = diffs.iter().map(Diff::placed_lines).collect();
        let mut reading =
            Self { table: Table { columns: Vec::new(), rows: rows.len() }, rows, diffs, leads, lines, placed_lines };

        let (wording, associations) = (Wording::of(context, features), Associations::of(&associations::cues(context)));
        let describe = |(at, diff): (usize, &Diff)| {
            let [as_fix, with_advisory] = associations.score(&associations::words(diff));
            let mut values = vec![("learned_fix_words", as_fix), ("learned_associations", with_advisory)];
            message::describe(&mut values, context, &wording, diff);
            change::describe(&mut values, context, &wording, diff);
            reading.among_rivals(&mut values, context, at);
            values
        };
        let values: Vec<Values> = reading.diffs.iter().enumerate().map(describe).collect();
        for (column, (name, _)) in values.first().into_iter().flatten().enumerate() {
            reading.table.add(Family::Reading, *name, |at| values[at][column].1);
        }
        reading
    }

    /// Whether the first candidate makes the second's change in the same place, as a backport, squash or reapplication
    /// does.
    pub fn stands_for(&self, first: usize, second: usize) -> bool {
        let (ours, theirs) = (&self.lines[first], &self.lines[second]);
        let in_same_file =
            || self.diffs[first].files_of(PathKind::Source).any(|file| self.diffs[second].paths.contains(&file.path));
        let is_long_copy = || ours.shared_with(theirs) >= MIN_COPIED_LINES && ours.stand_for(theirs) && in_same_file();
        first != second && (self.placed_lines[first].stand_for(&self.placed_lines[second]) || is_long_copy())
    }

    /// Whether this candidate changes a sibling of the package's folder, while another with the same subject changes
    /// that folder.
    pub fn is_for_sibling_package(&self, at: usize, package: &str) -> bool {
        let (own, folder) = (&self.diffs[at], format!("/{package}/"));
        let parent = |path: &[u8]| bstr::ByteSlice::find(path, &folder).map(|end| path[..=end].to_vec());
        let mut alike = self.diffs.iter().filter(|other| other.message.lines().next() == own.message.lines().next());
        let is_beside = |parent: Vec<u8>| own.paths.iter().any(|path| path.starts_with(&parent));
        own.paths.iter().all(|path| parent(path).is_none())
            && alike.any(|other| other.paths.iter().filter_map(|path| parent(path)).any(is_beside))
    }

    /// Returns each candidate that changes only layout or spelling, paired with the latest candidate that wrote the
    /// lines it changes.
    pub fn tidyings(&self) -> impl Iterator<Item = (usize, usize)> + use<'_> {
        let places = 0..self.rows.len();
        places.clone().filter(|&at| self.diffs[at].is_superficial()).filter_map(move |tidying| {
            let wrote = |&other: &usize| {
                self.leads[other] < self.leads[tidying] && self.lines[other].adds_any_of(&self.lines[tidying])
            };
            Some((tidying, places.clone().filter(wrote).max_by_key(|&other| self.leads[other])?))
        })
    }

    /// Adds features that compare the candidates' edits. A fix removes lines that a rival added, while the commit that
    /// introduced the flaw has its own lines removed.
    fn among_rivals(&self, values: &mut Values, context: &RankingContext, own: usize) {
        let leads = &self.leads;
        let rivals = || (0..leads.len()).filter(move |&other| other != own);
        let days_later =
            |other: usize| (context.timeline.time(leads[other]) - context.timeline.time(leads[own])) as f32 / DAY;
        let shares_file = |&other: &usize| {
            self.diffs[own].files_of(PathKind::Source).any(|file| self.diffs[other].paths.contains(&file.path))
        };
        let steps = || rivals().filter(shares_file).filter(|&other| days_later(other).abs() < NEAR_DAYS);
        let rewrites = |later: usize, earlier: usize| {
            leads[later] > leads[earlier] && self.lines[earlier].removed_by(&self.lines[later]) > 0
        };
        let (soon, late) = (
            |&other: &usize| days_later(other).abs() < NEAR_DAYS,
            |&other: &usize| days_later(other).abs() >= NEAR_DAYS,
        );
        values.extend([
            ("rewritten_soon", flag(rivals().filter(soon).any(|other| rewrites(other, own)))),
            ("rewritten_later", flag(rivals().filter(late).any(|other| rewrites(other, own)))),
            ("rewrites_recent_rival", flag(rivals().filter(soon).any(|other| rewrites(own, other)))),
            ("rewrites_old_rival", flag(rivals().filter(late).any(|other| rewrites(own, other)))),
            ("earlier_steps", steps().filter(|&other| leads[other] < leads[own]).count() as f32),
            ("later_steps", steps().filter(|&other| leads[other] > leads[own]).count() as f32),
            ("copies", rivals().filter(|&other| self.stands_for(own, other)).count() as f32),
            ("copy_of", rivals().filter(|&other| self.stands_for(other, own)).count() as f32),
        ]);
    }
}
