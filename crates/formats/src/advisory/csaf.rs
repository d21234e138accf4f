//! CSAF 2 documents: one advisory for each vulnerability that they list.

use std::collections::{BTreeMap, HashMap};

use patchsleuth_domain::{Advisory, Affected, EventKind, Invalid, Package};
use serde_json::Value;

use super::{Record, cwes, named, reference, spans};
use crate::{
    document::Object,
    fields::{Fields, within},
    id,
    purl::Purl,
    rating,
};

struct Product {
    package: Package,
    /// An upstream version or version range. `None` for a distribution's build or an image digest.
    version: Option<String>,
}

#[derive(Default)]
struct ProductTree {
    products: HashMap<String, Product>,
    /// Maps the product id of "X as a component of Y" to that of X.
    components: HashMap<String, String>,
}

pub(super) fn read(document: &Object, records: &mut Vec<Record>) -> Result<(), Invalid> {
    let (mut tree, products) = (ProductTree::default(), document.object("product_tree")?);
    tree.add_branches(&products, "")?;
    products.for_each("full_product_names", |product| tree.add(product, product.text("name")?, None))?;
    products.for_each("relationships", |relation| {
        let (whole, part) = (relation.text("full_product_name.product_id")?, relation.text("product_reference")?);
        tree.components.insert(whole.into(), part.into());
        Ok(())
    })?;
    let (head, first) = (document.pick(&["document"])?, records.len());
    let modified = head.time("document.tracking.current_release_date");
    document.for_each("vulnerabilities", |entry| {
        records.push(Record { advisory: advisory(entry, &head, &tree)?, modified });
        Ok(())
    })?;
    if let [only] = &mut records[first..]
        && only.advisory.id.is_none()
    {
        only.advisory.id = named(head.given("document.tracking.id")?).id;
    }
    Ok(())
}

fn advisory(entry: &Value, document: &Value, tree: &ProductTree) -> Result<Advisory, Invalid> {
    // The document's id is not used as an alias, because it would merge all the flaws that one update fixes.
    let mut ids: Vec<String> = entry.given("cve")?.into_iter().collect();
    ids.extend(entry.each("ids", "text")?.iter().filter_map(|text| id::parse(text)));
    let scores = within(entry.at("scores")?).chain(within(entry.at("metrics")?).map(|metric| &metric["content"]));
    let note = |category: &str| {
        let note = entry.list("notes")?.iter().find(|note| note["category"] == category);
        note.map_or(Ok(None), |note| note.given("text"))
    };
    Ok(Advisory {
        summary: entry.text("title")?.into(),
        details: note("description")?.or(note("details")?).or(note("summary")?).unwrap_or_default(),
        published: entry.day("release_date")?.or(document.day("document.tracking.initial_release_date")?),
        cwes: cwes(entry.given("cwe.id")?.into_iter().chain(entry.each("cwes", "id")?)),
        rating: rating::gravest(scores.flat_map(within).map(|cvss| &cvss["baseScore"])),
        affected: affected(entry.at("product_status")?, tree)?,
        references: entry.each("references", "url")?.into_iter().map(|url| reference("WEB", url)).collect(),
        ..named(ids)
    })
}

fn affected(statuses: &Value, tree: &ProductTree) -> Result<Vec<Affected>, Invalid> {
    let mut packages: BTreeMap<(&str, &str), Affected> = BTreeMap::new();
    for status in ["first_affected", "known_affected", "last_affected", "first_fixed", "fixed"] {
        for Product { package, version } in statuses.texts(status)?.iter().filter_map(|id| tree.product(id)) {
            let entry = packages.entry((&package.ecosystem, &package.name)).or_default();
            entry.package.get_or_insert_with(|| package.clone());
            match version {
                Some(version) if status.ends_with("affected") => spans::add_described(entry, version),
                Some(version) if spans::is_version(version) => {
                    entry.ranges.push(spans::range([(EventKind::Fixed, version)]));
                }
                _ => {}
            }
        }
    }
    Ok(packages.into_values().collect())
}

impl ProductTree {
    fn add_branches(&mut self, parent: &Object, product_name: &str) -> Result<(), Invalid> {
        parent.for_each_object("branches", |branch| {
            let head = branch.pick(&["category", "name", "product"])?;
            let (category, name) = (head.text("category")?, head.text("name")?);
            let product_name = if category == "product_name" { name } else { product_name };
            // A range is written `vers:npm/>=1.0|<1.4`.
            let version = category.starts_with("product_version").then(|| name.rsplit('/').next().unwrap_or(name));
            if let Some(product) = head.get("product") {
                self.add(product, if product_name.is_empty() { name } else { product_name }, version)?;
            }
            self.add_branches(branch, product_name)
        })
    }

    fn add(&mut self, product: &Value, name: &str, version: Option<&str>) -> Result<(), Invalid> {
        let (package, version) = match Purl::parse(product.text("product_identification_helper.purl")?) {
            Ok(purl) => {
                let upstream = !purl.is_distribution_package() && !matches!(purl.parts().ty(), "oci" | "docker");
                (purl.package(), purl.parts().version().or(version).filter(|_| upstream).map(str::to_owned))
            }
            Err(_) => (Package { name: name.into(), ..Package::default() }, version.map(str::to_owned)),
        };
        self.products.insert(product.text("product_id")?.into(), Product { package, version });
        Ok(())
    }

    fn product(&self, id: &str) -> Option<&Product> {
        // The limit guards against a cycle of relationships.
        let chain = std::iter::successors(Some(id), |id| self.components.get(*id).map(String::as_str));
        chain.take(16).find_map(|id| self.products.get(id))
    }
}
