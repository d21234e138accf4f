//! CycloneDX: components, nested ones too, the vulnerabilities that it reports, and its analysis of them.

use std::collections::HashMap;

use patchsleuth_domain::{Advisory, Invalid};
use serde_json::Value;

use super::{Component, Inventory, Reported, ownership};
use crate::{
    advisory::{cwes, named, reference},
    document::Object,
    fields::{Fields, within},
    purl::Purl,
    rating,
    statement::{Statement, Subject},
};

const COMPONENT_FIELDS: &[&str] =
    &["name", "version", "purl", "cpe", "bom-ref", "type", "externalReferences", "properties"];

pub(crate) fn read(document: &Object) -> Result<Inventory, Invalid> {
    let mut bom = Bom::default();
    let version = document.member("version")?;
    bom.identify(document.member("serialNumber")?.as_str(), version.as_u64());
    document.for_each_object("components", |component| add_tree(&mut bom, component, false))?;
    add_tree(&mut bom, &document.object("metadata")?.object("component")?, true)?;
    document.for_each("vulnerabilities", |vulnerability| bom.add_vulnerability(vulnerability))?;
    Ok(bom.finish())
}

/// A component's pedigree is not read: ancestors and variants are not shipped.
fn add_tree(bom: &mut Bom, component: &Object, is_product: bool) -> Result<(), Invalid> {
    bom.add_component(&component.pick(COMPONENT_FIELDS)?, is_product)?;
    component.for_each_object("components", |nested| add_tree(bom, nested, false))
}

/// Returns the direct dependencies of each `bom-ref`.
pub(super) fn dependencies(document: &Object) -> Result<HashMap<String, Vec<String>>, Invalid> {
    let mut graph: HashMap<String, Vec<String>> = HashMap::new();
    document.for_each("dependencies", |entry| {
        graph.entry(entry.text("ref")?.into()).or_default().extend(entry.texts("dependsOn")?);
        Ok(())
    })?;
    Ok(graph)
}

/// Builds an inventory from a CycloneDX document's components and vulnerabilities, each given as JSON.
#[derive(Default)]
pub(super) struct Bom {
    inventory: Inventory,
    vulnerabilities: Vec<Vulnerability>,
}

struct Vulnerability {
    advisory: Advisory,
    analysis: Option<Statement>,
    /// Each affected `ref`, with the versions that it is restricted to.
    targets: Vec<(String, Option<Vec<String>>)>,
}

impl Bom {
    pub fn identify(&mut self, serial: Option<&str>, version: Option<u64>) {
        let serial = serial.and_then(|serial| serial.strip_prefix("urn:uuid:"));
        self.inventory.bom_link = serial.map(|serial| format!("urn:cdx:{serial}/{}", version.unwrap_or(1)));
    }

    pub fn add_component(&mut self, entry: &Value, is_product: bool) -> Result<(), Invalid> {
        let is_system_location = |property: &Value| {
            property["name"]
                .as_str()
                .is_some_and(|name| name.starts_with("syft:location:") || name.ends_with(":FilePath"))
                && property["value"].as_str().is_some_and(ownership::is_system_path)
        };
        let mut component = Component {
            name: entry.text("name")?.into(),
            version: entry.given("version")?,
            purl: entry.given("purl")?,
            cpe: entry.given("cpe")?,
            bom_ref: entry.given("bom-ref")?,
            unlisted: is_product,
            is_file: entry.text("type")? == "file",
            from_distribution: within(entry.at("properties")?).any(is_system_location),
            ..Component::default()
        };
        for link in entry.list("externalReferences")? {
            match link.text("type")? {
                "vcs" => component.vcs_links.extend(link.given("url")?),
                "website" | "issue-tracker" => component.other_links.extend(link.given("url")?),
                _ => {}
            }
        }
        if is_product {
            self.inventory.product.clone_from(&component.purl);
        }
        self.inventory.add(component);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.inventory.components.len()
    }

