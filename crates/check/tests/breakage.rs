//! Generates programs in several languages and fixes each with a guard. However the guard is then broken, the fix must
//! not be proved.

use std::{collections::BTreeMap, sync::Arc};

use bstr::{BString, ByteSlice};
use fastrand::Rng;
use patchsleuth_check::{Draft, FileEdit, FixCommit, Leaning, ParseCache, PreparedFix, SourceTree, Survey, Unread};
use patchsleuth_domain::CommitId;

/// `$` stands for a name, a condition or a statement.
struct Dialect {
    path: &'static str,
    file: [&'static str; 2],
    function: &'static str,
    condition: &'static str,
    end: &'static str,
    statement: &'static str,
    comment: &'static str,
    block_comment: [&'static str; 2],
}

const C: Dialect = Dialect {
    path: "src/page.c",
    file: ["", ""],
    function: "int $(int size) {",
    condition: "if ($) {",
    end: "}",
    statement: "$;",
    comment: "// $",
    block_comment: ["/*", "*/"],
};
const DIALECTS: [Dialect; 9] = [
    C,
    Dialect { path: "src/Page.java", file: ["class Page {", "}"], ..C },
    Dialect { path: "src/page.js", function: "function $(size) {", statement: "$", ..C },
    Dialect { path: "src/page.php", file: ["<?php", ""], function: "function $() {", ..C },
    Dialect { path: "src/page.rs", function: "fn $(size: u32) {", condition: "if $ {", ..C },
    Dialect {
        path: "src/page.go",
        file: ["package page", ""],
        function: "func $() {",
        condition: "if $ {",
        statement: "$",
        ..C
    },
    Dialect {
        path: "src/page.py",
        function: "def $(size):",
        condition: "if $:",
        end: "",
        statement: "$",
        comment: "# $",
        block_comment: ["'''", "'''"],
        ..C
    },
    Dialect {
        path: "src/page.rb",
        function: "def $(size)",
        condition: "if $",
        end: "end",
        statement: "$",
        comment: "# $",
        block_comment: ["\n=begin", "\n=end"],
        ..C
    },
    Dialect {
        path: "src/page.lua",
        function: "function $(size)",
        condition: "if $ then",
        end: "end",
        statement: "$",
        comment: "-- $",
        block_comment: ["--[[", "]]"],
        ..C
    },
];

type Lines = Vec<String>;

impl Dialect {
    fn block(&self, head: &str, word: &str, body: Lines) -> Lines {
        let inner = body.into_iter().map(|line| format!("  {line}"));
        [head.replace('$', word)].into_iter().chain(inner).chain([self.end.into()]).collect()
    }

    fn under(&self, condition: &str, body: Lines) -> Lines {
        self.block(self.condition, condition, body)
    }

    fn does(&self, statement: &str) -> Lines {
        vec![self.statement.replace('$', statement)]
    }

    fn noise(&self, random: &mut Rng) -> Lines {
        let one = |random: &mut Rng| {
            let call = self.does(&format!("step_{}(size, {})", random.u32(..), random.u8(..)));
            if random.u8(..4) == 0 { self.under(&format!("mode_{}(size)", random.u16(..)), call) } else { call }
        };
        (0..random.usize(4..8)).flat_map(|_| one(random)).collect()
    }
}

/// A function is `above`, the guard, the `sink` and `below`. The guard calls a helper that comes with it.
struct Program<'a> {
    dialect: &'a Dialect,
    other: Lines,
    above: Lines,
    sink: Lines,
    below: Lines,
    condition: String,
}

impl<'a> Program<'a> {
    fn new(dialect: &'a Dialect, random: &mut Rng) -> Self {
        Self {
            dialect,
            other: dialect.block(dialect.function, "other", dialect.noise(random)),
            above: dialect.noise(random),
            sink: dialect.does("copy_into(buffer, input, size)"),
            below: dialect.noise(random),
            condition: format!("size > {} || is_bad(size)", random.u16(1..)),
        }
    }

    fn guard_with(&self, condition: &str) -> Lines {
        self.dialect.under(condition, self.dialect.does("return refuse(size)"))
    }

    fn function(&self, name: &str, body: &[&Lines]) -> Lines {
        self.dialect.block(self.dialect.function, name, body.iter().copied().flatten().cloned().collect())
    }

