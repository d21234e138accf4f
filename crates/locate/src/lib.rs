//! Ranks the files of a revision by how likely it is that the fix for a report changes them.
//!
//! Open a [`Revision`], find its [`precedents`] for the report, and pass both to [`locate`].

mod features;
mod functions;
mod lineage;
mod mentions;
mod model;
mod paper;
mod precedent;
mod reasons;
mod revision;

use patchsleuth_domain::{Advisory, Profile, SuspectFile};
use patchsleuth_history::Objects;
use patchsleuth_index::{Error, query::Query};

pub use features::Table;
pub use paper::{ALPHA, Streams};
pub use precedent::{PRECEDENTS, Precedent, by_meaning, precedents};
pub use revision::{Revision, index_files};

/// Parsing costs more than ranking, so functions are listed for only this many files.
const OUTLINED: usize = 10;

pub struct LocateRequest<'a> {
    pub advisory: &'a Advisory,
    /// The most similar first.
    pub precedents: &'a [Precedent],
    pub profile: Profile,
    /// The weight of the precedents under the paper profile.
    pub alpha: f32,
    pub top: usize,
}

pub fn locate(
    revision: &Revision<'_>,
    objects: &mut Objects,
    request: &LocateRequest<'_>,
) -> Result<Vec<SuspectFile>, Error> {
    let query = Query::of(request.advisory);
    let suspect = |file: usize, score: f32, reasons| {
        let path = revision.files[file].path.to_string();
        (file, SuspectFile { path, score: score.into(), reasons, functions: Vec::new() })
    };
    let mut ranked: Vec<_> = match request.profile {
        Profile::Paper => {
            let streams = Streams::of(revision, request.advisory, request.precedents);
            let scores = streams.mixed(request.alpha);
            let explain = |file| reasons::of_paper(revision, &query, request.precedents, file);
            best(&scores, request.top).into_iter().map(|file| suspect(file, scores[file], explain(file))).collect()
        }
        Profile::Default => {
            let table = Table::of(revision, objects, request.advisory, request.precedents)?;
            let shares = model::shares(&table);
            let explain = |row| reasons::of_row(revision, &query, request.precedents, &table, row);
            best(&shares, request.top)
                .into_iter()
                .map(|row| suspect(table.files[row], shares[row], explain(row)))
                .collect()
        }
    };
    for (file, suspect) in ranked.iter_mut().take(OUTLINED) {
        suspect.functions = functions::likeliest(objects, &revision.files[*file], &query);
    }
    Ok(ranked.into_iter().map(|(_, suspect)| suspect).collect())
}

/// The indexes of the highest positive scores. Ties stay in path order.
fn best(scores: &[f32], count: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..scores.len()).filter(|&at| scores[at] > 0.0).collect();
    places.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    places.truncate(count);
    places
}

/// Divides each score by the highest.
fn relative(mut scores: Vec<f32>) -> Vec<f32> {
    let highest = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score /= highest);
    scores
}
