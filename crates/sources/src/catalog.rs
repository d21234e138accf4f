//! Looks an advisory up by its id, and merges the records that describe it.

use std::{collections::HashMap, sync::Arc};

use patchsleuth_domain::{Advisory, Warning};
use patchsleuth_formats::{id, merge_records, purl::Ecosystem};

use crate::{
    Error, Service, SourceSettings,
    api::{cve, github, osv},
    blocking,
    database::{Database, Replica},
    http::Http,
    mapping::Mapping,
};

/// The most aliases whose own records are fetched.
const MAX_ALIASES: usize = 8;
const NVD_NOTICE: &str = "This product uses data from the NVD API but is not endorsed or certified by the NVD.";

/// A process's handle to the advisory services. Clones share connections and rate limits.
#[derive(Clone)]
pub struct Sources {
    pub(crate) http: Arc<Http>,
    /// The local copy of a cluster's shared database. `None` outside a cluster.
    pub(crate) replica: Option<Arc<Replica>>,
}

impl From<SourceSettings> for Sources {
    fn from(settings: SourceSettings) -> Self {
        Self { http: Arc::new(Http::new(settings)), replica: None }
    }
}

impl Sources {
    pub fn settings(&self) -> &SourceSettings {
        &self.http.settings
    }

    /// Returns the same sources with the network off, so that only cached responses are used.
    pub fn offline(&self) -> Self {
        Self { replica: self.replica.clone(), ..SourceSettings { offline: true, ..self.settings().clone() }.into() }
    }
}

/// Looks up advisories and repositories. It sees the database and the mapping file as they were when it was opened.
pub struct Catalog {
    pub(crate) http: Arc<Http>,
    pub(crate) database: Option<Arc<Database>>,
    pub(crate) mapping: Arc<Mapping>,
    /// For each package, the repository that most of its stored records name. Cached, because counting reads them all.
    pub(crate) consensus: tokio::sync::Mutex<HashMap<String, Option<(String, usize)>>>,
}

#[derive(Debug, Clone)]
pub struct Found {
    pub advisory: Advisory,
    /// Where its records came from.
    pub sources: Vec<String>,
    /// Failures of services, which may leave the advisory incomplete, and attribution notices that a service requires.
    pub warnings: Vec<Warning>,
}

#[derive(Default)]
struct Gathered {
    records: Vec<Advisory>,
    sources: Vec<String>,
    failures: Vec<Error>,
}

impl Gathered {
    fn add(&mut self, source: impl ToString, answer: Result<Vec<Advisory>, Error>) {
        match answer {
            Ok(records) if records.is_empty() => {}
            Ok(records) => {
                self.records.extend(records);
                self.sources.push(source.to_string());
                self.sources.dedup();
            }
            Err(error) => self.failures.push(error),
        }
    }

    fn lacks_versions(&self) -> bool {
        let mut entries = self.records.iter().flat_map(|record| &record.affected);
        entries.all(|entry| entry.ranges.is_empty() && entry.versions.is_empty())
            && !self.records.first().is_some_and(|record| record.withdrawn)
    }
}

impl Catalog {
    pub async fn open(sources: impl Into<Sources>) -> Result<Self, Error> {
        let sources: Sources = sources.into();
        let (database, http) = (sources.database().await?.map(Arc::new), sources.http);
        blocking(move || {
            let settings = &http.settings;
            let default = Some(settings.home.join("repositories.toml")).filter(|path| path.exists());
            let mapping = settings.mapping_file.clone().or(default).map(|path| Mapping::read(&path)).transpose()?;
            Ok(Self { database, mapping: Arc::new(mapping.unwrap_or_default()), http, consensus: Default::default() })
        })
        .await
    }

