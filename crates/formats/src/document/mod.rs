//! Detects a file's kind from its content alone, and removes any envelopes around it.

mod envelope;
mod json_error;
mod kind;
mod object;
mod tree;
mod yaml;

use std::borrow::Cow;

use patchsleuth_domain::{Invalid, decode_text};
use quick_xml::events::Event;
use serde_json::{Value, value::RawValue};

pub(crate) use self::{
    json_error::bad_json,
    kind::{Kind, json_kind},
    object::{Object, parse},
    tree::{TOO_LARGE, is_too_large, tree},
};
use crate::id;

pub(crate) const EMPTY: &str = "it is empty";
/// The most nested envelopes. A sigstore bundle has three: itself, a DSSE envelope and an in-toto statement.
const MAX_WRAPPINGS: usize = 8;

/// Decodes a file as text. A file that is too large, empty or binary is an error.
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
    let text = decode_text(bytes);
    match text.trim() {
        "" => Err(Invalid(EMPTY.into())),
        text if text.contains('\0') => binary("binary data, or UTF-16 without a byte-order mark"),
        _ if !text.contains('\n') && text.contains('\r') => Ok(text.replace('\r', "\n").into()),
        _ => Ok(text),
    }
}

/// A file whose kind is known. JSON is split but not parsed, so that a large file is never in memory as one tree.
pub(crate) struct Document<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The items of [`Kind::Records`].
    pub records: Vec<&'a RawValue>,
    /// The top-level members. Empty unless the file is one JSON object.
    pub top: Object<'a>,
}

/// Calls `read` with the document inside any envelopes. YAML is converted to JSON first.
pub(crate) fn open<T>(text: &str, read: impl FnOnce(&Document) -> Result<T, Invalid>) -> Result<T, Invalid> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_WRAPPINGS {
        let document = Document::detect(&text)?;
        let inner = match document.kind {
            Kind::Envelope => Some(envelope::content(&document.top).map_err(|error| document.kind.blame(error))?),
            Kind::Prose => yaml::as_json(document.text)?,
            _ => None,
        };
        match inner {
            Some(inner) => text = inner.into(),
            None => return read(&document),
        }
    }
    Err(Invalid(format!("it is wrapped more than the limit of {MAX_WRAPPINGS} times")))
}

impl<'a> Document<'a> {
    fn detect(text: &'a str) -> Result<Self, Invalid> {
        let pasted = unwrapped(text);
        match Self::json(text) {
            Err(error) if starts_like_json(text) => Err(error),
            Ok(document) => Ok(document),
            Err(_) => match Self::json(pasted) {
                Ok(document) if !matches!(document.kind, Kind::Other(_)) => Ok(document),
                _ => Ok(Self { kind: text_kind(text.trim_start()), text, records: Vec::new(), top: Object::default() }),
            },
        }
    }

    fn json(text: &'a str) -> Result<Self, Invalid> {
        let mut document = Self { kind: Kind::Records, text, records: Vec::new(), top: Object::default() };
        let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        let values: Vec<&RawValue> = values.collect::<Result<_, _>>().map_err(bad_json)?;
        match values[..] {
            [only] if only.get().starts_with('{') => {
                document.top = Object::parse(only)?;
                document.kind = json_kind(|key| document.top.has(key));
            }
            [only] if only.get().starts_with('[') => document.records = parse(only)?,
            [first, ..] if first.get().starts_with(['{', '[']) => document.records = values,
            _ => return Err(Invalid("it is neither a JSON object nor a list".into())),
        }
        Ok(document)
    }

    pub fn value(&self) -> Result<Value, Invalid> {
        serde_json::from_str(self.text).map_err(bad_json)
    }
}

/// Strips leading comment lines and a surrounding code fence, which would make JSON look like prose.
fn unwrapped(text: &str) -> &str {
    let mut text = text.trim();
    while ["//", "#", "```"].iter().any(|mark| text.starts_with(mark)) {
        text = text.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
    }
    text.trim_end_matches('`')
}

/// Whether the text was meant as JSON. Broken JSON must be an error, but prose may also start with a bracket, as in
/// `[oss-security]` or Jira's `{code}`.
fn starts_like_json(text: &str) -> bool {
    let is_markup =
        |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == ':').starts_with('}');
    let text = text.trim_start();
    match text.strip_prefix('[') {
        Some(rest) => rest.trim().is_empty() || rest.trim_start().starts_with(['{', '[', '"']),
        None => text.strip_prefix('{').is_some_and(|rest| !is_markup(rest)),
    }
}

fn text_kind(text: &str) -> Kind {
    let opens = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let is_listed = |entry: &str| id::parse(entry).is_some() || entry.starts_with("pkg:") && !entry.contains(' ');
    match xml_root(text).as_deref() {
        Some("bom") => Kind::CycloneDxXml,
        Some("html") => Kind::Other("a web page"),
        _ if opens(&["<?xml"]) => Kind::Other("XML of an unknown kind"),
        _ if opens(&["diff --git "]) => Kind::Other("a patch"),
        _ if opens(&["```toml", "[advisory]", "#"]) && text.lines().any(|line| line.trim() == "[advisory]") => {
            Kind::RustSec
        }
        _ if text.lines().any(|line| line.starts_with("SPDXVersion:")) => Kind::SpdxTagValue,
        _ if entries(text).nth(1).is_some() && entries(text).all(|(_, entry)| is_listed(entry)) => Kind::List,
        _ => Kind::Prose,
    }
}

/// The name of the root element in lower case, if the text opens as XML.
fn xml_root(text: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_str(Some(text).filter(|text| text.starts_with('<'))?);
    loop {
        match reader.read_event().ok()? {
            Event::DocType(name) if name.to_ascii_lowercase().starts_with(b"html") => return Some("html".into()),
            Event::Start(root) | Event::Empty(root) => {
                return Some(String::from_utf8_lossy(root.local_name().as_ref()).to_lowercase());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Returns a list's entries with their line numbers, skipping blank lines and comments, and stripping bullets.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.split('\n')).flat_map(|(number, line)| line.split('\r').map(move |line| (number, line)));
    lines.filter_map(|(number, line)| {
        let entry = line.split(" #").next()?.split("\t#").next()?.trim_start();
        let entry = entry.strip_prefix("- ").or(entry.strip_prefix("* ")).unwrap_or(entry);
        let entry = entry.trim_matches(|mark: char| mark.is_whitespace() || "\"',;".contains(mark));
        (!matches!(entry, "" | "---") && !entry.starts_with('#')).then_some((number, entry))
    })
}
