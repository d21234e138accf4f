//! Classifies the node kinds of all the grammars for the statement reader.

use bstr::ByteSlice;
use patchsleuth_domain::Language;
use tree_sitter::Node;

use crate::code::ItemKind;

/// A collection literal with at least this many children is split into one statement for each entry.
const MIN_TABLE_CHILDREN: usize = 24;

/// Whether the node's children are statements, or the rows of a table.
pub fn is_block(node: Node, kind: &str) -> bool {
    match kind {
        "block"
        | "statement_block"
        | "compound_statement"
        | "constructor_body"
        | "colon_block"
        | "match_block"
        | "class_body"
        | "interface_body"
        | "enum_body"
        | "enum_body_declarations"
        | "declaration_list"
        | "field_declaration_list"
        | "enum_variant_list"
        | "enum_declaration_list"
        | "statement_list"
        | "switch_block"
        | "switch_body"
        | "switch_case"
        | "switch_default"
        | "switch_block_statement_group"
        | "case_statement"
        | "default_statement"
        | "expression_case"
        | "default_case"
        | "type_case"
        | "communication_case"
        | "import_spec_list"
        | "var_spec_list"
        | "const_declaration"
        | "body_statement"
        | "block_body"
        | "begin"
        | "then"
        | "else"
        | "do"
        | "ensure" => true,
        "object"
        | "array"
        | "list"
        | "tuple"
        | "set"
        | "dictionary"
        | "hash"
        | "literal_value"
        | "array_initializer"
        | "array_expression"
        | "array_creation_expression" => node.child_count() as usize >= MIN_TABLE_CHILDREN,
        _ => false,
    }
}

/// Whether white space inside the node is part of its value.
pub fn is_literal(kind: &str) -> bool {
    kind.contains("string") && kind != "concatenated_string"
        || matches!(kind, "regex" | "heredoc" | "heredoc_body" | "nowdoc" | "char_literal" | "character_literal")
}

pub fn is_comment(node: Node, kind: &str, language: Language, text: &[u8]) -> bool {
    let is_docstring = || {
        let string = node.child(0).filter(|string| string.kind() == "string" && node.child_count() == 1);
        // A formatted string runs code.
        string.is_some_and(|string| {
            matches!(text[string.byte_range()], [b'"' | b'\'', ..] | [b'r' | b'u', b'"' | b'\'', ..])
        })
    };
    let directs = || language == Language::Go && text[node.byte_range()].starts_with(b"//go:");
    kind.ends_with("comment") && !directs()
        || language == Language::Python && kind == "expression_statement" && is_docstring()
}

/// Ruby writes these conditions after the code that they govern.
pub fn trailing_condition<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    matches!(kind, "if_modifier" | "unless_modifier" | "while_modifier" | "until_modifier")
        .then(|| node.child_by_field_name("condition"))?
}

/// The kind of item that a statement outside any function starts.
pub fn item_kind(kind: &str, language: Language, text: &[u8]) -> ItemKind {
    let runs = match language {
        Language::Ruby => !matches!(kind, "class" | "module" | "method" | "singleton_method" | "singleton_class"),
        _ => kind.ends_with("_statement") && kind != "export_statement" || kind == "text_interpolation",
    };
    let requires = match language {
        Language::Ruby => text.starts_with(b"require"),
        _ => kind.ends_with("_declaration") && text.len() < 200 && text.contains_str("= require("),
    };
    if requires || kind.starts_with("import") || kind.ends_with("use_declaration") {
        ItemKind::Import
    } else if runs {
        ItemKind::Script
    } else {
        ItemKind::Other
    }
}
