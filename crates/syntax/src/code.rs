//! A file as a list of statements, without its comments and layout.

use std::ops::Range;

/// The token that ends every block, whatever the language writes there.
pub(crate) const END_OF_BLOCK: u64 = 1;

#[derive(Debug, Default)]
pub struct Code {
    /// A hash of each token.
    pub tokens: Vec<u64>,
    pub statements: Vec<Statement>,
    /// The items in order. Every statement is in exactly one.
    pub items: Vec<Item>,
    /// False if the file could not be parsed. Each line is then a statement, comments included.
    pub parsed: bool,
}

/// A simple statement, the head of a block, or the end of one.
#[derive(Debug, Clone)]
pub struct Statement {
    /// A hash of its tokens.
    pub digest: u64,
    /// A hash of the functions, conditions and preprocessor branches around it.
    pub context: u64,
    pub tokens: Range<usize>,
    /// Counted from 0.
    pub lines: Range<usize>,
    /// The byte range of its longest word. A file without that word cannot have the statement.
    pub word: Range<usize>,
    pub item: usize,
}

/// A function or a top-level item. A function that holds others is split around them.
#[derive(Debug, Clone)]
pub struct Item {
    /// The qualified name of the function that it belongs to.
    pub name: Option<String>,
    pub kind: ItemKind,
    pub statements: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// The start of a function.
    Function,
    Import,
    /// Top-level statements that run in order.
    Script,
    Other,
}

impl Code {
    pub fn ends_block(&self, statement: &Statement) -> bool {
        self.tokens[statement.tokens.start] == END_OF_BLOCK
    }

    pub fn tokens_of(&self, statements: Range<usize>) -> &[u64] {
        match &self.statements[statements] {
            [] => &[],
            all => &self.tokens[all[0].tokens.start..all[all.len() - 1].tokens.end],
        }
    }
}

/// Combines two hashes into one. Their order matters.
pub fn mix(first: u64, second: u64) -> u64 {
    let product = u128::from(first ^ 0x9e37_79b9_7f4a_7c15) * u128::from(second ^ 0xc2b2_ae3d_27d4_eb4f);
    (product >> 64) as u64 ^ product as u64 ^ first.rotate_left(29)
}

/// Splits text into words and single punctuation marks, as byte ranges.
pub(crate) fn words(text: &[u8], within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let pieces = text[within.clone()].chunk_by(|a, b| in_word(*a) && in_word(*b));
    let ranges = pieces.scan(within.start, |at, piece| Some(std::mem::replace(at, *at + piece.len())..*at));
    ranges.filter(|range| !text[range.start].is_ascii_whitespace())
}

