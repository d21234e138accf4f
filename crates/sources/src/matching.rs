//! Which advisories affect a release of a package.

use std::collections::{BTreeMap, BTreeSet};

use patchsleuth_domain::{Advisory, Affected, Package, Warning};
use patchsleuth_formats::{
    merge_aliases,
    purl::{Ecosystem, package_key},
};

use crate::{
    Catalog, Error, PackageRelease,
    api::osv,
    blocking,
    database::{Coverage, Database, assumed_coverage},
};

#[derive(Debug, Clone, Default)]
pub struct Matches {
    /// The advisories that match, with aliases merged. Includes those whose ranges cannot be compared with the version.
    pub advisories: Vec<Advisory>,
    /// Advisories that do not match because they call exactly this version fixed. They may be wrong about that.
    pub fixed_here: Vec<Advisory>,
    /// The sources that cover the package and responded. If there are none, an empty result proves nothing.
    pub searched: Vec<String>,
    /// Why OSV.dev is not in `searched` although it was asked.
    pub gap: Option<&'static str>,
    /// Set if the only source searched may not really cover the package.
    pub warning: Option<Warning>,
    /// Why a source that should have answered did not.
    pub failure: Option<String>,
}

/// One release, and its matches so far.
struct PendingMatch {
    release: PackageRelease,
    matches: Matches,
    /// Its name as the offline database's records spell it.
    stored_names: Vec<String>,
}

impl Catalog {
    /// One answer for each release, from the offline database and from OSV.dev together.
    pub async fn matches(&self, releases: Vec<PackageRelease>) -> Result<Vec<Matches>, Error> {
        let inquiry = |release| PendingMatch { release, matches: Matches::default(), stored_names: Vec::new() };
        let (mut all, database) = (Vec::from_iter(releases.into_iter().map(inquiry)), self.database.clone());
        let search = move || database.map_or(Ok(()), |database| match_stored(&database, &mut all)).map(|()| all);
        let mut all = blocking(search).await?;
        if !self.http.settings.offline {
            for inquiries in all.chunks_mut(osv::BATCH) {
                if let Err(error) = self.match_at_osv(inquiries).await {
                    inquiries.iter_mut().for_each(|inquiry| inquiry.matches.failure = Some(error.to_string()));
                }
            }
        }
        let merged = |mut records: Vec<Advisory>| {
            records.sort_by(|a, b| a.id.cmp(&b.id));
            merge_aliases(records)
        };
        let finish = |PendingMatch { matches, .. }| Matches {
            advisories: merged(matches.advisories),
            fixed_here: merged(matches.fixed_here),
            warning: matches.warning.filter(|_| matches.searched.len() == 1),
            ..matches
        };
        Ok(all.into_iter().map(finish).collect())
    }

    async fn match_at_osv(&self, inquiries: &mut [PendingMatch]) -> Result<(), Error> {
        // For each query: the index of its release, and whether it asks about the version just before that release.
        let (mut queries, mut owners) = (Vec::new(), Vec::new());
        for (at, PendingMatch { release, stored_names, .. }) in inquiries.iter().enumerate() {
            for (name, version) in release.spellings(stored_names) {
                let before = release.order().just_before(&version).filter(|_| version == release.version);
                for (version, is_before) in [(version, false)].into_iter().chain(before.map(|before| (before, true))) {
                    queries.push(PackageRelease {
                        package: Package { name: name.clone(), ..release.package.clone() },
                        version,
                    });
                    owners.push((at, is_before));
                }
            }
        }
        let mut answers = Vec::new();
        for batch in queries.chunks(osv::BATCH) {
            let Some(ids) = osv::affecting(&self.http, batch).await? else { return Ok(()) };
            answers.extend(ids);
        }
        let records = osv::records(&self.http, answers.iter().flatten().cloned().collect()).await;
        for (((at, is_before), query), ids) in owners.into_iter().zip(&queries).zip(answers) {
            let PendingMatch { release, matches, .. } = &mut inquiries[at];
            for record in ids.iter().filter_map(|id| records.get(id)).filter(|record| !record.withdrawn) {
                // Trust OSV's match for the exact version. A match for a related version is checked against the record.
                let entries = release.entries(record);
                if !is_before && (query.version == release.version || entries.is_empty()) {
                    matches.advisories.push(record.clone());
                } else {
                    matches.classify(record, &entries, release);
                }
            }
        }
        for PendingMatch { release, matches, .. } in inquiries {
            if !Ecosystem::named(&release.package.ecosystem).is_some_and(Ecosystem::has_osv_feed) {
                matches.gap = Some("OSV.dev has no advisories of its ecosystem");
            } else if release.has_lost_its_case() && matches.advisories.is_empty() && matches.fixed_here.is_empty() {
                matches.gap = Some("OSV.dev needs the letter case of its name; run `patchsleuth db update NuGet`");
            } else {
                matches.searched.push("OSV.dev".into());
            }
        }
        Ok(())
    }
}

impl Matches {
    /// Adds the record to `advisories` or `fixed_here` if it belongs there. `entries` are its entries for the package.
    fn classify(&mut self, record: &Advisory, entries: &[&Affected], release: &PackageRelease) {
        let answers = Vec::from_iter(entries.iter().map(|entry| entry.includes(&release.version)));
        // An unparsable version would match every record. It gets a single row that says so instead.
        if answers.contains(&Some(true)) || answers.contains(&None) && release.order().rank(&release.version).is_some()
        {
            self.advisories.push(record.clone());
        } else if entries.iter().any(|entry| entry.is_fixed_in(&release.version)) {
            self.fixed_here.push(record.clone());
        }
    }
}

fn match_stored(database: &Database, inquiries: &mut [PendingMatch]) -> Result<(), Error> {
    let summary = database.summary();
    let mut by_package: BTreeMap<String, Vec<&mut PendingMatch>> = BTreeMap::new();
    for inquiry in inquiries {
        let ecosystem = &inquiry.release.package.ecosystem;
        if let Some((coverage, count)) = summary.covered.get(ecosystem).zip(summary.ecosystems.get(ecosystem)) {
            inquiry.matches.searched.push(format!("the offline database ({count} {ecosystem} records)"));
            inquiry.matches.warning = (*coverage == Coverage::Assumed).then(|| assumed_coverage(ecosystem));
        }
        by_package.entry(package_key(&inquiry.release.package)).or_default().push(inquiry);
    }
    for (key, mut inquiries) in by_package {
        let mut names = BTreeSet::new();
        for record in database.of_package(&key)?.iter().filter(|record| !record.withdrawn) {
            let entries = inquiries[0].release.entries(record);
            names.extend(entries.iter().flat_map(|entry| &entry.package).map(|package| package.name.clone()));
            inquiries.iter_mut().for_each(|inquiry| inquiry.matches.classify(record, &entries, &inquiry.release));
        }
        inquiries.iter_mut().for_each(|inquiry| inquiry.stored_names = names.iter().cloned().collect());
    }
    Ok(())
}
