//! Replies of the NVD 2.0 API, whose versions are in CPE matches.

use std::collections::HashMap;

use patchsleuth_domain::{Advisory, Affected, EventKind, Invalid, Package};
use serde_json::Value;

use super::{cwes, english, named, spans, tagged_references};
use crate::{
    fields::{Fields, within},
    rating,
};

pub(super) fn read(cve: &Value) -> Result<Advisory, Invalid> {
    let mut weaknesses = Vec::new();
    for weakness in cve.list("weaknesses")? {
        weaknesses.extend(cwes(weakness.each("description", "value")?));
    }
    let rated = |versions: &[&str]| {
        let metrics = versions.iter().flat_map(|version| within(&cve["metrics"][version]));
        rating::gravest(metrics.flat_map(|metric| ["baseScore", "vectorString"].map(|key| &metric["cvssData"][key])))
    };
    Ok(Advisory {
        rating: rated(&["cvssMetricV40", "cvssMetricV31", "cvssMetricV30"]).or_else(|| rated(&["cvssMetricV2"])),
        details: english(cve.list("descriptions")?)?,
        published: cve.day("published")?,
        withdrawn: cve.text("vulnStatus")?.eq_ignore_ascii_case("Rejected"),
        cwes: weaknesses,
        affected: configurations(cve.list("configurations")?)?,
        references: tagged_references(cve.list("references")?)?,
        ..named(cve.given("id")?)
    })
}

/// Returns one entry for each vulnerable product. Platforms that it only runs on are left out.
pub(super) fn configurations(configurations: &[Value]) -> Result<Vec<Affected>, Invalid> {
    let mut products: Vec<Affected> = Vec::new();
    let mut places = HashMap::new();
    for configuration in configurations {
        for node in configuration.list("nodes")?.iter().filter(|node| node["negate"] != true) {
            for cpe in node.list("cpeMatch")?.iter().filter(|cpe| cpe["vulnerable"] == true) {
                let criteria = cpe.text("criteria")?.replace("\\:", "_").replace('\\', "");
                let parts: Vec<&str> = criteria.split(':').collect();
                let [_, _, _, vendor, product, version, update, ..] = parts[..] else { continue };
                let at = *places.entry(format!("{vendor}:{product}")).or_insert_with(|| {
                    let package = Some(Package { name: product.into(), ..Package::default() });
                    products.push(Affected { package, ..Affected::default() });
                    products.len() - 1
                });
                add_match(&mut products[at], cpe, version, update)?;
            }
        }
    }
    Ok(products)
}

fn add_match(product: &mut Affected, cpe: &Value, version: &str, update: &str) -> Result<(), Invalid> {
    let start = cpe.given("versionStartIncluding")?.or(cpe.given("versionStartExcluding")?);
    let fixed = cpe.given("versionEndExcluding")?.map(|end| (EventKind::Fixed, end));
    let end = fixed.or(cpe.given("versionEndIncluding")?.map(|end| (EventKind::LastAffected, end)));
    match (version, update) {
        _ if start.is_some() || end.is_some() => {
            let start = (EventKind::Introduced, start.unwrap_or("0".into()));
            product.ranges.push(spans::range([start].into_iter().chain(end)));
        }
        ("*" | "-", _) => {}
        (_, "*" | "-") => product.versions.push(version.into()),
        _ => product.versions.push(format!("{version}-{update}")),
    }
    Ok(())
}
