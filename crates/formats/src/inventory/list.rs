//! A list with an advisory id, an advisory file or a purl on each line.

use patchsleuth_domain::{Invalid, shorten};

use super::{Component, Inventory, InventoryKind, Reported};
use crate::{advisory::named, document, id};

const HEADERS: &[&str] = &["id", "ids", "cve", "cve id", "advisory", "purl", "purls"];

pub(super) fn read(text: &str) -> Result<Inventory, Invalid> {
    let mut inventory = Inventory { kind: InventoryKind::List, ..Inventory::default() };
    for (at, (line, entry)) in document::entries(text).enumerate() {
        let words = entry.split([',', ';', ' ', '\t', '"']).filter(|word| !word.is_empty());
        let extension = entry.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase());
        if entry.starts_with("pkg:") {
            // A purl may contain a comma, so a comma separates entries only if another purl follows it.
            let purls = entry.split("pkg:").skip(1).map(|rest| rest.trim_end_matches([',', ';', ' ', '\t', '"']));
            inventory.components.extend(purls.map(|rest| Component::of_purl(&format!("pkg:{rest}"))));
        } else if let Some(ids) = words.map(id::parse).collect::<Option<Vec<_>>>() {
            inventory.findings.extend(ids.into_iter().map(|id| Reported { advisory: named([id]), component: None }));
        } else if ["json", "yaml", "yml", "md", "toml", "txt"].contains(&extension.as_str()) {
            inventory.files.push(entry.into());
        } else if at > 0 || !HEADERS.contains(&entry.to_lowercase().as_str()) {
            let entry = shorten(entry, 60);
            return Err(Invalid(format!("line {line} ({entry:?}) is no advisory id, advisory file or purl")));
        }
    }
    Ok(inventory)
}
