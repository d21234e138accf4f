//! Prepares a fix, looks for it in a tree, and decides what that proves. No I/O happens here.
//!
//! 1. A [`Draft`] collects the fix's commits and becomes a [`PreparedFix`].
//! 2. A [`Survey`] compares every copy of the fix's files in a [`SourceTree`] with it.
//! 3. [`StatusInputs::answer`] combines the survey with git history and the advisory to give a status.
//!
//! Terms used throughout:
//!
//! - An *item* is a function or a top-level declaration, and a *span* is a range of statements.
//! - A *place* is an item that the fix edits. It is *proved* in a file that has one of its known fixed states exactly.
//! - A *part* is one commit of the fix.
//! - A *flaw* is the code that one edit replaced, with the statements next to it.
//! - A *phrase* is three consecutive tokens. Phrases measure similarity, which may raise an alarm and never clears.

mod align;
mod answer;
mod draft;
mod found;
mod guess;
mod inheritance;
mod known;
mod leaning;
mod paths;
mod place;
mod prepared;
mod recent;
mod release;
mod shipping;
mod source;
mod survey;
mod trail;
mod wording;

pub use answer::{StatusInputs, TreeHistory};
pub use draft::{Draft, FileEdit, FixCommit};
pub use inheritance::{CopyAndRelease, Inheritance, Resemblance};
pub use leaning::Leaning;
pub use paths::{SourceTree, Unread, file_name, is_backup};
pub use prepared::PreparedFix;
pub use recent::Recent;
pub use release::{FixedRelease, ReleaseKind};
pub use shipping::{Shipping, is_manifest, is_program, states_version};
pub use source::{ParseCache, SourceFile};
pub use survey::Survey;
pub use trail::{Ancestor, HashedLines};
