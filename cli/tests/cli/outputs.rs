//! The whole output of each command in each format, held as snapshots in `snapshots/`.
//!
//! After an intended change, run the tests with `INSTA_UPDATE=always` and review the diff.

use std::sync::LazyLock;

use patchsleuth_testkit::{DESCRIPTION, Project};
use regex::{Captures, Regex};
use serde_json::json;

use crate::{
    harness::User,
    inputs::record,
    vendored::{Setting, URL},
};

const PLAIN: &[&str] = &["text", "json"];
const REPORTS: &[&str] = &["text", "json", "osv", "openvex", "cyclonedx", "sarif", "patch", "html"];
const SCANS: &[&str] = &["text", "json", "jsonl", "csv", "openvex", "cyclonedx", "sarif", "html"];
const ID: &str = "PYSEC-2023-1";

/// Patterns for what depends on the clock, the machine or the build, each with its replacement.
static UNSTABLE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let version = format!(r#"(patchsleuth[ /@-]|"version": ?"){}\b"#, regex::escape(env!("CARGO_PKG_VERSION")));
    [
        // The fixtures' own dates are all in 2023.
        (r"\b20(2[4-9]|[3-9]\d)-\d\d-\d\d(T[\d:.]+Z)?", "[NOW]"),
        (r"urn:uuid:[0-9a-f-]{36}", "urn:uuid:[UUID]"),
        (&version, "${1}[VERSION]"),
        (r#"(median |"median_ms": |"index_bytes": )[\d.]+"#, "${1}[N]"),
        (r"[\d.]+ [KM]iB", "[SIZE]"),
        (r#"("generation": ?|"index": ?|"model": ?)"[0-9a-f]+""#, "${1}\"[HASH]\""),
    ]
    .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement))
    .into()
});
/// The width of a table's column depends on the length of a masked path or size, so such a table loses its padding.
static MASKED_CELL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[(SCRATCH|SIZE)\]\S*  ").unwrap());
static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(" {3,}").unwrap());
/// The last digits of a score may differ between processors.
static LONG_FRACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([\s:,])(-?\d+\.\d{4,}(e-?\d+)?|\d(\.\d+)?e-\d+)\b").unwrap());

struct Terminal<'a> {
    project: &'a Project,
    user: &'a User,
    /// Other strings that differ between runs, such as the ids of decisions.
    masked: Vec<String>,
}

impl<'a> Terminal<'a> {
    fn new(project: &'a Project, user: &'a User) -> Self {
        Self { project, user, masked: Vec::new() }
    }

    /// Runs a command, and returns it with its exit status, standard output and standard error.
    fn run(&self, line: &str) -> String {
        let output = self.user.command(&Vec::from_iter(line.split(' '))).output().unwrap();
        let [mut out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if line.ends_with("jsonl") {
            // Rows are printed in the order in which they finish.
            let mut rows = Vec::from_iter(out.split_inclusive('\n'));
            rows.sort_unstable();
            out = rows.concat();
        }
        let status = output.status.code().unwrap();
        format!("$ patchsleuth {line}\n--- exit status: {status}\n--- stdout\n{out}--- stderr\n{error}\n")
    }

    fn file(&self, name: &str) -> String {
        format!("--- {name}\n{}\n", std::fs::read_to_string(self.project.scratch().join(name)).unwrap())
    }

    fn in_formats(&self, name: &str, line: &str, formats: &[&str]) {
        for format in formats {
            self.assert(&format!("{name}-{format}"), &[self.run(&format!("{line} --format {format}"))]);
        }
    }

    fn assert(&self, name: &str, transcript: &[String]) {
        let mut text = transcript.concat();
        for scratch in [&self.project.scratch().canonicalize().unwrap(), self.project.scratch()] {
            text = text.replace(scratch.to_str().unwrap(), "[SCRATCH]");
        }
        text = self.masked.iter().fold(text, |text, masked| text.replace(masked, "[ID]"));
        for (pattern, replacement) in UNSTABLE.iter() {
            text = pattern.replace_all(&text, *replacement).into_owned();
        }
        if MASKED_CELL.is_match(&text) {
            text = PADDING.replace_all(&text, "  ").into_owned();
        }
        let round = |found: &Captures| format!("{}{:.2}", &found[1], found[2].parse::<f64>().unwrap());
        let text = LONG_FRACTION.replace_all(&text, round);
        insta::with_settings!({snapshot_path => "snapshots/outputs", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, text);
        });
    }
}

