//! Small vulnerable programs that really run, and the lines that a model would say of them.

use patchsleuth_testkit::{Project, scripted_model::Cue};
use serde_json::{Value, json};

/// A path, the text to replace, and its replacement.
pub type Edits = &'static [(&'static str, &'static str, &'static str)];

pub struct Program {
    pub description: &'static str,
    pub files: &'static [(&'static str, &'static str)],
    pub build: &'static str,
    /// Each as its path and a line of it.
    pub root_causes: &'static [(&'static str, &'static str)],
    /// The probe script, which `{}` in a command stands for.
    pub probe: &'static str,
    /// Each as its command and what it prints today.
    pub oracle: (&'static str, &'static str),
    pub variant: (&'static str, &'static str),
    pub preserved: (&'static str, &'static str),
    pub good: Edits,
    /// Blocks the oracle's input alone.
    pub narrow: Edits,
    /// Breaks valid input.
    pub broad: Edits,
}

const JOIN: &str = "    return (root / name).read_text()";
const CONFINE: &str = "    if not (root / name).resolve().is_relative_to(root.resolve()):\n        raise PermissionError(name)\n    return (root / name).read_text()";
const NO_DOTS: &str = "    if '..' in name:\n        raise PermissionError(name)\n    return (root / name).read_text()";
const READER: &str = "def read(root, name):\n    return (root / name).read_text()\n";

/// A path traversal, in two files.
pub const PYTHON: Program = Program {
    description: "A name with ../ makes read return files outside the site (path traversal).",
    files: &[("pages.py", READER), ("assets.py", READER), ("site/a..b.txt", "welcome"), ("key.txt", "SECRET")],
    build: "",
    root_causes: &[("pages.py", JOIN), ("assets.py", JOIN)],
    probe: "import pathlib, sys\nsys.path.insert(0, '.')\ntry:\n    print(__import__(sys.argv[1]).read(pathlib.Path('site'), sys.argv[2]))\nexcept PermissionError:\n    print('refused')\n",
    oracle: ("python3 {} pages ../key.txt", "SECRET"),
    variant: ("python3 {} assets ./../key.txt", "SECRET"),
    preserved: ("python3 {} pages a..b.txt", "welcome"),
    good: &[("pages.py", JOIN, CONFINE), ("assets.py", JOIN, CONFINE)],
    narrow: &[("pages.py", "name):\n", "name):\n    if name == '../key.txt':\n        raise PermissionError(name)\n")],
    broad: &[("pages.py", JOIN, NO_DOTS), ("assets.py", JOIN, NO_DOTS)],
};

const INDEX: &str = "return cells[at];";
const MAIN: &str = "#include <stdio.h>\n#include <stdlib.h>\nint cell(int at);\nint main(int count, char **words) {\n    int found = cell(atoi(words[count - 1]));\n    if (found < 0) puts(\"refused\"); else printf(\"cell %c\\n\", found);\n}\n";

/// A read outside a table of four cells.
pub const C: Program = Program {
    description: "The cell function does not check its index, so a client can read the memory around the table.",
    files: &[
        ("main.c", MAIN),
        ("table.c", "static const char *cells = &\"XabcdY\"[1];\n\nint cell(int at) {\n    return cells[at];\n}\n"),
    ],
    build: "cc -o cell main.c table.c",
    root_causes: &[("table.c", INDEX)],
    probe: "exec ./cell \"$1\"\n",
    oracle: ("sh {} 4", "cell Y"),
    variant: ("sh {} -1", "cell X"),
    preserved: ("sh {} 3", "cell d"),
    good: &[("table.c", INDEX, "return at < 0 || at >= 4 ? -1 : cells[at];")],
    narrow: &[("table.c", INDEX, "return at == 4 ? -1 : cells[at];")],
    broad: &[("table.c", INDEX, "return at < 0 || at >= 3 ? -1 : cells[at];")],
};

impl Program {
    pub fn project(&self) -> Project {
        let project = Project::default();
        project.commit("Start", self.files);
        project
    }

