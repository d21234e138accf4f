//! Turns a commit of the index into a `Candidate` for the output.

use patchsleuth_domain::{Candidate, Day, Equivalent, Evidence, Relation, Warning, shorten};
use patchsleuth_history::Objects;
use patchsleuth_index::{Generation, Ordinal, Releases};

const MAX_SUBJECT: usize = 300;

/// Returns the original among a commit and its equivalents. It prefers the default branch, then a commit that is not a
/// cherry-pick, then the earliest.
pub fn original(generation: &Generation, commit: Ordinal) -> Ordinal {
    let graph = generation.graph();
    let age = |&twin: &Ordinal| {
        (!graph.on_main_line(twin), generation.facts(twin).picked_from != 0, graph.times()[twin as usize], twin)
    };
    graph.twins(commit).chain([commit]).min_by_key(age).unwrap_or(commit)
}

/// Returns the commit's equivalents and the merge that brought it in. For a merge, it returns the commits that it
/// brought in.
pub fn equivalents(generation: &Generation, commit: Ordinal) -> Vec<(Ordinal, Relation)> {
    let graph = generation.graph();
    let mut related: Vec<_> = graph.twins(commit).map(|twin| (twin, generation.twin_relation(commit, twin))).collect();
    related.sort_unstable();
    related.extend(graph.merged_by(commit).map(|merge| (merge, Relation::Merge)));
    related.extend(graph.pull_request(commit).map(|part| (part, Relation::PullRequest)));
    related
}

pub fn describe(
    generation: &Generation,
    objects: &mut Objects,
    releases: &Releases,
    commit: Ordinal,
    confidence: f64,
    evidence: Vec<Evidence>,
) -> Candidate {
    let graph = generation.graph();
    let (subject, author) =
        objects.commit(graph.id(commit)).map(|read| (read.subject(), read.author().0.into_owned())).unwrap_or_default();
    let mut first: Vec<_> =
        graph.twins(commit).chain([commit]).filter_map(|twin| releases.first_shipping(twin)).collect();
    first.sort_unstable();
    first.dedup();
    Candidate {
        commit: graph.id(commit),
        confidence: (confidence * 1e4).round() / 1e4,
        subject: shorten(&subject, MAX_SUBJECT),
        author: shorten(author.split(" <").next().unwrap_or_default(), MAX_SUBJECT),
        date: Day::containing(graph.times()[commit as usize].into()),
        evidence,
        equivalents: equivalents(generation, commit)
            .into_iter()
            .map(|(other, relation)| Equivalent { commit: graph.id(other), relation })
            .collect(),
        first_releases: first.into_iter().map(|at| releases.all()[at].tag.clone()).collect(),
    }
}

/// Returns warnings about the history that could not be indexed.
pub fn index_warnings(generation: &Generation) -> Vec<Warning> {
    let summary = generation.summary();
    let gaps = [
        (
            summary.boundaries,
            "shallow_history",
            "the history is shallow or cut off, so an older fix cannot be found; try `git fetch --unshallow`"
                .to_owned(),
        ),
        (
            summary.incomplete,
            "missing_objects",
            format!(
                "{} of {} commits lack a blob or tree, as in a partial clone, and were indexed without it",
                summary.incomplete, summary.commits
            ),
        ),
        (
            summary.broken_refs,
            "damaged_refs",
            format!("{} refs lead to objects that cannot be read, and were left out", summary.broken_refs),
        ),
    ];
    gaps.into_iter().filter(|gap| gap.0 > 0).map(|(_, code, message)| Warning::new(code, message)).collect()
}
