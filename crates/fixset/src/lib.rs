//! Grows one commit into the whole fix, and tells whether a version or a folder has it.
//!
//! Start from [`Case`]. A fix is a list of parts ([`parts`]), each with its copies on other branches ([`copies`]).
//! The index narrows every search, so only a bounded number of commits is read from git.

mod audit;
mod case;
mod change;
mod check;
mod copies;
mod fix;
mod functions;
mod memory;
mod merges;
mod origin;
mod parts;
mod prepare;
mod release_lines;
mod reverts;
mod trail;
mod trees;

pub use case::Case;
pub use memory::Memory;
