//! The answer to "is this version affected?".

use std::collections::BTreeMap;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{
    Advisory, Affected, Clearance, CommitId, Doubt, EventKind, Evidence, RangeKind, Scheme, Source, Version, Warning,
};

named_enum! {
    Status { Fixed = "fixed", Affected = "affected", NotAffected = "not_affected", Unknown = "unknown" }
}

named_enum! {
    /// The kind of evidence that a status is based on.
    Basis {
        /// The commit graph.
        History = "history",
        /// The code that the fix changes, as it is in the checked tree.
        Content = "content",
        /// The advisory's own version range, which git did not confirm.
        Advisory = "advisory",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The version, ref or folder, as it was asked for.
    pub at: String,
    /// What `at` resolved to, if it is in the repository.
    pub commit: Option<CommitId>,
    /// The version that `at` is, if it is a release.
    #[serde(default)]
    pub version: Option<String>,
    /// The status that the evidence establishes.
    pub status: Status,
    /// The best guess at the status, from code similarity, history and uncertain fixes.
    #[serde(default = "unknown")]
    pub likely: Status,
    /// The missing proofs that keep `likely` from being the `status`.
    #[serde(default)]
    pub doubts: Vec<Doubt>,
    pub basis: Basis,
    /// The proofs of a `fixed` or `not_affected` status. Without them, the status only repeats the advisory.
    #[serde(default)]
    pub clearance: Option<Clearance>,
    /// Whether the advisory lists it as affected.
    #[serde(default)]
    pub listed: bool,
    pub evidence: Vec<Evidence>,
    /// The nearest later release that has the fix, for a version that lacks it.
    pub upgrade_to: Option<String>,
    /// The commits of the fix that was looked for. Empty when no fix is known for sure.
    #[serde(default)]
    pub fix_commits: Vec<CommitId>,
    /// Where the checked tree still has the vulnerable code.
    #[serde(default)]
    pub locations: Vec<Location>,
    /// Each file that was checked, or that should have been but is absent or unreadable.
    #[serde(default)]
    pub copies: Vec<FileCopy>,
    #[serde(default)]
    pub differences: Vec<Difference>,
    pub warnings: Vec<Warning>,
}

fn unknown() -> Status {
    Status::Unknown
}

named_enum! {
    CopyState { HasFix = "has_fix", Unfixed = "unfixed", Differs = "differs", Unread = "unread", Absent = "absent" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileCopy {
    pub path: String,
    pub state: CopyState,
}

/// A place where the checked code differs from upstream's fixed code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub path: String,
    /// From 1.
    pub line: u32,
    pub function: Option<String>,
    pub upstream: Vec<String>,
    pub checked: Vec<String>,
}

/// The commits that a check looks for, and how certain it is that they are the fix.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sought {
    /// The top candidate, then any other commits that the user named. Empty if there is no candidate.
    pub commits: Vec<CommitId>,
    /// The probability that the top candidate is the fix. `None` if the verdict is `found`.
    pub chance: Option<f64>,
    /// Whether a model picked this candidate, or only a model doubts it. It may then raise an alarm, but cannot clear.
    pub vouched: bool,
    /// Whether the user named the commits, for this run or in a stored record. `confirmed` is set for a stored record.
    pub given: bool,
    pub confirmed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub path: String,
    /// From 1.
    pub line: u32,
}

/// What is to be checked.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    /// A version, tag, branch, commit or Go pseudo-version.
    Revision(String),
    Folder(Folder),
}

/// A folder on the user's machine. File contents are sent only when the check asks for them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Folder {
    pub name: String,
    /// Every file's path relative to the folder, separated by `/`. A link to a folder outside it ends in `/`.
    pub paths: Vec<BString>,
    /// `None` for a file that was asked for and could not be read.
    pub contents: BTreeMap<BString, Option<Vec<u8>>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CheckOutcome {
    Answered(Box<Check>),
    /// The check needs the contents of these files. Add them to the folder and ask again.
    Needs(Vec<BString>),
}

impl Folder {
    pub const MAX_PATHS: usize = 300_000;
    /// A larger file is not read, in a folder or in git.
    pub const MAX_FILE_BYTES: usize = 2 << 20;
    /// The most file content in one message. It leaves room for the paths.
    pub const MAX_SENT_BYTES: usize = 32 << 20;
    /// The most file content that one scan reads. It is below a server's default upload limit.
    pub const MAX_UPLOAD_BYTES: usize = 192 << 20;
}

