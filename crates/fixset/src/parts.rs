//! Finds the other commits of a fix on its own branch: further parts, and follow-ups that repair it.

use bstr::ByteSlice;
use patchsleuth_domain::{
    LineKind, PathKind, Relation, Role,
    mention::{self, Mention},
};
use patchsleuth_index::{Key, Ordinal};

use crate::{
    Case,
    case::Lineage,
    change::words,
    fix::{Fix, MAX_PARTS, Part},
    trees::MAX_FILE_BYTES,
};

/// How far from the fix a commit may be that is tied to it by a ticket, by its lines alone, or in any way.
const TICKET_DAYS: i64 = 60;
const REPAIR_DAYS: i64 = 14;
const MAX_DAYS: i64 = 365;
const MAX_READ: usize = 12;
const MAX_PAGES: usize = 6;
/// A larger commit that touches the fix's lines is a feature, unless the fix is that large too.
const MAX_REPAIR_LINES: usize = 60;
const MAX_SIBLINGS: usize = 8;
/// Words with which a message says that an earlier fix did not go far enough.
const COMPLETING: &[&str] =
    &["missed", "incomplete", "insufficient", "bypass", "bypassed", "overlooked", "forgot", "forgotten"];
/// Starts of words with which a subject says that the behaviour stays as it is.
const TIDYING: &[&str] =
    &["refactor", "clean", "typo", "renam", "style", "lint", "format", "simplif", "tidy", "warning", "revert"];

/// Commits that someone tied to the advisory itself.
pub type Named = [(Ordinal, Relation)];

impl Case<'_> {
    pub(crate) fn named_commits(&self, given: &[Ordinal]) -> Vec<(Ordinal, Relation)> {
        let is_release = |commit| self.releases.all().iter().any(|release| release.commit == commit);
        // Many ranges end at the commit of the fixed release, which is whatever came last.
        let is_referenced = |commit: Ordinal| {
            let short = &self.graph.id(commit).to_string()[..7];
            self.advisory.references.iter().any(|reference| reference.url.contains(short))
        };
        let counts =
            |&commit: &Ordinal| !is_release(commit) || self.graph.parents(commit).len() > 1 || is_referenced(commit);
        let linked = self.links().iter().copied().filter(counts);
        let given = given.iter().map(|&commit| (commit, Relation::Confirmed));
        let linked = given.chain(linked.map(|commit| (commit, Relation::Linked)));
        let ids = self.advisory.ids().take(MAX_READ).map(|id| Mention::Advisory(mention::canonical_id(id)));
        let naming = ids.flat_map(|id| self.lookup(Key::InMessage(&id))).filter(|&commit| self.is_focused(commit));
        linked.chain(naming.take(2 * MAX_READ).map(|commit| (commit, Relation::SharedId))).collect()
    }

    pub(crate) fn add_parts(&self, fix: &mut Fix, named: &Named) {
        let primary = fix.primary().commit;
        let lineage = self.lineage(primary);
        let mut search = PartSearch { case: self, primary, lineage: &lineage, fix };
        search.named(named);
        search.citations();
        search.pull_request();
        search.tickets();
        search.listed_together();
        let mut at = 0;
        while let Some(part) = search.fix.parts.get(at) {
            // Repairs of repairs lead ever further from the flaw.
            if part.role == Role::Fix {
                search.repairs(part.commit);
            }
            at += 1;
        }
    }
}

struct PartSearch<'a> {
    case: &'a Case<'a>,
    primary: Ordinal,
    lineage: &'a Lineage,
    fix: &'a mut Fix,
}

