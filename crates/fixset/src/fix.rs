//! The types that describe a whole fix: its commits and their backports.

use patchsleuth_domain::{Relation, Role};
use patchsleuth_index::Ordinal;

/// Bounds the work for one fix, and lets a `u64` record which of its commits a release contains.
pub const MAX_COMMITS: usize = 64;
pub const MAX_PARTS: usize = 12;
/// The maximum number of commits that a user may name as the fix.
pub const MAX_GIVEN: usize = 48;

pub struct Fix {
    /// The first part is the primary one, from which the others were found.
    pub parts: Vec<Part>,
    /// Earlier attempts that were reverted, and the commits that reverted them or the fix.
    pub undone: Vec<Ordinal>,
    /// Linked or user-named merges that bring in more than the parts, such as tests or a version number.
    pub merges: Vec<Ordinal>,
}

/// A part is one original commit of the fix, with its backports.
pub struct Part {
    pub commit: Ordinal,
    pub role: Role,
    /// Whether the flaw remains without this commit.
    pub required: bool,
    pub matched_by: Vec<Relation>,
    pub ports: Vec<Port>,
}

/// A backport: the same change on another branch.
#[derive(Clone)]
pub struct Port {
    pub commit: Ordinal,
    pub matched_by: Vec<Relation>,
    /// Whether containing this commit proves that the change was applied. If not, the code has to be compared.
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

    /// Returns the parts in the order in which they apply.
    pub fn parts_in_order(&self) -> Vec<&Part> {
        let mut parts: Vec<&Part> = self.parts.iter().collect();
        parts.sort_by_key(|part| part.commit);
        parts
    }
}

/// The commits that make up a fix on one branch.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Series {
    /// The commit of the primary part, or its backport.
    pub lead: Ordinal,
    /// The commits in the order in which they apply, and whether each is required.
    pub parts: Vec<(Ordinal, bool)>,
    /// A release whose code also counts as fixed, and whether the advisory calls it fixed.
    pub release: Option<(Ordinal, bool)>,
    /// Later releases that the advisory calls fixed. Matching their code is not proof.
    pub later: Vec<Ordinal>,
}

impl Series {
    pub fn of(lead: Ordinal, parts: Vec<(Ordinal, bool)>) -> Self {
        Self { lead, parts, release: None, later: Vec::new() }
    }
}
