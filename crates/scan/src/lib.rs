//! Runs scans as jobs. An [`Input`] becomes a [`Plan`] with every row numbered, [`run`] completes the rows one
//! repository at a time, and a [`JobStore`] keeps all three, so that a killed run resumes where it stopped.

mod asking;
mod findings;
mod input;
mod journal;
mod parts;
mod plan;
pub mod queue;
mod runner;
mod store;

pub use asking::Asking;
pub use input::{FoundCopy, Input, ListedFile};
pub use journal::Journal;
pub use plan::{FixLookup, Plan, PlannedRow};
pub use runner::{Investigator, Setback, finish_rows, run};
pub use store::{Attachment, FindingKey, Job, JobClaim, JobState, JobStore, Page, RESUMABLE, RowSink, StoreError};

use self::{runner::REVOKED, store::FINDINGS_KEPT};