    /// Like [`add_component`](Self::add_component), but inserts the component at index `at`.
    pub fn insert_component(&mut self, at: usize, entry: &Value, is_product: bool) -> Result<(), Invalid> {
        let before = self.count();
        self.add_component(entry, is_product)?;
        let added = self.count() - before;
        self.inventory.components[at..].rotate_right(added);
        Ok(())
    }

    pub fn add_vulnerability(&mut self, entry: &Value) -> Result<(), Invalid> {
        let weaknesses = entry.list("cwes")?.iter().map(|cwe| cwe.as_str().map_or(cwe.to_string(), str::to_owned));
        // OWASP's scores and SSVC's are on other scales.
        let is_cvss = |one: &&Value| one["method"].as_str().is_none_or(|method| method.starts_with("CVSS"));
        let ratings = within(entry.at("ratings")?);
        let scores = ratings.clone().filter(is_cvss).flat_map(|one| [&one["score"], &one["vector"]]);
        let words = ratings.map(|one| &one["severity"]);
        let advisory = Advisory {
            details: entry.given("description")?.or(entry.given("detail")?).unwrap_or_default(),
            published: entry.day("published")?,
            withdrawn: entry.given("rejected")?.is_some(),
            cwes: cwes(weaknesses),
            rating: rating::gravest(words.chain(scores)),
            references: entry.each("advisories", "url")?.into_iter().map(|url| reference("WEB", url)).collect(),
            ..named(entry.given("id")?.into_iter().chain(entry.each("references", "id")?))
        };
        let mut targets = Vec::new();
        for target in entry.list("affects")? {
            let versions =
                (!target.list("versions")?.is_empty()).then(|| target.each("versions", "version")).transpose()?;
            targets.extend(target.given("ref")?.map(|reference| (reference, versions)));
        }
        let analysis = Statement::of_analysis(&advisory, entry.at("analysis")?)?;
        self.vulnerabilities.push(Vulnerability { advisory, analysis, targets });
        Ok(())
    }

    pub fn finish(self) -> Inventory {
        let Self { mut inventory, vulnerabilities } = self;
        let refs = inventory.components.iter().enumerate().filter(|_| !vulnerabilities.is_empty());
        let mut places: HashMap<String, usize> =
            refs.filter_map(|(at, component)| Some((component.bom_ref.clone()?, at))).collect();
        for Vulnerability { advisory, analysis, targets } in vulnerabilities {
            if targets.is_empty() {
                inventory.findings.push(Reported { advisory: advisory.clone(), component: None });
            }
            for (target, versions) in targets {
                let own = places.get(&local_part(&target)).copied();
                let at = *places.entry(target.clone()).or_insert_with(|| {
                    own.unwrap_or_else(|| {
                        inventory.components.push(referenced(&target));
                        inventory.components.len() - 1
                    })
                });
                inventory.findings.push(Reported { advisory: advisory.clone(), component: Some(at) });
                let subject = || Subject { component: inventory.components[at].clone(), versions, product: None };
                inventory
                    .statements
                    .extend(analysis.clone().map(|analysis| Statement { subject: subject(), ..analysis }));
            }
        }
        inventory
    }
}

/// Returns the `bom-ref` inside a BOM-Link. Any other reference is returned unchanged.
pub fn local_part(target: &str) -> String {
    match target.strip_prefix("urn:cdx:").and_then(|link| link.split_once('#')) {
        Some((_, fragment)) if Purl::parse(fragment).is_ok() => fragment.into(),
        Some((_, fragment)) => percent_encoding::percent_decode_str(fragment).decode_utf8_lossy().into(),
        None => target.into(),
    }
}

/// Makes a component for a reference into another document. Its name and version are known only if the `bom-ref` is a
/// purl.
fn referenced(target: &str) -> Component {
    let local = local_part(target);
    let known = match Purl::parse(&local) {
        Ok(_) => Component::of_purl(&local),
        Err(_) => Component { name: local, ..Component::default() },
    };
    Component { bom_ref: Some(target.into()), unlisted: true, ..known }
}
