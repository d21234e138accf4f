//! The status of every release of a package.

use serde::Serialize;

use crate::{Basis, Origin, Status};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Versions {
    /// Lowest first.
    pub releases: Vec<ReleaseStatus>,
    pub introduced_by: Option<Origin>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ReleaseStatus {
    pub tag: String,
    pub version: String,
    pub status: Status,
    pub likely: Status,
    pub basis: Basis,
    /// Whether it has a clearance.
    pub proved: bool,
    /// What the advisory's own ranges say.
    pub stated: Status,
}

impl ReleaseStatus {
    /// Whether `likely` and the advisory disagree about whether the release is affected.
    pub fn differs(&self) -> bool {
        ![self.likely, self.stated].contains(&Status::Unknown)
            && (self.likely == Status::Affected) != (self.stated == Status::Affected)
    }

    /// Describes the status in a few words.
    pub fn answer(&self) -> String {
        let words = match self.status {
            Status::Unknown if self.likely != Status::Unknown => format!("likely {}", self.likely),
            status if status != self.likely && self.likely != Status::Unknown => {
                format!("{status}, likely {}", self.likely)
            }
            Status::Fixed | Status::NotAffected if !self.proved => format!("{}, by the advisory", self.status),
            status => status.to_string(),
        };
        words.replace('_', " ")
    }
}

impl Versions {
    /// Groups consecutive releases that have the same answer. A backport to an older branch starts a new group.
    pub fn ranges(&self) -> impl Iterator<Item = &[ReleaseStatus]> {
        self.releases.chunk_by(|a, b| a.answer() == b.answer() && a.differs() == b.differs())
    }
}