    /// A hash of the database's version, the mapping file and the enabled services. Results may change when it does.
    pub fn edition(&self) -> String {
        let written = self.database.as_ref().and_then(|database| database.summary().written);
        let SourceSettings { offline, services, .. } = &self.http.settings;
        let services: Vec<&str> = services.values().map(url::Url::as_str).collect();
        let facts = format!("{written:?} {} {offline} {services:?}", self.mapping.digest);
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(facts.as_bytes()))
    }

    /// Looks up an advisory in the offline database, or in the services if the database lacks it.
    pub async fn advisory(&self, id: &str) -> Result<Found, Error> {
        let id = &id::parse(id).ok_or_else(|| Error::Input(format!("{id:?} is not an advisory id")))?;
        let mut gathered = Gathered::default();
        if let Some(database) = self.database.clone() {
            let id = id.clone();
            gathered.add("the offline database", Ok(blocking(move || database.with_aliases(&id)).await?));
        }
        if gathered.records.is_empty() {
            self.ask_services(id, &mut gathered).await;
        }
        let Gathered { records, sources, failures } = gathered;
        let Some(advisory) = merged(id, records) else {
            return Err(self.missing(id, failures).await);
        };
        let mut warnings: Vec<_> =
            failures.iter().map(|error| Warning::new("source_failed", error.to_string())).collect();
        warnings.dedup();
        if sources.contains(&Service::Nvd.to_string()) {
            warnings.push(Warning::new("nvd_notice", NVD_NOTICE));
        }
        Ok(Found { advisory, sources, warnings })
    }

    /// Every record in the offline database that names a package of the ecosystem.
    pub async fn records_of_ecosystem(&self, name: &str) -> Result<Vec<Advisory>, Error> {
        let records = match self.database.clone().zip(Ecosystem::named(name)) {
            Some((database, ecosystem)) => blocking(move || database.of_ecosystem(ecosystem.osv)).await?,
            None => Vec::new(),
        };
        let none = || Error::Input(format!("the offline database has no record of the ecosystem {name:?}"));
        Some(records).filter(|records| !records.is_empty()).ok_or_else(none)
    }

    /// Merges other records of the same flaw into an advisory from the user's file. The file's own text is kept.
    pub async fn enrich(&self, own: Advisory) -> Found {
        let mut warnings = Vec::new();
        for id in own.ids().take(MAX_ALIASES).map(str::to_owned).collect::<Vec<_>>() {
            match self.advisory(&id).await {
                Ok(mut found) => {
                    // A record of several CVEs contributes its ranges, but not the ids of the other CVEs.
                    if own.cves().len() == 1 {
                        found.advisory.aliases.retain(|alias| !alias.starts_with("CVE-"));
                    }
                    let withdrawn = own.withdrawn || found.advisory.withdrawn && found.advisory.id == own.id;
                    let records = vec![Advisory { withdrawn, ..own }, found.advisory];
                    let advisory = Advisory { withdrawn, ..merge_records(records).unwrap_or_default() };
                    return Found { advisory, ..found };
                }
                Err(error) if warnings.is_empty() => warnings.push(Warning::new("not_merged", error.to_string())),
                Err(_) => {}
            }
        }
        Found { advisory: own, sources: Vec::new(), warnings }
    }

    async fn ask_services(&self, id: &str, gathered: &mut Gathered) {
        let http = &self.http;
        let own = osv::record(http, id).await;
        let aliases = own.as_ref().map(|(_, aliases)| aliases.clone()).unwrap_or_default();
        gathered.add(Service::Osv, own.map(|(record, _)| Vec::from_iter(record)));
        for alias in aliases.iter().filter(|alias| *alias != id && id::parse(alias).is_some()).take(MAX_ALIASES) {
            gathered.add(Service::Osv, osv::record(http, alias).await.map(|(record, _)| Vec::from_iter(record)));
        }
        // Only the CVE record has the date on which the id was reserved.
        let cve = [id].into_iter().chain(aliases.iter().map(String::as_str)).find(|id| id.starts_with("CVE-"));
        if let Some(cve) = cve {
            gathered.add(Service::Cve, cve::record(http, cve).await);
        }
        // GitHub and NVD have low rate limits, so they are asked only if versions are still missing.
        if let Some(id) = Some(id).filter(|id| id.starts_with("GHSA-")).or(cve).filter(|_| gathered.lacks_versions()) {
            gathered.add(Service::GitHub, github::advisories(http, id).await);
        }
        if let Some(cve) = cve.filter(|_| gathered.lacks_versions()) {
            gathered.add(Service::Nvd, cve::nvd_record(http, cve).await);
        }
    }

    /// Returns the error for an id that was not found. If a service failed, that failure is reported, since it may have
    /// the record.
    async fn missing(&self, id: &str, failures: Vec<Error>) -> Error {
        match failures.into_iter().next() {
            Some(Error::Service { service, cause }) => {
                Error::Service { service, cause: format!("{cause}, and no other source has {id}") }
            }
            Some(error) => error,
            None if self.http.settings.offline || self.http.settings.services.is_empty() => Error::Input(format!(
                "{id} is not in the offline database, and no service may be asked; give its file, or run `patchsleuth db import`"
            )),
            None if id.starts_with("CVE-") && cve::is_reserved(&self.http, id).await => {
                Error::Input(format!("{id} is reserved, and its record is not published yet"))
            }
            None => Error::Input(format!("no source knows {id}")),
        }
    }
}

/// Merges the records under the requested id. If that id's own record is withdrawn, so is the result.
fn merged(id: &str, mut records: Vec<Advisory>) -> Option<Advisory> {
    let is_own = |record: &Advisory| record.id.as_deref().is_some_and(|own| own.eq_ignore_ascii_case(id));
    if records.iter().any(|record| is_own(record) && record.withdrawn) {
        records.retain(|record| is_own(record) && record.withdrawn);
    }
    records.sort_by_key(|record| !is_own(record));
    keep_one_flaw(id, &mut records);
    let id = records.first().filter(|record| is_own(record)).and_then(|record| record.id.clone()).unwrap_or(id.into());
    for record in &mut records {
        record.aliases.extend(record.id.replace(id.clone()));
    }
    merge_records(records)
}

/// Removes the records and aliases that belong to other CVEs. The id's own record, if present, must be first.
fn keep_one_flaw(id: &str, records: &mut Vec<Advisory>) {
    let cves = |record: &Advisory| Vec::from_iter(record.cves().into_iter().map(str::to_owned));
    let own = match records.first() {
        _ if id.starts_with("CVE-") => vec![id.to_owned()],
        first => first.map(cves).unwrap_or_default(),
    };
    if own.is_empty() {
        return;
    }
    let fits = |record: &Advisory| {
        record.id.as_deref() == Some(id) || Some(cves(record)).is_some_and(|its| its.is_empty() || its == own)
    };
    // A record of several CVEs is used only if no record of this one alone names a package.
    let names_package = |record: &Advisory| record.packages().any(|package| !package.ecosystem.is_empty());
    let is_described = records.iter().any(|record| fits(record) && names_package(record));
    let serves = |record: &Advisory| {
        let is_another_cve = record.id.as_ref().is_some_and(|id| id.starts_with("CVE-"));
        !is_described && !is_another_cve && own.iter().all(|cve| record.ids().any(|id| id == cve))
    };
    let foreign;
    (*records, foreign) =
        std::mem::take(records).into_iter().partition::<Vec<_>, _>(|record| fits(record) || serves(record));
    for record in records {
        let is_foreign =
            |alias: &String| alias.starts_with("CVE-") || foreign.iter().any(|other| other.id.as_ref() == Some(alias));
        record.aliases.retain(|alias| own.contains(alias) || !is_foreign(alias));
    }
}
