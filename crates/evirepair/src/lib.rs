//! Writes a patch from evidence, following the EviRepair paper: agents diagnose a flaw, then others write and review a
//! patch.
//!
//! Models only propose; the harness decides. It looks up every quotation, runs every probe on a copy of the tree that
//! no model has touched, and builds the patch from the edits that it allowed. Start at [`RepairJob::investigate`].

mod diagnosis;
mod evidence;
mod guard;
mod matrix;
mod output;
mod probes;
mod prompts;
mod records;
mod review;
mod run;
mod state;
mod synthesis;
mod tools;
mod tree;
mod workshop;
mod workspace;

pub use run::{Investigated, RepairEvent, RepairJob};
pub use tree::{File, Files};
