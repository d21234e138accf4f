//! The names that a file imports, defines and uses. Scopes are not told apart.

use std::ops::Range;

use bstr::ByteSlice;
use patchsleuth_domain::Language;
use tree_sitter::Node;

use crate::grammar::{language_of, parse};

const MAX_DEPTH: usize = 200;

#[derive(Debug, Default)]
pub struct Names {
    /// In source order, without the names inside imports.
    pub names: Vec<Name>,
    pub imports: Vec<Import>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Name {
    pub text: String,
    /// Counted from 0.
    pub line: usize,
    pub role: NameRole,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameRole {
    /// It is defined here, where other files may see it.
    Defined,
    /// It is defined here as a parameter or a local variable.
    Local,
    Used,
    /// It is looked up in something else, as the `b` of `a.b` is.
    Member,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// Counted from 0.
    pub lines: Range<usize>,
    /// The module as it is written: `a.b`, `./a` or `a/b`. Empty in Rust.
    pub module: String,
    /// The names that it brings into the file.
    pub binds: Vec<String>,
}

impl Names {
    /// `None` if the language has no grammar or the file is too large.
    pub fn read(path: &[u8], text: &[u8]) -> Option<Self> {
        let language = language_of(path, text)?;
        let tree = parse(language, text)?;
        let (mut found, mut cursor) = (Self::default(), tree.walk());
        // For each ancestor of the cursor, its kind and its field name in its own parent.
        let mut around: Vec<(&str, &str)> = Vec::new();
        loop {
            let (node, field) = (cursor.node(), cursor.field_name().unwrap_or_default());
            let import = import(node, language, text);
            if is_name(node) {
                let (text, line) = (spelling(node, text), node.start_position().row);
                found.names.push(Name { text, line, role: role(node.kind(), field, &around, language) });
            }
            let enters = import.is_none() && around.len() < MAX_DEPTH;
            found.imports.extend(import);
            if enters && cursor.goto_first_child() {
                around.push((node.kind(), field));
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(found);
                }
                around.pop();
            }
        }
    }

    /// How the file defines the name, if it does.
    pub fn binding(&self, name: &str) -> Option<NameRole> {
        let has = |role: &NameRole| self.names.iter().any(|other| other.text == name && other.role == *role);
        [NameRole::Defined, NameRole::Local].into_iter().find(has)
    }

    pub fn import_of(&self, name: &str) -> Option<&Import> {
        self.imports.iter().find(|import| import.binds.iter().any(|bound| bound == name))
    }
}

fn is_name(node: Node) -> bool {
    let kind = node.kind();
    node.child_count() == 0 && node.is_named() && (kind.contains("identifier") || matches!(kind, "constant" | "name"))
}

fn spelling(node: Node, text: &[u8]) -> String {
    text[node.byte_range()].to_str_lossy().into_owned()
}

fn role(kind: &str, field: &str, around: &[(&str, &str)], language: Language) -> NameRole {
    let ((parent, parent_field), outer) = around.split_last().map_or((("", ""), around), |(last, rest)| (*last, rest));
    let grandparent = outer.last().map_or("", |node| node.0);
    let declares = ["definition", "declaration", "declarator", "_item", "_spec", "_def", "parameter", "_constant"];
    let is_declared = field == "name"
        && (declares.iter().any(|ending| parent.ends_with(ending))
            || matches!(parent, "enumerator" | "method" | "singleton_method" | "class" | "module" | "const_element")
            || matches!(parent, "enhanced_for_statement" | "named_expression" | "resource" | "function_expression"));
    let assigns = |kind: &str| {
        kind.starts_with("for_") || matches!(kind, "assignment" | "short_var_declaration" | "range_clause")
    };
    let is_assigned = field == "left" && assigns(parent)
        || parent == "expression_list" && parent_field == "left" && assigns(grandparent);
    let is_bound = is_declared
        || is_assigned
        || matches!(field, "declarator" | "parameter" | "parameters" | "pattern")
        || field != "type" && (parent.ends_with("parameters") || parent == "typed_parameter")
        || field != "right" && (parent.ends_with("pattern") || matches!(parent, "pattern_list" | "as_pattern_target"));
    let is_inside = |&(kind, _): &(&str, &str)| match kind {
        "block" => language != Language::Python,
        "compound_statement" | "statement_block" | "constructor_body" => true,
        _ => kind.contains("parameter"),
    };
    let in_python_function = || language == Language::Python && outer.iter().any(|it| it.0 == "function_definition");
    match field {
        "attribute" if parent_field == "left" && grandparent == "assignment" => NameRole::Defined,
        _ if is_bound && (around.iter().any(is_inside) || in_python_function()) => NameRole::Local,
        _ if is_bound => NameRole::Defined,
        "attribute" | "property" | "field" | "method" | "name" | "key" => NameRole::Member,
        _ if matches!(kind, "property_identifier" | "field_identifier") => NameRole::Member,
        _ => NameRole::Used,
    }
}

fn import(node: Node, language: Language, text: &[u8]) -> Option<Import> {
    use Language::*;
    let field = |node: Node, name| node.child_by_field_name(name).map(|child| spelling(child, text));
    let unquoted = |literal: String| literal.trim_matches(['"', '\'', '`']).to_owned();
    let last = |path: &str| path.rsplit(['.', '/', '\\']).next().unwrap_or_default().to_owned();
    let (module, binds) = match (language, node.kind()) {
        (Python, "import_statement" | "import_from_statement") => {
            let listed: Vec<_> = node.children_by_field_name("name", &mut node.walk()).collect();
            let whole = |name: Node| field(name, "name").unwrap_or_else(|| spelling(name, text));
            let bound = |&name: &Node| field(name, "alias").or_else(|| whole(name).split('.').next().map(Into::into));
            let module = field(node, "module_name").or_else(|| listed.first().copied().map(whole))?;
            (module, listed.iter().filter_map(bound).collect())
        }
        (Java, "import_declaration") | (Php, "namespace_use_declaration") => {
            let module = spelling(node, text).trim_end_matches(';').split_whitespace().last()?.to_owned();
            (module.clone(), vec![last(&module)])
        }
        (Go, "import_spec") => {
            let module = unquoted(field(node, "path")?);
            (module.clone(), vec![field(node, "name").unwrap_or_else(|| last(&module))])
        }
        (JavaScript | TypeScript | Tsx, "import_statement") => (unquoted(field(node, "source")?), names_in(node, text)),
        (JavaScript | TypeScript | Tsx, "lexical_declaration" | "variable_declaration") => {
            let declarator = node.named_child(0).filter(|_| node.named_child_count() == 1)?;
            let call = &text[declarator.child_by_field_name("value")?.byte_range()];
            let module = call.strip_prefix(b"require(")?.split_str(")").next()?.to_str_lossy().into_owned();
            (unquoted(module), names_in(declarator.child_by_field_name("name")?, text))
        }
        (Rust, "use_declaration") => (String::new(), names_in(node, text)),
        _ => return None,
    };
    Some(Import { lines: node.start_position().row..node.end_position().row + 1, module, binds })
}

/// The names that an import lists, without the paths that lead to them.
fn names_in(node: Node, text: &[u8]) -> Vec<String> {
    let (mut names, mut waiting) = (Vec::new(), vec![node]);
    while let Some(node) = waiting.pop() {
        names.extend(is_name(node).then(|| spelling(node, text)));
        let path = node.child_by_field_name("path");
        waiting.extend(node.named_children(&mut node.walk()).filter(|child| Some(*child) != path));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_tells_definitions_from_uses() {
        for (path, text, expected) in [
            (
                "a.py",
                "from m.n import o, p as q\nA = 1\ndef f(b):\n c = g(b.d, e=A)\n",
                "m.n:o,q +A +f -b -c g b .d .e A",
            ),
            (
                "A.java",
                "import m.O;\nclass A { int b; void f(O c) { int d = c.e(b); } }",
                "m.O:O +A +b +f O -c -d c .e b",
            ),
            ("a.js", "const o = require('./m');\nfunction f(b) { const c = o.d(b); }", "./m:o +f -b -c o .d b"),
            ("a.go", "package a\nimport \"m/o\"\nfunc f(b T) { c := o.D(b) }", "m/o:o a +f -b T -c o .D b"),
            ("a.c", "#define A 1\nint f(int b) { int c = g(b->d, A); }", "+A +f -b -c g b .d A"),
        ] {
            let Names { names, imports } = Names::read(path.as_bytes(), text.as_bytes()).unwrap();
            let imports = imports.iter().map(|import| format!("{}:{}", import.module, import.binds.join(",")));
            let names = names.iter().map(|name| ["+", "-", "", "."][name.role as usize].to_owned() + &name.text);
            assert_eq!(imports.chain(names).collect::<Vec<_>>().join(" "), expected);
        }
    }
}
