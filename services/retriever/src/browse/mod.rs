//! Answers a question about the history with a page of commits. The index narrows them, and git is read for the page.

mod matches;
mod order;

use std::collections::HashSet;

use bstr::ByteSlice;
use patchsleuth_domain::{
    Advisory, CommitPage, CommitQuery, CommitQuestion, Day, FilePatch, LineKind, ListedCommit, PathKind, shorten,
};
use patchsleuth_history::Objects;
use patchsleuth_index::{Graph, Ordinal, Releases};
use patchsleuth_ranking::original;
use patchsleuth_shard::{Opened, status};
use patchsleuth_wire::{Wire, decode, pb};
use tonic::Status;

const PAGE_LENGTH: usize = 10;
const MAX_PAGE: u32 = 20;
const MAX_QUERY_BYTES: usize = 1000;
/// The most diffs that are read in search of a text.
const MAX_DIFFS_READ: usize = 500;
const MAX_FILES_LISTED: usize = 200;

pub fn browse(opened: &Opened, request: pb::BrowseRequest) -> Result<pb::BrowseResponse, Status> {
    let (query, advisory): (CommitQuery, Option<Advisory>) = (decode(request.query)?, decode(request.advisory)?);
    validate(&query).map_err(Status::invalid_argument)?;
    let (generation, graph, subject) = (&opened.generation, opened.generation.graph(), query.subject.trim());
    let unnamed = Advisory::described("");
    let releases = Releases::of(graph, advisory.as_ref().unwrap_or(&unnamed));
    let related = match query.question {
        CommitQuestion::Parents => relatives(graph, opened.resolve(subject)?),
        _ => {
            let release = Some(query.release.trim()).filter(|name| !name.is_empty());
            let in_release = release.map(|name| new_in(graph, &releases, name)).transpose()?;
            let found = matches::of(generation, &query, in_release).map_err(status)?;
            let by_relevance = query.question == CommitQuestion::Words;
            order::likeliest_first(opened, advisory.as_ref(), found, by_relevance)?
                .into_iter()
                .map(|at| (at, ""))
                .collect()
        }
    };
    let (mut objects, mut page, mut changes) = (opened.repository.objects(), CommitPage::default(), HashSet::new());
    let mut to_skip = query.page.saturating_sub(1) as usize * PAGE_LENGTH;
    let distinct = related
        .into_iter()
        .filter(|&(commit, relation)| changes.insert(original(generation, commit)) || !relation.is_empty());
    for (commit, relation) in distinct.take(MAX_DIFFS_READ) {
        let note = match query.question {
            CommitQuestion::Text => occurrences(&mut objects, graph, commit, subject),
            _ => Some(relation.to_owned()),
        };
        let Some(note) = note else { continue };
        let copies = graph.twins(commit).chain([commit]);
        let seen = copies.map(|copy| graph.id(copy)).find(|copy| query.seen.contains(copy));
        if let Some(seen) = seen.filter(|_| relation.is_empty()) {
            page.seen.push(seen);
        } else if to_skip > 0 {
            to_skip -= 1;
        } else if page.commits.len() == PAGE_LENGTH {
            page.has_more = query.page < MAX_PAGE;
            break;
        } else {
            page.commits.push(listed(&mut objects, graph, &releases, commit, note));
        }
    }
    Ok(pb::BrowseResponse { page: page.encode() })
}

fn validate(query: &CommitQuery) -> Result<(), String> {
    let has_scope = [&query.path, &query.release].iter().any(|scope| !scope.trim().is_empty());
    let needs_no_subject = query.question == CommitQuestion::History && has_scope;
    if query.subject.len().max(query.path.len()).max(query.release.len()) > MAX_QUERY_BYTES {
        Err(format!("a query is at most {MAX_QUERY_BYTES} bytes"))
    } else if query.page > MAX_PAGE {
        Err(format!("there are at most {MAX_PAGE} pages; ask a narrower question"))
    } else if !needs_no_subject && !matches::has_a_term(&query.subject) && query.question != CommitQuestion::Parents {
        Err("the query needs a word or a name of at least two letters".into())
    } else {
        Ok(())
    }
}

fn new_in(graph: &Graph, releases: &Releases, name: &str) -> Result<matches::Commits, Status> {
    let unknown = || Status::invalid_argument(format!("{name:?} is not a tagged release"));
    let wanted = releases.named(name).ok_or_else(unknown)?;
    Ok(graph.commits().filter(|&commit| releases.first_with(commit).is_some_and(|it| it.tag == wanted.tag)).collect())
}

fn relatives(graph: &Graph, commit: Ordinal) -> Vec<(Ordinal, &'static str)> {
    let parents = graph.parents(commit);
    let brought = graph.pull_request(commit).rev().filter(|part| !parents.contains(part));
    (parents.iter().map(|&parent| (parent, "parent")))
        .chain(graph.merged_by(commit).map(|merge| (merge, "the merge that brought it in")))
        .chain(brought.map(|part| (part, "brought in by it")))
        .collect()
}

/// How many lines with the text a commit adds and removes, and the first file that has one. `None` if there is none.
fn occurrences(objects: &mut Objects, graph: &Graph, commit: Ordinal, text: &str) -> Option<String> {
    let files = objects.view(graph.id(commit)).ok()?.files;
    let count = |file: &FilePatch, kind| file.lines(kind).filter(|line| line.contains_str(text)).count();
    let [added, removed] =
        [LineKind::Added, LineKind::Removed].map(|kind| files.iter().map(|file| count(file, kind)).sum::<usize>());
    let holders = files.iter().filter(|file| count(file, LineKind::Added) + count(file, LineKind::Removed) > 0);
    Some(format!("+{added} -{removed} in {}", holders.min_by_key(|file| PathKind::of(&file.path))?.path))
}

fn listed(objects: &mut Objects, graph: &Graph, releases: &Releases, commit: Ordinal, note: String) -> ListedCommit {
    let read = objects.commit(graph.id(commit)).ok();
    let mut main_file = || {
        let changes = objects.changes_of(read.as_ref()?, MAX_FILES_LISTED).ok()?;
        let path = &changes.iter().min_by_key(|change| PathKind::of(&change.path))?.path;
        let name = path.rsplit_str("/").next()?.as_bstr();
        Some(if changes.len() == 1 { name.to_string() } else { format!("{name} and {} more", changes.len() - 1) })
    };
    ListedCommit {
        commit: graph.id(commit),
        note: if note.is_empty() { main_file().unwrap_or_default() } else { note },
        subject: read.map(|read| shorten(&read.subject(), 300)).unwrap_or_default(),
        date: Day::containing(graph.times()[commit as usize].into()),
        first_release: releases.first_with(commit).map(|release| release.tag.clone()),
    }
}
