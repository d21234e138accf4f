//! Finds the backports of each commit of a fix: cherry-picks from the index, and rewritten backports by their content.

use patchsleuth_check::file_name;
use patchsleuth_domain::{Relation, Role};
use patchsleuth_index::{Key, Ordinal};

use crate::{
    commits::CommitReader,
    context::FixContext,
    fix::{Fix, MAX_COMMITS, Part, Port},
    parts::Named,
};

/// The period in which a backport is looked for, in days from the original commit.
const DAYS: std::ops::RangeInclusive<i64> = -90..=365;
const MAX_FILES: usize = 4;
const MAX_READ: usize = 16;

/// Returns the part for the picked commit. If the pick is itself a backport, the part is built on the original: the
/// equivalent commit that reached the default branch first.
pub fn original_part(context: &FixContext, pick: Ordinal) -> Part {
    let mut part = Part::new(pick, Role::Fix, true, Vec::new());
    if !context.graph.on_main_line(pick) && context.graph.twins(pick).all(|twin| !context.graph.on_main_line(twin)) {
        part.ports = rewritten_ports(context, pick, &|_| false);
    }
    let twins = true_twins(&context.commits, pick).chain(part.sure_commits());
    let standing = |&commit: &Ordinal| commit == pick || context.graph.reverted_by(commit).is_none();
    let first = twins.filter(standing).min_by_key(|&commit| (!context.is_maintained(commit), commit)).unwrap_or(pick);
    let mut original = Part::new(first, Role::Fix, true, Vec::new());
    if let Some(port) = part.ports.into_iter().find(|port| port.commit == first) {
        original.ports.push(Port { commit: pick, ..port });
    }
    original
}

pub fn add_ports(context: &FixContext, fix: &mut Fix, named: &Named) {
    // Cherry-picks are assigned first, so that a looser match cannot give a commit to the wrong part.
    for at in 0..fix.parts.len() {
        add_twins(context, fix, at);
    }
    let mut found = Vec::new();
    for (at, part) in fix.parts.iter().enumerate() {
        let own = context.commits.change(part.commit);
        for port in rewritten_ports(context, part.commit, &|commit| fix.holds(commit)) {
            found.push((own.likeness(&context.commits.change(port.commit)).covered, at, port));
        }
    }
    found.sort_by(|a, b| b.2.sure.cmp(&a.2.sure).then(b.0.total_cmp(&a.0)));
    let lineage = context.commits.lineage(fix.primary().commit);
    let elsewhere =
        named.iter().filter(|(commit, _)| !lineage.contains(*commit) && !context.commits.change(*commit).is_empty());
    let elsewhere = elsewhere.filter(|(commit, _)| context.graph.brought_by(*commit).all(|inner| !fix.holds(inner)));
    let primary = context.commits.change(fix.primary().commit);
    let elsewhere: Vec<_> = elsewhere
        .map(|&(commit, relation)| {
            (0, Port { commit, matched_by: vec![relation], sure: primary.shares_file(&context.commits.change(commit)) })
        })
        .collect();
    for (at, port) in found.into_iter().map(|(_, at, port)| (at, port)).chain(elsewhere) {
        if !fix.holds(port.commit) && fix.commits().count() < MAX_COMMITS {
            fix.parts[at].ports.push(port);
            add_twins(context, fix, at);
        }
    }
}

/// Adds the commits that the index finds equivalent to a part or to one of its backports.
fn add_twins(context: &FixContext, fix: &mut Fix, at: usize) {
    let part = &fix.parts[at];
    let original = part.commit;
    let own = true_twins(&context.commits, original).map(|twin| {
        let mut matched_by = vec![context.generation.twin_relation(original, twin)];
        matched_by.extend(ticket_relation(&context.commits, original, twin));
        Port { commit: twin, matched_by, sure: true }
    });
    let of_ports = part
        .ports
        .iter()
        .flat_map(|port| context.graph.twins(port.commit).map(|commit| Port { commit, ..port.clone() }));
    let twins: Vec<Port> =
        of_ports.filter(|port| context.graph.twins(original).all(|twin| twin != port.commit)).chain(own).collect();
    for twin in twins {
        if !fix.holds(twin.commit) && fix.commits().count() < MAX_COMMITS {
            fix.parts[at].ports.push(twin);
        }
    }
}

