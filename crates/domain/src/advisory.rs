//! An advisory, whatever format it came from. The shape follows OSV, which the other formats map onto.

use serde::{Deserialize, Serialize};

use crate::{Day, Invalid, ListedVersions, Rating, Scheme};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Advisory {
    /// `None` when the user gave only a description.
    pub id: Option<String>,
    pub aliases: Vec<String>,
    pub summary: String,
    pub details: String,
    pub published: Option<Day>,
    /// When the id was reserved, which is often near the private report.
    pub reserved: Option<Day>,
    pub withdrawn: bool,
    /// Weakness classes, by CWE number.
    pub cwes: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rating: Option<Rating>,
    pub affected: Vec<Affected>,
    pub references: Vec<Reference>,
    /// The text before the version in the package's tags. It is set when the repository is resolved, not by the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag_prefix: Option<String>,
    /// Whether the repository is only a guess. If so, its tags may be the versions of another project.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repository_guessed: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Affected {
    pub package: Option<Package>,
    pub ranges: Vec<Range>,
    /// Versions that are listed one by one as affected.
    pub versions: ListedVersions,
    /// Functions that the record lists as affected.
    pub functions: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Package {
    /// As OSV spells it (`PyPI`, `crates.io`), or empty.
    pub ecosystem: String,
    pub name: String,
    pub purl: Option<String>,
}

named_enum! {
    RangeKind { Ecosystem = "ecosystem", Semver = "semver", Git = "git" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub kind: RangeKind,
    /// The repository that a git range's hashes belong to.
    pub repo: Option<String>,
    pub events: Vec<Event>,
}

named_enum! {
    EventKind { Introduced = "introduced", Fixed = "fixed", LastAffected = "last_affected", Limit = "limit" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub kind: EventKind,
    /// A version, or a commit hash in a git range. `0` is the start of history.
    pub value: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// OSV's reference type, such as `FIX` or `WEB`.
    pub kind: String,
    pub url: String,
}

impl Advisory {
    /// The longest summary and details together, in bytes.
    pub const MAX_TEXT: usize = 1 << 20;

    pub fn described(details: impl Into<String>) -> Self {
        Self { details: details.into(), ..Self::default() }
    }

    /// The id, then the aliases.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.id.iter().chain(&self.aliases).map(String::as_str)
    }

    /// Returns the distinct CVEs among the ids, sorted. A record with several may describe several flaws.
    pub fn cves(&self) -> Vec<&str> {
        let cves: std::collections::BTreeSet<&str> = self.ids().filter(|id| id.starts_with("CVE-")).collect();
        Vec::from_iter(cves)
    }

    /// Returns the summary and the details. The summary is left out if the details start with it.
    pub fn text(&self) -> String {
        let (summary, details) = (self.summary.trim(), self.details.trim());
        if details.starts_with(summary) {
            details.to_owned()
        } else {
            format!("{summary}\n\n{details}").trim().to_owned()
        }
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.affected.iter().filter_map(|affected| affected.package.as_ref())
    }

    /// Removes the entries of other packages. Fails if the advisory does not list this package.
    pub fn only(mut self, package: &str) -> Result<Self, Invalid> {
        if !self.affected.iter().any(|entry| entry.is_for(Some(package))) {
            return Err(Invalid(format!("the advisory lists no package named {package:?}")));
        }
        self.affected.retain(|entry| entry.package.is_none() || entry.is_for(Some(package)));
        Ok(self)
    }

    /// How this advisory's versions are ordered.
    pub fn scheme(&self) -> Scheme {
        self.packages().next().map_or(Scheme::Generic, |package| Scheme::of_ecosystem(&package.ecosystem))
    }

    /// The distinct versions that the ranges give for this kind of event, in the record's order.
    pub fn versions(&self, kind: EventKind) -> Vec<&str> {
        self.events(kind, false)
    }

    /// The distinct commit hashes that git ranges give for this kind of event.
    pub fn commits(&self, kind: EventKind) -> Vec<&str> {
        self.events(kind, true)
    }

    fn events(&self, kind: EventKind, git: bool) -> Vec<&str> {
        let ranges = self.affected.iter().flat_map(|affected| &affected.ranges);
        let events = ranges.filter(|range| (range.kind == RangeKind::Git) == git).flat_map(|range| &range.events);
        let mut seen = std::collections::HashSet::new();
        events
            .filter(|event| event.kind == kind)
            .map(|event| event.value.as_str())
            .filter(|v| seen.insert(*v))
            .collect()
    }

    /// Records a version that the user says has the fix. The range has no start, so it marks no version as affected.
    pub fn add_fixed_version(&mut self, version: &str) {
        let events = vec![Event { kind: EventKind::Fixed, value: version.trim().to_owned() }];
        let ranges = vec![Range { kind: RangeKind::Ecosystem, repo: None, events }];
        self.affected.push(Affected { ranges, ..Affected::default() });
    }

    /// Rejects an advisory that is too large, or has neither an id nor any text.
    pub fn validate(&self) -> Result<(), Invalid> {
        if self.summary.len() + self.details.len() > Self::MAX_TEXT {
            return Err(Invalid(format!("the advisory's text is over the limit of {} MiB", Self::MAX_TEXT >> 20)));
        }
        if self.id.is_none() && self.text().is_empty() {
            return Err(Invalid("the advisory has neither an id nor a description".into()));
        }
        Ok(())
    }
}

impl Affected {
    pub fn is_for(&self, package: Option<&str>) -> bool {
        self.package.as_ref().zip(package).is_some_and(|(own, wanted)| own.name.eq_ignore_ascii_case(wanted))
    }
}
