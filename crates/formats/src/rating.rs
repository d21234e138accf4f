//! Reads a severity from a word, a CVSS score or a CVSS vector. An unreadable one is treated as unrated, not as an
//! error.

use patchsleuth_domain::{Rating, Severity};
use serde_json::Value;

/// Returns the most severe of the ratings.
pub(crate) fn gravest<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<Rating> {
    Rating::gravest(values.into_iter().filter_map(read))
}

/// Uses the scanner's severity word, which already reflects the scores that it lists, with the highest score that
/// agrees.
pub(crate) fn by_scanner<'a>(word: &Value, scores: impl IntoIterator<Item = &'a Value>) -> Option<Rating> {
    let word = read(word);
    let scores = scores.into_iter().filter_map(read);
    Rating::gravest(scores.filter(|score| word.is_none_or(|word| word.severity == score.severity)).chain(word))
}

fn read(value: &Value) -> Option<Rating> {
    let Some(text) = value.as_str().map(str::trim) else {
        // Several formats write zero for a missing score.
        return Rating::of_score(value.as_f64().filter(|score| *score > 0.0)?);
    };
    let severity = match text.to_ascii_lowercase().as_str() {
        "moderate" => Severity::Medium,
        "important" => Severity::High,
        "negligible" | "info" => Severity::Low,
        word => match word.parse() {
            Ok(severity) => severity,
            Err(_) => {
                return Rating::of_score(text.parse().ok().or_else(|| Some(text.parse::<cvss::Cvss>().ok()?.score()))?);
            }
        },
    };
    Some(Rating { severity, score: None })
}
