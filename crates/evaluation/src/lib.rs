//! Labelled cases, and the scoring of runs over them. No I/O happens here.

mod case;
mod comparison;
mod labels;
mod leaks;
mod lines;
mod metrics;
mod outcome;
mod repairs;
mod report;

pub use case::{Label, LabelledCase, Task, sample};
pub use comparison::{Comparison, Disagreement, Unpaired};
pub use labels::{cases_from, unlabelled};
pub use lines::{MAX_FILE, ReadError, line_of, read_cases, read_outcomes, read_repair_cases};
pub use metrics::{CUTOFFS, Estimate, Spending, Summary};
pub use outcome::{CaseOutcome, Match};
pub use repairs::{RepairCase, RepairOutcome, RepairScores};
pub use report::{Report, Scored};
