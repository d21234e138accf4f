//! The rows of the copies that were found in a source tree.

use patchsleuth_domain::{Code, Outcome, ScanRow, Warning};
use patchsleuth_formats::{Component, purl::repository_purl};
use patchsleuth_sources::{Catalog, Error};

use super::{
    FixLookup,
    decisions::Decisions,
    rows::{Draft, about, describe, without_combined_records},
};
use crate::FoundCopy;

/// Returns the rows of one copy. `number` is its index in the plan. The first row carries the copy's summary.
pub(super) async fn rows(
    found: &FoundCopy,
    number: usize,
    decisions: &Decisions,
    catalog: &Catalog,
) -> Result<Vec<Draft>, Error> {
    let FoundCopy { copy, name, repository, source, addresses, package, reason } = found;
    let version = copy.release.clone().unwrap_or_else(|| copy.commit.to_string());
    let component = Component {
        name: name.clone(),
        purl: repository_purl(repository, name, &version, &copy.path),
        bom_ref: Some(format!("{name} in {}", copy.path)),
        version: Some(version),
        ..Component::default()
    };
    let row = ScanRow {
        path: Some(copy.path.clone()),
        repository: Some(repository.clone()),
        repository_reason: Some(reason.clone()),
        ..about(&component)
    };
    let matches = catalog.all_advisories(addresses, package.as_ref()).await?;
    let mut drafts: Vec<Draft> = Vec::new();
    for advisory in without_combined_records(matches.advisories, &[]) {
        let row = describe(row.clone(), &advisory);
        drafts.push(match decisions.on(&component, &advisory) {
            Some(reason) => (ScanRow { status: Outcome::Decided, reason: Some(reason), ..row }, None),
            None => {
                (row, Some((advisory, FixLookup { copy: Some(number), ..FixLookup::in_repository(source.clone()) })))
            }
        });
    }
    let own = match (matches.failure, &matches.searched[..]) {
        (Some(failure), _) => Some(row.not_checked("source_failed", failure)),
        (None, []) => Some(row.not_checked(Code::NoAdvisorySource, NO_SOURCE)),
        (None, searched) => drafts.is_empty().then(|| {
            let reason = Some(Warning::new("no_match", format!("none in {}", searched.join(" or "))));
            ScanRow { status: Outcome::NoAdvisories, reason, ..row }
        }),
    };
    drafts.extend(own.map(|row| (row, None)));
    drafts[0].0.copy = Some(Box::new(copy.summary()));
    Ok(drafts)
}

const NO_SOURCE: &str = "the offline database has no advisory of its repository, and OSV.dev was not asked";
