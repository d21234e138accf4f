//! The values that every part of patchsleuth shares, and the pure decisions about them. No I/O happens here.

#[macro_use]
mod named;

mod advisory;
mod affected;
mod browsing;
mod check;
mod clearance;
mod code;
mod commit;
mod consultation;
mod day;
mod decision;
mod enrichment;
mod finding;
pub mod interrupt;
mod investigation;
mod language;
pub mod mention;
mod new_names;
mod order;
mod patch;
mod path_kind;
pub mod prose;
mod reorder;
mod repair;
mod repository;
mod scan;
mod severity;
mod suspects;
pub mod tag;
mod text;
mod vendored;
mod version;
mod versions;

pub use advisory::{Advisory, Affected, Event, EventKind, Package, Range, RangeKind, Reference};
pub use affected::ListedVersions;
pub use browsing::{CommitPage, CommitQuery, CommitQuestion, ListedCommit};
pub use check::{
    Basis, Check, CheckOutcome, CopyState, Difference, FileCopy, Folder, Location, Sought, Status, Target,
};
pub use clearance::{Clearance, Doubt, Explained, Presence, RightCode, WholeFix};
pub use code::Code;
pub use commit::CommitId;
pub use consultation::{Ability, AgentAnswer, AgentMode, AgentOptions, Consultation, ModelUsage, ToolCall};
pub use day::Day;
pub use decision::{DecisionKind, Signature, TeamDecision};
pub use enrichment::Enrichment;
pub use finding::{
    Candidate, ChangedFunction, Equivalent, Evidence, Explanation, Factor, Finding, FixMember, FixSet, LineState,
    Neighbour, Origin, Profile, Ranking, Relation, ReleaseLine, Role, Source, Verdict, Warning,
};
pub use investigation::{
    AttemptOutcome, Claim, DiagnosisStatus, DimensionReview, Investigation, InvestigationOptions, Investigator,
    MatrixRow, Objection, PatchAttempt, Probe, ProbeFile, ReviewDimension, ReviewVerdict, RowKind, RowOutcome, RowRun,
    TestChange, VulnerabilityModel,
};
pub use language::Language;
pub use new_names::NewNames;
pub use order::{Order, Rank, is_commit_hash, is_version_range, without_gem_platform};
pub use patch::{CommitView, FileChange, FilePatch, Hunk, Line, LineKind};
pub use path_kind::PathKind;
pub use repair::{
    Adaptation, PortState, PortedCommit, PortedFile, RejectedHunk, Repair, RepairStatus, TestRun, TestStage,
};
pub use repository::{RemoteUrl, RepoId, RepoSource, Snapshot};
pub use scan::{Gate, Outcome, Provenance, ScanRow};
pub use severity::{Rating, Severity};
pub use suspects::{PastIssue, SuspectFile, SuspectFunction, Suspects};
pub use text::{decode_text, inert_json, printable, shorten};
pub use vendored::{
    BlobId, CopiedFile, CopyCheck, CopySummary, FileContent, Fit, Likeness, Picks, SeriesItem, TreeEntry, VendoredCopy,
    folder_of, folders_above, path_text,
};
pub use version::{Scheme, Version};
pub use versions::{ReleaseStatus, Versions};

/// An error in a value from a user or a file. The message names the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);
