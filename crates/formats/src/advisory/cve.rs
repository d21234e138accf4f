//! CVE JSON 5 records.

use patchsleuth_domain::{Advisory, Affected, Event, EventKind, Invalid, Package, Range, RangeKind, Scheme, Version};
use serde_json::Value;

use super::{
    cwes, english, named, nvd, reference,
    spans::{self, Safe},
    tagged_references,
};
use crate::{
    fields::{Fields, within},
    purl::{Ecosystem, Purl},
    rating,
};

pub(super) fn read(record: &Value) -> Result<Advisory, Invalid> {
    let cna = record.at("containers.cna")?;
    let withdrawn = record.text("cveMetadata.state")?.eq_ignore_ascii_case("REJECTED");
    let ghsa = cna.given("source.advisory").unwrap_or_default().filter(|id| id.starts_with("GHSA-"));
    let mut advisory = Advisory {
        summary: cna.text("title")?.into(),
        details: english(cna.list(if withdrawn { "rejectedReasons" } else { "descriptions" })?)?,
        published: record.day("cveMetadata.datePublished")?,
        reserved: record.day("cveMetadata.dateReserved")?,
        withdrawn,
        ..named(record.given("cveMetadata.cveId")?.into_iter().chain(ghsa))
    };
    for container in [cna].into_iter().chain(record.list("containers.adp")?) {
        advisory.references.extend(tagged_references(container.list("references")?)?);
        let metrics = within(container.at("metrics")?).flat_map(within);
        let ratings = metrics.flat_map(|metric| ["baseScore", "baseSeverity", "vectorString"].map(|key| &metric[key]));
        advisory.rating = advisory.rating.or_else(|| rating::gravest(ratings));
        for problem in container.list("problemTypes")? {
            advisory.cwes.extend(cwes(problem.each("descriptions", "cweId")?));
        }
        // Versions from other publishers (ADPs) are used only if the CNA gave none.
        if advisory.affected.iter().all(|entry| entry.ranges.is_empty() && entry.versions.is_empty()) {
            for product in container.list("affected")? {
                advisory.affected.push(affected(product)?);
                advisory.references.extend(product.given("repo")?.map(|repo| reference("PACKAGE", repo)));
            }
            let mut restated = nvd::configurations(container.list("cpeApplicability")?)?;
            end_at_stated_fixes(&mut restated, &advisory);
            advisory.affected.extend(restated);
        }
    }
    advisory.affected.retain(|entry| *entry != Affected::default());
    Ok(advisory)
}

/// Adds the stated fixed versions to the CPE ranges that contain them. CPE ranges cannot exclude a backport, so the
/// Linux kernel's extend past its fixed releases. With several products the fixes cannot be attributed, and nothing
/// changes.
fn end_at_stated_fixes(restated: &mut [Affected], stated: &Advisory) {
    let mut names = stated.packages().map(|package| &package.name);
    let [only] = restated else { return };
    if !names.next().is_some_and(|first| names.all(|name| name == first)) {
        return;
    }
    // The limit is far more than any product has release branches.
    let fixes: Vec<&str> = stated.versions(EventKind::Fixed).into_iter().take(100).collect();
    for range in &mut only.ranges {
        let span = Affected { ranges: vec![range.clone()], ..Affected::default() };
        let inside = fixes.iter().filter(|fix| span.includes(fix) == Some(true));
        range.events.extend(inside.map(|fix| Event { kind: EventKind::Fixed, value: (*fix).into() }));
    }
}

fn package(product: &Value) -> Result<Option<Package>, Invalid> {
    if let Ok(purl) = Purl::parse(product.text("packageURL")?) {
        return Ok(Some(purl.package()));
    }
    let registry = product.text("collectionURL")?.split('/').nth(2).and_then(Ecosystem::named);
    let (ecosystem, name) = match product.given("packageName")? {
        Some(name) => (registry.map_or("", |known| known.osv), Some(name)),
        None => ("", product.given("product")?),
    };
    let name = name.filter(|name| !name.eq_ignore_ascii_case("n/a"));
    Ok(name.map(|name| Package { ecosystem: ecosystem.into(), name, purl: None }))
}

