//! Ports between trees that are held in memory.

use std::{cell::RefCell, collections::BTreeMap};

use patchsleuth_domain::{Adaptation, Adaptation::*, PortState};
use patchsleuth_port::{Blobs, Entry, FileListing, Porter, Step};

type Files<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
struct Store(RefCell<Vec<String>>);

impl Blobs for Store {
    fn read(&self, blob: &[u8; 20]) -> Option<Vec<u8>> {
        self.0.borrow().get(usize::from(blob[0]) - 1).map(|content| content.clone().into())
    }
}

impl Store {
    fn tree(&self, files: Files) -> FileListing {
        let mut contents = self.0.borrow_mut();
        contents.extend(files.iter().map(|file| file.1.to_owned()));
        let id = |content: &str| [contents.iter().position(|known| known == content).unwrap() as u8 + 1; 20];
        files.iter().map(|&(path, content)| (path.into(), Entry { mode: 0o100644, blob: id(content) })).collect()
    }
}

fn port(base: Files, fix: Files, target: Files) -> Step {
    let store = Store::default();
    Porter::new(&store, store.tree(target), &[]).port(&store.tree(base), &store.tree(fix))
}

fn written(step: &Step) -> BTreeMap<String, String> {
    assert!(step.is_whole(), "{:?}", step.files);
    let content =
        |file: &Option<patchsleuth_port::File>| file.as_ref().map_or("gone".into(), |f| f.content.to_string());
    step.edits.iter().map(|edit| (edit.path.to_string(), content(&edit.after))).collect()
}

fn port_one(base: &str, fix: &str, target: &str) -> Step {
    port(&[("pages.py", base)], &[("pages.py", fix)], &[("pages.py", target)])
}

const BASE: &str = "\
def read_page(root, name):
    log.debug('reading a page')
    location = os.path.join(root, name)
    handle = open(location, 'rb', buffering=4096)
    content = handle.read(MAX_PAGE_BYTES)
    return content.decode('utf-8')
";
const OTHER: &str = "\
def list_pages(root):
    entries = sorted(os.listdir(root))
    visible = [entry for entry in entries if entry[0] != '.']
    log.debug('listed %d pages', len(visible))
    titles = [entry.title() for entry in visible]
    unique = list(dict.fromkeys(titles))
    return unique[:MAX_LISTED]
";

fn fixed(text: &str) -> String {
    text.replace("os.path.join", "safe_join").replace("    content =", "    check(location)\n    content =")
}

#[test]
fn the_fix_takes_the_shape_of_the_target() {
    type Variation = fn(&str) -> String;
    let variations: [(Variation, &[Adaptation]); 7] = [
        (|text| format!("import os\n{text}"), &[]),
        (|text| text.replace("reading a page", "read"), &[ChangedContext]),
        (|text| text.replace("(root, name)", "(root, name, '')"), &[MergedWords]),
        (|text| text.replace("location", "place"), &[ChangedContext, RenamedIdentifiers]),
        (|text| text.replace("    ", "\t"), &[Whitespace]),
        (|text| text.replace('\n', "\r\n"), &[]),
        (|text| text.trim_end().into(), &[]),
    ];
    for (vary, adaptations) in variations {
        let step = port_one(BASE, &fixed(BASE), &vary(BASE));
        assert_eq!(written(&step)["pages.py"], vary(&fixed(BASE)));
        assert_eq!(step.files[0].adaptations, adaptations, "{}", vary(BASE));
    }
}

#[test]
fn code_is_followed_within_its_file() {
    let step = port_one(&[BASE, OTHER].concat(), &(fixed(BASE) + OTHER), &[OTHER, BASE].concat());
    assert_eq!(written(&step)["pages.py"], OTHER.to_owned() + &fixed(BASE));
}

#[test]
fn code_is_followed_into_another_file_but_not_into_a_copy() {
    let (whole, mended, larger) = ([BASE, OTHER].concat(), fixed(BASE) + OTHER, format!("import io\n{BASE}"));
    let target = [("pages.py", OTHER), ("files.py", &larger)];
    let step = port(&[("pages.py", &whole)], &[("pages.py", &mended)], &target);
    assert_eq!(written(&step), [("files.py".into(), fixed(&larger))].into());
    let with_copy = |pages| [("pages.py", pages), ("files.py", BASE)];
    assert!(!port(&with_copy(&whole), &with_copy(&mended), &target).is_whole());
}

#[test]
fn moved_files_take_their_new_neighbours_along() {
    let fix = [("src/shelf/pages.py", &*fixed(BASE)), ("src/shelf/safe.py", "new\n")];
    let step = port(&[("src/shelf/pages.py", BASE)], &fix, &[("shelf/pages.py", BASE)]);
    assert_eq!(
        written(&step),
        [("shelf/pages.py".into(), fixed(BASE)), ("shelf/safe.py".into(), "new\n".into())].into()
    );
}

