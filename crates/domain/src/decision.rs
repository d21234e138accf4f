//! What a member of a team has decided about an advisory.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::CommitId;

named_enum! {
    DecisionKind { Fix = "fix", NotFix = "not_fix", NotAffected = "not_affected" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TeamDecision {
    #[serde(default)]
    pub id: String,
    pub advisory: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub kind: DecisionKind,
    pub commit: Option<CommitId>,
    pub repository: Option<String>,
    /// A purl with a version.
    pub product: Option<String>,
    /// The purl of an application. If set, the product is unaffected only as part of that application.
    pub within: Option<String>,
    pub made: Signature,
    pub withdrawn: Option<Signature>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub author: String,
    /// The name of the access token that stored the decision. The server verifies this, but not the author.
    #[serde(default)]
    pub token: String,
    pub time: Timestamp,
    #[serde(default)]
    pub reason: String,
}

impl TeamDecision {
    /// The advisory's id, then its aliases.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        [&self.advisory].into_iter().chain(&self.aliases).map(String::as_str)
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let author = if self.author.is_empty() { "someone" } else { &self.author };
        write!(f, "{author}, {}", self.time.strftime("%F"))?;
        if self.reason.is_empty() { Ok(()) } else { write!(f, ": {}", self.reason) }
    }
}
