//! `scan` and `repair` of source code: vendored copies, forks, and C components in an SBOM.

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Command};

use patchsleuth_testkit::Project;
use serde_json::{Value, json};

use crate::harness::User;

pub const URL: &str = "https://github.com/example/crate";
const FILES: [&str; 7] = ["read", "write", "seek", "table", "window", "header", "trailer"];
/// Fixed in 1.1.0, 1.2.0 and 1.3.0, in the first three files.
const IDS: [&str; 3] = ["CVE-2031-1001", "CVE-2031-1002", "CVE-2031-1003"];
const GUARD: &str = "    if (count > stream->capacity - stream->used) {\n        return CRATE_TOO_LONG;\n    }\n";

fn source(name: &str, guard: &str) -> String {
    let helper = |step: usize| {
        format!(
            "int crate_{name}_step{step}(struct stream *stream)\n{{\n    stream->{name}_total += weigh_{name}(stream, {step});\n    return finish_{name}_{step}(stream);\n}}\n\n"
        )
    };
    format!(
        "#include \"crate.h\"\n\n{}int crate_{name}(struct stream *stream, const char *bytes, size_t count)\n{{\n    note_{name}_call(stream, count);\n{guard}    memcpy(stream->{name}_buffer + stream->used, bytes, count);\n    stream->used += count;\n    return report_{name}(stream);\n}}\n",
        String::from_iter((0..4).map(helper))
    )
}

fn record(id: &str, function: &str, fixed: &str, fix: impl std::fmt::Display) -> Value {
    json!({"id": id, "details": format!("{function} overflows its buffer."),
        "affected": [{"ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": fixed}]}]}],
        "references": [{"type": "FIX", "url": format!("{URL}/commit/{fix}")}]})
}

pub struct Setting {
    pub upstream: Project,
    pub user: User,
}

impl Setting {
    pub fn new() -> Self {
        let upstream = Project::default();
        let release = |version: &str| {
            upstream.commit("Count on", &[("include/crate.h", &format!("#define CRATE_VERSION \"{version}\"\n"))]);
            upstream.release(version);
        };
        for name in FILES {
            upstream.commit(&format!("Add {name}"), &[(&format!("src/{name}.c"), &source(name, ""))]);
        }
        release("1.0.0");
        let mut records = Vec::new();
        for (minor, (name, id)) in (1..).zip(FILES.iter().zip(IDS)) {
            let files =
                [(format!("src/{name}.c"), source(name, GUARD)), (format!("tests/{name}.c"), "int t;\n".into())];
            let fix = upstream.commit(&format!("Bound {name}"), &files.each_ref().map(|own| (&*own.0, &*own.1)));
            release(&format!("1.{minor}.0"));
            records.push(record(id, &format!("crate_{name}"), &format!("1.{minor}.0"), fix));
        }
        let user = User::of(&upstream);
        user.write("records.json", json!(records).to_string());
        user.text(&["db", "import", "records.json"]);
        fs::write(user.home.join("repositories.toml"), format!("[repositories]\n\"{URL}\" = \"../repo\"\n")).unwrap();
        Self { upstream, user }
    }

    fn product(&self) -> PathBuf {
        self.upstream.scratch().join("product")
    }

