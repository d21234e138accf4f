//! Ports a fix to another version of the code. Start reading at [`Porter`]. No I/O happens here.
//!
//! Three versions take part: the *base* is the parent of the fix's commit, the *fix* is that commit, and the *target*
//! is the version that receives the change.

mod align;
mod imports;
mod mail;
mod merge;
mod moves;
mod needs;
mod place;
mod porter;
mod renames;
mod text;
mod tree;
mod words;

pub use mail::mail;
pub use needs::MissingName;
pub use porter::{FileEdit, Porter, Step, is_within};
pub use text::has_word;
pub use tree::{Blobs, Entry, File, FileListing};
