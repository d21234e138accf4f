//! Which nodes of a syntax tree define a function or a type, and what each is called.

use bstr::ByteSlice;
use patchsleuth_domain::{Language, shorten};
use tree_sitter::Node;

const MAX_NAME: usize = 160;

pub enum Definition {
    Function(String),
    /// A class, module or `impl` block, which qualifies the functions in it.
    Scope(String),
}

pub fn definition(node: Node, language: Language, text: &[u8]) -> Option<Definition> {
    let field = |name| node.child_by_field_name(name);
    let name = match node.kind() {
        "function_definition" if matches!(language, Language::C | Language::Cpp) => declared(node, text)?,
        "method_declaration" if language == Language::Go => {
            let receiver = field("receiver")?.named_child(0)?.child_by_field_name("type")?;
            format!("{}.{}", bare_type(receiver, text), spelling(field("name")?, text))
        }
        "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_item"
        | "macro_definition"
        | "preproc_function_def"
        | "method"
        | "singleton_method"
        | "method_definition"
        | "method_declaration"
        | "constructor_declaration" => spelling(field("name")?, text),
        "function_expression" | "generator_function" | "arrow_function" => {
            bound_to(node, text).or_else(|| Some(spelling(field("name")?, text)))?
        }
        "impl_item" => return Some(Definition::Scope(bare_type(field("type")?, text))),
        "class"
        | "module"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "trait_declaration"
        | "trait_item"
        | "mod_item"
        | "class_specifier"
        | "struct_specifier" => {
            return Some(Definition::Scope(spelling(field("name")?, text)));
        }
        _ => return None,
    };
    (!name.is_empty()).then_some(Definition::Function(name))
}

/// The separator between a type and its function in a qualified name.
pub fn separator(language: Language) -> &'static str {
    match language {
        Language::Cpp | Language::Rust | Language::Php => "::",
        _ => ".",
    }
}

/// The name in a C declarator, under its pointers, parentheses and parameters.
fn declared(definition: Node, text: &[u8]) -> Option<String> {
    let mut node = definition.child_by_field_name("declarator")?;
    // A macro that defines a function, as in `PHP_FUNCTION(strlen) {`, parses as a type and a name in parentheses.
    let mut callable = node.kind() == "parenthesized_declarator";
    while node.kind().ends_with("declarator") {
        callable |= node.kind() == "function_declarator";
        node = node.child_by_field_name("declarator").or_else(|| node.named_child(0))?;
    }
    let name = spelling(node, text);
    // Code under `#if` can make a statement look like a definition.
    (callable && !matches!(name.as_str(), "if" | "for" | "while" | "switch")).then_some(name)
}

/// The variable, property or field that a function expression is assigned to.
fn bound_to(function: Node, text: &[u8]) -> Option<String> {
    let parent = function.parent()?;
    let field = match parent.kind() {
        "variable_declarator" | "public_field_definition" => "name",
        "assignment_expression" => "left",
        "pair" => "key",
        "field_definition" => "property",
        _ => return None,
    };
    let name = spelling(parent.child_by_field_name(field)?, text).replace(".prototype.", ".");
    let owners = ["module.exports.", "exports.", "this."];
    let name = owners.iter().find_map(|owner| name.strip_prefix(owner)).unwrap_or(&name);
    Some(name.trim_matches(['"', '\'']).to_owned())
}

/// A type without its pointer and its parameters.
fn bare_type(node: Node, text: &[u8]) -> String {
    let whole = spelling(node, text);
    let plain = whole.split(['<', '[']).next().filter(|plain| !plain.is_empty()).unwrap_or(&whole);
    plain.rsplit([' ', '*', '&']).next().unwrap_or(plain).to_owned()
}

fn spelling(node: Node, text: &[u8]) -> String {
    let bytes = text.get(node.byte_range()).unwrap_or_default();
    let start = bytes[..bytes.len().min(4 * MAX_NAME)].to_str_lossy();
    shorten(&start.split_whitespace().collect::<Vec<_>>().join(" "), MAX_NAME)
}
