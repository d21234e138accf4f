//! Reads CycloneDX in XML. Each component and vulnerability is converted to JSON and passed to the JSON reader.
//!
//! Only XML's own five entities are expanded, and no DTD is read.

use patchsleuth_domain::Invalid;
use quick_xml::{
    Reader,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};
use serde_json::{Map, Value};

use super::{Inventory, cyclonedx::Bom};

const MAX_DEPTH: usize = 128;
/// The most children of one element inside a component or vulnerability.
const MAX_CHILDREN: usize = 100_000;
/// Elements whose children are the items of a JSON list.
const LISTS: &[&str] = &[
    "components",
    "externalReferences",
    "references",
    "advisories",
    "cwes",
    "affects",
    "ratings",
    "versions",
    "properties",
];

struct Element {
    name: String,
    members: Map<String, Value>,
    items: Vec<Value>,
    text: String,
    /// How many components had been read when this element started.
    place: usize,
}

pub(crate) fn read(text: &str) -> Result<Inventory, Invalid> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut bom = Bom::default();
    let mut open: Vec<Element> = Vec::new();
    loop {
        let piece = match reader.read_event().map_err(bad_xml)? {
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(Invalid(format!("the XML is nested deeper than the limit of {MAX_DEPTH} levels")));
            }
            Event::Start(start) => {
                open.push(Element::opened(&start, bom.count())?);
                continue;
            }
            Event::End(_) => match open.pop() {
                Some(root) if open.is_empty() && root.name == "bom" => {
                    let attribute = |name| root.members.get(name).and_then(Value::as_str);
                    bom.identify(attribute("serialNumber"), attribute("version").and_then(|text| text.parse().ok()));
                    return Ok(bom.finish());
                }
                Some(element) if !open.is_empty() => {
                    close(element, &mut open, &mut bom)?;
                    continue;
                }
                _ => return Err(Invalid("its root element is not <bom>".into())),
            },
            Event::Text(piece) => piece.decode().map_err(bad_xml)?,
            Event::CData(piece) => piece.decode().map_err(bad_xml)?,
            Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(bad_xml)? {
                Some(character) => character.to_string().into(),
                None => {
                    let name = entity.decode().map_err(bad_xml)?;
                    resolve_xml_entity(&name).ok_or_else(|| bad_xml(format!("&{name}; is not expanded")))?.into()
                }
            },
            Event::Eof => return Err(Invalid("the XML is cut off".into())),
            _ => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text.push_str(&piece);
        }
    }
}

fn close(element: Element, open: &mut [Element], bom: &mut Bom) -> Result<(), Invalid> {
    let value = match element {
        Element { ref name, items, .. } if LISTS.contains(&name.as_str()) => Value::Array(items),
        Element { ref name, mut members, text, .. } if name == "property" => {
            members.insert("value".into(), text.into());
            Value::Object(members)
        }
        Element { members, text, .. } if members.is_empty() || !text.trim().is_empty() => Value::String(text),
        Element { members, .. } => Value::Object(members),
    };
    let value = if value.as_str().is_some_and(|text| text.trim().is_empty()) { Value::Null } else { value };
    match (open, element.name.as_str()) {
        // A component under any other element, such as a pedigree, is not shipped.
        ([_, above @ .., parent], "component") if above.iter().chain([&*parent]).all(holds_components) => {
            bom.insert_component(element.place, &value, parent.name == "metadata")?;
        }
        ([_, parent], "vulnerability") if parent.name == "vulnerabilities" => bom.add_vulnerability(&value)?,
        // Nothing else below the root is read, so it is not kept.
        ([] | [_] | [_, _], _) => {}
        ([.., parent], _) if parent.items.len() + parent.members.len() == MAX_CHILDREN => {
            return Err(Invalid(format!("an element has more than the limit of {MAX_CHILDREN} children")));
        }
        ([.., parent], _) if LISTS.contains(&parent.name.as_str()) => parent.items.push(value),
        ([.., parent], name) => _ = parent.members.insert(name.into(), value),
    }
    Ok(())
}

fn holds_components(element: &Element) -> bool {
    ["components", "component", "metadata"].contains(&element.name.as_str())
}

impl Element {
    fn opened(start: &BytesStart, place: usize) -> Result<Self, Invalid> {
        let mut members = Map::new();
        // The check for repeated attributes compares each with every other.
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute.map_err(bad_xml)?;
            let name = String::from_utf8_lossy(attribute.key.as_ref());
            let is_property_name = name == "name" && start.local_name().as_ref() == b"property";
            if is_property_name || ["bom-ref", "type", "serialNumber", "version"].contains(&&*name) {
                let value = String::from_utf8_lossy(&attribute.value);
                members.insert(name.into(), quick_xml::escape::unescape(&value).map_err(bad_xml)?.into());
            }
        }
        let name = String::from_utf8_lossy(start.local_name().as_ref()).into();
        Ok(Self { name, members, items: Vec::new(), text: String::new(), place })
    }
}

fn bad_xml(error: impl std::fmt::Display) -> Invalid {
    Invalid(format!("the XML is not valid: {error}"))
}