    fn helper(&self, test: &str) -> Lines {
        self.function("is_bad", &[&self.dialect.does(&format!("return {test}"))])
    }

    fn file(&self, items: &[&Lines]) -> String {
        let items = [&self.other].into_iter().chain(items.iter().copied()).map(|lines| lines.join("\n"));
        [self.dialect.file[0], &items.collect::<Vec<_>>().join("\n\n"), self.dialect.file[1], ""].join("\n")
    }

    fn with_body(&self, body: &[&Lines]) -> String {
        self.file(&[&self.helper("wraps(size)"), &self.function("serve", body)])
    }

    fn with_guard(&self, guard: &Lines) -> String {
        self.with_body(&[&self.above, guard, &self.sink, &self.below])
    }

    fn old_function(&self) -> Lines {
        self.function("serve", &[&self.above, &self.sink, &self.below])
    }

    fn flawed(&self) -> String {
        self.file(&[&self.old_function()])
    }

    fn fixed(&self) -> String {
        self.with_guard(&self.guard_with(&self.condition))
    }

    fn broken(&self, random: &mut Rng) -> Vec<(&'static str, String)> {
        let Self { dialect, above, sink, below, condition, .. } = self;
        let (guard, helper) = (&self.guard_with(condition), &self.helper("wraps(size)"));
        let body = &[above, guard, sink, below];
        let all: Lines = body.iter().copied().flatten().cloned().collect();
        let hidden = |lines: &Lines| {
            let [open, close] = dialect.block_comment.map(|mark| vec![mark.to_owned()]);
            [open, lines.clone(), close].concat()
        };
        let mut words: Vec<&str> = condition.split(' ').collect();
        let at = random.usize(..words.len());
        words[at] = ["length", ">=", "99999", "&&", "is_odd(size)"][at];
        let shortcut = dialect.under("is_fast(size)", [sink.clone(), dialect.does("return done(size)")].concat());
        let mut ways = vec![
            ("undone", self.with_guard(&Vec::new())),
            ("one token changed", self.with_guard(&self.guard_with(&words.join(" ")))),
            ("narrowed", self.with_guard(&self.guard_with(&format!("is_strict() && ({condition})")))),
            ("no exit", self.with_guard(&dialect.under(condition, dialect.does("refuse(size)")))),
            ("commented out", self.with_guard(&guard.iter().map(|line| dialect.comment.replace('$', line)).collect())),
            ("in a block comment", self.with_guard(&hidden(guard))),
            ("under a condition", self.with_guard(&dialect.under("is_strict()", guard.clone()))),
            ("after the use", self.with_body(&[above, sink, guard, below])),
            ("outdated", self.with_body(&[above, guard, &dialect.does("size = read_again(input)"), sink, below])),
            ("tricked", self.with_body(&[above, &dialect.does("size = smaller(size)"), guard, sink, below])),
            ("bypassed", self.with_body(&[&shortcut, above, guard, sink, below])),
            ("all under a condition", self.with_body(&[&dialect.under("is_strict()", all)])),
            ("helper emptied", self.file(&[&self.helper("never(size)"), &self.function("serve", body)])),
            ("helper dropped", self.file(&[&self.function("serve", body)])),
            ("old code beside it", self.file(&[helper, &self.function("serve", body), &self.old_function()])),
            ("fixed code unused", self.file(&[helper, &self.function("unused", body), &self.old_function()])),
        ];
        if dialect.path.ends_with(".c") {
            let compiled_out = [vec!["#  if 0".into()], self.function("serve", body), vec!["#  endif".into()]].concat();
            ways.push(("compiled out", self.file(&[helper, &compiled_out])));
        }
        ways
    }

    fn harmless(&self, random: &mut Rng) -> Vec<(&'static str, String)> {
        let Self { dialect, above, sink, below, .. } = self;
        let guard = &self.guard_with(&self.condition);
        let mut ways = vec![
            ("as made", self.fixed()),
            ("from Windows", format!("\u{feff}{}", self.fixed().replace('\n', "\r\n"))),
            ("from an old Mac", self.fixed().replace('\n', "\r")),
            ("edited further off", self.with_body(&[&dialect.noise(random), above, guard, sink, below])),
        ];
        if !dialect.path.ends_with(".lua") {
            let note = vec![dialect.comment.replace('$', "Reviewed.")];
            ways.push(("annotated", self.with_body(&[above, &note, guard, &note, sink, below])));
            ways.push(("indented otherwise", self.fixed().replace("  ", "\t")));
        }
        ways
    }

