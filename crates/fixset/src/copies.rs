//! Finds each part of a fix on the other branches: exact twins from the index, and rewritten ports by their content.

use patchsleuth_check::file_name;
use patchsleuth_domain::{Relation, Role};
use patchsleuth_index::{Key, Ordinal};

use crate::{
    Case,
    fix::{Fix, MAX_COMMITS, Part, Port},
    parts::Named,
};

/// When a port may be made, in days from the original.
const DAYS: std::ops::RangeInclusive<i64> = -90..=365;
const MAX_FILES: usize = 4;
const MAX_READ: usize = 16;

impl Case<'_> {
    /// The pick with its ports, and the one that reached the main line first as the original.
    pub(crate) fn original(&self, pick: Ordinal) -> Part {
        let mut part = Part::new(pick, Role::Fix, true, Vec::new());
        if !self.graph.on_main_line(pick) && self.graph.twins(pick).all(|twin| !self.graph.on_main_line(twin)) {
            part.ports = self.rewritten_ports(pick, &|_| false);
        }
        let twins = self.true_twins(pick).chain(part.sure_commits());
        let standing = |&commit: &Ordinal| commit == pick || self.graph.reverted_by(commit).is_none();
        let first = twins.filter(standing).min_by_key(|&commit| (!self.is_maintained(commit), commit)).unwrap_or(pick);
        let mut original = Part::new(first, Role::Fix, true, Vec::new());
        if let Some(port) = part.ports.into_iter().find(|port| port.commit == first) {
            original.ports.push(Port { commit: pick, ..port });
        }
        original
    }

    pub(crate) fn add_ports(&self, fix: &mut Fix, named: &Named) {
        // Exact twins come first, so that no looser match takes a commit from the part that it belongs to.
        for at in 0..fix.parts.len() {
            self.add_twins(fix, at);
        }
        let mut found = Vec::new();
        for (at, part) in fix.parts.iter().enumerate() {
            let own = self.change(part.commit);
            for port in self.rewritten_ports(part.commit, &|commit| fix.holds(commit)) {
                found.push((own.likeness(&self.change(port.commit)).covered, at, port));
            }
        }
        found.sort_by(|a, b| b.2.sure.cmp(&a.2.sure).then(b.0.total_cmp(&a.0)));
        let lineage = self.lineage(fix.primary().commit);
        let elsewhere =
            named.iter().filter(|(commit, _)| !lineage.contains(*commit) && !self.change(*commit).is_empty());
        let elsewhere = elsewhere.filter(|(commit, _)| self.graph.brought_by(*commit).all(|inner| !fix.holds(inner)));
        let primary = self.change(fix.primary().commit);
        let elsewhere: Vec<_> = elsewhere
            .map(|&(commit, relation)| {
                (0, Port { commit, matched_by: vec![relation], sure: primary.shares_file(&self.change(commit)) })
            })
            .collect();
        for (at, port) in found.into_iter().map(|(_, at, port)| (at, port)).chain(elsewhere) {
            if !fix.holds(port.commit) && fix.commits().count() < MAX_COMMITS {
                fix.parts[at].ports.push(port);
                self.add_twins(fix, at);
            }
        }
    }

    /// Adds the twins of a part and of its ports.
    fn add_twins(&self, fix: &mut Fix, at: usize) {
        let part = &fix.parts[at];
        let original = part.commit;
        let own = self.true_twins(original).map(|twin| {
            let mut matched_by = vec![self.generation.twin_relation(original, twin)];
            matched_by.extend(self.ticket_relation(original, twin));
            Port { commit: twin, matched_by, sure: true }
        });
        let of_ports = part
            .ports
            .iter()
            .flat_map(|port| self.graph.twins(port.commit).map(|commit| Port { commit, ..port.clone() }));
        let twins: Vec<Port> =
            of_ports.filter(|port| self.graph.twins(original).all(|twin| twin != port.commit)).chain(own).collect();
        for twin in twins {
            if !fix.holds(twin.commit) && fix.commits().count() < MAX_COMMITS {
                fix.parts[at].ports.push(twin);
            }
        }
    }

    /// The index ties some commits by their subject and paths alone. Those count only if the code bears it out.
    fn true_twins(&self, commit: Ordinal) -> impl Iterator<Item = Ordinal> {
        self.graph.twins(commit).filter(move |&twin| {
            self.generation.twin_relation(commit, twin) != Relation::SimilarChange
                || self.change(commit).likeness(&self.change(twin)).covered >= 0.4
        })
    }

    fn ticket_relation(&self, original: Ordinal, other: Ordinal) -> Option<Relation> {
        let (ticket, _) = self.tickets(original).into_iter().find(|(_, commits)| commits.contains(&other))?;
        Some(if ticket.starts_with('#') { Relation::PullRequest } else { Relation::SharedId })
    }

    /// Commits on other branches that make much the same change to files of the same names, or say that they do.
    fn rewritten_ports(&self, original: Ordinal, known: &dyn Fn(Ordinal) -> bool) -> Vec<Port> {
        let own = self.change(original);
        let citing = self.citing(original);
        let mut said: Vec<Ordinal> = self.tickets(original).into_iter().flat_map(|ticket| ticket.1).collect();
        said.extend(&citing);
        let paths = own.paths();
        let touching = paths.iter().take(MAX_FILES).flat_map(|path| self.lookup(Key::FileName(file_name(path))));
        let mut others: Vec<Ordinal> = touching.filter(|&other| DAYS.contains(&self.days(original, other))).collect();
        others.extend(&said);
        let lineage = self.lineage(original);
        others.retain(|&other| {
            !lineage.contains(other) && !known(other) && self.is_focused(other) && self.is_maintained(other)
        });
        // A commit with a twin on the original's own branch is the port of that twin.
        let delivered = |twin| self.graph.brought_by(original).contains(&twin);
        others.retain(|&other| self.graph.twins(other).all(|twin| !lineage.contains(twin) || delivered(twin)));
        others
            .retain(|&other| self.generation.facts(other).reverts == 0 || self.generation.facts(original).reverts != 0);
        let claims = |other| said.contains(&other) || self.share_subject(original, other);
        others.sort_by_key(|&other| (!claims(other), self.days(original, other).abs(), other));
        others.dedup();
        others.truncate(MAX_READ);

        let stated = self.stated_fixes();
        let unexplained = stated.iter().map(|release| release.commit).filter(|&commit| !lineage.later.contains(commit));
        let announced = (!others.is_empty()).then(|| self.graph.ancestors(unexplained));
        let port = |commit: Ordinal| {
            let other = self.change(commit);
            let (likeness, placed) = (own.likeness(&other), own.shares_place(&other));
            let announced = announced.as_ref().is_some_and(|set| set.contains(commit));
            let needed = if claims(commit) || announced { 0.3 } else { 0.6 };
            let similar = likeness.contained >= needed
                && likeness.covered >= needed / 3.0
                && (placed || likeness.covered >= 0.8 && claims(commit));
            let claimed = said.contains(&commit) && (placed || own.shares_file(&other) && announced);
            // A release that the advisory calls fixed, and that lacks the original, must have got the fix somehow.
            let debuts = || self.releases.first_with(commit).is_some_and(|first| stated.contains(&first));
            let stands_in = !similar && !claimed && announced && own.removes_same(&other) && debuts();
            let mut matched_by = Vec::from_iter(similar.then_some(Relation::SimilarChange));
            matched_by.extend(stands_in.then_some(Relation::SameLines));
            matched_by.extend(citing.contains(&commit).then_some(Relation::Citation));
            matched_by.extend(self.ticket_relation(original, commit));
            let sure = placed && (likeness.covered >= 0.7 || likeness.covered >= 0.4 && claims(commit))
                || announced && claims(commit);
            (similar || claimed || stands_in).then_some(Port { commit, matched_by, sure })
        };
        others.into_iter().filter_map(port).collect()
    }
}