/// A project whose fix has a backport, and a user whose database and mapping file lead from [`ID`] to it.
fn shelf() -> (Project, User) {
    let (project, fix) = Project::with_fix();
    project.git(&["tag", "fix", &fix.to_string()]);
    project.git(&["checkout", "--quiet", "-b", "1.1", "v1.1.0"]);
    project.git(&["cherry-pick", "-x", "fix"]);
    project.release("1.1.1");
    project.git(&["checkout", "--quiet", "main"]);

    let (user, mut advisory) = (User::of(&project), record(ID, "shelf", Some(fix)));
    advisory["aliases"] = json!(["CVE-2023-1000"]);
    advisory["published"] = json!("2023-04-01T00:00:00Z");
    advisory["modified"] = json!("2023-04-02T00:00:00Z");
    advisory["database_specific"] = json!({"severity": "HIGH", "cwe_ids": ["CWE-22"]});
    advisory["affected"][0]["ranges"][0]["events"] =
        json!([{"introduced": "0"}, {"fixed": "1.1.1"}, {"introduced": "1.2.0a1"}, {"fixed": "1.2.0"}]);
    user.write("advisory.json", advisory.to_string());
    user.text(&["db", "import", "advisory.json", "--covers", "PyPI"]);
    user.write("home/repositories.toml", "[packages]\n\"pkg:pypi/shelf\" = \"../repo\"\n");
    (project, user)
}

const SUBJECT: &str = "advisory.json --repo repo --repo-url https://git.invalid/shelf --top 3";

#[test]
fn find() {
    let (project, user) = shelf();
    let terminal = Terminal::new(&project, &user);
    terminal.in_formats("find", &format!("find {SUBJECT}"), REPORTS);
    user.write("advisory.txt", DESCRIPTION);
    terminal.in_formats("find-unlinked", "find advisory.txt --repo repo --published 2023-04-01 --top 3", PLAIN);
    terminal.in_formats("explain", "explain advisory.json v1.2.0~2 --repo repo", PLAIN);
}

#[test]
fn check_and_versions() {
    let (project, user) = shelf();
    let terminal = Terminal::new(&project, &user);
    terminal.in_formats("check-affected", &format!("check {SUBJECT} --at 1.1.0 --fail-on affected"), REPORTS);
    terminal.in_formats(
        "check-fixed",
        &format!("check {SUBJECT} --at 1.1.1"),
        &["text", "json", "openvex", "cyclonedx"],
    );
    terminal.in_formats("versions", &format!("versions {SUBJECT}"), REPORTS);
}

#[test]
fn scan_of_an_sbom_and_of_advisories() {
    let (project, user) = shelf();
    let component = |kind, name, version| json!({"name": name, "version": version, "bom-ref": format!("{name}-{version}"), "purl": format!("pkg:{kind}/{name}@{version}")});
    let components =
        [component("pypi", "shelf", "1.1.0"), component("pypi", "shelf", "1.2.0"), component("npm", "pad", "1.0.0")];
    user.write("sbom.json", json!({"bomFormat": "CycloneDX", "components": components}).to_string());
    let terminal = Terminal::new(&project, &user);
    terminal.in_formats("scan-sbom", "scan sbom.json", SCANS);
    terminal.in_formats("scan-sbom-dry-run", "scan sbom.json --dry-run", PLAIN);
    terminal.in_formats("scan-advisories", "scan advisory.json", &["text", "osv"]);
}

#[test]
fn scan_and_repair_of_a_folder() {
    let setting = Setting::new();
    setting.vendor("third_party/crate", "v1.2.0", |_, text| text);
    let (terminal, folder) = (Terminal::new(&setting.upstream, &setting.user), format!("product --upstream {URL}"));
    terminal.in_formats("scan-folder", &format!("scan {folder}"), &[SCANS, &["sbom"]].concat());
    terminal.in_formats("scan-folder-dry-run", &format!("scan {folder} --dry-run"), PLAIN);
    terminal.in_formats("repair-folder", &format!("repair {folder} --output series.patch"), PLAIN);
    terminal.assert("repair-folder-patch", &[terminal.file("series.patch")]);
}