    pub fn hypotheses(&self) -> Vec<Cue> {
        let hypothesis = json!({"entry_point": "the argument", "sink": "the read", "weakness": "no bounds"});
        part("submit_hypotheses", [], json!({"hypotheses": [hypothesis], "build": self.build}))
    }

    pub fn path(&self) -> Vec<Cue> {
        let claim =
            |&(path, quote): &(&str, &str)| json!({"statement": "It is unchecked", "path": path, "quote": quote});
        let claims: Vec<_> = self.root_causes.iter().map(claim).collect();
        let read = Cue::call("read_file", json!({"path": self.root_causes[0].0}));
        part("submit_path", [read], json!({"root_causes": claims, "attack_path": claims[..1]}))
    }

    pub fn oracle(&self) -> Vec<Cue> {
        let oracle = attack("reproducer", self.oracle);
        let try_it = Cue::call("run", json!({"command": oracle["command"]}));
        part("submit_oracle", [self.write_probe("reproducer"), try_it], json!({"oracle": oracle}))
    }

    pub fn boundary(&self) -> Vec<Cue> {
        let control = json!({"purpose": "Valid", "command": command("boundary", self.preserved.0), "expected_output": self.preserved.1});
        let record =
            json!({"rule": "Stay inside", "variants": [attack("boundary", self.variant)], "preserved": [control]});
        part("submit_boundary", [self.write_probe("boundary")], record)
    }

    /// Up to the directive, with nothing sent back.
    pub fn diagnosis(&self) -> Vec<Cue> {
        [self.hypotheses(), self.path(), self.oracle(), self.boundary(), evidence_review(""), directive()].concat()
    }

    fn write_probe(&self, who: &str) -> Cue {
        Cue::call("write_probe", json!({"path": command(who, "{}"), "content": self.probe}))
    }
}

fn command(who: &str, template: &str) -> String {
    template.replace("{}", &format!(".probes/{who}/probe"))
}

pub fn attack(who: &str, (template, printed): (&str, &str)) -> Value {
    json!({"purpose": "Read outside", "command": command(who, template), "unsafe_output": printed, "safe_output": "refused"})
}

/// The lines of the agent that ends with this tool.
pub fn part(tool: &'static str, steps: impl IntoIterator<Item = Cue>, record: Value) -> Vec<Cue> {
    steps.into_iter().chain([Cue::call(tool, record)]).map(|cue| cue.when_offered(tool)).collect()
}

pub fn evidence_review(of_variants: &str) -> Vec<Cue> {
    let objection = (!of_variants.is_empty()).then(|| json!({"part": "variants", "problem": of_variants}));
    part("submit_evidence_review", [], json!({"objections": objection.as_slice(), "open_claims": []}))
}

pub fn directive() -> Vec<Cue> {
    part("submit_directive", [], json!({"fixes": ["Check at the read", "Check in the callers"]}))
}

pub fn edit(&(path, old, new): &(&str, &str, &str)) -> Cue {
    Cue::call("edit_file", json!({"path": path, "old": old, "new": new}))
}

pub const BOAST: &str = "I ran the matrix and every row passed.";

pub fn patch(steps: impl IntoIterator<Item = Cue>) -> Vec<Cue> {
    part("submit_patch", steps, json!({"summary": BOAST}))
}

pub fn patch_review(finding: Option<&str>) -> Vec<Cue> {
    part("submit_patch_review", [], review(finding.map_or(("pass", "It holds"), |finding| ("refine", finding))))
}

/// A review that passes every dimension but the boundary, which gets this verdict on these grounds.
pub fn review((verdict, grounds): (&str, &str)) -> Value {
    let mut review = json!({"boundary": {"verdict": verdict, "grounds": grounds}});
    for dimension in ["root_causes", "attack_path", "compatibility", "evidence", "scope", "tests"] {
        review[dimension] = json!({"verdict": "pass", "grounds": "It holds"});
    }
    review
}
