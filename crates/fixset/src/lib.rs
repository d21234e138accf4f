//! Grows one commit into the whole fix, and checks whether a version or a folder contains it.
//!
//! Create a [`FixContext`], then call [`expand`], [`check`], [`check_copy`] or [`versions`]. A fix is a list of
//! original commits (found in `parts`), each with its backports (found in `copies`). The index narrows every search, so
//! few commits are read from git.

mod audit;
mod change;
mod check;
mod claims;
mod commits;
mod context;
mod copies;
mod expand;
mod fix;
mod functions;
mod grow;
mod holders;
mod line_match;
mod memory;
mod merges;
mod origin;
mod parts;
mod prepare;
mod release_lines;
mod reverts;
mod shipping;
mod trail;
mod trees;

pub use check::{check, check_copy, commit_at, trail_of, versions};
pub use context::FixContext;
pub use expand::expand;
pub use memory::Memory;
