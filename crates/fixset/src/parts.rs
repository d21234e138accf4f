//! Finds the other commits of a fix on its own branch: further parts, and follow-ups that repair it.

use bstr::ByteSlice;
use patchsleuth_domain::{
    LineKind, PathKind, Relation, Role,
    mention::{self, Mention},
};
use patchsleuth_index::{Key, Ordinal};

use crate::{
    change::words,
    commits::Lineage,
    context::FixContext,
    fix::{Fix, MAX_PARTS, Part},
    merges::{commits_of_merge, is_port_of},
    shipping::changes_what_ships,
    trees::MAX_FILE_BYTES,
};

/// The maximum days between the fix and a related commit: one that shares a ticket, one that only edits the same lines,
/// and any at all.
const TICKET_DAYS: i64 = 60;
const REPAIR_DAYS: i64 = 14;
const MAX_DAYS: i64 = 365;
const MAX_READ: usize = 12;
const MAX_PAGES: usize = 6;
/// A larger commit that edits the fix's lines is taken for a feature, unless the fix is similarly large.
const MAX_REPAIR_LINES: usize = 60;
const MAX_SIBLINGS: usize = 8;
/// Words in a commit message that suggest that an earlier fix was incomplete.
const COMPLETING: &[&str] =
    &["missed", "incomplete", "insufficient", "bypass", "bypassed", "overlooked", "forgot", "forgotten"];
/// Prefixes of words in a subject that suggest a clean-up with no change of behaviour.
const TIDYING: &[&str] =
    &["refactor", "clean", "typo", "renam", "style", "lint", "format", "simplif", "tidy", "warning", "revert"];

/// Commits that the user named, that the advisory links, or whose message has the advisory's id.
pub type Named = [(Ordinal, Relation)];

pub fn named_commits(context: &FixContext, given: &[Ordinal]) -> Vec<(Ordinal, Relation)> {
    let is_release = |commit| context.claims.releases.all().iter().any(|release| release.commit == commit);
    // Many git ranges end at the fixed release's commit, which is just the last commit before the release and not the
    // fix.
    let is_referenced = |commit: Ordinal| {
        let short = &context.graph.id(commit).to_string()[..7];
        context.advisory.references.iter().any(|reference| reference.url.contains(short))
    };
    let counts =
        |&commit: &Ordinal| !is_release(commit) || context.graph.parents(commit).len() > 1 || is_referenced(commit);
    let linked = context.links().iter().copied().filter(counts);
    let given = given.iter().map(|&commit| (commit, Relation::Confirmed));
    let linked = given.chain(linked.map(|commit| (commit, Relation::Linked)));
    let ids = context.advisory.ids().take(MAX_READ).map(|id| Mention::Advisory(mention::canonical_id(id)));
    let naming = ids
        .flat_map(|id| context.commits.lookup(Key::InMessage(&id)))
        .filter(|&commit| context.commits.is_focused(commit));
    linked.chain(naming.take(2 * MAX_READ).map(|commit| (commit, Relation::SharedId))).collect()
}

pub fn add_parts(context: &FixContext, fix: &mut Fix, named: &Named) {
    let primary = fix.primary().commit;
    let lineage = context.commits.lineage(primary);
    let mut search = PartSearch { context, primary, lineage: &lineage, fix };
    search.named(named);
    search.citations();
    search.pull_request();
    search.tickets();
    search.listed_together();
    let mut at = 0;
    while let Some(part) = search.fix.parts.get(at) {
        // Follow-ups of follow-ups are not searched for, because each step leads further from the flaw.
        if part.role == Role::Fix {
            search.repairs(part.commit);
        }
        at += 1;
    }
}

struct PartSearch<'a> {
    context: &'a FixContext<'a>,
    primary: Ordinal,
    lineage: &'a Lineage,
    fix: &'a mut Fix,
}

