//! The rows of one component, and the row of one advisory.

use std::collections::HashSet;

use patchsleuth_domain::{Advisory, Check, Code, Outcome, ScanRow, Status, Warning, shorten};
use patchsleuth_formats::{Component, Ignored, merge_aliases, purl::package_key};
use patchsleuth_sources::{Catalog, Matches, PackageRelease};

use super::{FixLookup, decisions::Decisions, identity::Identity, native::Native, upgrade};

/// A row, with its advisory and search if it still needs one. The advisory is not yet in the plan.
pub(super) type Draft = (ScanRow, Option<(Advisory, FixLookup)>);

/// All that is known of a component before any repository is touched.
pub(super) struct ComponentFacts<'a> {
    pub component: &'a Component,
    pub identity: Result<Identity, Warning>,
    pub native: Option<Native>,
    /// The advisories that the scanned file reports, each with the ids that the file gave.
    pub reported: Vec<(Advisory, Vec<String>)>,
    pub ignored: Vec<Ignored>,
    /// Whether a scanner did the matching.
    pub is_reported: bool,
    /// The matches for each of the identity's releases, or for its repository. Empty if a scanner did the matching.
    pub matches: Vec<Matches>,
}

impl ComponentFacts<'_> {
    pub async fn rows(mut self, decisions: &Decisions, catalog: &Catalog) -> Vec<Draft> {
        let (reported, reported_ids): (Vec<_>, Vec<_>) = std::mem::take(&mut self.reported).into_iter().unzip();
        let reported_ids = reported_ids.concat();
        let matched = self.matches.iter_mut().flat_map(|matches| std::mem::take(&mut matches.advisories));
        let advisories =
            without_combined_records(merge_aliases(reported.into_iter().chain(matched).collect()), &reported_ids);

        let mut findings = Vec::new();
        for advisory in advisories {
            let reported_as =
                Vec::from_iter(advisory.ids().filter(|id| reported_ids.iter().any(|own| own == id)).map(Into::into));
            let listed = !reported_as.is_empty() || advisory.id.is_none() || self.is_listed_by(&advisory);
            let row = ScanRow { listed, reported_as, ..describe(about(self.component), &advisory) };
            findings.push(match decisions.on(self.component, &advisory) {
                Some(reason) => (ScanRow { status: Outcome::Decided, reason: Some(reason), ..row }, advisory),
                None => (row, advisory),
            });
        }
        self.add_upgrade(&mut findings);
        let mut drafts = Vec::new();
        for (row, advisory) in findings {
            drafts.push(match self.obstacle() {
                _ if row.is_decided() => (row, None),
                Some(why) => (row.not_checked(&why.code, &why.message), None),
                None => self.advisory_row(row, advisory, catalog).await,
            });
        }
        for Ignored { advisory, reason, .. } in &self.ignored {
            let why = format!("the scanner was told to ignore it: {}", shorten(reason, 200));
            drafts.push((
                describe(about(self.component), advisory).not_checked(Code::Ignored, why.trim_end_matches([':', ' '])),
                None,
            ));
        }
        let mut probes = self.probes(&drafts, decisions, catalog).await;
        let own = match (self.own_row(&drafts), &mut probes[..]) {
            (Some(own), [(_, Some((_, only)))]) if own.status == Outcome::NoAdvisories => {
                only.unless_lacking = Some(Box::new(own));
                None
            }
            (Some(own), [_, ..]) if own.status == Outcome::NoAdvisories => None,
            (own, _) => own,
        };
        drafts.into_iter().chain(probes).chain(own.map(|row| (row, None))).collect()
    }

    fn releases(&self) -> &[PackageRelease] {
        self.identity.as_ref().map_or(&[], |identity| &identity.releases)
    }

    fn obstacle(&self) -> Option<&Warning> {
        match &self.identity {
            Ok(identity) => identity.obstacle.as_ref(),
            Err(why) => Some(why).filter(|why| why.is(Code::OsPackage)),
        }
    }

    /// Whether a matched advisory really lists the version, rather than matching only because its ranges could not be
    /// compared.
    fn is_listed_by(&self, advisory: &Advisory) -> bool {
        if self.native.is_some() {
            return Check::by_advisory(advisory, None, "", self.component.exact_version().as_deref()).listed;
        }
        let answers = |release: &PackageRelease| {
            Vec::from_iter(release.entries(advisory).iter().map(|entry| entry.includes(&release.version)))
        };
        let answers = Vec::from_iter(self.releases().iter().flat_map(answers));
        answers.contains(&Some(true)) || !answers.contains(&None)
    }

    fn add_upgrade(&self, findings: &mut [(ScanRow, Advisory)]) {
        let open = findings.iter_mut().filter(|(row, _)| !row.is_decided());
        let (rows, advisories): (Vec<&mut ScanRow>, Vec<&Advisory>) =
            open.map(|(row, advisory)| (row, &*advisory)).unzip();
        if let Some((version, closed)) = self.releases().iter().find_map(|release| upgrade::best(release, &advisories))
        {
            rows.into_iter()
                .zip(closed)
                .for_each(|(row, closed)| row.package_upgrade = closed.then(|| version.clone()));
        }
    }

    /// Returns a row about the component itself: that advisories may have been missed, or that it has none.
    fn own_row(&self, findings: &[Draft]) -> Option<ScanRow> {
        let has_no_finding = findings.is_empty();
        // Even if every finding in the SBOM is decided, a component that could not be matched still needs its row.
        let is_open = |(row, _): &Draft| self.is_reported || !row.is_decided();
        let row = about(self.component);
        let clean = |reason| {
            has_no_finding.then(|| ScanRow { status: Outcome::NoAdvisories, reason: Some(reason), ..row.clone() })
        };
        let gap = match (&self.identity, self.matches.first()) {
            (Err(why), _) => Some(why.clone()).filter(|_| !findings.iter().any(is_open) && !self.component.unlisted)?,
            (Ok(_), None) => return clean(Warning::new("no_match", "the report lists none")),
            (Ok(identity), Some(first)) => match self.matches.iter().find_map(gap).or(identity.doubt.clone()) {
                Some(gap) => gap,
                None => {
                    let none = format!("none in {}", first.searched.join(" or "));
                    return clean(match &first.warning {
                        Some(warning) => Warning::new(&warning.code, format!("{none}; {}", warning.message)),
                        None => Warning::new("no_match", none),
                    });
                }
            },
        };
        Some(row.not_checked(&gap.code, gap.message))
    }

    /// Plans checks for the advisories that call exactly this version fixed. They may be wrong, which only git can
    /// show.
    async fn probes(&self, drafts: &[Draft], decisions: &Decisions, catalog: &Catalog) -> Vec<Draft> {
        let known: HashSet<&String> =
            drafts.iter().flat_map(|(row, _)| row.advisory.iter().chain(&row.aliases)).collect();
        let fixed_here =
            self.matches.iter().flat_map(|matches| &matches.fixed_here).filter(|_| self.obstacle().is_none());
        let mut probes = Vec::new();
        for advisory in without_combined_records(merge_aliases(fixed_here.cloned().collect()), &[]) {
            if advisory.id.as_ref().is_some_and(|id| known.contains(id))
                || decisions.on(self.component, &advisory).is_some()
            {
                continue;
            }
            let row = describe(about(self.component), &advisory);
            if let (row, Some((advisory, mut search))) = self.advisory_row(row, advisory, catalog).await {
                let reason = Some(Warning::new(
                    Code::FixedVersion,
                    "the advisory calls this version fixed, and git does not say otherwise",
                ));
                search.unless_lacking = Some(Box::new(ScanRow { status: Outcome::Fixed, reason, ..row.clone() }));
                probes.push((row, Some((advisory, search))));
            }
        }
        probes
    }

    async fn advisory_row(&self, mut row: ScanRow, mut advisory: Advisory, catalog: &Catalog) -> Draft {
        let packages = self.component.packages();
        let named =
            packages.iter().position(|own| advisory.packages().any(|named| package_key(named) == package_key(own)));
        // Drop the advisory's other packages, so that their ranges and tags are not used for this one.
        if let Some(key) = named.map(|at| package_key(&packages[at])) {
            advisory.affected.retain(|entry| entry.package.as_ref().is_none_or(|package| package_key(package) == key));
        }
        let other_reading = named.filter(|at| *at > 0).map(|at| self.component.as_package(&packages[at]));
        let version = self.component.exact_version().filter(|_| !advisory.withdrawn);
        row.check = version.map(|version| Check::by_advisory(&advisory, None, &version, Some(&version)).into());
        row.likely = row.check.as_ref().map_or(Status::Unknown, |check| check.likely);
        if let Some(Native { repository, source, reason, guessed, .. }) = &self.native {
            (row.repository, row.repository_reason) = (Some(repository.clone()), Some(reason.clone()));
            advisory.repository_guessed = *guessed;
            let at = self.component.revision();
            return (
                row,
                Some((advisory, FixLookup { at, guessed: *guessed, ..FixLookup::in_repository(source.clone()) })),
            );
        }
        with_repository(row, Some(other_reading.as_ref().unwrap_or(self.component)), advisory, catalog).await
    }
}

