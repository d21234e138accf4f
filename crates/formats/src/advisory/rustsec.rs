//! RustSec advisories: Markdown that opens with TOML in a code fence, or the older bare TOML.

use patchsleuth_domain::{Advisory, Affected, Invalid, Package, RangeKind, Scheme, Version};
use semver::{Op, VersionReq};
use serde_json::Value;

use super::{
    named, reference,
    spans::{self, Safe},
};
use crate::{fields::Fields, rating};

pub(super) fn read(text: &str) -> Result<Advisory, Invalid> {
    let text = text.replace("\r\n", "\n");
    let (front, prose) = match text.trim_start().strip_prefix("```toml") {
        Some(rest) => rest.split_once("\n```").ok_or_else(|| Invalid("its TOML block is never closed".into()))?,
        None => (text.as_str(), ""),
    };
    let record: Value =
        toml::from_str(front).map_err(|error| Invalid(format!("the TOML is not valid: {}", error.message())))?;
    let head = record.at("advisory")?;
    let (summary, details) = match prose.trim().strip_prefix("# ") {
        Some(titled) => titled.split_once('\n').unwrap_or((titled, "")),
        None if prose.trim().is_empty() => (head.text("title")?, head.text("description")?),
        None => ("", prose),
    };

    let mut safe = Vec::new();
    for (path, by_fix) in [("versions.patched", true), ("versions.unaffected", false)] {
        for requirement in record.texts(path)? {
            safe.push(safe_span(&requirement, by_fix)?);
        }
    }
    let mut ranges = spans::complement(safe);
    ranges.iter_mut().for_each(|range| range.kind = RangeKind::Semver);
    let package = head.given("package")?.map(|name| Package { ecosystem: "crates.io".into(), name, purl: None });
    let functions = record.at("affected.functions")?.as_object().into_iter().flat_map(|table| table.keys().cloned());
    let links = head.given("url")?.into_iter().chain(head.texts("references")?);
    let summary = match head.given("informational")? {
        Some(kind) => format!("{} (informational: {kind})", summary.trim()),
        None => summary.trim().into(),
    };
    Ok(Advisory {
        summary,
        details: details.trim().into(),
        published: head.day("date").or_else(|error| unquoted(head, "date").ok_or(error)?.parse().map(Some))?,
        withdrawn: !head.at("withdrawn")?.is_null(),
        rating: rating::gravest([head.at("cvss")?]),
        affected: vec![Affected { package, ranges, functions: functions.collect(), ..Affected::default() }],
        references: links.map(|url| reference("WEB", url)).collect(),
        ..named(head.given("id")?.into_iter().chain(head.texts("aliases")?))
    })
}

/// Reads an unquoted TOML date, which deserialises as a table with one member.
fn unquoted<'a>(head: &'a Value, key: &str) -> Option<&'a str> {
    head[key].as_object()?.values().next()?.as_str()
}

/// The versions that meet a Cargo requirement.
fn safe_span(requirement: &str, by_fix: bool) -> Result<Safe, Invalid> {
    let refuse = || Invalid(format!("{requirement:?} is not a version requirement"));
    let version = |text: String| Version::parse(&text, Scheme::SemVer).ok_or_else(refuse).map(Some);
    let mut safe = Safe { from: None, until: None, by_fix };
    for bound in VersionReq::parse(requirement).map_err(|_| refuse())?.comparators {
        let numbers = [bound.major, bound.minor.unwrap_or(0), bound.patch.unwrap_or(0)];
        let release = numbers.map(|number| number.to_string()).join(".");
        let exact = if bound.pre.is_empty() { release } else { format!("{release}-{}", bound.pre) };
        let last = usize::from(bound.minor.is_some()) + usize::from(bound.patch.is_some());
        let raised = |at: usize| {
            let number =
                |place: usize| if place > at { 0 } else { numbers[place].saturating_add(u64::from(place == at)) };
            format!("{}.{}.{}-0", number(0), number(1), number(2))
        };
        let next = if bound.pre.is_empty() { raised(last) } else { format!("{exact}.0") };
        match bound.op {
            Op::GreaterEq => safe.from = version(exact)?,
            Op::Greater => safe.from = version(next)?,
            Op::Less => safe.until = version(exact)?,
            Op::LessEq => safe.until = version(next)?,
            op => {
                let leading = numbers.iter().position(|number| *number > 0).unwrap_or(last).min(last);
                safe.until = version(match op {
                    Op::Caret => raised(leading),
                    Op::Tilde => raised(last.min(1)),
                    _ => next,
                })?;
                safe.from = version(exact)?;
            }
        }
    }
    Ok(safe)
}
