//! A floor for the ranker's accuracy on generated histories. It catches a broken model file or feature, and says nothing
//! about accuracy on real projects.

use fastrand::Rng;
use patchsleuth_testkit::Project;
use serde_json::{Value, json};

use crate::harness::User;

const HISTORIES: u64 = 5;
const AREAS: [&str; 12] = [
    "invoice", "avatar", "webhook", "calendar", "ticket", "playlist", "recipe", "payroll", "survey", "coupon", "badge",
    "ledger",
];

struct Flaw {
    name: &'static str,
    impact: &'static str,
    /// The fix's subject, which does not name the flaw.
    subject: &'static str,
    vulnerable: &'static str,
    fixed: &'static str,
}

const FLAWS: [Flaw; 6] = [
    Flaw {
        name: "path traversal",
        impact: "read files outside the root directory",
        subject: "Keep paths inside the root",
        vulnerable: "return (root / value).read_bytes()",
        fixed: "if '..' in value:\n        raise ValueError('outside the root')\n    return (root / value).read_bytes()",
    },
    Flaw {
        name: "SQL injection",
        impact: "run their own query on the database",
        subject: "Bind query parameters",
        vulnerable: "return database.execute('select * from rows where id = ' + value)",
        fixed: "return database.execute('select * from rows where id = ?', [value])",
    },
    Flaw {
        name: "cross-site scripting",
        impact: "inject HTML, because a name is not escaped",
        subject: "Escape names",
        vulnerable: "return '<b>' + value + '</b>'",
        fixed: "return '<b>' + html.escape(value) + '</b>'",
    },
    Flaw {
        name: "command injection",
        impact: "run shell commands",
        subject: "Do not use a shell",
        vulnerable: "return subprocess.run('convert ' + value, shell=True)",
        fixed: "return subprocess.run(['convert', '--', value])",
    },
    Flaw {
        name: "unsafe deserialization",
        impact: "execute code with a crafted YAML document",
        subject: "Load only plain YAML",
        vulnerable: "return yaml.load(value, yaml.Loader)",
        fixed: "return yaml.safe_load(value)",
    },
    Flaw {
        name: "denial of service",
        impact: "exhaust memory with a compressed body that has no size limit",
        subject: "Limit the decompressed size",
        vulnerable: "return zlib.decompress(value)",
        fixed: "return zlib.decompressobj().decompress(value, MAX_SIZE)",
    },
];

fn module(area: &str, body: &str, revision: u32) -> String {
    format!("def handle_{area}(value):\n    {body}\n\n\ndef {area}_page_size():\n    return {revision}\n")
}

/// Builds a history with one fix in each release, and returns a labelled case for each. Every fix is shuffled among
/// decoys that share its words or its file: documentation, a test, a harmless edit and an unrelated change.
fn history(seed: u64) -> (Project, Vec<Value>) {
    let (project, mut random, mut areas) = (Project::default(), Rng::with_seed(seed), AREAS);
    random.shuffle(&mut areas);
    let path = |area: &str| format!("app/{area}.py");
    for (area, flaw) in areas.iter().zip(FLAWS.iter().cycle()) {
        project.commit(&format!("Add the {area} module"), &[(&path(area), &module(area, flaw.vulnerable, 10))]);
    }
    project.release("1.0.0");

    let mut cases = Vec::new();
    for (number, (area, flaw)) in areas.iter().zip(&FLAWS).enumerate() {
        let (Flaw { name, impact, .. }, version) = (flaw, format!("1.{}.0", number + 1));
        let (other, mut steps) = (areas[number + FLAWS.len()], ["fix", "docs", "test", "edit", "other"]);
        random.shuffle(&mut steps);
        let (mut body, mut revision, mut fix) = (flaw.vulnerable, 10, None);
        for step in steps {
            let (subject, file, content) = match step {
                "fix" => {
                    body = flaw.fixed;
                    (flaw.subject.to_owned(), path(area), module(area, body, revision))
                }
                "edit" => {
                    revision = random.u32(11..100);
                    (format!("Show more rows on the {area} page"), path(area), module(area, body, revision))
                }
                "docs" => {
                    let text = format!("Report any {name} in handle_{area} that lets attackers {impact}.\n");
                    (format!("Document how to report {name} in the {area} module"), format!("docs/{area}.md"), text)
                }
                "test" => {
                    let code = format!("def test_handle_{area}():\n    assert handle_{area}('plain')\n");
                    (format!("Test handle_{area}"), format!("tests/test_{area}.py"), code)
                }
                _ => (format!("Fix the {other} page size"), path(other), module(other, flaw.vulnerable, 25)),
            };
            let commit = project.commit(&subject, &[(&file, &content)]);
            fix = fix.or((step == "fix").then_some(commit));
        }
        project.release(&version);
        let place = if random.bool() { format!("handle_{area}") } else { format!("the {area} module") };
        cases.push(json!({
            "id": format!("TEST-{seed}-{number}"),
            "repo": project.path(),
            "description": format!("A {name} vulnerability in {place} allows remote attackers to {impact}."),
            "published": "2023-10-01",
            "fixed": Vec::from_iter(random.bool().then_some(version)),
            "fixes": [fix],
        }));
    }
    (project, cases)
}

#[test]
fn the_ranker_puts_most_fixes_ahead_of_their_decoys() {
    let (projects, cases): (Vec<_>, Vec<_>) = (0..HISTORIES).map(history).unzip();
    let user = User::of(&projects[0]);
    user.write("cases.jsonl", String::from_iter(cases.iter().flatten().map(|case| format!("{case}\n"))));
    let run = &user.json(&["eval", "run", "cases.jsonl", "--cutoffs", "1,3"])["runs"][0];
    assert_eq!((&run["cases"], &run["failed"]), (&json!(30), &json!(0)), "{run}");
    for (name, floor) in [("recall@1", 90.0), ("recall@3", 95.0)] {
        let metric = run["metrics"].as_array().unwrap().iter().find(|metric| metric["name"] == name).unwrap();
        assert!(metric["value"].as_f64().unwrap() >= floor, "{metric} is under the floor of {floor}");
    }
}
