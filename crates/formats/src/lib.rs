//! Reads the files that users bring, whatever their format, which is told by content. No I/O happens here.

mod advisory;
mod document;
mod fields;
pub mod id;
mod inventory;
mod issues;
pub mod purl;
mod settings;

pub use advisory::{MAX_ADVISORY_BYTES, merge_aliases, osv_record, read_advisories};
pub use document::decode;
pub use inventory::{
    Component, Ignored, Inventory, InventoryKind, MAX_INVENTORY_BYTES, Reported, listed_files, read_inventory,
};
pub use issues::{MAX_ISSUES_BYTES, read_issues};
pub use settings::{decode_settings, parse_toml};
