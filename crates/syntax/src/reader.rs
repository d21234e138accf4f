//! Walks a syntax tree and hands its tokens and blocks to the writer.
//!
//! Macros often keep C from parsing cleanly. In C, and wherever a parse fails, the parser only supplies tokens, and the
//! structure comes from braces and semicolons.

use std::ops::Range;

use bstr::ByteSlice;
use patchsleuth_domain::Language;
use tree_sitter::{Node, Tree};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    c_head::{Head, Opens},
    code::{Code, ItemKind, in_word, mix, words},
    grammar::{language_of, parse},
    naming::{Definition, definition, separator},
    nodes,
    unparsed::by_lines,
    writer::{Block, Writer},
};

/// Deeper nodes are taken as text, comments included.
const MAX_DEPTH: usize = 400;

/// A node that the walk is inside of.
#[derive(Default)]
struct Visit {
    /// Whether each of its named children starts a statement.
    lists: bool,
    failed: bool,
    /// How many blocks were open before it opened its own.
    outer_blocks: Option<usize>,
    /// For a definition, the block's previous `defines`, to restore on leaving. A `struct` may be a function's return
    /// type.
    defines: Option<Option<u64>>,
}

struct Reader<'a> {
    language: Language,
    text: &'a [u8],
    writer: Writer,
    visits: Vec<Visit>,
    /// The qualified name of each definition around the cursor, and whether it is a function.
    definitions: Vec<(String, bool)>,
    /// How far the text has been read, and the line there.
    read: usize,
    line: usize,
    /// The name of the preprocessor directive that is being read, and where it ends.
    directive: Option<(&'a [u8], usize)>,
    /// Whether a `;` or `}` has just ended a statement. The next token, such as `else`, may still continue it.
    ended: bool,
    /// Whether the previous node was a Rust attribute. An attribute is a sibling of the item that it applies to.
    after_attribute: bool,
    /// A hash of the `cfg` attributes of the current item.
    configuration: u64,
    /// A hash of the `case` label that is being read.
    label: Option<u64>,
    head: Head,
}

impl Code {
    /// Splits a file into statements. `path` only picks the language.
    pub fn read(path: &[u8], text: &[u8]) -> Self {
        let parsed = language_of(path, text).and_then(|language| Some((language, parse(language, text)?)));
        parsed.map_or_else(|| by_lines(text), |(language, tree)| read_tree(language, &tree, text))
    }
}

fn read_tree(language: Language, tree: &Tree, text: &[u8]) -> Code {
    let mut reader = Reader {
        language,
        text,
        writer: Writer::new(),
        visits: Vec::new(),
        definitions: Vec::new(),
        read: 0,
        line: 0,
        directive: None,
        ended: false,
        after_attribute: false,
        configuration: 0,
        label: None,
        head: Head::default(),
    };
    let mut cursor = tree.walk();
    loop {
        if reader.enter(cursor.node()) {
            if cursor.goto_first_child() {
                continue;
            }
            reader.leave();
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                reader.read_up_to(text.len());
                return reader.writer.code;
            }
            reader.leave();
        }
    }
}