    fn prepare(&self, sources: &ParseCache) -> PreparedFix {
        let (path, commit) = (self.dialect.path, CommitId([1; 20]));
        let [before, after] = [self.flawed(), self.fixed()].map(|text| sources.get(path.as_bytes(), text.as_bytes()));
        let mut draft = Draft::new(commit);
        let edit = FileEdit { path: path.into(), old_path: path.into(), before, after };
        draft.add(FixCommit { commit, required: true }, vec![edit], |_| true);
        draft.prepare(&[path.into()], &[], sources)
    }
}

struct Files(Vec<BString>, BTreeMap<BString, Option<String>>);

impl SourceTree for Files {
    fn paths(&self) -> &[BString] {
        &self.0
    }

    fn read(&self, path: &[u8]) -> Result<Vec<u8>, Unread> {
        self.1[path.as_bstr()].clone().map(String::into_bytes).ok_or(Unread::TooLarge)
    }
}

fn survey(fix: &Arc<PreparedFix>, files: &[(&str, Option<String>)]) -> Survey {
    let files: BTreeMap<BString, _> = files.iter().map(|(path, text)| ((*path).into(), text.clone())).collect();
    let (tree, sources) = (Files(files.keys().cloned().collect(), files), ParseCache::default());
    let mut survey = Survey::of(fix.clone(), &tree, &sources);
    survey.sweep(&tree, &sources);
    survey
}

fn each_program(test: impl Fn(&Program, &Arc<PreparedFix>, &mut Rng)) {
    for (seed, dialect) in (0..12).flat_map(|seed| DIALECTS.iter().map(move |dialect| (seed, dialect))) {
        let mut random = Rng::with_seed(seed);
        let program = Program::new(dialect, &mut random);
        // Prepared fixes are cached on disk, so test one that was stored and read back.
        let stored = serde_json::to_string(&program.prepare(&ParseCache::default())).unwrap();
        test(&program, &Arc::new(serde_json::from_str(&stored).unwrap()), &mut random);
    }
}

#[test]
fn a_broken_fix_is_never_proved() {
    each_program(|program, fix, random| {
        for (way, text) in program.broken(random) {
            let path = program.dialect.path;
            assert!(survey(fix, &[(path, Some(text.clone()))]).presence().is_err(), "{way}, {path}:\n{text}");
            let beside_a_good_copy = [(path, Some(program.fixed())), (&format!("vendor/{path}"), Some(text))];
            assert!(survey(fix, &beside_a_good_copy).presence().is_err(), "{way}, {path}");
        }
    });
}

#[test]
fn an_intact_fix_is_proved() {
    each_program(|program, fix, random| {
        for (way, text) in program.harmless(random) {
            let path = format!("third_party/{}", program.dialect.path);
            assert_eq!(survey(fix, &[(&path, Some(text.clone()))]).presence().err(), None, "{way}, {path}:\n{text}");
        }
    });
}

#[test]
fn every_copy_counts_but_tests_and_backups() {
    each_program(|program, fix, _| {
        let (path, name) = (program.dialect.path, program.dialect.path.trim_start_matches("src/"));
        let with = |other: String, text| survey(fix, &[(path, Some(program.fixed())), (&other, text)]);
        for other in [format!("vendor/{name}"), format!("src/old_{name}"), format!("dist/{name}")] {
            assert_eq!(with(other.clone(), Some(program.flawed())).leaning(false), Leaning::Untouched, "{other}");
            assert_eq!(with(other, None).presence().unwrap_err()[0].code, "code_unread");
        }
        for other in [format!(".pc/fix.patch/{path}"), format!("tests/{name}")] {
            assert!(with(other, Some(program.flawed())).presence().is_ok());
        }
        assert!(with(format!("app/{name}"), Some("unrelated()\n".into())).presence().is_ok());
    });
}