fn affected(product: &Value) -> Result<Affected, Invalid> {
    let functions = product.each("programRoutines", "name")?;
    let mut affected = Affected { package: package(product)?, functions, ..Affected::default() };
    let mut safe = Vec::new();
    for entry in product.list("versions")? {
        let (start, below, through) = (entry.text("version")?, entry.text("lessThan")?, entry.text("lessThanOrEqual")?);
        let is_affected = entry.text("status")?.eq_ignore_ascii_case("affected");
        let git = entry.text("versionType")? == "git" && [start, below, through].into_iter().any(is_hash);
        if !is_affected && entry.list("changes")?.is_empty() {
            if entry.text("status")?.eq_ignore_ascii_case("unaffected") && !git {
                safe.extend(safe_span(start, below, through));
            }
        } else if git {
            let range = span(entry, is_affected, is_hash)?;
            affected.ranges.push(Range { kind: RangeKind::Git, repo: product.given("repo")?, ..range });
        } else if below.is_empty() && through.is_empty() && entry.list("changes")?.is_empty() {
            spans::add_described(&mut affected, start);
        } else {
            affected.ranges.push(span(entry, is_affected, |text| !text.ends_with('*') && text != "unspecified")?);
        }
    }
    if product.text("defaultStatus")?.eq_ignore_ascii_case("affected") && !safe.is_empty() {
        affected.ranges.extend(spans::complement(safe));
    }
    Ok(affected)
}

fn is_hash(text: &str) -> bool {
    text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Converts one version entry, with its `changes`, to a range. An end such as `log4j-core*` leaves the range open.
fn span(entry: &Value, starts_affected: bool, is_bound: fn(&str) -> bool) -> Result<Range, Invalid> {
    let (start, below, through) = (entry.text("version")?, entry.text("lessThan")?, entry.text("lessThanOrEqual")?);
    let mut events = Vec::new();
    if starts_affected {
        // Many CNAs repeat the end as the start, to mean "everything before it".
        let real = (spans::is_version(start) || is_hash(start)) && start != below;
        events.push((EventKind::Introduced, if real { start.to_owned() } else { "0".into() }));
    }
    for change in entry.list("changes")? {
        let affected = change.text("status")?.eq_ignore_ascii_case("affected");
        events.push((if affected { EventKind::Introduced } else { EventKind::Fixed }, change.text("at")?.into()));
    }
    for (kind, end) in [(EventKind::Fixed, below), (EventKind::LastAffected, through)] {
        match after_wildcard(end) {
            Some(limit) => events.push((EventKind::Limit, limit.to_string())),
            None if !end.is_empty() && is_bound(end) => events.push((kind, end.into())),
            None => {}
        }
    }
    Ok(spans::range(events))
}

fn safe_span(start: &str, below: &str, through: &str) -> Option<Safe> {
    let parse = |text| Version::parse(text, Scheme::Generic);
    let from = Some(parse(start)?).filter(|_| start != "0");
    let until = match (below, through) {
        ("*", _) | (_, "*") => None,
        ("", "") => Some(successor(start)?),
        ("", end) => Some(after_wildcard(end).or_else(|| successor(end))?),
        (end, _) => Some(after_wildcard(end).or_else(|| parse(end))?),
    };
    Some(Safe { from, until, by_fix: true })
}

/// Returns the first version after a wildcard: `5.16` for `5.15.*`.
fn after_wildcard(text: &str) -> Option<Version> {
    successor(text.strip_suffix(".*")?)
}

fn successor(text: &str) -> Option<Version> {
    let version = Version::parse(text, Scheme::Generic)?;
    let (last, head) = version.numbers().split_last()?;
    let numbers: Vec<String> = head.iter().chain([&last.checked_add(1)?]).map(u64::to_string).collect();
    Version::parse(&numbers.join("."), Scheme::Generic)
}