/// Why a release may have advisories that were not found.
fn gap(matches: &Matches) -> Option<Warning> {
    match &matches.failure {
        Some(failure) => Some(Warning::new("source_failed", failure)),
        None if matches.searched.is_empty() => {
            let online = matches.gap.unwrap_or("OSV.dev was not asked");
            Some(Warning::new(
                Code::NoAdvisorySource,
                format!("the offline database does not cover its ecosystem, and {online}"),
            ))
        }
        None => None,
    }
}

/// Removes each record of several CVEs if every one of them has its own advisory here, unless the scanned file reports
/// it.
pub(super) fn without_combined_records(mut advisories: Vec<Advisory>, reported: &[String]) -> Vec<Advisory> {
    let single =
        advisories.iter().filter(|advisory| !advisory.withdrawn).map(Advisory::cves).filter(|cves| cves.len() == 1);
    let single: HashSet<String> = single.flatten().map(str::to_owned).collect();
    advisories.retain(|advisory| {
        let is_repeated = advisory.cves().len() > 1 && advisory.cves().iter().all(|cve| single.contains(*cve));
        !is_repeated || advisory.id.as_ref().is_some_and(|id| reported.contains(id))
    });
    advisories
}

pub(super) async fn with_repository(
    mut row: ScanRow,
    component: Option<&Component>,
    mut advisory: Advisory,
    catalog: &Catalog,
) -> Draft {
    if advisory.withdrawn {
        return (row.not_checked("withdrawn", "the advisory is withdrawn"), None);
    }
    match catalog.resolve(&advisory, component).await {
        Ok(Some(found)) => {
            (advisory.tag_prefix, advisory.repository_guessed) = (found.tag_prefix.clone(), found.guessed);
            (row.repository, row.repository_url) = (Some(found.repository.to_string()), found.public);
            (row.repository_reason, row.folder, row.tag_prefix) = (Some(found.reason), found.folder, found.tag_prefix);
            let at = component.and_then(Component::revision);
            let repository = found.repository.to_bytes().to_string();
            (row, Some((advisory, FixLookup { at, guessed: found.guessed, ..FixLookup::in_repository(repository) })))
        }
        Ok(None) => (row.not_checked(Code::NoRepository, "nothing names its repository; a mapping file can"), None),
        Err(error) => (row.not_checked(Code::NoRepository, format!("its repository is not known: {error}")), None),
    }
}

pub(super) fn about(component: &Component) -> ScanRow {
    ScanRow {
        name: Some(component.name.clone()),
        version: component.version.clone().or_else(|| component.exact_version()).or_else(|| component.revision()),
        purl: component.purl.clone(),
        bom_ref: component.bom_ref.clone(),
        ..ScanRow::default()
    }
}

pub(super) fn describe(row: ScanRow, advisory: &Advisory) -> ScanRow {
    ScanRow {
        advisory: advisory.id.clone(),
        aliases: advisory.aliases.clone(),
        summary: shorten(advisory.text().lines().next().unwrap_or_default(), 200),
        cwes: advisory.cwes.clone(),
        severity: advisory.rating.map(|rating| rating.severity),
        score: advisory.rating.and_then(|rating| rating.score),
        ..row
    }
}
