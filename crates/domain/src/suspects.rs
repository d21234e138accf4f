//! The answer to "which files are at fault?".

use serde::{Deserialize, Serialize};

use crate::{CommitId, Evidence, Profile, Warning};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Suspects {
    pub advisory: Option<String>,
    /// The revision whose files were ranked.
    pub commit: CommitId,
    pub profile: Profile,
    /// Best first.
    pub files: Vec<SuspectFile>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SuspectFile {
    pub path: String,
    /// From 0 to 1. The default profile's scores sum to 1 over the tree; the paper's are its hybrid score.
    pub score: f64,
    /// Strongest first.
    pub reasons: Vec<Evidence>,
    /// Likeliest first.
    pub functions: Vec<SuspectFunction>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuspectFunction {
    pub name: String,
    /// From 1.
    pub line: u32,
}

/// An issue that was solved before, and the files that solved it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PastIssue {
    pub id: String,
    pub text: String,
    pub files: Vec<String>,
    /// The fixing commit. If given, the issue is used only for revisions that contain it.
    pub commit: Option<String>,
}