impl PartSearch<'_> {
    /// Whether the commit is eligible to be added as a new part.
    fn is_open(&self, commit: Ordinal) -> bool {
        self.fix.parts.len() < MAX_PARTS
            && self.context.commits.days(self.primary, commit).abs() <= MAX_DAYS
            && self.is_new(commit)
            && !self.context.commits.change(commit).is_empty()
    }

    /// Whether upstream reverted the commit before any release contained it. A later revert, or one in a fork, does not
    /// count.
    fn was_withdrawn(&self, commit: Ordinal) -> bool {
        let (graph, first) = (self.context.graph, |commit| self.context.claims.releases.first_with(commit));
        let stands = |&revert: &Ordinal| {
            self.context.is_maintained(revert) && (graph.on_main_line(revert) || !graph.on_main_line(commit))
        };
        graph.reverted_by(commit).filter(stands).is_some_and(|revert| first(commit) == first(revert))
    }

    fn is_new(&self, commit: Ordinal) -> bool {
        let graph = self.context.graph;
        let known = |own: Ordinal| graph.brought_by(commit).contains(&own) || graph.brought_by(own).contains(&commit);
        self.lineage.contains(commit)
            && self.context.is_maintained(commit)
            // Skip backports of follow-ups: the part is their original on the default branch.
            && (graph.on_main_line(commit) || graph.twins(commit).all(|twin| !graph.on_main_line(twin)))
            && !self.was_withdrawn(commit)
            && !graph.twins(commit).chain([commit]).any(|same| self.fix.holds(same))
            && !self.fix.parts.iter().any(|part| known(part.commit))
            && !self.fix.parts.iter().any(|part| self.context.commits.change(commit).undoes(&self.context.commits.change(part.commit)))
    }

    fn is_known(&self, commit: Ordinal) -> bool {
        let graph = self.context.graph;
        graph.twins(commit).chain([commit]).any(|same| self.fix.holds(same))
            || self.fix.parts.iter().any(|part| graph.brought_by(part.commit).contains(&commit))
    }

    fn is_beside(&self, commit: Ordinal) -> bool {
        let context = self.context;
        [self.primary, commit].iter().all(|&own| context.graph.on_main_line(own))
            && self.ships_together(commit)
            && !self.was_withdrawn(commit)
            && changes_what_ships(&context.commits, commit)
    }

    /// Whether this merge delivered the fix, as opposed to being a release or a merge of the fixed branch into another.
    fn is_delivery(&self, merge: Ordinal) -> bool {
        let (context, brought) = (self.context, self.context.graph.brought_by(merge));
        let is_release = context.claims.releases.all().iter().any(|release| release.commit == merge);
        let has_port = brought.clone().any(|inner| context.graph.twins(inner).any(|twin| twin == self.primary));
        (!has_port || brought.contains(&self.primary)) && (!is_release || !context.graph.pull_request(merge).is_empty())
    }

    fn add_whole(&mut self, commit: Ordinal, relation: Relation) {
        let commits = commits_of_merge(&self.context.commits, commit);
        if !commits.contains(&commit)
            && !self.fix.holds(commit)
            && commits.len() < self.context.graph.brought_by(commit).len()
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
        let context = self.context;
        let [own, other] = [self.primary, commit].map(|commit| context.claims.releases.first_with(commit));
        own.map(|release| release.commit) == other.map(|release| release.commit)
            && context.commits.days(self.primary, commit).abs() <= TICKET_DAYS
    }

    fn add(&mut self, commit: Ordinal, role: Role, required: bool, relation: Relation) {
        self.fix.parts.push(Part::new(commit, role, required, vec![relation]));
    }

    /// Whether the commit's message says that an earlier fix was incomplete, and names no other advisory.
    fn completes(&self, commit: Ordinal) -> bool {
        let message = self.context.commits.message(commit);
        let own = |id: &String| self.context.advisory.ids().any(|known| known.eq_ignore_ascii_case(id));
        words(message.as_bytes()).any(|word| COMPLETING.iter().any(|cue| cue.as_bytes().eq_ignore_ascii_case(word)))
            && mention::advisories_in(message.as_bytes()).iter().all(own)
    }

    fn named(&mut self, named: &Named) {
        let context = self.context;
        let falls_short = context
            .claims
            .releases
            .first_with(self.primary)
            .is_some_and(|release| context.claims.stated(release) == patchsleuth_domain::Status::Affected);
        for &(commit, relation) in named {
            let brings_part = context.graph.brought_by(commit).any(|inner| self.is_known(inner));
            let is_further = |search: &Self| {
                let mut parts = search.fix.parts.iter().map(|part| part.commit);
                parts.all(|own| context.commits.lineage(own).contains(commit) || !is_port_of(context, own, commit))
            };
            // A linked commit on a parallel branch is an additional part only if it and the fix are both on the default
            // branch.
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
            if !(if linked {
                self.is_new(commit) && changes_what_ships(&context.commits, commit)
            } else {
                self.is_open(commit)
            }) {
                continue;
            }
            let first = |commit| context.claims.releases.first_with(commit);
            if self.ships_together(commit) || linked && first(commit).is_some() && first(commit) == first(self.primary)
            {
                self.add(commit, Role::Fix, linked || self.completes(commit), relation);
            } else if commit > self.primary
                && (linked || context.commits.change(commit).shares_file(&context.commits.change(self.primary)))
            {
                self.add(commit, Role::FollowUp, falls_short || self.completes(commit), relation);
            } else if linked && context.commits.days(commit, self.primary) <= TICKET_DAYS {
                self.add(commit, Role::Fix, false, relation);
            }
        }
    }

    fn citations(&mut self) {
        let context = self.context;
        // A fix may also cite the commit that introduced the flaw, so a cited commit counts only if it makes a similar
        // change.
        for mention in mention::in_text(context.commits.message(self.primary).as_bytes()).into_iter().take(MAX_READ) {
            let Mention::Commit(hex) = mention else { continue };
            let Some(cited) = context.graph.find_prefix(&hex).filter(|&cited| self.is_open(cited)) else { continue };
            let (own, other) = (context.commits.change(self.primary), context.commits.change(cited));
            if self.ships_together(cited) && (own.likeness(&other).contained >= 0.5 || self.completes(self.primary)) {
                self.add(cited, Role::Fix, !own.rewrites(&other), Relation::Citation);
            }
        }
        for commit in context
            .commits
            .citing(self.primary)
            .into_iter()
            .filter(|&commit| context.commits.is_focused(commit))
            .take(MAX_READ)
        {
            if context.generation.facts(commit).reverts == 0 && self.is_open(commit) {
                self.add(commit, Role::FollowUp, self.completes(commit), Relation::Citation);
            }
        }
    }

    fn pull_request(&mut self) {
        let context = self.context;
        let siblings = context.graph.merged_by(self.primary).map(|merge| context.graph.brought_by(merge));
        for commit in siblings.filter(|siblings| siblings.len() <= MAX_SIBLINGS).into_iter().flatten() {
            if context.commits.is_focused(commit)
                && self.is_open(commit)
                && context.commits.change(commit).shares_place(&context.commits.change(self.primary))
            {
                self.add(commit, Role::Fix, false, Relation::Merge);
            }
        }
    }

    fn tickets(&mut self) {
        let context = self.context;
        for (ticket, commits) in context.commits.tickets(self.primary) {
            for commit in commits {
                let near = context.commits.is_focused(commit)
                    && context.commits.days(self.primary, commit).abs() <= TICKET_DAYS;
                if !near || !self.is_open(commit) {
                    continue;
                }
                // A bare number such as `#12` may belong to another tracker, so it needs a closer match in the code.
                let (own, other) = (context.commits.change(self.primary), context.commits.change(commit));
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

    /// Adds the commits of tickets that the project's notes on the advisory list in the same paragraph as the fix's
    /// ticket.
    fn listed_together(&mut self) {
        let context = self.context;
        let own: Vec<Mention> =
            context.commits.tickets(self.primary).into_iter().map(|(ticket, _)| Mention::Ticket(ticket)).collect();
        let ids = context.advisory.ids().take(if own.is_empty() { 0 } else { MAX_READ }).map(mention::canonical_id);
        let mut pages: Vec<Ordinal> = ids.flat_map(|id| context.commits.lookup(Key::AdvisoryInDocs(&id))).collect();
        pages.retain(|&page| context.generation.facts(page).file_count() as usize <= MAX_READ);
        pages.sort_by_key(|&page| (context.commits.days(self.primary, page).abs(), page));
        pages.dedup();
        let files = pages.into_iter().take(MAX_PAGES).flat_map(|page| context.commits.files(page));
        let mut listed = Vec::new();
        for file in files.filter(|file| matches!(PathKind::of(&file.path), PathKind::Doc | PathKind::Changelog)) {
            let patch = context.commits.objects.borrow_mut().patch(file, MAX_FILE_BYTES / 16);
            let lines: Vec<&[u8]> = patch.lines(LineKind::Added).collect();
            // A line that starts in lower case continues the paragraph. A blank line or a bullet starts a new one.
            let continues = |_: &&[u8], next: &&[u8]| next.trim_start().first().is_some_and(u8::is_ascii_lowercase);
            for paragraph in lines.chunk_by(continues) {
                let mut tickets = mention::in_text(&paragraph.concat());
                tickets.retain(|mention| matches!(mention, Mention::Ticket(_)));
                if tickets.len() <= 3 && tickets.iter().any(|ticket| own.contains(ticket)) {
                    listed.extend(tickets.into_iter().filter(|ticket| !own.contains(ticket)));
                }
            }
        }
        for commit in
            listed.iter().take(MAX_READ).filter_map(|ticket| context.commits.ticket(ticket)).flat_map(|ticket| ticket.1)
        {
            if context.commits.is_focused(commit) && self.is_open(commit) && self.ships_together(commit) {
                self.add(commit, Role::Fix, false, Relation::SharedId);
            }
        }
    }

    fn repairs(&mut self, part: Ordinal) {
        let context = self.context;
        let own = context.commits.change(part);
        let size = |commit| {
            let facts = context.generation.facts(commit);
            usize::from(facts.added) + usize::from(facts.removed)
        };
        let mut later: Vec<Ordinal> =
            own.paths().iter().take(4).flat_map(|path| context.commits.lookup(Key::Path(path))).collect();
        later.retain(|&commit| {
            commit > part && self.lineage.later.contains(commit) && context.commits.is_focused(commit)
        });
        later.sort_unstable();
        later.dedup();
        later.retain(|&commit| {
            (0..=REPAIR_DAYS).contains(&context.commits.days(part, commit))
                || self.ships_together(commit) && self.completes(commit)
        });
        for commit in later.into_iter().take(MAX_READ) {
            let subject = context.commits.subject(commit).to_lowercase();
            let tidies =
                words(subject.as_bytes()).any(|word| TIDYING.iter().any(|cue| word.starts_with(cue.as_bytes())));
            let limit = MAX_REPAIR_LINES.max(2 * size(part));
            let repairs = !tidies && size(commit) <= limit || size(commit) <= 3 * limit && self.completes(commit);
            if repairs && self.is_open(commit) && context.commits.change(commit).rewrites(&own) {
                self.add(commit, Role::FollowUp, self.completes(commit), Relation::SameLines);
            }
        }
    }
}
