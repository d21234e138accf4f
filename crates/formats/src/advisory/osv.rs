//! OSV records.

use patchsleuth_domain::{Advisory, Affected, Event, EventKind, Invalid, Package, Range, RangeKind, Rating};
use serde_json::Value;

use super::{cwes, named, reference};
use crate::{
    fields::{Fields, within},
    purl::{Ecosystem, Purl},
    rating,
};

pub(crate) fn read(record: &Value) -> Result<Advisory, Invalid> {
    let link = |entry: &Value| {
        let kind = entry.given("type")?.map_or("WEB".into(), |kind| kind.to_ascii_uppercase());
        Ok(reference(&kind, entry.text("url")?))
    };
    Ok(Advisory {
        summary: record.text("summary")?.into(),
        details: record.given("details")?.or(record.given("description").unwrap_or_default()).unwrap_or_default(),
        rating: severity(record),
        published: record.day("published")?,
        withdrawn: record.given("withdrawn")?.is_some(),
        // Each database defines its own `*_specific` fields, so an unexpected type there is not an error.
        cwes: cwes(record.texts("database_specific.cwe_ids").unwrap_or_default()),
        affected: record.list("affected")?.iter().map(affected).collect::<Result<_, _>>()?,
        references: record.list("references")?.iter().map(link).collect::<Result<_, Invalid>>()?,
        ..named(record.given("id")?.into_iter().chain(record.texts("aliases")?))
    })
}

fn affected(entry: &Value) -> Result<Affected, Invalid> {
    let ecosystem = entry.text("package.ecosystem")?;
    let ecosystem = Ecosystem::named(ecosystem).map_or(ecosystem, |known| known.osv);
    let purl = entry.given("package.purl")?;
    let by_purl = || Some(Purl::parse(purl.as_deref()?).ok()?.package());
    let by_name =
        entry.given("package.name")?.map(|name| Package { ecosystem: ecosystem.into(), name, purl: purl.clone() });
    let package = by_name.clone().filter(|package| !package.ecosystem.is_empty()).or_else(by_purl).or(by_name);
    let imports = entry.list("ecosystem_specific.imports").unwrap_or_default();
    let mut functions: Vec<String> = imports.iter().flat_map(|import| import.texts("symbols")).flatten().collect();
    for path in ["ecosystem_specific.affects.functions", "ecosystem_specific.affected_functions"] {
        functions.extend(entry.texts(path).unwrap_or_default());
    }
    let mut ranges: Vec<Range> = entry.list("ranges")?.iter().map(range).collect::<Result<_, _>>()?;
    end_at_last_known(
        &mut ranges,
        entry.text("database_specific.last_known_affected_version_range").unwrap_or_default(),
    );
    Ok(Affected { package, ranges, versions: entry.texts("versions")?.into(), functions })
}

fn range(entry: &Value) -> Result<Range, Invalid> {
    let kind = entry.given("type")?.map_or(Ok(RangeKind::Ecosystem), |kind| kind.parse());
    let kind = kind.map_err(|error| Invalid(format!("the range type {error}")))?;
    let mut events = Vec::new();
    for event in entry.list("events")? {
        for &kind in EventKind::ALL {
            let value = match event.at(kind.as_str())?.as_u64() {
                Some(number) => Some(number.to_string()),
                None => event.given(kind.as_str())?,
            };
            events.extend(value.map(|value| Event { kind, value }));
        }
    }
    Ok(Range { kind, repo: entry.given("repo")?, events })
}

/// Closes a range that GitHub left open because no fix is known. It gives the end as text: `< 15.0.1`, `<= 2.3`.
fn end_at_last_known(ranges: &mut [Range], last_known: &str) {
    let end = match last_known.strip_prefix('<').map(|rest| (rest.strip_prefix('='), rest)) {
        Some((Some(version), _)) => Event { kind: EventKind::LastAffected, value: version.trim().into() },
        Some((None, version)) => Event { kind: EventKind::Limit, value: version.trim().into() },
        None => return,
    };
    // With several ranges it is not known which of them ends there.
    if let [range] = ranges
        && range.kind != RangeKind::Git
        && matches!(range.events[..], [Event { kind: EventKind::Introduced, .. }])
    {
        range.events.push(end);
    }
}

/// CVSS 2 uses a different scale, so it is used only if there is no other rating.
fn severity(record: &Value) -> Option<Rating> {
    let parts = || [record].into_iter().chain(within(&record["affected"]));
    let scores = |is_old: bool| {
        let listed = parts().flat_map(|part| within(&part["severity"]));
        listed.filter(move |one| (one["type"] == "CVSS_V2") == is_old).map(|one| &one["score"])
    };
    let own = parts().flat_map(|part| [&part["database_specific"], &part["ecosystem_specific"]]);
    rating::gravest(scores(false).chain(own.flat_map(|own| [&own["severity"], &own["cvss"]])))
        .or_else(|| rating::gravest(scores(true)))
}
