//! Answers "is this affected?": gathers from git and the advisory what the `check` crate needs to decide.

mod ancestry;
mod answer;
mod birth;
mod copy;
mod estimate;
mod grown;
mod history;
mod judge;
mod manifest;
mod proofs;
mod revision;
mod series;
mod versions;

pub use answer::check;
pub use copy::check_copy;
pub use revision::commit_at;
pub use versions::{trail_of, versions};
