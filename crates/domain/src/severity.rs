//! The severity of a flaw, as its advisory or a scanner rates it.

use serde::{Deserialize, Serialize};

named_enum! {
    /// CVSS's scale, in ascending order.
    Severity { None = "none", Low = "low", Medium = "medium", High = "high", Critical = "critical" }
}

/// A severity with an optional score. A more severe rating compares greater.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Rating {
    pub severity: Severity,
    /// The CVSS score, where one was given that agrees with the severity.
    pub score: Option<f64>,
}

impl Rating {
    pub fn of_score(score: f64) -> Option<Self> {
        let severity = match score {
            9.0..=10.0 => Severity::Critical,
            7.0..9.0 => Severity::High,
            4.0..7.0 => Severity::Medium,
            0.0 => Severity::None,
            0.0..4.0 => Severity::Low,
            _ => return None,
        };
        Some(Self { severity, score: Some(score) })
    }

    pub fn gravest(ratings: impl IntoIterator<Item = Self>) -> Option<Self> {
        ratings.into_iter().reduce(|a, b| if b > a { b } else { a })
    }
}

impl std::fmt::Display for Rating {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.score {
            Some(score) => write!(f, "{} {score:.1}", self.severity),
            None => self.severity.fmt(f),
        }
    }
}
