//! The whole fix, as the search leaves it.

use patchsleuth_domain::{Relation, Role};
use patchsleuth_index::Ordinal;

/// Bounds the work for one fix, and lets one machine word say which of its commits a release holds.
pub const MAX_COMMITS: usize = 64;
pub const MAX_PARTS: usize = 12;
/// How many commits a user may name.
pub const MAX_GIVEN: usize = 48;

pub struct Fix {
    /// The first is the one that the rest was grown from.
    pub parts: Vec<Part>,
    /// Attempts that were taken back, and the commits that took them or the fix back.
    pub undone: Vec<Ordinal>,
    /// Named merges that bring in more than the parts, such as tests or a version number.
    pub merges: Vec<Ordinal>,
}

/// One change of the fix, on the branch where it was first made.
pub struct Part {
    pub commit: Ordinal,
    pub role: Role,
    /// Whether the flaw stands without it.
    pub required: bool,
    pub matched_by: Vec<Relation>,
    pub ports: Vec<Port>,
}

/// The same change on another branch.
#[derive(Clone)]
pub struct Port {
    pub commit: Ordinal,
    pub matched_by: Vec<Relation>,
    /// Whether holding this commit is proof of the change. Otherwise only the code can tell.
    pub sure: bool,
}

impl Part {
    pub fn new(commit: Ordinal, role: Role, required: bool, matched_by: Vec<Relation>) -> Self {
        Self { commit, role, required, matched_by, ports: Vec::new() }
    }

    pub fn commits(&self) -> impl Iterator<Item = Ordinal> + use<'_> {
        [self.commit].into_iter().chain(self.ports.iter().map(|port| port.commit))
    }

    pub fn sure_commits(&self) -> impl Iterator<Item = Ordinal> + use<'_> {
        [self.commit].into_iter().chain(self.ports.iter().filter(|port| port.sure).map(|port| port.commit))
    }
}

impl Fix {
    pub fn primary(&self) -> &Part {
        &self.parts[0]
    }

    pub fn commits(&self) -> impl Iterator<Item = Ordinal> + use<'_> {
        self.parts.iter().flat_map(Part::commits)
    }

    pub fn holds(&self, commit: Ordinal) -> bool {
        self.commits().any(|own| own == commit) || self.undone.contains(&commit)
    }

    /// In the order in which they apply.
    pub fn parts_in_order(&self) -> Vec<&Part> {
        let mut parts: Vec<&Part> = self.parts.iter().collect();
        parts.sort_by_key(|part| part.commit);
        parts
    }
}

/// A fix as one line of history has it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Series {
    /// The primary part, or its port.
    pub lead: Ordinal,
    /// In the order in which they apply, each with whether it is required.
    pub parts: Vec<(Ordinal, bool)>,
    /// The release whose code counts as fixed too, and whether the advisory calls it fixed.
    pub release: Option<(Ordinal, bool)>,
    /// Later releases whose code the advisory calls fixed. A match with them is no proof.
    pub later: Vec<Ordinal>,
}

impl Series {
    pub fn of(lead: Ordinal, parts: Vec<(Ordinal, bool)>) -> Self {
        Self { lead, parts, release: None, later: Vec::new() }
    }
}