impl Reader<'_> {
    fn is_c(&self) -> bool {
        matches!(self.language, Language::C | Language::Cpp)
    }

    /// Reads a node, and returns whether the walk should descend into it.
    fn enter(&mut self, node: Node) -> bool {
        let (kind, bytes, named) = (node.kind(), node.byte_range(), node.is_named());
        self.read_up_to(bytes.start);
        if bytes.is_empty() || named && nodes::is_comment(node, kind, self.language, self.text) {
            self.pass(bytes.end);
            return false;
        }
        if named && self.visits.last().is_some_and(|parent| parent.lists) && self.directive.is_none() {
            if !self.after_attribute {
                self.configuration = 0;
                self.start_statement(nodes::item_kind(kind, self.language, &self.text[bytes.clone()]));
            }
            self.after_attribute = kind == "attribute_item";
            let text = &self.text[bytes.clone()];
            if self.after_attribute && text.starts_with(b"#[cfg") {
                self.configuration = mix(self.configuration, xxh3_64(text));
            } else if self.language == Language::Ruby && matches!(text, b"private" | b"protected" | b"public") {
                self.writer.block().label = xxh3_64(text);
            }
        }
        if node.child_count() == 0 || named && nodes::is_literal(kind) || self.visits.len() >= MAX_DEPTH {
            self.leaf(kind, bytes);
            return false;
        }
        let mut visit = Visit { failed: node.is_error(), defines: self.define(node, kind), ..Visit::default() };
        if let Some(condition) = nodes::trailing_condition(node, kind) {
            self.writer.extend_head(mix(node.kind_id().into(), xxh3_64(&self.text[condition.byte_range()])));
        }
        if self.is_c() {
            visit.lists = matches!(kind, "initializer_list" | "enumerator_list");
        } else if nodes::is_block(node, kind) {
            (visit.lists, visit.outer_blocks) = (true, Some(self.writer.blocks.len()));
            let groups =
                matches!(kind, "import_spec_list" | "var_spec_list" | "const_declaration" | "declaration_list");
            self.open_block(node.kind_id().into(), groups);
        } else {
            visit.lists = self.visits.is_empty() && !visit.failed;
        }
        self.visits.push(visit);
        true
    }

    fn leave(&mut self) {
        let Some(visit) = self.visits.pop() else { return };
        if let Some(depth) = visit.outer_blocks {
            self.writer.close_blocks(depth, self.line);
        }
        if let Some(outer) = visit.defines {
            self.writer.block().defines = outer;
            if let Some((_, true)) = self.definitions.pop() {
                self.writer.end_function(function_among(&self.definitions));
            }
        }
    }

    fn define(&mut self, node: Node, kind: &str) -> Option<Option<u64>> {
        // In C, braces say where a function starts and ends.
        (!self.is_c() || kind == "preproc_function_def").then_some(())?;
        let defined = definition(node, self.language, self.text)?;
        let (Definition::Function(own) | Definition::Scope(own)) = &defined;
        let outer = self.definitions.last();
        let name = outer.map_or(own.clone(), |(outer, _)| [outer, separator(self.language), own].concat());
        // A macro inside a function is part of it.
        let is_function =
            matches!(defined, Definition::Function(_)) && (!self.is_c() || self.writer.block().holds_items);
        if self.is_c() && self.directive.is_none() && std::mem::take(&mut self.ended) {
            self.start_statement(ItemKind::Other);
        }
        let before = self.writer.block().defines.replace(mix(xxh3_64(own.as_bytes()), self.configuration));
        if is_function {
            self.writer.start_function(name.clone());
        }
        self.definitions.push((name, is_function));
        Some(before)
    }

    fn start_statement(&mut self, kind: ItemKind) {
        self.ended = false;
        self.head.restart();
        self.writer.start_statement(kind, function_among(&self.definitions));
    }

    fn open_block(&mut self, kind: u64, groups_items: bool) {
        let outer = self.writer.block();
        let holds_items = outer.holds_items && (groups_items || outer.defines.is_some());
        self.writer.open_block(kind, Block { holds_items, ..Block::default() });
    }

    fn open_brace(&mut self) {
        let is_top_level = self.is_c() && self.writer.block().holds_items;
        let mut inner = Block { by_brace: true, ..Block::default() };
        match if is_top_level { self.head.opens() } else { Opens::Other } {
            Opens::Function(name) => {
                (self.writer.block().head, inner.is_function) = (xxh3_64(name.as_bytes()), true);
                self.writer.start_function(name);
            }
            opens => inner.holds_items = matches!(opens, Opens::Scope),
        }
        self.writer.open_block(0, inner);
    }

    fn close_brace(&mut self) {
        let is_function = self.writer.block().is_function;
        self.writer.close_blocks(self.writer.blocks.len() - 1, self.line);
        (self.ended, self.head) = (true, Head::default());
        if is_function {
            self.writer.end_function(None);
        }
    }

    fn leaf(&mut self, kind: &str, bytes: Range<usize>) {
        let delimits = self.visits.last().is_some_and(|parent| match kind {
            "{" | "}" | "[" | "]" => parent.outer_blocks.is_some(),
            "," => parent.lists,
            _ => false,
        });
        let optional = kind == ";"
            && self.writer.block().parentheses == 0
            && matches!(self.language, Language::JavaScript | Language::TypeScript | Language::Tsx);
        if kind == "preproc_arg" || kind == "text" && self.language == Language::Php {
            return self.read_up_to(bytes.end);
        }
        if !delimits && !optional && !matches!(self.text[bytes.clone()].trim_ascii(), b"" | b"\\") {
            self.token(bytes.clone());
        }
        self.pass(bytes.end);
    }

    /// Reads text that the tree has no tokens for.
    fn read_up_to(&mut self, end: usize) {
        let text = self.text;
        for word in words(text, self.read.min(end)..end) {
            let line = self.line;
            self.pass(word.start);
            // Each line of the HTML around PHP code is a statement.
            self.writer.open &= self.line == line || self.language != Language::Php;
            if !matches!(text[word.start..], [b'\\', b'\r' | b'\n', ..]) {
                self.token(word);
            }
        }
        self.pass(end);
    }

    fn pass(&mut self, end: usize) {
        if end > self.read {
            self.line += self.text[self.read..end].iter().filter(|byte| **byte == b'\n').count();
            self.read = end;
        }
        if let Some((name, _)) = self.directive.take_if(|(_, last)| *last <= end) {
            self.writer.directive(name);
        }
    }

    fn token(&mut self, bytes: Range<usize>) {
        let text = self.text;
        let spelling = &text[bytes.clone()];
        let lines = self.line..self.line + 1 + spelling.trim_ascii_end().iter().filter(|byte| **byte == b'\n').count();
        let word = if spelling.iter().all(|byte| in_word(*byte)) { bytes.clone() } else { 0..0 };
        let mut token = self.hash(spelling);
        if self.is_c() && self.directive.is_none() && spelling.starts_with(b"#") {
            token = self.start_directive(bytes.start);
        }
        if self.directive.is_some() {
            return self.writer.token(token, lines, word);
        }
        let by_marks = self.is_c() || self.visits.last().is_some_and(|parent| parent.failed);
        if self.ended && !matches!(spelling, b"else" | b"catch" | b"finally" | b";" | b"," | b")") {
            self.start_statement(ItemKind::Other);
        }
        self.ended = false;
        self.follow_label(spelling, token);
        let is_c = self.is_c();
        let block = self.writer.block();
        if is_c && block.holds_items && spelling != b"{" {
            self.head.take(spelling, block.parentheses);
        }
        match spelling {
            b"{" if by_marks => {
                self.writer.token(token, lines, word);
                return self.open_brace();
            }
            b"}" if by_marks && block.by_brace => return self.close_brace(),
            b"(" => block.parentheses += 1,
            b")" => block.parentheses = block.parentheses.saturating_sub(1),
            b";" => self.ended = by_marks && block.parentheses == 0,
            _ => {}
        }
        self.writer.token(token, lines, word);
        self.writer.extend_head(token);
    }

    fn follow_label(&mut self, spelling: &[u8], token: u64) {
        self.label = match (spelling, self.label) {
            _ if matches!(self.language, Language::Python | Language::Ruby | Language::Rust) => None,
            (b"case" | b"default", _) => Some(token),
            (b":", Some(label)) => {
                self.writer.block().label = label;
                None
            }
            (b";" | b"{" | b"=" | b"function", _) => None,
            (_, label) => label.map(|label| mix(label, token)),
        };
    }

    /// Returns the directive's first token, which is the same however it is indented.
    fn start_directive(&mut self, start: usize) -> u64 {
        let text = self.text;
        let name = words(text, start + 1..text.len()).next().map_or(&[][..], |name| &text[name]);
        let mut length = 0;
        for line in text[start..].lines_with_terminator() {
            length += line.len();
            if !line.trim_ascii_end().ends_with(b"\\") {
                break;
            }
        }
        if self.ended || self.writer.block().head == 0 {
            // An `else` may still follow, and needs the head of its `if`.
            let (ended, head) = (self.ended, self.writer.block().head);
            self.start_statement(if name == b"include" { ItemKind::Import } else { ItemKind::Other });
            (self.ended, self.writer.block().head) = (ended || head == 0, head);
        }
        (self.writer.open, self.directive) = (false, Some((name, start + length)));
        // `#define A(x)` and `#define A (x)` differ only by that space.
        mix(u64::from(self.writer.block().defines.is_some()), xxh3_64(name))
    }

    fn hash(&self, spelling: &[u8]) -> u64 {
        let any_quotes =
            matches!(self.language, Language::Python | Language::JavaScript | Language::TypeScript | Language::Tsx);
        match spelling {
            [b'\'', inside @ .., b'\''] | [b'"', inside @ .., b'"'] if any_quotes => mix(b'"'.into(), xxh3_64(inside)),
            _ => xxh3_64(spelling),
        }
    }
}

fn function_among(definitions: &[(String, bool)]) -> Option<&str> {
    definitions.iter().rfind(|(_, is_function)| *is_function).map(|(name, _)| name.as_str())
}