    fn put(&self, path: &str, content: &str) {
        let path = self.product().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Copies a release into one flat folder.
    pub fn vendor(&self, folder: &str, tag: &str, edit: impl Fn(&str, String) -> String) {
        for path in FILES.map(|name| format!("src/{name}.c")).into_iter().chain(["include/crate.h".into()]) {
            let (text, name) =
                (self.upstream.git(&["show", &format!("{tag}:{path}")]) + "\n", path.split('/').nth(1).unwrap());
            self.put(&format!("{folder}/{name}"), &edit(name, text));
        }
    }

    fn scan(&self) -> Value {
        self.user.json(&["scan", "product", "--upstream", URL])
    }

    fn git_in_product(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        let run = Command::new("git").current_dir(self.product()).args(identity).args(arguments).output().unwrap();
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    }
}

fn components(scan: &Value) -> Vec<String> {
    let shown = |own: &Value| format!("{} {} {}", own["path"], own["release"], own["modified"]).replace('"', "");
    scan["components"].as_array().unwrap().iter().map(shown).collect()
}

fn row<'a>(scan: &'a Value, path: &str, id: &str) -> &'a Value {
    let mut rows = scan["rows"].as_array().unwrap().iter();
    rows.find(|row| row["path"] == path && row["advisory"] == id).unwrap_or_else(|| panic!("no {id} in {scan:#}"))
}

fn statuses(scan: &Value, path: &str) -> [String; 3] {
    IDS.map(|id| row(scan, path, id)["status"].as_str().unwrap().to_owned())
}

fn reasons(scan: &Value) -> Vec<String> {
    let gaps = scan["rows"].as_array().unwrap().iter().filter(|row| row["status"] == "not_checked");
    gaps.map(|row| format!("{} {}", row["name"], row["reason"]["code"]).replace('"', "")).collect()
}

fn patched_by_hand(name: &str, text: String) -> String {
    if name == "write.c" { source("write", GUARD) + "/* local */\n" } else { text }
}

#[test]
fn each_copy_gets_its_release_and_its_own_answers() {
    let setting = Setting::new();
    setting.vendor("ext/box", "v1.1.0", patched_by_hand);
    setting.vendor("old", "v1.0.0", |_, text| text.replace('\n', "\r\n"));
    setting.vendor("edited", "v1.2.0", |_, text| format!("/* Ours. */\n{text}"));
    setting.put("app/main.c", &source("main", ""));
    let scan = setting.scan();
    let found = components(&scan);
    assert!(found[0].starts_with("edited v1.2.0 [edited/"), "{found:?}");
    assert_eq!(found[1..], ["ext/box v1.1.0 [ext/box/write.c]", "old v1.0.0 []"]);
    assert_eq!(scan["components"][1]["repository"], URL);
    assert_eq!(statuses(&scan, "edited"), ["fixed", "fixed", "affected"]);
    assert_eq!(statuses(&scan, "ext/box"), ["fixed", "fixed", "affected"]);
    assert_eq!(statuses(&scan, "old"), ["affected", "affected", "affected"]);
    let open = row(&scan, "ext/box", IDS[2]);
    assert_eq!(
        (&open["picks"]["fit"], &open["check"]["locations"][0]["path"]),
        (&json!("clean"), &json!("ext/box/seek.c"))
    );

    let text = setting.user.text(&["scan", "product", "--upstream", URL]);
    let own = text.split("\n\n").find(|part| part.starts_with("ext/box")).unwrap();
    for words in
        ["crate, nearest v1.1.0, 1 file modified", "seek.c:", "(applies cleanly)", "patched by hand", "1 more fixed"]
    {
        assert!(own.contains(words) && !own.contains(IDS[0]), "{own}");
    }
    let gated =
        setting.user.command(&["scan", "product", "--upstream", URL, "--fail-on", "affected"]).output().unwrap();
    assert_eq!(gated.status.code(), Some(1));
}

