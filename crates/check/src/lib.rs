//! Prepares a fix, looks for it in a tree, and decides what that proves. No I/O happens here.
//!
//! A [`Draft`] takes the fix's commits and becomes a [`PreparedFix`]: its places, with the states of each that are
//! known to be fixed or flawed. A [`Survey`] reads every copy of those places in a [`SourceTree`], and
//! [`StatusInputs::answer`] weighs the survey with what git and the advisory say.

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