pub(crate) fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(path: &str, text: &str) -> Vec<(u64, u64)> {
        let code = Code::read(path.as_bytes(), text.as_bytes());
        code.statements.iter().map(|statement| (statement.digest, statement.context)).collect()
    }

    #[test]
    fn only_what_the_program_does_counts() {
        for (path, a, b, same) in [
            (
                "a.c",
                "void f() { g(a, b); /* x\n y */ h(); } // z",
                "void f()\r\n{\r\n\tg(a,\r\n\tb);\r\nh();\r\n}",
                true,
            ),
            ("a.c", "char *s = \"http://a /* b\"; int g;", "char *s = \"http://a /* b\"; int h;", false),
            ("a.c", "void f() { check(); }", "void f() { // \\\ncheck();\n}", false),
            ("a.h", "#  define A(x) \\\n  (x + 1)\n", "#define A(x) (x+1)\n", true),
            ("a.h", "#  define A 1\n", "#  define A 2\n", false),
            ("a.h", "#define A(x) x\n", "#define A (x) x\n", false),
            ("a.js", "for (a(); b(); ) c()", "for (a(); ; b()) c()", false),
            ("a.go", "//go:build debug\npackage a", "package a", false),
            ("a.js", "f('a');", "f(\"a\")", true),
            ("a.js", "x = /a[/*]/; f(); y = /b*/", "x = /a[/*]/; g(); y = /b*/", false),
            ("a.js", "f('a b')", "f('a  b')", false),
            ("a.js", "function f() { return g() }", "function f() { return\n g() }", false),
            ("a.py", "def f():\n  '''It's\n  so.'''\n  g()  # x", "def f():\n    g()", true),
            ("a.py", "if a:\n  f()\n  g()", "if a:\n  f()\ng()", false),
            ("a.py", "x = '''\n# a\n'''\nf()", "x = '''\n# b\n'''\nf()", false),
            ("a.rb", "x = <<S\n #{a}\nS\n", "x = <<S\n #{b}\nS\n", false),
            ("a.rb", "a\n=begin\nb\n=end\n", "a\n", true),
            ("a.php", "<p><?php f(); // a ?><b>", "<p><?php f(); // a ?><i>", false),
            ("a.lua", "check()\n", "\ncheck()  \r\n", true),
            ("a.lua", "check()\n", "check() -- why\n", false),
        ] {
            assert_eq!(shape(path, a) == shape(path, b), same, "{a}");
        }
    }

    #[test]
    fn a_statement_knows_what_is_around_it() {
        for (path, plain, wrapped) in [
            ("a.c", "void f() { a(); check(); }", "void f() { if (x) { a(); check(); } }"),
            ("a.c", "void f() { if (x) {} else { check(); } }", "void f() { if (y) {} else { check(); } }"),
            ("a.c", "void f() { if (x) a(); else { check(); } }", "void f() { if (y) a(); else { check(); } }"),
            ("a.c", "void f() { check(); }", "#  if 0\n\nvoid f() { check(); }\n#  endif\n"),
            ("a.c", "#if A\nvoid f() { check(); }\n#endif\n", "#if A\n#else\nvoid f() { check(); }\n#endif\n"),
            ("a.c", "void f() { check(); }", "void g() { check(); }"),
            ("a.go", "func f() { if a, ok := g(); ok { check() } }", "func f() { if a, ok := h(); ok { check() } }"),
            ("A.java", "class A { void f() { check(); } }", "class A { void f() { try { check(); } catch (E e) {} } }"),
            ("a.js", "if (g({ a: 1 })) { check() }", "if (g({ a: 0 })) { check() }"),
            (
                "a.c",
                "void f() { switch (a) { case 1: b(); check(); } }",
                "void f() { switch (a) { case 2: b(); check(); } }",
            ),
            ("a.js", "switch (a) { case 1: b(); check() }", "switch (a) { case 2: b(); check() }"),
            ("a.rs", "mod a { fn f() { check(); } }", "#[cfg(test)] mod a { fn f() { check(); } }"),
            ("a.rb", "class A\n private\n def f\n check()\n end\nend", "class A\n def f\n check()\n end\nend"),
            ("a.py", "if a:\n  check()\n", "if a:\n  pass\nelse:\n  check()\n"),
            ("a.rb", "begin\n  check()\nend\n", "begin\n  check()\nend if false\n"),
            ("a.rs", "fn f() { { check(); } }", "fn f() { #[cfg(test)] { check(); } }"),
            ("a.php", "<?php if ($a): check(); endif;", "<?php if ($b): check(); endif;"),
            ("a.lua", "if a then\n  check()\nend\n", "if b then\n  check()\nend\n"),
        ] {
            let [plain_context, wrapped_context] = [plain, wrapped].map(|text| {
                let code = Code::read(path.as_bytes(), text.as_bytes());
                code.statements.iter().find(|statement| &text[statement.word.clone()] == "check").unwrap().context
            });
            assert_ne!(plain_context, wrapped_context, "{wrapped}");
        }
    }

    #[test]
    fn functions_and_imports_are_items_of_their_own() {
        for (path, text, expected) in [
            (
                "a.py",
                "import a\nb()\nc()\nclass A:\n  @x\n  def f(s):\n    pass\n",
                "Import, Script, Other, A.f, Other",
            ),
            ("a.c", "#include <a.h>\nint x;\nstatic int\nf(void)\n{\n  g();\n}\nint y;\n", "Import, Other, f, Other"),
            (
                "a.c",
                "int ZEXPORT f(a)\nint a;\n{\n}\nAPI(int) g(int b) {}\nPHP_FUNCTION(h) {}\n",
                "Other, f, g, PHP_FUNCTION(h)",
            ),
            ("a.cc", "void CLASS f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}}\nA::A() : x(1) {}\n", "f, A::A"),
            ("a.js", "function f() {\n a()\n function g() {}\n b()\n}\n", "f, f.g, f"),
        ] {
            let code = Code::read(path.as_bytes(), text.as_bytes());
            let names = code.items.iter().map(|item| item.name.clone().unwrap_or_else(|| format!("{:?}", item.kind)));
            assert_eq!(names.collect::<Vec<_>>().join(", "), expected);
        }
    }

    #[test]
    fn damaged_text_is_covered_by_its_items() {
        let mut random = fastrand::Rng::with_seed(14);
        let pieces =
            ["{", "}", "(", ")", ";", "\n", "\n  ", "#if A\n", "#else\n", "#endif\n", "def f():", "f", "\"", "end "];
        for path in ["a.c", "a.cc", "a.py", "a.rb", "a.js", "a.go", "a.php", "a.rs", "A.java", "a.lua"].repeat(60) {
            let text: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let code = Code::read(path.as_bytes(), text.as_bytes());
            let owners = code.items.iter().enumerate().flat_map(|(at, item)| item.statements.clone().map(move |_| at));
            assert!(owners.eq(code.statements.iter().map(|statement| statement.item)), "{path}: {text}");
            assert!(code.items.iter().all(|item| !item.statements.is_empty()), "{path}: {text}");
            assert_eq!(code.tokens_of(0..code.statements.len()), code.tokens);
        }
    }
}
