//! Which grammar reads a file, and the parse itself.

use std::ops::ControlFlow;

use bstr::ByteSlice;
use patchsleuth_domain::Language;
use tree_sitter::{ParseOptions, Parser, Tree};

/// Larger files are generated or bundled.
pub const MAX_BYTES: usize = 2 << 20;
/// The parser reports progress every hundred steps. Counting reports, not time, keeps answers repeatable.
const MAX_REPORTS: usize = 30_000;

/// The file's language by its extension, or by its content if the extension is ambiguous.
pub fn language_of(path: &[u8], text: &[u8]) -> Option<Language> {
    let holds = |marks: &[&str]| marks.iter().any(|mark| text.contains_str(mark));
    if path.ends_with(b".h") && holds(&["\nclass ", "\nnamespace ", "\ntemplate", "public:"]) {
        Some(Language::Cpp)
    } else if (path.ends_with(b".inc") || path.ends_with(b".module")) && holds(&["<?php"]) {
        Some(Language::Php)
    } else {
        Language::of(path)
    }
}

/// `None` if the language has no grammar, or the text is too large or takes too many steps to parse.
pub fn parse(language: Language, text: &[u8]) -> Option<Tree> {
    let grammar = match language {
        _ if text.len() > MAX_BYTES => return None,
        Language::C => tree_sitter_c::LANGUAGE,
        Language::Cpp => tree_sitter_cpp::LANGUAGE,
        Language::Go => tree_sitter_go::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
        Language::JavaScript => tree_sitter_javascript::LANGUAGE,
        Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Language::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::Ruby => tree_sitter_ruby::LANGUAGE,
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Php => tree_sitter_php::LANGUAGE_PHP,
        Language::Other(_) => return None,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    let mut reports = 0;
    let mut limit = |_: &_| {
        reports += 1;
        if reports > MAX_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut limit);
    parser.parse_with_options(&mut |at, _| text.get(at..).unwrap_or_default(), None, Some(options))
}