#[test]
fn two_equal_homes_are_no_home() {
    assert!(!port(&[("a.py", BASE)], &[("a.py", &fixed(BASE))], &[("b.py", BASE), ("c.py", BASE)]).is_whole());
}

#[test]
fn two_copies_are_not_both_ported_to_one_file() {
    let (one, other) = (fixed(BASE), fixed(BASE).replace("check(", "verify("));
    let copies = |new, old| [("new/pages.py", new), ("old/pages.py", old)];
    assert!(!port(&copies(BASE, BASE), &copies(&one, &other), &[("pages.py", BASE)]).is_whole());
}

#[test]
fn words_are_not_merged_between_a_comment_and_code() {
    let commented = BASE.replace("log.debug", "#log.debug");
    let fix = commented.replace("log.debug('reading a page')", "nothing is logged, since 'reading a page' is private");
    assert!(!port_one(&commented, &fix, BASE).is_whole());
}

#[test]
fn new_lines_pass_statements_that_the_target_lacks_but_stay_in_their_block() {
    let with = |lines: &str| BASE.replace("    content =", &format!("{lines}    content ="));
    let step = port_one(&with("    up()\n    down()\n"), &with("    up()\n    check()\n    down()\n"), BASE);
    assert_eq!(written(&step)["pages.py"], with("    check()\n"));
    let (base, fix) = (with("    if new:\n        up()\n"), with("    if new:\n        check()\n        up()\n"));
    assert!(!port_one(&base, &fix, BASE).is_whole());
}

#[test]
fn a_rename_by_the_fix_keeps_the_targets_changes() {
    let target = format!("import os\n{BASE}");
    let step = port(&[("pages.py", BASE)], &[("core/pages.py", &fixed(BASE))], &[("pages.py", &target)]);
    assert_eq!(written(&step), [("core/pages.py".into(), fixed(&target)), ("pages.py".into(), "gone".into())].into());
}

#[test]
fn a_true_conflict_is_reported_with_its_hunk() {
    let step = port_one(BASE, &fixed(BASE), &BASE.replace("os.path.join", "posixpath.join"));
    assert!(!step.is_whole() && step.edits.is_empty());
    let hunk = "@@ -3,1 +3,1 @@\n-    location = os.path.join(root, name)\n+    location = safe_join(root, name)";
    assert_eq!(step.files[0].rejected.iter().map(|rejected| &*rejected.hunk).collect::<Vec<_>>(), [hunk]);
    assert!(!port_one(BASE, &fixed(BASE), OTHER).is_whole());
}

#[test]
fn a_changelog_that_conflicts_is_left_out() {
    let fix = [("pages.py", &*fixed(BASE)), ("CHANGELOG.md", "# 2.0.1\n- Fix\n")];
    let step = port(
        &[("pages.py", BASE), ("CHANGELOG.md", "# Next\n")],
        &fix,
        &[("pages.py", BASE), ("CHANGELOG.md", "# 1.0\n")],
    );
    assert_eq!(written(&step), [("pages.py".into(), fixed(BASE))].into());
    assert_eq!(step.files[0].state, PortState::LeftOut);
}

#[test]
fn what_the_target_has_already_is_not_added_twice() {
    let step = port_one(BASE, &fixed(BASE), &(fixed(BASE) + OTHER));
    assert_eq!((step.files[0].state, step.edits.len()), (PortState::Present, 0));
    let half = BASE.replace("    content =", "    check(location)\n    content =");
    assert_eq!(written(&port_one(BASE, &fixed(BASE), &half))["pages.py"], fixed(BASE));
}

#[test]
fn a_later_commit_builds_on_an_earlier_one() {
    let store = Store::default();
    let tree = |text: &str| store.tree(&[("pages.py", text)]);
    let second = fixed(BASE).replace("check(", "check_twice(");
    let mut porter = Porter::new(&store, tree(&[OTHER, BASE].concat()), &[]);
    assert!(porter.port(&tree(BASE), &tree(&fixed(BASE))).is_whole());
    assert_eq!(written(&porter.port(&tree(&fixed(BASE)), &tree(&second)))["pages.py"], OTHER.to_owned() + &second);
}

