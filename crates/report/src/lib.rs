//! Writes findings and checks in the formats that other programs and reviewers read. No I/O happens here.

mod cyclonedx;
mod escape;
mod functions;
pub mod html;
mod link;
mod openvex;
mod osv;
mod patch;
mod row;
mod sarif;
pub mod scan;

pub use cyclonedx::cyclonedx;
pub use link::file_url;
pub use openvex::openvex;
pub use osv::{add_estimate, osv, osv_record};
pub use patch::patch_series;
pub use row::{Product, Row};
pub use sarif::{sarif, sarif_of_finding};

const TOOL: &str = "patchsleuth";
const TOOL_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Formats a time in the one way that all these formats accept: UTC, in whole seconds.
fn stamp(time: jiff::Timestamp) -> String {
    format!("{time:.0}")
}

/// Removes the fields that are null or an empty list. The schemas require unknown values to be left out.
fn without_empty(mut object: serde_json::Value) -> serde_json::Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    }
    object
}
