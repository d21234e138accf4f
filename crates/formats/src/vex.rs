//! Reads VEX statements from OpenVEX and CycloneDX documents.

use patchsleuth_domain::Invalid;
use serde_json::Value;

use crate::{
    Component, MAX_INVENTORY_BYTES,
    advisory::named,
    document::{self, Kind, Object},
    fields::Fields,
    inventory::{cyclonedx, cyclonedx_xml},
    statement::{Statement, Subject, reason, time},
};

/// The statements of an OpenVEX or CycloneDX document, in its order.
pub fn read_vex(bytes: &[u8]) -> Result<Vec<Statement>, Invalid> {
    document::open(&document::decode(bytes, MAX_INVENTORY_BYTES)?, |document| {
        let statements = match document.kind {
            Kind::OpenVex => openvex(&document.top),
            Kind::CycloneDx => cyclonedx::read(&document.top).map(|bom| bom.statements),
            Kind::CycloneDxXml => cyclonedx_xml::read(document.text).map(|bom| bom.statements),
            kind => return Err(Invalid(format!("it looks like {}, not OpenVEX or CycloneDX", kind.description()))),
        };
        statements.map_err(|error| document.kind.blame(error))
    })
}

fn openvex(document: &Object) -> Result<Vec<Statement>, Invalid> {
    let issued = time(&document.pick(&["timestamp"])?, &["timestamp"]);
    let mut statements = Vec::new();
    document.for_each("statements", |entry| {
        let flaw = entry.at("vulnerability")?;
        let ids = match flaw.as_str() {
            Some(id) => vec![id.to_owned()],
            None => {
                let in_address = flaw.given("@id")?.and_then(|iri| iri.rsplit('/').next().map(str::to_owned));
                flaw.given("name")?.or(in_address).into_iter().chain(flaw.texts("aliases")?).collect()
            }
        };
        if ids.is_empty() {
            return Err(Invalid("a statement names no vulnerability".into()));
        }
        let reason = reason(entry, &["justification", "impact_statement", "status_notes"])?;
        let time = time(entry, &["last_updated", "timestamp"]).or(issued);
        let statement = Statement::new(&named(ids), entry.text("status")?, reason, time);
        for product in entry.list("products")? {
            // Version 0.0.1 has the subcomponents beside the products.
            let parts =
                if product.is_object() { product.list("subcomponents")? } else { entry.list("subcomponents")? };
            let (subjects, product) =
                if parts.is_empty() { (std::slice::from_ref(product), None) } else { (parts, purl(product)) };
            statements.extend(subjects.iter().filter_map(purl).map(|purl| {
                let product = product.clone().filter(|product| *product != purl);
                Statement {
                    subject: Subject { component: Component::of_purl(&purl), versions: None, product },
                    ..statement.clone()
                }
            }));
        }
        Ok(())
    })?;
    Ok(statements)
}

fn purl(component: &Value) -> Option<String> {
    let names = [&component["identifiers"]["purl"], &component["@id"], component];
    names.into_iter().filter_map(Value::as_str).find(|name| name.starts_with("pkg:")).map(str::to_owned)
}
