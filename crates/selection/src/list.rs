//! The candidate list that the model surveys.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use patchsleuth_domain::{Candidate, Code, Profile, printable, shorten};

use crate::{Commits, ReadError, render};

const READS_AT_ONCE: usize = 4;

/// Removes duplicate candidates. The default profile also removes equivalents and variants of a better candidate.
pub(crate) fn distinct(candidates: &[Candidate], profile: Profile) -> Vec<&Candidate> {
    let mut seen = HashSet::new();
    let is_new = |candidate: &&Candidate| {
        let new = seen.insert(candidate.commit);
        if profile == Profile::Default {
            seen.extend(candidate.equivalents.iter().map(|equivalent| equivalent.commit));
        }
        new && (profile == Profile::Paper || candidate.evidence.iter().all(|evidence| !evidence.is(Code::Variant)))
    };
    candidates.iter().filter(is_new).collect()
}

pub(crate) async fn lines(
    listed: &[&Candidate],
    first_rank: usize,
    profile: Profile,
    commits: &impl Commits,
) -> Result<Vec<String>, ReadError> {
    let reads: Vec<_> =
        (first_rank..).zip(listed).map(|(rank, candidate)| line(rank, candidate, profile, commits)).collect();
    stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
}

async fn line(
    rank: usize,
    candidate: &Candidate,
    profile: Profile,
    commits: &impl Commits,
) -> Result<String, ReadError> {
    let view = commits.read(&candidate.commit.to_string()).await?;
    let tally = view.as_ref().map_or("unreadable".into(), render::tally);
    let subject = printable(&shorten(&candidate.subject, 100));
    let mut line = format!("{rank}. {} {subject} [{tally}]", candidate.commit.short());
    if profile == Profile::Default {
        let release = candidate.first_releases.first().map_or(candidate.date.to_string(), |tag| format!("in {tag}"));
        let copies = (!candidate.equivalents.is_empty()).then(|| format!("copies: {}", candidate.equivalents.len()));
        let evidence = candidate.evidence.iter().map(|evidence| evidence.text.clone());
        let notes: Vec<_> = [release].into_iter().chain(copies).chain(evidence).collect();
        line += &format!(" {}", printable(&shorten(&notes.join("; "), 300)));
    }
    Ok(line + "\n")
}
