//! Ranks the commits of a history as fixes for an advisory.
//!
//! [`rank`] recalls a pool of candidates, scores them from the index, reads the diffs of the best and scores those
//! again, lets links and confirmations overrule the scores, and reports a calibrated confidence. [`paper`] is the
//! published baseline.
//!
//! In this crate, a candidate's "share" is its softmax probability before calibration.

mod context;
mod dense;
mod dependency;
mod evidence;
mod features;
mod matches;
mod model;
mod network;
pub mod paper;
mod pool;
mod present;
mod product;
mod pull_requests;
mod reading;
mod recall;
mod rules;
mod scoring;
mod search;
mod timeline;
mod topics;
mod trail;
pub mod training;
mod variants;
mod windows;

pub use features::{Family, Table};
pub use model::Model;
pub use present::{describe, equivalents, original};
pub use search::{RankRequest, explain, rank};
