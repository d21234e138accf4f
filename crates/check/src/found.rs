//! A file that was compared with the fix, and the result.

use std::sync::Arc;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::place::Sighting;

/// A copy of one of the fix's files, or another file with some of its code.
pub(crate) struct Found {
    pub file: usize,
    pub path: BString,
    pub reading: Arc<Reading>,
    pub is_copy: bool,
}

/// One file of a tree, judged.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    pub content: u128,
    /// One for each place.
    pub sightings: Vec<Sighting>,
    /// Whether it is a known fixed version of the file, token for token.
    pub is_known: bool,
    /// Whether it has much of the same code.
    pub is_kin: bool,
}
