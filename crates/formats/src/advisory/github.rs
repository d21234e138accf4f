//! Advisories as GitHub's REST API returns them, global or a repository's own.

use patchsleuth_domain::{Advisory, Affected, Event, EventKind, Invalid, Package};
use serde_json::Value;

use super::{cwes, named, reference, spans};
use crate::{
    fields::{Fields, within},
    purl::Ecosystem,
    rating,
};

pub(super) fn read(record: &Value) -> Result<Advisory, Invalid> {
    let ids = [record.given("ghsa_id")?, record.given("cve_id")?].into_iter().flatten();
    let source = record.given("source_code_location")?.map(|url| reference("PACKAGE", url));
    let links = record.texts("references")?.into_iter().map(|url| reference("WEB", url));
    let scores = within(&record["cvss_severities"]).chain([&record["cvss"]]).flat_map(within);
    Ok(Advisory {
        rating: rating::gravest(scores.chain([&record["severity"]])),
        summary: record.text("summary")?.into(),
        details: record.text("description")?.into(),
        published: record.day("published_at")?,
        withdrawn: record.given("withdrawn_at")?.is_some(),
        cwes: cwes(record.each("cwes", "cwe_id")?),
        affected: record.list("vulnerabilities")?.iter().map(affected).collect::<Result<_, _>>()?,
        references: source.into_iter().chain(links).collect(),
        ..named(ids.chain(record.each("identifiers", "value")?))
    })
}

fn affected(entry: &Value) -> Result<Affected, Invalid> {
    let ecosystem = entry.text("package.ecosystem")?;
    let ecosystem = Ecosystem::named(ecosystem).map_or(ecosystem, |known| known.osv);
    let package = entry.given("package.name")?.map(|name| Package { ecosystem: ecosystem.into(), name, purl: None });
    let mut affected = Affected { package, functions: entry.texts("vulnerable_functions")?, ..Affected::default() };
    spans::add_described(&mut affected, entry.text("vulnerable_version_range")?);
    let patched = entry.given("first_patched_version").or_else(|_| entry.given("first_patched_version.identifier"))?;
    let patched = patched.or(entry.given("patched_versions")?).unwrap_or_default();
    for version in patched.split([',', ' ', '>', '=']).filter(|word| spans::is_version(word)) {
        let fixed = Event { kind: EventKind::Fixed, value: version.into() };
        match affected.ranges.last_mut() {
            Some(range) if range.events.contains(&fixed) => {}
            Some(range) => {
                // An OSV range may have `fixed` or `last_affected` but not both, and `fixed` is preferred.
                range.events.retain(|event| event.kind != EventKind::LastAffected);
                range.events.push(fixed);
            }
            None => {
                let start = affected.versions.first().map(|first| (EventKind::Introduced, first.as_str()));
                affected.ranges.push(spans::range(start.into_iter().chain([(EventKind::Fixed, version)])));
            }
        }
    }
    Ok(affected)
}
