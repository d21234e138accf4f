//! Reads the version that a tree's manifest declares, to detect a tag that was put on the wrong release branch.

use bstr::ByteSlice;
use patchsleuth_domain::{Doubt, Version, tag};
use quick_xml::{Reader, events::Event};

use crate::{context::FixContext, trees::CommitTree};

#[derive(Default)]
struct Manifest {
    name: Option<String>,
    version: Option<String>,
}

type Parser = fn(&str) -> Option<Manifest>;
const MANIFESTS: [(&str, Parser); 5] =
    [("package.json", json), ("composer.json", json), ("Cargo.toml", toml), ("pyproject.toml", toml), ("pom.xml", pom)];

/// Returns a doubt if a manifest declares a version from another release branch than that of `version`.
///
/// Manifests are read from the fixed file's folder up to the root. One with the package's name decides. Any other may
/// be stale or belong to another package, so it counts only if it is at the root or unnamed, and its version is higher.
pub fn other_line(context: &FixContext, tree: &CommitTree, fixed_file: &[u8], version: &Version) -> Option<Doubt> {
    let folders = fixed_file.rfind_iter("/").map(|end| &fixed_file[..=end]).chain([&b""[..]]);
    let packages: Vec<String> = context.advisory.packages().map(|package| tag::family(&package.name)).collect();
    let mut found = Vec::new();
    for (folder, (file, parse)) in folders.flat_map(|folder| MANIFESTS.map(|manifest| (folder, manifest))) {
        let path = [folder, file.as_bytes()].concat();
        let Some(manifest) = tree.text(&path).and_then(|text| parse(&text.to_str_lossy())) else { continue };
        let own = manifest.version.and_then(|text| context.claims.releases.version(&text));
        let Some(own) = own.filter(|own| own.line() != (0, 0)) else { continue };
        let name = manifest.name.as_deref().map(tag::family);
        let is_named = name.as_ref().is_some_and(|name| {
            packages.iter().any(|package| package == name || file == "pom.xml" && package.ends_with(name))
        });
        let may_be_own = name.is_none() || folder.is_empty() && packages.is_empty();
        found.extend((is_named || may_be_own && own.line() > version.line()).then_some((is_named, path, own)));
    }
    let (_, path, own) =
        found.into_iter().min_by_key(|found| !found.0).filter(|found| found.2.line() != version.line())?;
    let message = format!("{} there says {own}, so the tag may not be release {version}", path.as_bstr());
    Some(Doubt::new("tag_on_other_line", message))
}

fn json(text: &str) -> Option<Manifest> {
    let root: serde_json::Value = serde_json::from_str(text).ok()?;
    let field = |name| Some(root.get(name)?.as_str()?.to_owned());
    Some(Manifest { name: field("name"), version: field("version") })
}

fn toml(text: &str) -> Option<Manifest> {
    let root = toml::Value::Table(text.parse().ok()?);
    let own = root.get("package").or(root.get("project")).or_else(|| root.get("tool")?.get("poetry")).unwrap_or(&root);
    let field = |name| Some(own.get(name)?.as_str()?.to_owned());
    Some(Manifest { name: field("name"), version: field("version") })
}

fn pom(text: &str) -> Option<Manifest> {
    let (mut reader, mut manifest) = (Reader::from_str(text), Manifest::default());
    let mut in_project = false;
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) if std::mem::replace(&mut in_project, true) => {
                let content = reader.read_text(element.name()).ok()?.trim().to_owned();
                match element.name().as_ref() {
                    b"artifactId" => manifest.name = Some(content),
                    b"version" => manifest.version = Some(content),
                    _ => {}
                }
            }
            Event::Eof => return Some(manifest),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_manifest_gives_its_own_version() {
        let xml =
            "<project><parent><version>7</version></parent><artifactId>a</artifactId><version>1.2</version></project>";
        for (parse, text) in [
            (json as Parser, r#"{"name": "a", "version": "1.2", "dependencies": {"version": "7"}}"#),
            (toml, "[package]\nname = 'a'\nversion = '1.2'\n[dependencies.b]\nversion = '7'"),
            (toml, "[tool.poetry]\nname = 'a'\nversion = '1.2'"),
            (pom, xml),
        ] {
            let Manifest { name, version } = parse(text).unwrap();
            assert_eq!((name.as_deref(), version.as_deref()), (Some("a"), Some("1.2")));
            for end in 0..text.len() {
                assert!(parse(&text[..end]).and_then(|cut| cut.version).is_none_or(|own| own == "1.2"));
            }
        }
    }
}