#[test]
fn the_nearest_release_clears_nothing_that_the_code_does_not() {
    let setting = Setting::new();
    let weakened =
        |name: &str, text: String| if name == "read.c" { text.replace("count >", "0 && count >") } else { text };
    setting.vendor("weak", "v1.3.0", weakened);
    setting.vendor("reverted", "v1.3.0", |name, text| if name == "read.c" { source("read", "") } else { text });
    setting.vendor("stray", "v1.3.0", |_, text| text);
    setting.put("stray/legacy.c", &(source("read", "") + "int more;\n"));
    setting.vendor("linked", "v1.3.0", |_, text| text);
    setting.user.write("outside.c", source("read", ""));
    fs::remove_file(setting.product().join("linked/read.c")).unwrap();
    symlink("../../outside.c", setting.product().join("linked/read.c")).unwrap();
    setting.vendor("split/lib", "v1.3.0", |_, text| text);
    fs::rename(setting.product().join("split/lib/read.c"), setting.product().join("split/lib/read.c.in")).unwrap();
    setting.vendor("twice/lib", "v1.3.0", |_, text| text);
    setting.put("twice/boot/read.c", &source("read", ""));
    let scan = setting.scan();
    for path in ["weak", "reverted", "stray", "linked", "split/lib", "twice/lib"] {
        assert!(
            ["affected", "unknown"].contains(&&*statuses(&scan, path)[0]),
            "{path}: {:#}",
            row(&scan, path, IDS[0])
        );
    }
    assert_eq!(reasons(&scan), ["linked/read.c unreadable_file"]);
}

#[test]
fn a_name_or_one_file_is_no_copy() {
    let setting = Setting::new();
    setting.put("one/table.c", &source("table", ""));
    FILES.iter().for_each(|name| setting.put(&format!("alike/{name}.c"), &source("own", "")));
    let scan = setting.scan();
    assert_eq!((components(&scan), reasons(&scan)), (vec![], vec![". no_copy".to_owned()]));
}

#[test]
fn a_declaration_nominates_and_silence_is_not_clean() {
    let setting = Setting::new();
    setting.vendor("deps/a", "v1.3.0", |_, text| text);
    let module = |path: &str, url: &str| format!("[submodule \"{path}\"]\n\tpath = {path}\n\turl = {url}\n");
    setting.put(".gitmodules", &(module("deps/a", &format!("{URL}.git")) + &module("deps/b", "https://git.invalid/b")));
    assert_eq!(setting.user.json(&["scan", "product", "--dry-run"])["repositories"], json!([URL]));
    assert!(!setting.user.home.join("repositories").exists(), "a dry run opens nothing");
    let scan = setting.user.json(&["scan", "product"]);
    assert_eq!(
        (statuses(&scan, "deps/a"), reasons(&scan)),
        (["fixed"; 3].map(String::from), vec!["deps/b no_copy".into()])
    );

    let without_database =
        User::in_folder(setting.upstream.scratch(), "bare").json(&["scan", "product", "--upstream", "repo"]);
    assert!(reasons(&without_database).contains(&"repo no_advisory_source".into()), "{without_database:#}");
}

#[test]
fn repair_writes_a_series_that_mends_the_copy_and_lists_the_rest() {
    let setting = Setting::new();
    let reworked = |name: &str, text: String| match name {
        "seek.c" => text
            .replace("note_seek_call(stream, count);", "own();")
            .replace("memcpy(stream->seek_buffer + stream->used, bytes, count);", "other();"),
        _ => text,
    };
    setting.vendor("ext/box", "v1.0.0", reworked);
    [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]]
        .iter()
        .for_each(|own| setting.git_in_product(own));
    let repair =
        setting.user.json(&["repair", "product", "--upstream", URL, "--output", "all.patch", "--conflict-markers"]);
    let ported = |id: &str| {
        repair["fixes"].as_array().unwrap().iter().find(|own| own["advisory"] == id).unwrap()["reason"] == ""
    };
    assert_eq!(IDS.map(ported), [true, true, false], "{repair:#}");
    setting.git_in_product(&["am", "../all.patch"]);
    assert_eq!(statuses(&setting.scan(), "ext/box")[..2], ["fixed", "fixed"]);
    setting.git_in_product(&["am", "../all.patch.unfinished"]);
    assert!(fs::read_to_string(setting.product().join("ext/box/seek.c")).unwrap().contains("<<<<<<<"));
}

