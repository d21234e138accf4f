//! syft's own JSON.

use patchsleuth_domain::Invalid;

use super::{Component, Inventory, ownership};
use crate::{document::Object, fields::Fields};

pub(super) fn read(document: &Object) -> Result<Inventory, Invalid> {
    let mut inventory = Inventory::default();
    document.for_each_object("artifacts", |artifact| {
        let artifact = artifact.pick(&["id", "name", "version", "purl", "cpes", "locations"])?;
        inventory.add(Component {
            name: artifact.text("name")?.into(),
            version: artifact.given("version")?,
            purl: artifact.given("purl")?,
            // Older reports have the CPE itself, and newer ones an object that holds it.
            cpe: artifact["cpes"][0].as_str().or(artifact["cpes"][0]["cpe"].as_str()).map(str::to_owned),
            bom_ref: artifact.given("id")?,
            from_distribution: artifact.each("locations", "path")?.iter().any(|path| ownership::is_system_path(path)),
            ..Component::default()
        });
        Ok(())
    })?;
    let mut owned = Vec::new();
    document.for_each("artifactRelationships", |relation| {
        if relation.text("type")? == ownership::BY_FILE_OVERLAP {
            owned.push((relation.text("parent")?.into(), relation.text("child")?.into()));
        }
        Ok(())
    })?;
    ownership::mark(&mut inventory.components, &owned);
    Ok(inventory)
}
