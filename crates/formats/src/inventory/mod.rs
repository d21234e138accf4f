//! What there is to scan: the components of an SBOM, the findings of a scanner's report, or a list of advisories.

mod cyclonedx;
mod cyclonedx_xml;
mod scanners;
mod spdx;

use std::collections::BTreeMap;

use patchsleuth_domain::{Advisory, Invalid, Package, shorten};
use serde::{Deserialize, Serialize};

use crate::{
    advisory::{self, merge_aliases},
    document::{self, Document, Kind},
    id,
    purl::Purl,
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
    /// Advisories alone.
    List,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    pub kind: InventoryKind,
    /// `urn:cdx:SERIAL/VERSION`, by which another CycloneDX document points into this one.
    pub bom_link: Option<String>,
    pub components: Vec<Component>,
    /// What the file itself reports, with duplicates and aliases folded.
    pub findings: Vec<Reported>,
    /// What a scanner matched and was told to leave out. None of these is among the findings too.
    pub ignored: Vec<Ignored>,
    /// The advisory files that a list names. Whoever has the list reads them.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Component {
    pub name: String,
    pub version: Option<String>,
    /// As the file spells it.
    pub purl: Option<String>,
    /// Its `bom-ref` or SPDX id.
    pub bom_ref: Option<String>,
    /// Links that the file gives as the component's version control.
    pub vcs_links: Vec<String>,
    /// Its home page and download location, which are sometimes a repository.
    pub other_links: Vec<String>,
    /// Where a scanner saw a git checkout and no package.
    pub commit: Option<String>,
    /// Not among the file's components: the product that it describes, or something that a finding points at.
    pub unlisted: bool,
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
    /// As the scanner's rule gives it. It may be empty.
    pub reason: String,
}

impl Component {
    /// The package that its purl names.
    pub fn package(&self) -> Option<Package> {
        let mut package = Purl::parse(self.purl.as_deref()?).ok()?.package();
        // A Go purl may be in lower case and put the end of the module's path in its subpath. The name has it all.
        let head = self.name.get(..package.name.len());
        if package.ecosystem == "Go" && head.is_some_and(|head| head.eq_ignore_ascii_case(&package.name)) {
            let tail = &self.name[package.name.len()..];
            if tail.is_empty() || tail.starts_with('/') {
                package.name.clone_from(&self.name);
            }
        }
        Some(package)
    }

    /// The purl's version, which is in its ecosystem's spelling, or else the file's.
    fn stated_version(&self) -> Option<String> {
        let purl = self.purl.as_deref().and_then(|purl| Purl::parse(purl).ok());
        purl.and_then(|purl| purl.parts().version().map(str::to_owned)).or(self.version.clone())
    }

    /// Its release. A hash is none, and neither is a word such as `main` or `unknown`, which names nothing fixed.
    pub fn exact_version(&self) -> Option<String> {
        let digit = |c: char| c.is_ascii_digit();
        let version = self.stated_version().filter(|version| version.contains(digit) && !is_hash(version))?;
        Some(version.strip_prefix("go").filter(|rest| rest.starts_with(digit)).unwrap_or(&version).to_owned())
    }

    /// The commit or release at which it can be checked.
    pub fn revision(&self) -> Option<String> {
        let hash = || self.stated_version().filter(|version| is_hash(version));
        self.commit.clone().or_else(hash).or_else(|| self.exact_version())
    }
}

/// Digits alone are a version, such as `20240101`.
fn is_hash(text: &str) -> bool {
    text.len() >= 7 && text.bytes().all(|b| b.is_ascii_hexdigit()) && !text.bytes().all(|b| b.is_ascii_digit())
}

/// Reads an SBOM, a scanner's report, a list of ids or advisory files, or a file of advisories.
pub fn read_inventory(bytes: &[u8]) -> Result<Inventory, Invalid> {
    let text = document::decode(bytes, MAX_INVENTORY_BYTES)?;
    let document = Document::detect(&text)?;
    let kind = document.kind;
    let inventory = match kind {
        Kind::CycloneDx => cyclonedx::read(&document),
        Kind::CycloneDxXml => cyclonedx_xml::read(document.text),
        Kind::Spdx2 => spdx::read_2(&document),
        Kind::Spdx3 => spdx::read_3(&document),
        Kind::SpdxTagValue => spdx::read_tag_value(document.text),
        Kind::Grype => scanners::grype(&document),
        Kind::Trivy => scanners::trivy(&document),
        Kind::OsvScanner => scanners::osv_scanner(&document),
        Kind::IdList | Kind::Prose => list(document.text),
        Kind::Other(what) => return Err(Invalid(format!("it looks like {what}, not an SBOM or a scanner's report"))),
        _ => {
            let findings =
                advisory::read(&document)?.into_iter().map(|advisory| Reported { advisory, component: None });
            Ok(Inventory { kind: InventoryKind::List, findings: findings.collect(), ..Inventory::default() })
        }
    };
    let mut inventory = inventory.map_err(|error| kind.blame(error))?;
    inventory.fold_findings();
    Ok(inventory)
}

/// The advisory files that a list names, without the cost of parsing a file that is no list.
pub fn listed_files(bytes: &[u8]) -> Vec<String> {
    let text = document::decode(bytes, MAX_INVENTORY_BYTES).unwrap_or_default();
    if text.trim_start().starts_with(['{', '<']) {
        return Vec::new();
    }
    read_inventory(bytes).map(|inventory| inventory.files).unwrap_or_default()
}

impl Inventory {
    /// Makes one finding of those on one component that share an id or an alias.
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

fn list(text: &str) -> Result<Inventory, Invalid> {
    let mut inventory = Inventory { kind: InventoryKind::List, ..Inventory::default() };
    for (at, (line, entry)) in document::entries(text).enumerate() {
        let words = entry.split([',', ';', ' ', '\t', '"']).filter(|word| !word.is_empty());
        let extension = entry.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase());
        if let Some(ids) = words.map(id::parse).collect::<Option<Vec<_>>>() {
            let reported = |id| Reported { advisory: advisory::named([id]), component: None };
            inventory.findings.extend(ids.into_iter().map(reported));
        } else if ["json", "yaml", "yml", "md", "toml", "txt"].contains(&extension.as_str()) {
            inventory.files.push(entry.into());
        } else if at > 0 || !["id", "ids", "cve", "cve id", "advisory"].contains(&entry.to_lowercase().as_str()) {
            let entry = shorten(entry, 60);
            return Err(Invalid(format!("line {line} ({entry:?}) is neither an advisory id nor an advisory file")));
        }
    }
    if inventory.findings.is_empty() && inventory.files.is_empty() {
        return Err(Invalid("it lists no advisory".into()));
    }
    Ok(inventory)
}