#[test]
fn a_branch_and_an_unrelated_fork_are_told_what_they_lack() {
    let setting = Setting::new();
    setting.vendor(".", "v1.1.0", patched_by_hand);
    [&["init", "-qb", "ours"][..], &["add", "."], &["commit", "-qm", "Import"]]
        .iter()
        .for_each(|own| setting.git_in_product(own));
    let fork = setting.user.json(&["scan", "--repo", "product", "--at", "ours", "--upstream", URL]);
    assert_eq!(statuses(&fork, "."), ["fixed", "fixed", "affected"]);

    let upstream = &setting.upstream;
    upstream.git(&["remote", "add", "origin", URL]);
    upstream.git(&["checkout", "-qb", "lts", "v1.0.0"]);
    upstream.commit("Port the bound", &[("src/seek.c", &source("seek", GUARD))]);
    let branch = setting.user.json(&["scan", "--repo", "repo", "--at", "lts"]);
    assert_eq!(statuses(&branch, "."), ["affected", "affected", "fixed"]);
    assert_eq!(components(&branch), [". v1.0.0 [src/seek.c]"]);
}

#[test]
fn the_documents_name_the_copy_and_a_decision_stays_with_it() {
    let setting = Setting::new();
    setting.vendor("a", "v1.1.0", patched_by_hand);
    setting.vendor("b", "v1.1.0", |_, text| text);
    let server = setting.user.serve(&["--allow", setting.upstream.scratch().to_str().unwrap()]);
    let document = |format: &str| -> Value {
        let arguments = ["scan", "product", "--upstream", URL, "--server", &server.url, "--format", format];
        serde_json::from_str(&setting.user.text(&arguments)).unwrap()
    };
    let own = &document("sbom")["components"][0];
    assert_eq!(own["pedigree"]["ancestors"][0]["purl"], "pkg:github/example/crate@v1.1.0");
    assert_eq!(own["pedigree"]["patches"][0]["resolves"][0]["id"], IDS[1]);
    let place = &document("sarif")["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "product/a/seek.c");
    assert!(place["region"]["startLine"].as_u64().unwrap() > 20);

    let mut vex = document("openvex");
    vex["statements"]
        .as_array_mut()
        .unwrap()
        .retain(|own| own["products"][0]["@id"].as_str().unwrap().ends_with("path=a"));
    setting.user.write("vex.json", vex.to_string());
    let scan = setting.user.json(&["scan", "product", "--upstream", URL, "--vex", "vex.json"]);
    assert_eq!([&statuses(&scan, "a")[1], &statuses(&scan, "b")[1]], ["decided", "affected"]);
}

#[test]
fn a_c_component_of_an_sbom_goes_by_its_repository_and_tag() {
    let setting = Setting::new();
    let mapping =
        format!("[repositories]\n\"{URL}\" = \"../repo\"\n\"https://github.com/madler/zlib\" = \"../repo\"\n");
    fs::write(setting.user.home.join("repositories.toml"), mapping).unwrap();
    let records = fs::read_to_string(setting.upstream.scratch().join("records.json")).unwrap();
    setting.user.write("zlib.json", records.replace("example/crate", "madler/zlib").replace("-100", "-200"));
    setting.user.text(&["db", "import", "zlib.json"]);
    let listed = [
        json!({"purl": "pkg:github/example/crate@v1.2.0"}),
        json!({"purl": "pkg:generic/x@1.2.0", "externalReferences": [{"type": "vcs", "url": URL}]}),
        json!({"purl": format!("pkg:generic/x@1.2.0?vcs_url=git%2B{URL}.git")}),
        json!({"purl": "pkg:conan/zlib@1.2.0"}),
        json!({"cpe": "cpe:2.3:a:zlib:zlib:1.2.0:*:*:*:*:*:*:*", "version": "1.2.0"}),
    ];
    for mut component in listed {
        component["name"] = "lib".into();
        setting.user.write("sbom.json", json!({"bomFormat": "CycloneDX", "components": [component]}).to_string());
        let scan = setting.user.json(&["scan", "sbom.json"]);
        assert_eq!(scan["summary"], json!({"affected": 1, "fixed": 2}), "{component}");
    }
}

#[test]
fn only_what_the_copy_itself_undid_raises_an_alarm() {
    let setting = Setting::new();
    let (upstream, id) = (&setting.upstream, "CVE-2031-1004");
    let fix = upstream
        .commit("Bound both", &[("src/table.c", &source("table", GUARD)), ("src/window.c", &source("window", GUARD))]);
    upstream.release("1.4.0");
    upstream.commit("Leave the window's bound to its callers", &[("src/window.c", &source("window", ""))]);
    upstream.commit("Count on", &[("include/crate.h", "#define CRATE_VERSION \"1.5.0\"\n")]);
    upstream.release("1.5.0");
    setting.user.write("more.json", record(id, "crate_table", "1.4.0", fix).to_string());
    setting.user.text(&["db", "import", "more.json"]);
    let vendor = |folder: &str, edit: &dyn Fn(String) -> String| {
        setting.vendor(folder, "v1.5.0", |name, text| if name == "table.c" { edit(text) } else { text });
    };
    vendor("edited", &|text| text + "int ours;\n");
    vendor("undone", &|text| text.replace(GUARD, "") + "int ours;\n");
    let scan = setting.scan();
    assert_eq!(["edited", "undone"].map(|path| &row(&scan, path, id)["status"]), ["unknown", "affected"], "{scan:#}");
}

#[test]
fn a_very_small_library_is_found_whole() {
    let (upstream, _) = Project::with_fix();
    upstream.git(&["worktree", "add", "--detach", "../product/shelf", "v1.1.0"]);
    let scan = User::of(&upstream).json(&["scan", "product", "--upstream", "repo"]);
    assert_eq!(components(&scan), ["shelf/src v1.1.0 []"]);
}

#[test]
fn a_copy_of_a_release_that_dropped_the_guard_is_affected_whatever_the_advisory_says() {
    let setting = Setting::new();
    setting
        .upstream
        .commit("Leave the bound to the callers", &[("src/read.c", &(source("read", "") + "int later;\n"))]);
    setting.upstream.release("1.4.0");
    setting.vendor("box", "v1.4.0", |_, text| text);
    let scan = setting.scan();
    let own = row(&scan, "box", IDS[0]);
    assert_eq!([&own["status"], &own["likely"]], ["affected", "affected"], "{own:#}");
}

#[test]
fn a_file_that_was_renamed_and_edited_is_checked_and_repaired() {
    let setting = Setting::new();
    let ours = |text: String| text + "int our_own_counter = 0;\n";
    setting.vendor("third_party/box", "v1.3.0", |_, text| text);
    fs::remove_file(setting.product().join("third_party/box/read.c")).unwrap();
    setting.put("app/io/input.c", &ours(source("read", "")));
    (0..12).for_each(|number| setting.put(&format!("app/io/own{number}.c"), &source(&format!("own{number}"), "")));
    let scan = setting.scan();
    assert_eq!(components(&scan), ["third_party/box v1.3.0 []"]);
    assert_eq!(statuses(&scan, "third_party/box"), ["affected", "fixed", "fixed"]);
    assert_eq!(row(&scan, "third_party/box", IDS[0])["check"]["locations"][0]["path"], "app/io/input.c");
    setting.user.text(&["repair", "product", "--upstream", URL, "--output", "all.patch"]);
    setting.git_in_product(&["apply", "../all.patch"]);
    assert_eq!(statuses(&setting.scan(), "third_party/box"), ["fixed"; 3]);

    fs::remove_dir_all(setting.product()).unwrap();
    for (number, name) in FILES.iter().enumerate() {
        setting.put(&format!("box/part{number}.c"), &ours(source(name, "")));
    }
    assert_eq!(statuses(&setting.scan(), "box"), ["affected"; 3]);
}

#[test]
fn flawed_code_that_was_pasted_into_a_renamed_file_is_found() {
    let setting = Setting::new();
    setting.vendor("box", "v1.3.0", |_, text| text);
    fs::remove_file(setting.product().join("box/table.c")).unwrap();
    let flawed = source("read", "");
    setting.put("box/lookup.c", &(source("table", "") + &flawed[flawed.find("int crate_read(").unwrap()..]));
    let scan = setting.scan();
    assert_eq!(components(&scan), ["box v1.3.0 [box/lookup.c]"]);
    assert_eq!(statuses(&scan, "box")[0], "affected");
}

#[test]
fn a_one_file_copy_is_still_found_after_its_repair() {
    let upstream = Project::default();
    upstream.commit("Start", &[("read.c", &source("read", ""))]);
    upstream.release("1.0.0");
    upstream.commit("Bound read", &[("read.c", &source("read", GUARD)), ("write.c", &source("write", ""))]);
    upstream.release("1.1.0");
    let user = User::of(&upstream);
    fs::create_dir_all(upstream.scratch().join("product/box")).unwrap();
    for (name, text, expected) in [
        ("read.c", source("read", ""), &["box v1.0.0 []"][..]),
        ("read.c", source("read", GUARD), &["box v1.1.0 []"]),
        ("read.c", source("read", GUARD) + "int our_own_counter;\n", &["box v1.1.0 [box/read.c]"]),
        ("read.c", source("own", GUARD), &[]),
        // This file was never most of a release.
        ("write.c", source("write", ""), &[]),
    ] {
        user.write(&format!("product/box/{name}"), text);
        assert_eq!(components(&user.json(&["scan", "product", "--upstream", "repo"])), expected);
        fs::remove_file(upstream.scratch().join("product/box").join(name)).unwrap();
    }
}

#[test]
fn the_mapping_file_may_spell_the_upstreams_path_in_any_way() {
    let setting = Setting::new();
    setting.vendor("box", "v1.0.0", |_, text| text);
    let id = "EXAMPLE-2031-1";
    let unlinked = json!({"id": id, "details": "crate_read overflows its buffer.",
        "affected": [{"package": {"ecosystem": "PyPI", "name": "crate"}, "versions": ["1.0.0"]}]});
    setting.user.write("unlinked.json", unlinked.to_string());
    setting.user.text(&["db", "import", "unlinked.json"]);
    symlink("repo", setting.upstream.scratch().join("link")).unwrap();
    for (mapped, given) in [("../repo", "repo"), ("../link/", "product/../repo"), ("../repo/.git", "link")] {
        let mapping = format!("[packages]\n'pkg:pypi/crate' = '{mapped}'\n");
        fs::write(setting.user.home.join("repositories.toml"), mapping).unwrap();
        let scan = setting.user.json(&["scan", "product", "--upstream", given]);
        assert_eq!(row(&scan, "box", id)["likely"], "affected", "{mapped}");
    }
}

#[test]
fn an_unfixed_copy_under_another_name_is_not_cleared_once_a_variable_is_renamed() {
    let edited = source("read", "").replace("bytes", "data");
    for path in ["vendor/box/read_old.c", "vendor/box/input.c", "third_party/other/read.c"] {
        let setting = Setting::new();
        setting.vendor("vendor/box", "v1.3.0", |_, text| text);
        setting.put(path, &edited);
        let check = setting.user.json(&["check", IDS[0], "--repo", "repo", "--dir", "product"]);
        assert_eq!(check["status"], "affected", "{path}: {check:#}");
        let scan = setting.scan();
        let is_alarm = |row: &Value| row["advisory"] == IDS[0] && row["status"] == "affected";
        assert!(scan["rows"].as_array().unwrap().iter().any(is_alarm), "{path}: {scan:#}");
    }
}
