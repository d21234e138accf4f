//! Tells what kind of file some bytes are, by content alone.

use std::{borrow::Cow, collections::HashMap};

use patchsleuth_domain::Invalid;
use serde_json::{Value, value::RawValue};

use crate::id;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Osv,
    OsvYaml,
    /// The reply of OSV's query API.
    OsvList,
    Cve,
    Nvd,
    GitHub,
    RustSec,
    Csaf,
    /// A JSON array, or one JSON value on each line.
    Records,
    Prose,
    IdList,
    CycloneDx,
    CycloneDxXml,
    Spdx2,
    SpdxTagValue,
    Spdx3,
    Grype,
    Trivy,
    OsvScanner,
    /// Recognised only so that the error can name it.
    Other(&'static str),
}

impl Kind {
    pub fn description(self) -> &'static str {
        match self {
            Self::Osv | Self::OsvYaml => "an OSV advisory",
            Self::OsvList | Self::Records => "a list of JSON records",
            Self::Cve => "a CVE record",
            Self::Nvd => "an NVD record",
            Self::GitHub => "a GitHub advisory",
            Self::RustSec => "a RustSec advisory",
            Self::Csaf => "a CSAF document",
            Self::Prose => "plain text",
            Self::IdList => "a list of advisory ids",
            Self::CycloneDx | Self::CycloneDxXml => "a CycloneDX SBOM",
            Self::Spdx2 | Self::SpdxTagValue | Self::Spdx3 => "an SPDX SBOM",
            Self::Grype => "a grype report",
            Self::Trivy => "a trivy report",
            Self::OsvScanner => "an osv-scanner report",
            Self::Other(description) => description,
        }
    }

    pub fn is_for_scan(self) -> bool {
        use Kind::*;
        matches!(self, IdList | CycloneDx | CycloneDxXml | Spdx2 | SpdxTagValue | Spdx3 | Grype | Trivy | OsvScanner)
    }

    /// Says which format an error arose in.
    pub fn blame(self, error: Invalid) -> Invalid {
        let cause = error.0.lines().next().unwrap_or_default();
        Invalid(format!("it looks like {}, but {}", self.description(), patchsleuth_domain::shorten(cause, 300)))
    }
}

pub(crate) const EMPTY: &str = "it is empty";

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8], limit: usize) -> Result<Cow<'_, str>, Invalid> {
    if bytes.len() > limit {
        return Err(Invalid(format!("it is over the limit of {} MiB", limit >> 20)));
    }
    let binary = |what| Err(Invalid(format!("it looks like {what}, and text is expected")));
    match bytes {
        [b'P', b'K', 3 | 5, ..] => return binary("a zip archive"),
        [0x1f, 0x8b, ..] => return binary("a gzip archive"),
        [b'%', b'P', b'D', b'F', ..] => return binary("a PDF document"),
        _ => {}
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match text.trim() {
        "" => Err(Invalid(EMPTY.into())),
        text if text.contains('\0') => binary("binary data, or UTF-16 without a byte-order mark"),
        _ if !text.contains('\n') && text.contains('\r') => Ok(text.replace('\r', "\n").into()),
        _ => Ok(text),
    }
}

/// A file whose kind is known. JSON is split but not parsed, so that a large SBOM is never in memory as one tree.
pub(crate) struct Document<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The items of [`Kind::Records`].
    pub records: Vec<&'a RawValue>,
    members: HashMap<String, &'a RawValue>,
}

impl<'a> Document<'a> {
    pub fn detect(text: &'a str) -> Result<Self, Invalid> {
        let text = text.trim_start_matches('\u{feff}');
        let mut document = Self { kind: Kind::Records, text, records: Vec::new(), members: HashMap::new() };
        if !starts_like_json(text) {
            if let Some(json) = Some(unwrapped(text)).filter(|inner| starts_like_json(inner))
                && let Ok(document) = Self::detect(json)
                && !matches!(document.kind, Kind::Other(_))
            {
                return Ok(document);
            }
            document.kind = text_kind(text.trim_start());
            return Ok(document);
        }
        let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        let values: Vec<&RawValue> = values.collect::<Result<_, _>>().map_err(bad_json)?;
        match values[..] {
            [only] if only.get().starts_with('{') => {
                document.members = serde_json::from_str(only.get()).map_err(bad_json)?;
                document.kind = json_kind(|key| document.members.contains_key(key));
            }
            [only] => document.records = serde_json::from_str(only.get()).map_err(bad_json)?,
            _ => document.records = values,
        }
        Ok(document)
    }

    pub fn value(&self) -> Result<Value, Invalid> {
        serde_json::from_str(self.text).map_err(bad_json)
    }

    /// One member of the top object, or null.
    pub fn member(&self, key: &str) -> Result<Value, Invalid> {
        self.members.get(key).map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()).map_err(bad_json))
    }

    /// Visits the items of a list in the top object, parsing one at a time.
    pub fn for_each(&self, key: &str, mut visit: impl FnMut(&Value) -> Result<(), Invalid>) -> Result<(), Invalid> {
        let Some(list) = self.members.get(key) else { return Ok(()) };
        let items: Option<Vec<&RawValue>> =
            serde_json::from_str(list.get()).map_err(|_| Invalid(format!("{key:?} should be a list")))?;
        items.into_iter().flatten().try_for_each(|item| visit(&serde_json::from_str(item.get()).map_err(bad_json)?))
    }
}