#[test]
fn changes_to_different_lines_are_both_kept() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..300 {
        let [mut base, mut fix, mut target, mut both] = [const { String::new() }; 4];
        for number in 0..30 {
            let (line, changed) = (format!("step_{number}(input, {number});\n"), format!("step_{number}(input);\n"));
            let side = random.u8(..8);
            base += &line;
            fix += if side == 0 { &changed } else { &line };
            target += if side == 1 { &changed } else { &line };
            both += if side <= 1 { &changed } else { &line };
        }
        assert_eq!(written(&port_one(&base, &fix, &target)).get("pages.py").unwrap_or(&target), &both);
    }
}

#[test]
fn arbitrary_text_is_ported_or_refused() {
    let mut random = fastrand::Rng::with_seed(10);
    let pieces =
        ["\n", "\n", "\r\n", " ", "\t", "}", "a_long_and_telling_identifier", "another_telling_name", "b", "é"];
    for _ in 0..3000 {
        let [base, fix, target] =
            [(); 3].map(|()| (0..random.usize(..25)).map(|_| pieces[random.usize(..10)]).collect::<String>());
        let step = port_one(&base, &fix, &target);
        assert!(step.is_whole() || step.edits.is_empty());
        assert_eq!(written(&port_one(&base, &fix, &base)).get("pages.py").unwrap_or(&base), &fix);
    }
}

#[test]
fn an_import_that_the_new_lines_need_comes_along() {
    let with = |imports: &str, body: &str| format!("{imports}\n{body}");
    let (base, fix) = (BASE.to_owned(), BASE.replace("os.path.join", "posixpath.join"));
    let theirs = "import os\nimport posixpath\nimport sys\n";
    let step = port_one(&with(theirs, &base), &with(theirs, &fix), &with("import os\nimport re\n", &base));
    assert_eq!(written(&step)["pages.py"], with("import os\nimport posixpath\nimport re\n", &fix));
    assert_eq!(step.files[0].adaptations, [AddedImport]);
}

#[test]
fn a_name_that_only_the_fix_s_version_has_is_a_conflict() {
    let helper = "def safe_join(root, name):\n    return root\n";
    let import = "from shelf.paths import safe_join\n";
    let c = |call: &str| format!("int read_page(char *name) {{\n    log_it(name);\n    return {call}(name);\n}}\n");
    let header = "static inline int safe_join(char *name) { return 0; }\n";
    let (python, mended) = (format!("import os\n{BASE}"), format!("import os\n{}", fixed(BASE)));
    for (path, [base, fix, target], (other, content)) in [
        ("pages.py", [helper.to_owned() + &python, helper.to_owned() + &mended, python.clone()], ("a.py", "")),
        (
            "pages.py",
            [import.to_owned() + &python, import.to_owned() + &mended, python.clone()],
            ("shelf/paths.py", helper),
        ),
        ("pages.c", [c("open"), c("safe_join"), c("open")], ("paths.h", header)),
    ] {
        let [base, fix] = [&base, &fix].map(|text| [(path, text.as_str()), (other, content)]);
        let step = port(&base, &fix, &[(path, &target), (other, "")]);
        assert!(!step.is_whole() && step.edits.is_empty(), "{other}");
        assert_eq!(step.missing.iter().map(|missing| &*missing.name).collect::<Vec<_>>(), ["safe_join"]);
        assert_eq!(port(&base, &fix, &[(path, &target), (other, content)]).is_whole(), !content.is_empty());
    }
}

#[test]
fn a_result_that_would_not_parse_is_a_conflict() {
    let chain = |open: &str, mark: &str, added: &str, close: &str| {
        format!(
            "rows = {open}session.query(models.Instance).{mark}\n    filter_by(deleted=False).{mark}\n{added}    all(){close}\n"
        )
    };
    let added = "    filter_by(owner=context.owner).\n";
    let step = port_one(&chain("(", "", "", ")"), &chain("(", "", added, ")"), &chain("", "\\", "", ""));
    assert!(step.edits.is_empty() && step.files[0].rejected[0].reason.contains("would not parse"), "{:?}", step.files);
}

#[test]
fn a_comment_that_has_no_place_does_not_stop_the_code() {
    let fix = format!("# Reads and checks pages.\n{}", fixed(BASE));
    let step = port_one(&format!("# Reads pages.\n{BASE}"), &fix, BASE);
    assert_eq!((&written(&step)["pages.py"], &step.files[0].adaptations), (&fixed(BASE), &vec![SkippedComment]));
}

#[test]
fn a_line_of_a_header_comment_becomes_the_fix_s() {
    let file =
        |year: u32, call: &str| format!("/*\n * Copyright 2002-{year} the authors.\n */\nint f() {{ {call}(); }}\n");
    let step = port(&[("a.c", &file(2021, "get"))], &[("a.c", &file(2022, "check"))], &[("a.c", &file(2019, "get"))]);
    assert_eq!(written(&step)["a.c"], file(2022, "check"));
}
