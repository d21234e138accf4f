//! Copies an import from the fix's file to the target's, and finds the files that an import refers to.

use bstr::{BString, ByteSlice};
use patchsleuth_domain::Language;
use patchsleuth_syntax::{Import, Names};

use crate::{FileListing, text};

/// The import as a statement that binds this name and no other, if it can be written so.
pub fn statement_for(name: &str, import: &Import, path: &[u8], lines: &[&[u8]]) -> Option<Vec<u8>> {
    let whole = lines.get(import.lines.clone())?.concat();
    match Language::of(path)? {
        _ if import.binds.len() == 1 => Some(whole),
        _ if whole.contains_str(" as ") => None,
        Language::Python if whole.starts_with(b"from ") => {
            Some(format!("from {} import {name}\n", import.module).into())
        }
        Language::JavaScript | Language::TypeScript | Language::Tsx => {
            let (open, close) = (whole.find_byte(b'{')?, whole.find_byte(b'}')?);
            let is_plain = !whole[..open].contains(&b',') && !whole.get(open..close)?.contains(&b':');
            is_plain.then(|| [&whole[..open], format!("{{ {name} ").as_bytes(), &whole[close..]].concat())
        }
        _ => None,
    }
}

/// Inserts the statement next to the most similar import. `None` if the file has no import with the same indentation.
pub fn insert(path: &[u8], content: &[u8], statement: &[u8]) -> Option<Vec<u8>> {
    let (lines, imports) = (text::lines(content), Names::read(path, content)?.imports);
    let first_line = |import: &Import| lines[import.lines.start];
    let shared = |import: &Import| first_line(import).iter().zip(statement).take_while(|(a, b)| a == b).count();
    let level = imports.iter().filter(|import| text::indent(first_line(import)) == text::indent(statement));
    let most = level.clone().map(shared).max()?;
    let alike: Vec<_> = level.filter(|import| shared(import) == most).collect();
    let above = alike.iter().rfind(|import| first_line(import) < statement);
    let at = above.map_or(alike[0].lines.start, |import| import.lines.end.min(lines.len()));
    let ending: &[u8] = if first_line(alike[0]).ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    let inserted: Vec<u8> = statement.lines().flat_map(|line| [line, ending].concat()).collect();
    Some([lines[..at].concat(), inserted, lines[at..].concat()].concat())
}

/// The files that a module name may refer to, under any source root.
pub fn files_of<'t>(module: &str, tree: &'t FileListing) -> Vec<&'t BString> {
    let is_path = module.contains('/');
    let module = module.trim_start_matches(['.', '/']);
    let wanted = if is_path { module.trim_end_matches(".js").to_owned() } else { module.replace(['.', '\\'], "/") };
    let stands_for = |path: &&BString| {
        let stem = path.rsplit_once_str(".").map_or(&path[..], |(stem, _)| stem);
        let stem = stem.strip_suffix(b"/__init__").or_else(|| stem.strip_suffix(b"/index")).unwrap_or(stem);
        stem.strip_suffix(wanted.as_bytes()).is_some_and(|root| root.is_empty() || root.ends_with(b"/"))
    };
    tree.keys().filter(|_| !wanted.is_empty()).filter(stands_for).filter(|path| Language::of(path).is_some()).collect()
}