pub(crate) fn bad_json(error: serde_json::Error) -> Invalid {
    Invalid(if error.is_eof() {
        format!("the JSON is cut off at line {}", error.line())
    } else if error.to_string().starts_with("recursion") {
        "the JSON is nested deeper than the limit of 128 levels".into()
    } else {
        format!("the JSON is not valid: {error}")
    })
}

/// Without the comment lines above it and the code fence around it, which would make JSON pass for prose.
fn unwrapped(text: &str) -> &str {
    let mut text = text.trim();
    while ["//", "#", "```"].iter().any(|mark| text.starts_with(mark)) {
        text = text.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
    }
    text.trim_end_matches('`')
}

/// A subject such as `[oss-security] ...` opens with a bracket too.
fn starts_like_json(text: &str) -> bool {
    let mut marks = text.chars().filter(|mark| !mark.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), _) | (Some('['), None | Some('{' | '[' | '"' | ']')))
}

pub(crate) fn json_kind(has: impl Fn(&str) -> bool) -> Kind {
    let any = |keys: &[&str]| keys.iter().any(|key| has(key));
    match () {
        _ if has("bomFormat") || has("specVersion") && has("components") => Kind::CycloneDx,
        _ if any(&["spdxVersion", "SPDXID"]) => Kind::Spdx2,
        _ if has("@graph") => Kind::Spdx3,
        _ if has("matches") => Kind::Grype,
        _ if has("SchemaVersion") => Kind::Trivy,
        _ if has("results") => Kind::OsvScanner,
        _ if has("statements") => Kind::Other("an OpenVEX document"),
        _ if has("runs") => Kind::Other("a SARIF log"),
        _ if has("artifacts") => Kind::Other("syft's own JSON (ask syft for cyclonedx-json or spdx-json)"),
        _ if has("lockfileVersion") || has("name") && any(&["dependencies", "devDependencies", "require"]) => {
            Kind::Other("a package manifest or lock file (make an SBOM from it)")
        }
        _ if has("$schema") && any(&["properties", "definitions", "$defs"]) => Kind::Other("a JSON schema"),
        _ if any(&["CVE_data_meta", "CVE_Items"]) => Kind::Other("a retired CVE format (use CVE JSON 5 or NVD 2.0)"),
        _ if has("cveMetadata") => Kind::Cve,
        _ if has("document") => Kind::Csaf,
        _ if has("ghsa_id") => Kind::GitHub,
        _ if any(&["vulnerabilities", "cve"]) || has("id") && has("descriptions") => Kind::Nvd,
        _ if has("vulns") => Kind::OsvList,
        _ if has("id") && any(OSV_KEYS) || any(&["affected", "details"]) => Kind::Osv,
        _ if any(&["message", "error"]) => Kind::Other("an API's error reply"),
        _ => Kind::Other("JSON of an unknown kind"),
    }
}

const OSV_KEYS: &[&str] = &["modified", "affected", "details", "summary", "schema_version", "aliases", "references"];

fn text_kind(text: &str) -> Kind {
    let opening: String = text.chars().take(2000).collect::<String>().to_ascii_lowercase();
    let opens = |starts: &[&str]| starts.iter().any(|start| opening.starts_with(start));
    let has_key = |key: &str| text.lines().any(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':')));
    match () {
        _ if opens(&["<!doctype html", "<html"]) => Kind::Other("a web page"),
        _ if opens(&["<?xml", "<!", "<bom"]) && (text.contains("<bom") || text.contains(":bom ")) => Kind::CycloneDxXml,
        _ if opens(&["<?xml"]) => Kind::Other("XML of an unknown kind"),
        _ if opens(&["diff --git "]) => Kind::Other("a patch"),
        _ if opens(&["```toml", "[advisory]", "#"]) && text.lines().any(|line| line.trim() == "[advisory]") => {
            Kind::RustSec
        }
        _ if has_key("SPDXVersion") => Kind::SpdxTagValue,
        _ if has_key("spdxVersion") => Kind::Other("SPDX in YAML (convert it to JSON or tag-value)"),
        _ if has_key("id") && OSV_KEYS.iter().any(|key| has_key(key)) => Kind::OsvYaml,
        _ if entries(text).count() > 1 && entries(text).all(|(_, entry)| id::parse(entry).is_some()) => Kind::IdList,
        _ => Kind::Prose,
    }
}

/// The lines of a list that are neither blank nor comments, with their numbers.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.split('\n')).flat_map(|(number, line)| line.split('\r').map(move |line| (number, line)));
    lines.filter_map(|(number, line)| {
        let entry = line.split(" #").next()?.split("\t#").next()?;
        let entry = entry.trim_matches(|mark: char| mark.is_whitespace() || "\"',;\u{feff}".contains(mark));
        (!entry.is_empty() && !entry.starts_with('#')).then_some((number, entry))
    })
}
