//! The records that agents submit. Agents learn of each other's work only through these. The doc comments on their
//! fields are sent to the model.

use patchsleuth_conversation::Tool;
use patchsleuth_domain::{Investigator, Objection, Probe};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_PROBES: usize = 12;
/// Limited because each file with a root cause costs one extra build.
const MAX_ROOT_CAUSES: usize = 12;

pub(crate) trait Record: Tool + Send + Sync + 'static {
    /// Returns a correction for the model if the record matches its schema but cannot be used.
    fn fault(&self) -> Option<&'static str> {
        None
    }
}

macro_rules! submitted_by {
    ($($record:ty: $name:literal),+) => {$(
        impl Tool for $record {
            const NAME: &str = $name;
            const PURPOSE: &str = "Hands in your result and ends the task.";
        }
    )+};
}
pub(crate) use submitted_by;

submitted_by!(Hypotheses: "submit_hypotheses", Reachability: "submit_path", Reproduction: "submit_oracle",
    Boundary: "submit_boundary", EvidenceReview: "submit_evidence_review", Directive: "submit_directive",
    Patch: "submit_patch");

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Hypotheses {
    /// The likeliest first.
    pub hypotheses: Vec<Hypothesis>,
    /// A shell command that builds the project in place, without the network. Empty if it needs none.
    #[serde(default)]
    pub build: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Hypothesis {
    entry_point: String,
    sink: String,
    weakness: String,
}

impl Record for Hypotheses {
    fn fault(&self) -> Option<&'static str> {
        command_fault(&self.build)
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reachability {
    /// Every place that has to change.
    pub root_causes: Vec<Citation>,
    /// From the entry point to the sink, with what each step does to the input.
    pub attack_path: Vec<Citation>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Citation {
    pub statement: String,
    pub path: String,
    #[serde(default)]
    pub line: u32,
    /// The code that shows it, copied exactly.
    pub quote: String,
}

impl Record for Reachability {
    fn fault(&self) -> Option<&'static str> {
        (self.root_causes.len() > MAX_ROOT_CAUSES).then_some("Give at most twelve root causes.")
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Attack {
    purpose: String,
    command: String,
    /// Text that is printed only when the flaw fires.
    unsafe_output: String,
    /// Text that is printed, with exit status 0, once the input is handled safely.
    safe_output: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Control {
    purpose: String,
    command: String,
    /// Text that is printed, with exit status 0, when the result is right.
    expected_output: String,
}

impl From<Attack> for Probe {
    fn from(Attack { purpose, command, unsafe_output, safe_output }: Attack) -> Self {
        Self { purpose, command, safe_output, unsafe_output: Some(unsafe_output) }
    }
}

impl From<Control> for Probe {
    fn from(Control { purpose, command, expected_output }: Control) -> Self {
        Self { purpose, command, safe_output: expected_output, unsafe_output: None }
    }
}

fn unusable(probe: impl Into<Probe>) -> Option<&'static str> {
    let Probe { command, safe_output, unsafe_output, .. } = probe.into();
    if [&command, &safe_output].into_iter().chain(&unsafe_output).any(|text| text.trim().is_empty()) {
        Some("A probe needs a command, and texts to tell its outcome by.")
    } else if unsafe_output.is_some_and(|text| safe_output.contains(text.trim())) {
        Some("The safe output may not hold the unsafe output.")
    } else {
        command_fault(&command)
    }
}

pub(crate) fn command_fault(command: &str) -> Option<&'static str> {
    (command.contains('\0') || command.len() > 16 << 10).then_some("A command is text of at most 16 KiB.")
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reproduction {
    pub oracle: Attack,
}

impl Record for Reproduction {
    fn fault(&self) -> Option<&'static str> {
        unusable(self.oracle.clone())
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Boundary {
    /// The condition that tells attacks from legitimate input.
    pub rule: String,
    /// Different ways to break the rule.
    pub variants: Vec<Attack>,
    /// Legitimate uses of the same code, some of them close to the line.
    pub preserved: Vec<Control>,
}

impl Record for Boundary {
    fn fault(&self) -> Option<&'static str> {
        if self.variants.len().max(self.preserved.len()) > MAX_PROBES {
            return Some("Give at most twelve probes of each kind.");
        }
        self.variants.iter().cloned().find_map(unusable).or_else(|| self.preserved.iter().cloned().find_map(unusable))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct EvidenceReview {
    /// Empty if the diagnosis holds.
    pub objections: Vec<ReviewObjection>,
    /// What the report claims and cannot be shown here. Be candid: the patch's reviewer may waive these.
    #[serde(default)]
    pub open_claims: Vec<String>,
    /// Entry points, modes or platforms that no probe exercises, and that need no new probe.
    #[serde(default)]
    pub coverage_gaps: Vec<String>,
    /// True only if the code does not do what the report says. That ends the repair.
    #[serde(default)]
    pub contradicts_report: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReviewObjection {
    part: Part,
    /// What is wrong or missing, and what would settle it.
    problem: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Part {
    RootCauses,
    AttackPath,
    Oracle,
    Variants,
    Preserved,
}

impl From<ReviewObjection> for Objection {
    fn from(ReviewObjection { part, problem }: ReviewObjection) -> Self {
        let investigator = match part {
            Part::RootCauses | Part::AttackPath => Investigator::Reachability,
            Part::Oracle => Investigator::Reproducer,
            Part::Variants | Part::Preserved => Investigator::Boundary,
        };
        Self { investigator, problem }
    }
}

impl Record for EvidenceReview {
    fn fault(&self) -> Option<&'static str> {
        (self.contradicts_report && self.objections.is_empty()).then_some("Say in an objection what contradicts it.")
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Directive {
    /// Two to four ways to fix it, each with its place. First the one that changes the least legitimate behaviour.
    pub fixes: Vec<String>,
}

impl Record for Directive {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Patch {
    /// What the change does and why, for its commit message.
    pub summary: String,
}

impl Record for Patch {}