impl Check {
    /// Checks a released version against the advisory's ranges alone. The status is `unknown` if the ranges do not
    /// cover the case, or `version` is `None`. `package` selects one package of a record that has several.
    pub fn by_advisory(advisory: &Advisory, package: Option<&str>, at: &str, version: Option<&str>) -> Self {
        let any_named = advisory.affected.iter().any(|entry| entry.is_for(package));
        let entries: Vec<&Affected> =
            advisory.affected.iter().filter(|entry| !any_named || entry.is_for(package)).collect();
        let (status, text) = match version {
            _ if advisory.withdrawn => (Status::Unknown, "the advisory is withdrawn, so its ranges say nothing".into()),
            None => (Status::Unknown, "it is no released version, so the advisory's ranges do not apply".into()),
            Some(version) => by_ranges(&entries, version, advisory.scheme()),
        };
        Self {
            at: at.into(),
            commit: None,
            version: version.map(Into::into),
            status,
            likely: status,
            doubts: Vec::new(),
            basis: Basis::Advisory,
            clearance: None,
            listed: status == Status::Affected,
            evidence: vec![Evidence::new(Source::Advisory, "advisory_range", text)],
            upgrade_to: None,
            fix_commits: Vec::new(),
            locations: Vec::new(),
            copies: Vec::new(),
            differences: Vec::new(),
            warnings: Vec::new(),
        }
        .with_stated_upgrade(&entries, version, advisory.scheme())
    }

    pub fn clear(&mut self, clearance: Clearance, basis: Basis) {
        (self.status, self.likely) = (clearance.status(), clearance.status());
        (self.clearance, self.basis, self.doubts) = (Some(clearance), basis, Vec::new());
    }

    /// Returns the status to publish. Consumers hide whatever a VEX clears, so without a clearance `fixed` and
    /// `not_affected` become `unknown`.
    pub fn assured_status(&self) -> Status {
        match self.status {
            Status::Affected => Status::Affected,
            _ => self.clearance.map_or(Status::Unknown, Clearance::status),
        }
    }

    /// Whether this fails every gate: it is affected, or the advisory lists it and it has not been cleared.
    pub fn is_finding(&self) -> bool {
        self.status == Status::Affected || self.listed && self.clearance.is_none()
    }

    fn with_stated_upgrade(mut self, entries: &[&Affected], version: Option<&str>, scheme: Scheme) -> Self {
        if let Some(version) =
            version.and_then(|v| Version::parse(v, scheme)).filter(|_| self.status == Status::Affected)
        {
            let later = fixed_versions(entries, scheme).filter(|fixed| *fixed > version);
            self.upgrade_to = later.min().map(|fixed| fixed.to_string());
        }
        self
    }
}

fn by_ranges(entries: &[&Affected], version: &str, scheme: Scheme) -> (Status, String) {
    let stated =
        |entry: &&&Affected| !entry.versions.is_empty() || entry.ranges.iter().any(|r| r.kind != RangeKind::Git);
    let answers: Vec<Option<bool>> = entries.iter().filter(stated).map(|entry| entry.includes(version)).collect();
    if answers.contains(&Some(true)) {
        return (Status::Affected, format!("the advisory lists {version} as affected"));
    }
    let parsed = Version::parse(version, scheme).filter(|_| !answers.is_empty() && !answers.contains(&None));
    let Some(parsed) = parsed else {
        return (Status::Unknown, format!("the advisory's ranges do not tell whether {version} is affected"));
    };
    match fixed_versions(entries, scheme).filter(|fixed| *fixed <= parsed).max() {
        Some(fixed) => (Status::Fixed, format!("the advisory says that it is fixed from {fixed} on")),
        None => (Status::NotAffected, format!("{version} is outside the advisory's affected ranges")),
    }
}

fn fixed_versions(entries: &[&Affected], scheme: Scheme) -> impl Iterator<Item = Version> {
    let ranges = entries.iter().flat_map(|entry| &entry.ranges).filter(|range| range.kind != RangeKind::Git);
    let fixed = ranges.flat_map(|range| &range.events).filter(|event| event.kind == EventKind::Fixed);
    fixed.filter_map(move |event| Version::parse(&event.value, scheme))
}

#[cfg(test)]
mod tests {
    use super::{
        Status::{Fixed, NotAffected, Unknown},
        *,
    };
    use crate::{Event, Range};

    fn advisory(introduced: &str, fixed: &str) -> Advisory {
        let events = [(EventKind::Introduced, introduced), (EventKind::Fixed, fixed)];
        let events = events.map(|(kind, value)| Event { kind, value: value.into() }).to_vec();
        let ranges = vec![Range { kind: RangeKind::Ecosystem, repo: None, events }];
        Advisory { affected: vec![Affected { ranges, ..Default::default() }], ..Advisory::default() }
    }

    #[test]
    fn the_ranges_answer_only_for_a_version_that_they_cover() {
        let ask = |advisory: &Advisory, version| Check::by_advisory(advisory, None, "at", version);
        let record = advisory("1.0", "1.4");
        for (version, status) in
            [(Some("0.9"), NotAffected), (Some("1.4"), Fixed), (Some("x"), Unknown), (None, Unknown)]
        {
            assert_eq!(ask(&record, version).status, status, "{version:?}");
        }
        let inside = ask(&record, Some("1.2"));
        assert_eq!((inside.status, inside.upgrade_to.as_deref()), (Status::Affected, Some("1.4")));
        assert_eq!(ask(&advisory("0", "forthcoming"), Some("9.0")).status, Unknown);
        assert_eq!(ask(&Advisory { withdrawn: true, ..record }, Some("1.2")).status, Unknown);
    }
}
