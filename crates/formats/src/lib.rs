//! Reads the files that users bring, whatever their format, which is told by content. No I/O happens here.

mod advisory;
mod component;
mod document;
mod fields;
pub mod id;
mod inventory;
mod issues;
pub mod purl;
mod rating;
mod settings;
mod statement;
mod vex;

pub use advisory::{
    MAX_ADVISORY_BYTES, Record, merge_aliases, merge_records, osv_record, read_advisories, read_records,
    read_with_originals,
};
pub use component::Component;
pub use document::decode;
pub use inventory::cyclonedx::local_part;
pub use inventory::{
    Ignored, Inventory, InventoryKind, MAX_INVENTORY_BYTES, Reported, listed_files, read_dependencies, read_inventory,
};
pub use issues::{MAX_ISSUES_BYTES, read_issues};
pub use settings::{decode_settings, parse_toml};
pub use statement::{Decision, Statement, Subject};
pub use vex::read_vex;
