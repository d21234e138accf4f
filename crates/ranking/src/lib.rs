//! Ranks the commits of a history as fixes for an advisory.
//!
//! [`rank`] recalls a pool of candidates, describes each by named features, scores them with boosted trees, lets
//! links and confirmations overrule the trees, and reports a calibrated confidence. [`paper`] is the published baseline.

pub mod best;
pub mod bm25;
mod case;
mod dense;
mod evidence;
mod features;
mod linked;
mod links;
mod matches;
mod model;
pub mod paper;
mod pool;
mod present;
mod pull_requests;
pub mod query;
mod recall;
mod references;
mod releases;
mod rules;
mod search;
mod timeline;
mod topics;
mod trail;
mod training;
mod variants;
pub mod weakness;
mod windows;

pub use features::{Family, Table};
pub use linked::linked_commits;
pub use model::Model;
pub use present::{describe, equivalents, original};
pub use releases::{Release, Releases};
pub use search::{Request, explain, rank};
pub use training::{TrainingRows, training_rows};
