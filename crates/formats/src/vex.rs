//! Reads VEX statements from OpenVEX and CycloneDX documents.

use jiff::Timestamp;
use patchsleuth_domain::{Advisory, Invalid};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Component, MAX_INVENTORY_BYTES,
    advisory::named,
    document::{self, Kind, Object},
    fields::Fields,
    inventory::{cyclonedx, cyclonedx_xml},
};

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

impl Statement {
    /// Reads a CycloneDX `analysis`. The caller sets the subject. `None` if the analysis has no state.
    pub(crate) fn of_analysis(advisory: &Advisory, analysis: &Value) -> Result<Option<Self>, Invalid> {
        let Some(state) = analysis.given("state")? else { return Ok(None) };
        let time = time(analysis, &["lastUpdated", "firstIssued"]);
        Ok(Some(Self::new(advisory, &state, reason(analysis, &["justification", "detail"])?, time)))
    }

    fn new(advisory: &Advisory, state: &str, reason: String, time: Option<Timestamp>) -> Self {
        // If the aliases include several CVEs, some are other flaws, so only the first id is kept.
        let count = if advisory.cves().len() > 1 { 1 } else { usize::MAX };
        let ids = advisory.ids().take(count).map(str::to_owned).collect();
        Self { ids, subject: Subject::default(), decision: Decision::of_state(state), reason, time }
    }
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

fn reason(entry: &Value, fields: &[&str]) -> Result<String, Invalid> {
    let parts: Result<Vec<String>, _> = fields.iter().filter_map(|field| entry.given(field).transpose()).collect();
    Ok(parts?.join(": "))
}

fn time(entry: &Value, fields: &[&str]) -> Option<Timestamp> {
    fields.iter().find_map(|field| entry.time(field))
}
