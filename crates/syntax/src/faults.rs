//! Counts the places where a file does not parse.

use bstr::ByteSlice;
use patchsleuth_domain::Language;
use tree_sitter::{Node, Tree};

use crate::grammar::{language_of, parse};

/// Counts syntax errors. `None` if the language has no grammar or the file is too large. Macros and new syntax also
/// cause errors, so compare the count with the count before a change.
pub fn syntax_faults(path: &[u8], text: &[u8]) -> Option<usize> {
    let language = language_of(path, text)?;
    let tree = parse(language, text)?;
    let layout = if language == Language::Python { python_layout_faults(&tree, text) } else { 0 };
    Some(layout + nodes(&tree, |node| node.has_error()).filter(|node| node.is_error() || node.is_missing()).count())
}

/// Walks the nodes in source order, and descends only into those that `enters` accepts.
fn nodes(tree: &Tree, enters: impl Fn(Node) -> bool) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = tree.walk();
    std::iter::successors(Some(cursor.node()), move |&node| {
        if !(enters(node) && cursor.goto_first_child()) {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

/// Counts errors that the grammar accepts and Python does not: an empty block, uneven indentation, and a line break in
/// an expression.
fn python_layout_faults(tree: &Tree, text: &[u8]) -> usize {
    let (mut faults, mut brackets, mut last_end, mut statement_start) = (0, 0usize, 0, 0);
    for node in nodes(tree, |node| node.kind() != "string").filter(|node| !node.is_extra()) {
        let kind = node.kind();
        if matches!(kind, "module" | "block") {
            faults += usize::from(is_ill_formed_block(node));
        } else if ["_statement", "_definition", "_clause", "decorator"].iter().any(|ending| kind.ends_with(ending)) {
            statement_start = node.start_byte();
        } else if node.child_count() == 0 || kind == "string" {
            let gap = text.get(last_end..node.start_byte()).unwrap_or_default();
            let breaks = gap.find_byte(b'\n').is_some_and(|at| gap[..at].trim_ascii() != b"\\");
            faults += usize::from(breaks && brackets == 0 && node.start_byte() != statement_start);
            brackets += usize::from(matches!(kind, "(" | "[" | "{"));
            brackets = brackets.saturating_sub(usize::from(matches!(kind, ")" | "]" | "}")));
            last_end = node.end_byte();
        }
    }
    faults
}

fn is_ill_formed_block(block: Node) -> bool {
    let statements: Vec<_> = block.named_children(&mut block.walk()).filter(|child| !child.is_extra()).collect();
    let uneven = |pair: &[Node]| {
        let (first, next) = (statements[0].start_position(), pair[1].start_position());
        next.row > pair[0].end_position().row && next.column != first.column
    };
    statements.is_empty() && block.kind() == "block" || statements.windows(2).any(uneven)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sound_code_has_no_fault_and_broken_code_has_some() {
        let python = "@a\ndef f(b,\n      c):  # d\n    e = b.\\\n  g; h()\n    if e:\n        return '''\n'''\n    else:\n        pass\n";
        assert_eq!([syntax_faults(b"a.py", python.as_bytes()), syntax_faults(b"a.pl", b"{")], [Some(0), None]);
        for (path, broken) in [
            ("a.py", "e = b.\n    g\n"),
            ("a.py", "if a:\nb()\n"),
            ("a.py", "def f():\n    a()\n        b()\n"),
            ("a.js", "function f(a: number) {}\n"),
            ("A.java", "class A { void f() { }\n"),
        ] {
            assert!(syntax_faults(path.as_bytes(), broken.as_bytes()) > Some(0), "{broken}");
        }
    }
}