#[test]
fn locate_and_repair() {
    let (project, user) = shelf();
    let terminal = Terminal::new(&project, &user);
    terminal.in_formats("locate", "locate advisory.json --repo repo --at 1.1.0 --top 3", PLAIN);
    let repair = "repair advisory.json --repo repo --output fix.patch --at";
    terminal.in_formats("repair", &format!("{repair} 1.0.0"), PLAIN);
    terminal.assert("repair-patch", &[terminal.file("fix.patch")]);
    terminal.in_formats("repair-already-fixed", &format!("{repair} 1.2.0"), PLAIN);
}

#[test]
fn advisory_db_index_and_cache() {
    let (project, user) = shelf();
    let terminal = Terminal::new(&project, &user);
    terminal.in_formats("advisory", &format!("advisory {ID}"), PLAIN);
    terminal.in_formats("db-import", "db import advisory.json", PLAIN);
    terminal.in_formats("db-status", "db status", PLAIN);
    terminal.in_formats("index", "index --repo repo", PLAIN);
    terminal.in_formats("cache-list", "cache list", PLAIN);
    terminal.assert("cache-remove", &[terminal.run("cache remove --all"), terminal.run("cache list")]);
}

#[test]
fn confirm_and_decisions() {
    let (project, user) = shelf();
    let mut terminal = Terminal::new(&project, &user);
    let confirm = [terminal.run(&format!("confirm {ID} fix --repo repo")), terminal.file("home/confirmed.jsonl")];
    terminal.assert("confirm", &confirm);
    terminal.assert("confirm-forget", &[terminal.run(&format!("confirm {ID} --forget"))]);

    let signed = "--author ann --reason reviewed";
    let recorded = [
        terminal.run(&format!("confirm {ID} fix --repo repo --share {signed}")),
        terminal.run(&format!("decisions reject {ID} v1.2.0~2 --repo repo {signed}")),
        terminal.run(&format!("decisions not-affected {ID} pkg:pypi/shelf@1.0.0 {signed}")),
    ];
    let listed = user.json(&["decisions", "list"]);
    terminal.masked.extend(listed.as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()));
    terminal.assert("decisions-record", &recorded);
    terminal
        .assert("decisions-withdraw", &[terminal.run(&format!("decisions withdraw {} {signed}", terminal.masked[1]))]);
    terminal.in_formats("decisions-list", "decisions list --all", PLAIN);
    user.write("decisions.json", listed.to_string());
    terminal.assert("decisions-export", &[terminal.run("decisions export")]);
    terminal.assert("decisions-import", &[terminal.run("decisions import decisions.json --home other")]);
}

#[test]
fn eval() {
    let (project, user) = shelf();
    let terminal = Terminal::new(&project, &user);
    terminal.assert("eval-cases", &[terminal.run("eval cases advisory.json")]);
    let case = |id, fix| json!({"id": id, "repo": "./repo", "description": DESCRIPTION, "published": "2023-04-01", "fixes": [project.resolve(fix)]});
    user.write("cases", format!("{}\n{}\n", case("TEST-1", "fix"), case("TEST-2", "v1.0.0")));
    let run = "eval run cases --cutoffs 1,3 --top 3 --accept-equivalents";
    terminal.in_formats("eval-run", &format!("{run} --output first"), PLAIN);
    terminal.run(&format!("{run} --output second --profile paper"));
    terminal.in_formats("eval-compare", "eval compare first second --cutoffs 1,3", PLAIN);

    let repair = json!({"id": "TEST-1", "repo": "./repo", "at": "1.0.0", "description": DESCRIPTION, "fixes": ["fix"],
                        "hidden_test": "grep -q is_relative_to src/pages.py"});
    user.write("repairs", repair.to_string());
    terminal.in_formats("eval-repairs", "eval repairs repairs --agent never --no-sandbox", PLAIN);
}