/// Returns the equivalent commits. Those that the index matched only by subject and paths must also change similar
/// code.
fn true_twins(commits: &CommitReader, commit: Ordinal) -> impl Iterator<Item = Ordinal> {
    commits.graph.twins(commit).filter(move |&twin| {
        commits.generation.twin_relation(commit, twin) != Relation::SimilarChange
            || commits.change(commit).likeness(&commits.change(twin)).covered >= 0.4
    })
}

fn ticket_relation(commits: &CommitReader, original: Ordinal, other: Ordinal) -> Option<Relation> {
    let (ticket, _) = commits.tickets(original).into_iter().find(|(_, commits)| commits.contains(&other))?;
    Some(if ticket.starts_with('#') { Relation::PullRequest } else { Relation::SharedId })
}

/// Returns the commits on other branches that make a similar change to files of the same names, or whose message claims
/// to.
fn rewritten_ports(context: &FixContext, original: Ordinal, known: &dyn Fn(Ordinal) -> bool) -> Vec<Port> {
    let own = context.commits.change(original);
    let citing = context.commits.citing(original);
    let mut said: Vec<Ordinal> = context.commits.tickets(original).into_iter().flat_map(|ticket| ticket.1).collect();
    said.extend(&citing);
    let paths = own.paths();
    let touching = paths.iter().take(MAX_FILES).flat_map(|path| context.commits.lookup(Key::FileName(file_name(path))));
    let mut others: Vec<Ordinal> =
        touching.filter(|&other| DAYS.contains(&context.commits.days(original, other))).collect();
    others.extend(&said);
    let lineage = context.commits.lineage(original);
    others.retain(|&other| {
        !lineage.contains(other) && !known(other) && context.commits.is_focused(other) && context.is_maintained(other)
    });
    // A commit that has an equivalent on the original's branch is a backport of that equivalent, not of the original.
    let delivered = |twin| context.graph.brought_by(original).contains(&twin);
    others.retain(|&other| context.graph.twins(other).all(|twin| !lineage.contains(twin) || delivered(twin)));
    others.retain(|&other| {
        context.generation.facts(other).reverts == 0 || context.generation.facts(original).reverts != 0
    });
    let claims = |other| said.contains(&other) || context.commits.share_subject(original, other);
    others.sort_by_key(|&other| (!claims(other), context.commits.days(original, other).abs(), other));
    others.dedup();
    others.truncate(MAX_READ);

    let stated = context.claims.stated_fixes();
    let unexplained = stated.iter().map(|release| release.commit).filter(|&commit| !lineage.later.contains(commit));
    let announced = (!others.is_empty()).then(|| context.graph.ancestors(unexplained));
    let port = |commit: Ordinal| {
        let other = context.commits.change(commit);
        let (likeness, placed) = (own.likeness(&other), own.shares_place(&other));
        let announced = announced.as_ref().is_some_and(|set| set.contains(commit));
        let needed = if claims(commit) || announced { 0.3 } else { 0.6 };
        let similar = likeness.contained >= needed
            && likeness.covered >= needed / 3.0
            && (placed || likeness.covered >= 0.8 && claims(commit));
        let claimed = said.contains(&commit) && (placed || own.shares_file(&other) && announced);
        // If the advisory calls a release fixed and it lacks the original commit, some other commit must have fixed it.
        let debuts = || context.claims.releases.first_with(commit).is_some_and(|first| stated.contains(&first));
        let stands_in = !similar && !claimed && announced && own.removes_same(&other) && debuts();
        let mut matched_by = Vec::from_iter(similar.then_some(Relation::SimilarChange));
        matched_by.extend(stands_in.then_some(Relation::SameLines));
        matched_by.extend(citing.contains(&commit).then_some(Relation::Citation));
        matched_by.extend(ticket_relation(&context.commits, original, commit));
        let sure = placed && (likeness.covered >= 0.7 || likeness.covered >= 0.4 && claims(commit))
            || announced && claims(commit);
        (similar || claimed || stands_in).then_some(Port { commit, matched_by, sure })
    };
    others.into_iter().filter_map(port).collect()
}
