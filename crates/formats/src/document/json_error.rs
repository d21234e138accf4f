//! Error messages for invalid JSON.

use patchsleuth_domain::Invalid;

pub(super) const TOO_DEEP: &str = "the JSON is nested deeper than the limit of 128 levels";

pub(crate) fn bad_json(error: serde_json::Error) -> Invalid {
    Invalid(if error.is_eof() {
        format!("the JSON is cut off at line {}", error.line())
    } else if error.to_string().starts_with("recursion") {
        TOO_DEEP.into()
    } else {
        format!("the JSON is not valid: {error}")
    })
}
