//! Reads the input of a scan: the components of an SBOM, the findings of a scanner's report, or a list of advisories.

pub(crate) mod cyclonedx;
pub(crate) mod cyclonedx_xml;
mod list;
mod ownership;
mod scanners;
mod spdx;
mod syft;

use std::collections::{BTreeMap, HashMap};

use patchsleuth_domain::{Advisory, Invalid};
use serde::{Deserialize, Serialize};

use crate::{
    Component, Statement,
    advisory::{self, merge_aliases},
    document::{self, Document, Kind, Object},
};

/// The largest SBOM or report. One of 100,000 components from syft is about 150 MiB.
pub const MAX_INVENTORY_BYTES: usize = 1 << 30;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InventoryKind {
    /// Its components are still to be matched to advisories.
    #[default]
    Sbom,
    /// A scanner has matched them already.
    Report,
    /// Its advisories have no component, and its components are still to be matched.
    List,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    pub kind: InventoryKind,
    /// The BOM-Link `urn:cdx:SERIAL/VERSION`, by which other CycloneDX documents refer to this one.
    pub bom_link: Option<String>,
    pub components: Vec<Component>,
    /// The findings that the file itself reports, with duplicates and aliases merged.
    pub findings: Vec<Reported>,
    /// The findings that a scanner was told to ignore. None of them is also in `findings`.
    pub ignored: Vec<Ignored>,
    /// The paths of the advisory files that a list names. The client that has the list must read them.
    pub files: Vec<String>,
    /// The purl of what the file describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product: Option<String>,
    /// The file's own analysis of its findings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<Statement>,
    /// What the scanner says that it could not scan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    /// As much as the file says of it, which may be only its id.
    pub advisory: Advisory,
    /// An index into the components.
    pub component: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ignored {
    pub advisory: Advisory,
    /// An index into the components.
    pub component: usize,
    /// The reason in the scanner's ignore rule. It may be empty.
    pub reason: String,
}

/// Reads an SBOM, a scanner's report, a list of ids, advisory files or purls, or a file of advisories.
pub fn read_inventory(bytes: &[u8]) -> Result<Inventory, Invalid> {
    let mut inventory = document::open(&document::decode(bytes, MAX_INVENTORY_BYTES)?, |document| {
        if document.kind == Kind::Records { read_several(document) } else { read(document) }
    })?;
    inventory.fold_findings();
    Ok(inventory)
}

fn read(document: &Document) -> Result<Inventory, Invalid> {
    let (kind, top) = (document.kind, &document.top);
    let inventory = match kind {
        Kind::CycloneDx => cyclonedx::read(top),
        Kind::CycloneDxXml => cyclonedx_xml::read(document.text),
        Kind::Spdx2 => spdx::read_2(top),
        Kind::Spdx3 => spdx::read_3(top),
        Kind::SpdxTagValue => spdx::read_tag_value(document.text),
        Kind::Syft => syft::read(top),
        Kind::Grype => scanners::grype::read(top),
        Kind::Trivy => scanners::trivy::read(top),
        Kind::OsvScanner => scanners::osv_scanner::read(top),
        Kind::List | Kind::Prose => list::read(document.text),
        Kind::OpenVex => return Err(Invalid("it looks like an OpenVEX document, which has nothing to scan".into())),
        Kind::Other(what) => return Err(Invalid(format!("it looks like {what}, not an SBOM or a scanner's report"))),
        _ => {
            let findings = advisory::read(document)?.into_iter().map(|advisory| Reported { advisory, component: None });
            Ok(Inventory { kind: InventoryKind::List, findings: findings.collect(), ..Inventory::default() })
        }
    };
    inventory.and_then(Inventory::not_empty).map_err(|error| kind.blame(error))
}

/// Reads a JSON list or JSON Lines. The items are ids and purls, advisories, or whole documents such as an image's
/// attestations.
fn read_several(document: &Document) -> Result<Inventory, Invalid> {
    let Some(first) = document.records.first() else { return Err(Invalid("it is an empty list".into())) };
    if first.get().starts_with('"') {
        let entries: Vec<String> = document.records.iter().map(|raw| document::parse(raw)).collect::<Result<_, _>>()?;
        return list::read(&entries.join("\n"))?.not_empty();
    }
    let first = Object::parse(first)?;
    let kind = document::json_kind(|key| first.has(key));
    if kind != Kind::Envelope && !kind.is_for_scan() {
        return read(document);
    }
    let mut whole: Option<Inventory> = None;
    for record in &document.records {
        // Attestations of other kinds, such as provenance, list no packages.
        let is_foreign =
            |inner: &Document| kind == Kind::Envelope && matches!(inner.kind, Kind::Other(_) | Kind::OpenVex);
        let part = document::open(record.get(), |inner| (!is_foreign(inner)).then(|| read(inner)).transpose())?;
        match (&mut whole, part) {
            (Some(whole), Some(part)) => whole.append(part),
            (None, part) => whole = part,
            (_, None) => {}
        }
    }
    whole.ok_or_else(|| Invalid("none of its attestations is an SBOM or a scanner's report".into()))
}

/// Returns the advisory files that a list names. JSON objects and XML are not lists, and are skipped without parsing.
pub fn listed_files(bytes: &[u8]) -> Vec<String> {
    let text = document::decode(bytes, MAX_INVENTORY_BYTES).unwrap_or_default();
    let text = text.trim_start();
    if text.starts_with(['{', '<']) || text.trim_start_matches('[').trim_start().starts_with('{') {
        return Vec::new();
    }
    read_inventory(bytes).map(|inventory| inventory.files).unwrap_or_default()
}

/// Returns the direct dependencies of each `bom-ref` in a CycloneDX JSON SBOM.
pub fn read_dependencies(bytes: &[u8]) -> Result<HashMap<String, Vec<String>>, Invalid> {
    document::open(&document::decode(bytes, MAX_INVENTORY_BYTES)?, |document| cyclonedx::dependencies(&document.top))
}

impl Inventory {
    /// Adds a component, unless it has no name, purl or reference.
    fn add(&mut self, component: Component) {
        if !component.name.is_empty() || component.purl.is_some() || component.bom_ref.is_some() {
            self.components.push(component);
        }
    }

    /// Rejects a file from which nothing was read, since it would pass every gate. Only a scanner's report may be
    /// empty.
    fn not_empty(self) -> Result<Self, Invalid> {
        let is_scanned = |component: &Component| {
            !component.unlisted
                || component
                    .exact_version()
                    .and(component.package())
                    .is_some_and(|package| !package.ecosystem.is_empty())
        };
        let is_empty = !self.components.iter().any(is_scanned) && self.findings.is_empty() && self.files.is_empty();
        if is_empty && self.kind != InventoryKind::Report {
            return Err(Invalid("no component or advisory could be read from it".into()));
        }
        Ok(self)
    }

    fn append(&mut self, mut other: Self) {
        let shift = self.components.len();
        other.findings.iter_mut().filter_map(|finding| finding.component.as_mut()).for_each(|at| *at += shift);
        other.ignored.iter_mut().for_each(|ignored| ignored.component += shift);
        if other.kind != InventoryKind::Report {
            self.kind = InventoryKind::Sbom;
        }
        self.bom_link = None;
        self.components.extend(other.components);
        self.findings.extend(other.findings);
        self.ignored.extend(other.ignored);
        self.statements.extend(other.statements);
        self.failures.extend(other.failures);
    }

    /// Merges the findings on one component that share an id or an alias.
    pub fn fold_findings(&mut self) {
        let mut by_component: BTreeMap<Option<usize>, Vec<Advisory>> = BTreeMap::new();
        for finding in self.findings.drain(..) {
            by_component.entry(finding.component).or_default().push(finding.advisory);
        }
        for (component, advisories) in by_component {
            self.findings
                .extend(merge_aliases(advisories).into_iter().map(|advisory| Reported { advisory, component }));
        }
    }
}
