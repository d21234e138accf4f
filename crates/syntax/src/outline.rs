//! Parses a file and lists its functions.

use std::ops::Range;

use patchsleuth_domain::Language;

use crate::{
    Code, Item,
    grammar::{language_of, parse},
    naming::{Definition, definition, separator},
};

const MAX_DEPTH: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// Qualified by its types and outer functions, as in `StaticResource._handle` or `State::set_complete`.
    pub name: String,
    /// Counted from 0, the end excluded.
    pub lines: Range<u32>,
}

/// Strips the types and outer functions from a qualified name: `State::set_complete` gives `set_complete`.
pub fn bare_name(qualified: &str) -> &str {
    qualified.rsplit(['.', ':']).next().unwrap_or(qualified)
}

/// The functions in the order in which they start. `None` if the language has no grammar or the file is too large.
pub fn functions(path: &[u8], text: &[u8]) -> Option<Vec<Function>> {
    let language = language_of(path, text)?;
    if language == Language::C {
        return by_braces(path, text);
    }
    let tree = parse(language, text)?;
    let mut found = Vec::new();
    // The qualified name of each definition around the cursor, with its depth.
    let mut scopes: Vec<(usize, String)> = Vec::new();
    let (mut cursor, mut depth) = (tree.walk(), 0);
    loop {
        let node = cursor.node();
        while scopes.last().is_some_and(|(opened, _)| *opened >= depth) {
            scopes.pop();
        }
        if let Some(defined) = (node.child_count() > 1).then(|| definition(node, language, text)).flatten() {
            let (Definition::Function(own) | Definition::Scope(own)) = &defined;
            let name = scopes.last().map_or(own.clone(), |(_, outer)| [outer, separator(language), own].concat());
            if let Definition::Function(_) = defined {
                let decorated = node.parent().filter(|parent| parent.kind() == "decorated_definition");
                let (start, end) = (decorated.unwrap_or(node).start_position(), node.end_position());
                let lines = start.row as u32..end.row as u32 + u32::from(end.column > 0);
                found.push(Function { name: name.clone(), lines });
            }
            scopes.push((depth, name));
        }
        if depth < MAX_DEPTH && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(found);
            }
            depth -= 1;
        }
    }
}

/// Lists C functions with the statement reader, since the parser mistakes a macro such as `ZLIB_INTERNAL` for a
/// function's name.
fn by_braces(path: &[u8], text: &[u8]) -> Option<Vec<Function>> {
    let code = Some(Code::read(path, text)).filter(|code| code.parsed)?;
    let function = |item: &Item| {
        let own = &code.statements[item.statements.clone()];
        Some(Function {
            name: item.name.clone()?,
            lines: own.first()?.lines.start as u32..own.last()?.lines.end as u32,
        })
    };
    Some(code.items.iter().filter_map(function).collect())
}

/// The innermost function that holds a line, counted from 0.
pub fn enclosing(functions: &[Function], line: u32) -> Option<&Function> {
    functions.iter().rfind(|function| function.lines.contains(&line))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grammar::MAX_BYTES;

    const SAMPLES: &[(&str, &str, &str)] = &[
        ("a.c", "int x;\nstatic char *\nread_it(int a)\n{\n  return 0;\n}\n#define M(a) a\n", "read_it 1..6, M 6..7"),
        ("a.c", "void ZLIB_INTERNAL f(a)\nint a;\n{\n  g();\n}\n", "f 2..5"),
        ("a.cc", "class A {\n  int f() { return 1; }\n};\nint &B::g() {\n}\n", "A::f 1..2, B::g 3..5"),
        ("a.h", "\nclass A {\n public:\n  ~A() {}\n};\n", "A::~A 3..4"),
        ("a.go", "package a\nfunc F() {}\nfunc (s *Set[T]) Add() {\n}\n", "F 1..2, Set.Add 2..4"),
        ("A.java", "class A {\n  A() {}\n  class B {\n    void f() {}\n  }\n}\n", "A.A 1..2, A.B.f 3..4"),
        (
            "a.js",
            "A.prototype.f = function () {\n  x.map(y => y);\n};\nconst g = () => 1;\nexports.h = function () {};\n",
            "A.f 0..3, g 3..4, h 4..5",
        ),
        ("a.ts", "export class A<T> {\n  private f(a: T): void {}\n  g = () => 1;\n}\n", "A.f 1..2, A.g 2..3"),
        ("a.tsx", "function View() {\n  return <p>hi</p>;\n}\n", "View 0..3"),
        (
            "a.py",
            "class A:\n    @x\n    async def f(self):\n        def g():\n            pass\n",
            "A.f 1..5, A.f.g 3..5",
        ),
        (
            "a.rb",
            "module M\n  class A\n    def self.f\n    end\n    def g?; end\n  end\nend\n",
            "M.A.f 2..4, M.A.g? 4..5",
        ),
        ("a.rs", "impl<T> Drop for State<T> {\n    fn drop(&mut self) {}\n}\nfn f() {}\n", "State::drop 1..2, f 3..4"),
        ("a.php", "<?php\nclass A {\n  function f() {}\n}\nfunction g() {}\n", "A::f 2..3, g 4..5"),
    ];

    #[test]
    fn each_language_gives_qualified_names_and_lines() {
        for (path, text, expected) in SAMPLES {
            for text in [text.to_string(), text.replace('\n', "\r\n")] {
                let found = functions(path.as_bytes(), text.as_bytes()).unwrap();
                let listed: Vec<_> = found.iter().map(|f| format!("{} {:?}", f.name, f.lines)).collect();
                assert_eq!(listed.join(", "), *expected, "{path}");
            }
        }
    }

    #[test]
    fn other_languages_and_huge_files_have_no_outline() {
        assert_eq!(functions(b"a.pl", b"sub f {}"), None);
        assert_eq!(functions(b"a.js", &vec![b';'; MAX_BYTES + 1]), None);
    }

    #[test]
    fn damaged_text_gives_lines_inside_the_file() {
        let mut random = fastrand::Rng::with_seed(5);
        for (path, text, _) in SAMPLES.iter().cycle().take(600) {
            let mut text = text.as_bytes().to_vec();
            for _ in 0..3 {
                text.insert(random.usize(..text.len()), b"\xff\0{(\"\n"[random.usize(..6)]);
            }
            let lines = text.split(|byte| *byte == b'\n').count() as u32;
            assert!(functions(path.as_bytes(), &text).unwrap().iter().all(|function| function.lines.end <= lines));
        }
    }
}