impl PartSearch<'_> {
    /// Whether the commit could be a part that is not known yet.
    fn is_open(&self, commit: Ordinal) -> bool {
        self.fix.parts.len() < MAX_PARTS
            && self.case.days(self.primary, commit).abs() <= MAX_DAYS
            && self.is_new(commit)
            && !self.case.change(commit).is_empty()
    }

    /// Whether upstream took it back before any release had it. A later revert, or a fork's, leaves it a part.
    fn was_withdrawn(&self, commit: Ordinal) -> bool {
        let (graph, first) = (self.case.graph, |commit| self.case.releases.first_with(commit));
        let stands = |&revert: &Ordinal| {
            self.case.is_maintained(revert) && (graph.on_main_line(revert) || !graph.on_main_line(commit))
        };
        graph.reverted_by(commit).filter(stands).is_some_and(|revert| first(commit) == first(revert))
    }

    fn is_new(&self, commit: Ordinal) -> bool {
        let graph = self.case.graph;
        let known = |own: Ordinal| graph.brought_by(commit).contains(&own) || graph.brought_by(own).contains(&commit);
        self.lineage.contains(commit)
            && self.case.is_maintained(commit)
            // What follows a fix on a maintenance branch is a port of what follows it on the main line.
            && (graph.on_main_line(commit) || graph.twins(commit).all(|twin| !graph.on_main_line(twin)))
            && !self.was_withdrawn(commit)
            && !graph.twins(commit).chain([commit]).any(|same| self.fix.holds(same))
            && !self.fix.parts.iter().any(|part| known(part.commit))
            && !self.fix.parts.iter().any(|part| self.case.change(commit).undoes(&self.case.change(part.commit)))
    }

    fn is_known(&self, commit: Ordinal) -> bool {
        let graph = self.case.graph;
        graph.twins(commit).chain([commit]).any(|same| self.fix.holds(same))
            || self.fix.parts.iter().any(|part| graph.brought_by(part.commit).contains(&commit))
    }

    fn is_beside(&self, commit: Ordinal) -> bool {
        let case = self.case;
        [self.primary, commit].iter().all(|&own| case.graph.on_main_line(own))
            && self.ships_together(commit)
            && !self.was_withdrawn(commit)
            && case.changes_what_ships(commit)
    }

    /// Whether the merge is the one that brought the fix in, and not a release or a merge of that branch into another.
    fn is_delivery(&self, merge: Ordinal) -> bool {
        let (case, brought) = (self.case, self.case.graph.brought_by(merge));
        let is_release = case.releases.all().iter().any(|release| release.commit == merge);
        let has_port = brought.clone().any(|inner| case.graph.twins(inner).any(|twin| twin == self.primary));
        (!has_port || brought.contains(&self.primary)) && (!is_release || !case.graph.pull_request(merge).is_empty())
    }

    fn add_whole(&mut self, commit: Ordinal, relation: Relation) {
        let commits = self.case.commits_of_merge(commit);
        if !commits.contains(&commit)
            && !self.fix.holds(commit)
            && commits.len() < self.case.graph.brought_by(commit).len()
            && !self.fix.merges.contains(&commit)
        {
            self.fix.merges.push(commit);
        }
        for own in commits {
            if !self.is_known(own) {
                self.add(own, Role::Fix, true, relation);
            }
        }
    }

    fn ships_together(&self, commit: Ordinal) -> bool {
        let case = self.case;
        let [own, other] = [self.primary, commit].map(|commit| case.releases.first_with(commit));
        own.map(|release| release.commit) == other.map(|release| release.commit)
            && case.days(self.primary, commit).abs() <= TICKET_DAYS
    }

    fn add(&mut self, commit: Ordinal, role: Role, required: bool, relation: Relation) {
        self.fix.parts.push(Part::new(commit, role, required, vec![relation]));
    }

    /// Whether the message says that an earlier fix fell short, without that being an advisory of its own.
    fn completes(&self, commit: Ordinal) -> bool {
        let message = self.case.message(commit);
        let own = |id: &String| self.case.advisory.ids().any(|known| known.eq_ignore_ascii_case(id));
        words(message.as_bytes()).any(|word| COMPLETING.iter().any(|cue| cue.as_bytes().eq_ignore_ascii_case(word)))
            && mention::advisories_in(message.as_bytes()).iter().all(own)
    }

    fn named(&mut self, named: &Named) {
        let case = self.case;
        let falls_short = case
            .releases
            .first_with(self.primary)
            .is_some_and(|release| case.stated(release) == patchsleuth_domain::Status::Affected);
        for &(commit, relation) in named {
            let brings_part = case.graph.brought_by(commit).any(|inner| self.is_known(inner));
            let is_further = |search: &Self| {
                let mut parts = search.fix.parts.iter().map(|part| part.commit);
                parts.all(|own| case.lineage(own).contains(commit) || !case.is_port_of(own, commit))
            };
            // A link to a parallel branch is a further part only once both are on the main line.
            let joins = !self.lineage.contains(commit) && self.is_beside(commit);
            let is_due = match relation {
                Relation::Confirmed => brings_part || !self.is_known(commit) && is_further(self),
                Relation::Linked if brings_part => self.is_delivery(commit),
                Relation::Linked => joins && !self.is_known(commit) && is_further(self),
                _ => false,
            };
            if is_due {
                self.add_whole(commit, relation);
            }
            if is_due || relation == Relation::Confirmed {
                continue;
            }
            let linked = relation == Relation::Linked;
            if !(if linked { self.is_new(commit) && case.changes_what_ships(commit) } else { self.is_open(commit) }) {
                continue;
            }
            let first = |commit| case.releases.first_with(commit);
            if self.ships_together(commit) || linked && first(commit).is_some() && first(commit) == first(self.primary)
            {
                self.add(commit, Role::Fix, linked || self.completes(commit), relation);
            } else if commit > self.primary && (linked || case.change(commit).shares_file(&case.change(self.primary))) {
                self.add(commit, Role::FollowUp, falls_short || self.completes(commit), relation);
            } else if linked && case.days(commit, self.primary) <= TICKET_DAYS {
                self.add(commit, Role::Fix, false, relation);
            }
        }
    }

    fn citations(&mut self) {
        let case = self.case;
        // A fix also cites the commit that brought the flaw in, so the cited one must make a like change.
        for mention in mention::in_text(case.message(self.primary).as_bytes()).into_iter().take(MAX_READ) {
            let Mention::Commit(hex) = mention else { continue };
            let Some(cited) = case.graph.find_prefix(&hex).filter(|&cited| self.is_open(cited)) else { continue };
            let (own, other) = (case.change(self.primary), case.change(cited));
            if self.ships_together(cited) && (own.likeness(&other).contained >= 0.5 || self.completes(self.primary)) {
                self.add(cited, Role::Fix, !own.rewrites(&other), Relation::Citation);
            }
        }
        for commit in case.citing(self.primary).into_iter().filter(|&commit| case.is_focused(commit)).take(MAX_READ) {
            if case.generation.facts(commit).reverts == 0 && self.is_open(commit) {
                self.add(commit, Role::FollowUp, self.completes(commit), Relation::Citation);
            }
        }
    }

    fn pull_request(&mut self) {
        let case = self.case;
        let siblings = case.graph.merged_by(self.primary).map(|merge| case.graph.brought_by(merge));
        for commit in siblings.filter(|siblings| siblings.len() <= MAX_SIBLINGS).into_iter().flatten() {
            if case.is_focused(commit)
                && self.is_open(commit)
                && case.change(commit).shares_place(&case.change(self.primary))
            {
                self.add(commit, Role::Fix, false, Relation::Merge);
            }
        }
    }

    fn tickets(&mut self) {
        let case = self.case;
        for (ticket, commits) in case.tickets(self.primary) {
            for commit in commits {
                let near = case.is_focused(commit) && case.days(self.primary, commit).abs() <= TICKET_DAYS;
                if !near || !self.is_open(commit) {
                    continue;
                }
                // A bare number may belong to another tracker.
                let (own, other) = (case.change(self.primary), case.change(commit));
                if !(own.shares_place(&other) || !ticket.starts_with('#') && own.shares_file(&other)) {
                    continue;
                }
                if self.ships_together(commit) {
                    self.add(commit, Role::Fix, false, Relation::SharedId);
                } else if commit > self.primary {
                    self.add(commit, Role::FollowUp, self.completes(commit), Relation::SharedId);
                }
            }
        }
    }

    /// Tickets that the project's own notes on the advisory give in one paragraph with the fix's ticket.
    fn listed_together(&mut self) {
        let case = self.case;
        let own: Vec<Mention> =
            case.tickets(self.primary).into_iter().map(|(ticket, _)| Mention::Ticket(ticket)).collect();
        let ids = case.advisory.ids().take(if own.is_empty() { 0 } else { MAX_READ }).map(mention::canonical_id);
        let mut pages: Vec<Ordinal> = ids.flat_map(|id| case.lookup(Key::AdvisoryInDocs(&id))).collect();
        pages.retain(|&page| case.generation.facts(page).file_count() as usize <= MAX_READ);
        pages.sort_by_key(|&page| (case.days(self.primary, page).abs(), page));
        pages.dedup();
        let files = pages.into_iter().take(MAX_PAGES).flat_map(|page| case.files(page));
        let mut listed = Vec::new();
        for file in files.filter(|file| matches!(PathKind::of(&file.path), PathKind::Doc | PathKind::Changelog)) {
            let patch = case.objects.borrow_mut().patch(file, MAX_FILE_BYTES / 16);
            let lines: Vec<&[u8]> = patch.lines(LineKind::Added).collect();
            // A line that starts in lower case goes on with the paragraph; a blank line or a bullet starts another.
            let continues = |_: &&[u8], next: &&[u8]| next.trim_start().first().is_some_and(u8::is_ascii_lowercase);
            for paragraph in lines.chunk_by(continues) {
                let mut tickets = mention::in_text(&paragraph.concat());
                tickets.retain(|mention| matches!(mention, Mention::Ticket(_)));
                if tickets.len() <= 3 && tickets.iter().any(|ticket| own.contains(ticket)) {
                    listed.extend(tickets.into_iter().filter(|ticket| !own.contains(ticket)));
                }
            }
        }
        for commit in listed.iter().take(MAX_READ).filter_map(|ticket| case.ticket(ticket)).flat_map(|ticket| ticket.1)
        {
            if case.is_focused(commit) && self.is_open(commit) && self.ships_together(commit) {
                self.add(commit, Role::Fix, false, Relation::SharedId);
            }
        }
    }

    fn repairs(&mut self, part: Ordinal) {
        let case = self.case;
        let own = case.change(part);
        let size = |commit| {
            let facts = case.generation.facts(commit);
            usize::from(facts.added) + usize::from(facts.removed)
        };
        let mut later: Vec<Ordinal> =
            own.paths().iter().take(4).flat_map(|path| case.lookup(Key::Path(path))).collect();
        later.retain(|&commit| commit > part && self.lineage.later.contains(commit) && case.is_focused(commit));
        later.sort_unstable();
        later.dedup();
        later.retain(|&commit| {
            (0..=REPAIR_DAYS).contains(&case.days(part, commit))
                || self.ships_together(commit) && self.completes(commit)
        });
        for commit in later.into_iter().take(MAX_READ) {
            let subject = case.subject(commit).to_lowercase();
            let tidies =
                words(subject.as_bytes()).any(|word| TIDYING.iter().any(|cue| word.starts_with(cue.as_bytes())));
            let limit = MAX_REPAIR_LINES.max(2 * size(part));
            let repairs = !tidies && size(commit) <= limit || size(commit) <= 3 * limit && self.completes(commit);
            if repairs && self.is_open(commit) && case.change(commit).rewrites(&own) {
                self.add(commit, Role::FollowUp, self.completes(commit), Relation::SameLines);
            }
        }
    }
}
