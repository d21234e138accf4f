//! Resolves an advisory's links to commits of this repository.

use bstr::ByteSlice;
use patchsleuth_domain::{
    Advisory,
    mention::{Link, Mention},
    tag,
};
use patchsleuth_history::Objects;

use crate::{Error, Generation, Key, Ordinal, query::links};

/// Returns the linked commits that are on a branch or tag, and the merge or squash commits of linked pull requests.
pub fn linked_commits(
    generation: &Generation,
    objects: &mut Objects,
    advisory: &Advisory,
) -> Result<Vec<Ordinal>, Error> {
    let mut commits = Vec::new();
    for (link, _) in links::of(advisory, &advisory.text()) {
        match link {
            Link::Commit(hex) => commits.extend(generation.graph().find_prefix(&hex)),
            Link::PullRequest { project, number } if is_own(&project, objects, advisory) => {
                commits.extend(pull_request(generation, objects, &number)?);
            }
            Link::PullRequest { .. } => {}
        }
    }
    commits.sort_unstable();
    commits.dedup();
    Ok(commits)
}

/// Whether `project` (`owner/name`) is this repository. A pull request's number means nothing in another one.
///
/// A fork or a moved project keeps the name and changes the owner, and a renamed one does the opposite. Both are
/// recognised if the advisory links a commit of `project` that this repository has.
pub fn is_own(project: &str, objects: &mut Objects, advisory: &Advisory) -> bool {
    let name = tag::family(project.rsplit('/').next().unwrap_or(project));
    let is_at =
        |address: &str| format!("{}/", address.to_lowercase().replace(".git", "")).contains(&format!("{project}/"));
    let addresses = objects.addresses();
    let mut shared = advisory.references.iter().filter(|reference| is_at(&reference.url)).filter_map(|reference| {
        match patchsleuth_domain::mention::change_link(&reference.url)? {
            Link::Commit(hex) => Some(hex),
            Link::PullRequest { .. } => None,
        }
    });
    if addresses.iter().any(|address| is_at(address)) || shared.any(|hex| objects.commit_starting(&hex).is_some()) {
        return true;
    }
    let bears_name = |text: &str| format!("-{}-", tag::family(text)).contains(&format!("-{name}-"));
    let named = addresses.iter().any(|address| bears_name(address.rsplit('/').next().unwrap_or(address)))
        || advisory.packages().any(|package| bears_name(&package.name));
    // Without a remote URL, only the names of the package and of the folder can be compared.
    named || addresses.is_empty() && bears_name(&objects.folder().to_string_lossy())
}

/// Returns the merge and squash commits whose message names this pull request, in the formats that git hosts use.
pub fn pull_request(generation: &Generation, objects: &mut Objects, number: &str) -> Result<Vec<Ordinal>, Error> {
    let marks = [
        format!("({number})"),
        format!("pull request {number} "),
        format!("Closes {number}\n"),
        format!("/pull/{}\n", &number[1..]),
    ];
    let mut commits = generation.lookup(Key::InMessage(&Mention::Ticket(number.to_owned())))?;
    commits.truncate(40);
    commits.retain(|&commit| {
        objects.commit(generation.graph().id(commit)).is_ok_and(|commit| {
            let (subject, message) = (commit.subject(), commit.message());
            marks[..2].iter().any(|mark| subject.contains(mark))
                || marks[2..].iter().any(|mark| message.as_bytes().contains_str(mark))
        })
    });
    Ok(commits)
}
