//! A VEX statement: what someone decided about one flaw in one component.

use jiff::Timestamp;
use patchsleuth_domain::{Advisory, Invalid};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Component, fields::Fields};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Statement {
    /// The ids of the one flaw that the statement is about.
    pub ids: Vec<String>,
    pub subject: Subject,
    /// `None` for every state that leaves the finding open.
    pub decision: Option<Decision>,
    /// Its justification and detail. It may be empty.
    pub reason: String,
    pub time: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// The component, with whatever details the statement gives.
    pub component: Component,
    /// The versions that a CycloneDX statement is restricted to.
    pub versions: Option<Vec<String>>,
    /// The purl of a product. If set, the statement applies only to the component as part of that product.
    pub product: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    NotAffected,
    Fixed,
    FalsePositive,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotAffected => "not_affected",
            Self::Fixed => "fixed",
            Self::FalsePositive => "false_positive",
        }
    }

    fn of_state(state: &str) -> Option<Self> {
        match state.to_ascii_lowercase().as_str() {
            "not_affected" => Some(Self::NotAffected),
            "fixed" | "resolved" | "resolved_with_pedigree" => Some(Self::Fixed),
            "false_positive" => Some(Self::FalsePositive),
            _ => None,
        }
    }
}

impl Statement {
    /// Reads a CycloneDX `analysis`. The caller sets the subject. `None` if the analysis has no state.
    pub(crate) fn of_analysis(advisory: &Advisory, analysis: &Value) -> Result<Option<Self>, Invalid> {
        let Some(state) = analysis.given("state")? else { return Ok(None) };
        let time = time(analysis, &["lastUpdated", "firstIssued"]);
        Ok(Some(Self::new(advisory, &state, reason(analysis, &["justification", "detail"])?, time)))
    }

    pub(crate) fn new(advisory: &Advisory, state: &str, reason: String, time: Option<Timestamp>) -> Self {
        // If the aliases include several CVEs, some are other flaws, so only the first id is kept.
        let count = if advisory.cves().len() > 1 { 1 } else { usize::MAX };
        let ids = advisory.ids().take(count).map(str::to_owned).collect();
        Self { ids, subject: Subject::default(), decision: Decision::of_state(state), reason, time }
    }
}

pub(crate) fn reason(entry: &Value, fields: &[&str]) -> Result<String, Invalid> {
    let parts: Result<Vec<String>, _> = fields.iter().filter_map(|field| entry.given(field).transpose()).collect();
    Ok(parts?.join(": "))
}

pub(crate) fn time(entry: &Value, fields: &[&str]) -> Option<Timestamp> {
    fields.iter().find_map(|field| entry.time(field))
}
