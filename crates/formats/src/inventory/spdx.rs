//! SPDX 2 in JSON and tag-value, and SPDX 3 in JSON-LD. Packages are components; files and snippets are not.

use patchsleuth_domain::Invalid;
use serde_json::Value;

use super::{Component, Inventory, ownership};
use crate::{
    document::Object,
    fields::{Fields, within},
};

pub(super) fn read_2(document: &Object) -> Result<Inventory, Invalid> {
    let mut inventory = Inventory::default();
    document.for_each_object("packages", |package| {
        let package =
            &package.pick(&["name", "versionInfo", "externalRefs", "SPDXID", "downloadLocation", "homepage"])?;
        let mut component = Component {
            name: package.text("name")?.into(),
            version: asserted(package.text("versionInfo")?),
            purl: identifier(package, "externalRefs", "referenceType", "purl", "referenceLocator")?,
            cpe: cpe(package, "externalRefs", "referenceType", "referenceLocator")?,
            bom_ref: package.given("SPDXID")?,
            ..Component::default()
        };
        add_link(&mut component, package.text("downloadLocation")?);
        add_link(&mut component, package.text("homepage")?);
        inventory.add(component);
        Ok(())
    })?;
    let described = document.pick(&["documentDescribes"])?.texts("documentDescribes")?;
    let mut relations = Relations { described, owned: Vec::new() };
    document.for_each("relationships", |entry| {
        let (kind, comment) = (entry.text("relationshipType")?, entry.text("comment")?);
        relations.add(entry.text("spdxElementId")?, kind, entry.text("relatedSpdxElement")?, comment);
        Ok(())
    })?;
    Ok(relations.apply(inventory))
}

pub(super) fn read_3(document: &Object) -> Result<Inventory, Invalid> {
    if !document.member("@context")?.to_string().contains("spdx") {
        return Err(Invalid("its JSON-LD context is not SPDX's".into()));
    }
    let mut inventory = Inventory::default();
    let mut relations = Relations::default();
    document.for_each("@graph", |element| {
        let kind = element.given("type")?.or(element.given("@type")?).unwrap_or_default();
        if kind == "Relationship" {
            for to in within(element.at("to")?).filter_map(Value::as_str) {
                relations.add(element.text("from")?, element.text("relationshipType")?, to, element.text("comment")?);
            }
        }
        if !kind.ends_with("Package") {
            return Ok(());
        }
        let external = identifier(element, "externalIdentifier", "externalIdentifierType", "packageUrl", "identifier");
        let mut component = Component {
            name: element.text("name")?.into(),
            version: asserted(element.text("software_packageVersion")?),
            purl: element.given("software_packageUrl")?.or(external?),
            cpe: cpe(element, "externalIdentifier", "externalIdentifierType", "identifier")?,
            bom_ref: element.given("spdxId")?,
            ..Component::default()
        };
        for link in element.list("externalRef")?.iter().filter(|link| link["externalRefType"] == "vcs") {
            component.vcs_links.extend(link.texts("locator")?);
        }
        add_link(&mut component, element.text("software_downloadLocation")?);
        add_link(&mut component, element.text("software_homePage")?);
        inventory.add(component);
        Ok(())
    })?;
    Ok(relations.apply(inventory))
}

pub(super) fn read_tag_value(text: &str) -> Result<Inventory, Invalid> {
    let mut inventory = Inventory::default();
    let (mut in_package, mut in_free_text) = (false, false);
    let (mut relations, mut relation) = (Relations::default(), Vec::new());
    for line in text.split(['\n', '\r']) {
        if in_free_text {
            in_free_text = !line.contains("</text>");
            continue;
        }
        let Some((tag, value)) = line.split_once(':').filter(|_| !line.starts_with('#')) else { continue };
        let (tag, value) = (tag.trim(), value.trim());
        in_free_text = value.contains("<text>") && !value.contains("</text>");
        match (tag, inventory.components.last_mut().filter(|_| in_package)) {
            ("PackageName", _) => {
                in_package = true;
                inventory.components.push(Component { name: value.into(), ..Component::default() });
            }
            ("Relationship" | "RelationshipComment", _) => {
                if tag == "Relationship" {
                    relation = value.split_whitespace().collect();
                }
                if let [from, kind, to] = relation[..] {
                    relations.add(from, kind, to, value);
                }
            }
            ("FileName" | "SnippetSPDXID" | "LicenseID", _) => in_package = false,
            ("SPDXID", Some(package)) => package.bom_ref = asserted(value),
            ("PackageVersion", Some(package)) => package.version = asserted(value),
            ("PackageDownloadLocation" | "PackageHomePage", Some(package)) => add_link(package, value),
            ("ExternalRef", Some(package)) => match value.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "purl", purl] => _ = package.purl.get_or_insert(purl.into()),
                [_, kind, cpe] if kind.contains("cpe2") => _ = package.cpe.get_or_insert(cpe.into()),
                _ => {}
            },
            _ => {}
        }
    }
    if in_free_text {
        return Err(Invalid("a <text> is never closed".into()));
    }
    Ok(relations.apply(inventory))
}

/// Returns the package's first CPE, of version 2.2 or 2.3.
fn cpe(package: &Value, list: &str, kind: &str, field: &str) -> Result<Option<String>, Invalid> {
    let is_cpe = |entry: &&Value| entry[kind].as_str().is_some_and(|kind| kind.contains("cpe2"));
    package.list(list)?.iter().find(is_cpe).map_or(Ok(None), |entry| entry.given(field))
}

/// The SPDX relationships that a scan uses.
#[derive(Default)]
struct Relations {
    described: Vec<String>,
    owned: Vec<(String, String)>,
}

impl Relations {
    fn add(&mut self, from: &str, kind: &str, to: &str, comment: &str) {
        if kind.eq_ignore_ascii_case("describes") {
            self.described.push(to.into());
        } else if comment.contains(ownership::BY_FILE_OVERLAP) {
            self.owned.push((from.into(), to.into()));
        }
    }

    fn apply(mut self, mut inventory: Inventory) -> Inventory {
        ownership::mark(&mut inventory.components, &self.owned);
        self.described.dedup();
        if let [only] = &self.described[..] {
            let product = inventory.components.iter().find(|component| component.bom_ref.as_ref() == Some(only));
            inventory.product = product.and_then(|product| product.purl.clone());
        }
        inventory
    }
}

/// The `field` of the first item of a list whose `type_field` is `wanted`.
fn identifier(of: &Value, list: &str, type_field: &str, wanted: &str, field: &str) -> Result<Option<String>, Invalid> {
    of.list(list)?.iter().find(|item| item[type_field] == wanted).map_or(Ok(None), |item| item.given(field))
}

fn asserted(value: &str) -> Option<String> {
    (!matches!(value, "" | "NOASSERTION" | "NONE")).then(|| value.into())
}

fn add_link(component: &mut Component, link: &str) {
    let is_git = link.starts_with("git+") || link.starts_with("git://") || link.ends_with(".git");
    if is_git { &mut component.vcs_links } else { &mut component.other_links }.extend(asserted(link));
}
