//! `repair` with a model. A scripted server plays every agent, and the probes run for real, in bubblewrap.

mod programs;
mod resuming;
mod reviewing;
mod rules;

use patchsleuth_testkit::{
    Project,
    scripted_model::{Cue, Received, ScriptedModel},
};
use programs::*;
use serde_json::{Value, json};

use crate::harness::User;

struct Scene {
    project: Project,
    user: User,
    model: ScriptedModel,
    description: &'static str,
}

impl Scene {
    fn new(program: &Program, script: &[Vec<Cue>]) -> Self {
        let project = program.project();
        let model = ScriptedModel::start(script.concat());
        Self { user: User::of(&project), project, model, description: program.description }
    }

    fn command<'a>(&'a self, options: &[&'a str]) -> Vec<&'a str> {
        let question =
            ["repair", "--description", self.description, "--repo", "repo", "--at", "main", "--output", "fix.patch"];
        [&question[..], &["--model", "scripted", "--model-url", self.model.url()], options].concat()
    }

    fn repair(&self, options: &[&str]) -> Value {
        self.user.json(&self.command(&[&["--agent", "always"], options].concat()))
    }

    /// The requests of the agent that ends with this tool.
    fn sent_to(&self, tool: &str) -> Vec<Received> {
        self.model.received().into_iter().filter(|request| request.tool_names().contains(&tool)).collect()
    }

    fn has_patch(&self) -> bool {
        self.project.scratch().join("fix.patch").exists()
    }
}

fn rows(repair: &Value, side: &str) -> String {
    let rows = repair["investigation"]["matrix"].as_array().unwrap().iter().filter(|row| row["kind"] != "build");
    rows.map(|row| row[side]["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn outcome(repair: &Value) -> [&str; 2] {
    ["status", "code"].map(|field| repair[field].as_str().unwrap())
}

fn holds(request: &Received, text: &str) -> bool {
    request.body.to_string().contains(text)
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn confined_a_good_patch_is_verified() {
    for program in [&C, &PYTHON] {
        let steps = program.good.iter().map(edit).chain([Cue::call("run_matrix", "{}")]);
        let scene = Scene::new(program, &[program.diagnosis(), patch(steps), patch_review(None)]);
        let repair = scene.repair(&["--model-prices", "1,1"]);
        assert_eq!(outcome(&repair), ["verified", "matrix_passed"], "{repair:#}");
        assert_eq!(
            [rows(&repair, "before"), rows(&repair, "after")],
            ["reproduced reproduced passed", "passed passed passed"]
        );
        let (usage, requests) = (&repair["investigation"]["usage"], scene.model.received().len());
        assert!(usage["input_tokens"] == 100 * requests && usage["cost"].as_f64() > Some(0.0));
        assert_eq!(scene.sent_to("submit_patch").last().unwrap().last_text(), "No row that can run fails.");

        assert!(scene.sent_to("submit_oracle")[2].last_text().starts_with(program.oracle.1));
        let review = &scene.sent_to("submit_patch_review")[0];
        assert!(holds(review, "diff --git") && holds(review, "patched: passed") && !holds(review, BOAST));
        assert!(!scene.sent_to("submit_boundary").iter().any(|request| holds(request, ".probes/reproducer")));

        scene.project.git(&["am", "../fix.patch"]);
        let changed = scene.project.git(&["diff", "--name-only", "HEAD~"]);
        assert_eq!(changed.lines().count(), program.good.len());
    }
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn confined_bad_patches_are_rejected_though_the_reviewer_would_approve() {
    for program in [&C, &PYTHON] {
        let idle = Cue::call("edit_file", json!({"path": "NOTES", "old": "", "new": "Fixed.\n"}));
        for (steps, after) in [
            (program.narrow.iter().map(edit).collect(), "passed reproduced passed"),
            (program.broad.iter().map(edit).collect(), "passed passed failed"),
            (vec![idle], "reproduced reproduced passed"),
        ] {
            let scene = Scene::new(program, &[program.diagnosis(), patch(steps), patch_review(None)]);
            let repair = scene.repair(&["--agent-rounds", "1"]);
            assert_eq!((outcome(&repair), &*rows(&repair, "after")), (["failed", "patch_rejected"], after));
            assert!(!scene.has_patch() && scene.sent_to("submit_patch_review").is_empty());
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_rejected_patch_is_revised_with_the_findings() {
    let widen = edit(&("table.c", "at == 4", "at < 0 || at == 4"));
    let finish = edit(&("table.c", "at == 4", "at >= 4"));
    let attempts = [patch(C.narrow.iter().map(edit)), patch([widen]), patch([finish])].concat();
    let scene =
        Scene::new(&C, &[C.diagnosis(), attempts, patch_review(Some("Index 5 gets through")), patch_review(None)]);
    let page = scene.user.text(&scene.command(&["--agent", "always"]));
    for line in [
        "VERIFIED",
        "table.c:4",
        "reproduced -> passed",
        "$ sh .probes/boundary/probe -1",
        "Patch 2: rejected",
        "tokens",
    ] {
        assert!(page.contains(line), "{line}: {page}");
    }
    let sent = scene.sent_to("submit_patch");
    assert!(holds(&sent[2], "variant row") && holds(&sent[4], "Index 5 gets through"));
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn confined_only_the_investigator_at_fault_is_sent_back() {
    let staged = part("submit_oracle", [], json!({"oracle": attack("reproducer", ("echo SECRET", "SECRET"))}));
    let unbuildable = part("submit_hypotheses", [], json!({"hypotheses": [], "build": "false"}));
    let work = [
        unbuildable,
        PYTHON.hypotheses(),
        PYTHON.path(),
        staged,
        PYTHON.oracle(),
        PYTHON.boundary(),
        PYTHON.boundary(),
    ];
    let scene = Scene::new(&PYTHON, &[work.concat(), evidence_review("Try an absolute path"), evidence_review("")]);
    let repair = scene.repair(&["--diagnose-only", "--agent-rounds", "4"]);
    assert_eq!(repair["investigation"]["vulnerability"]["confirmed"], true, "{repair:#}");
    assert!(holds(&scene.sent_to("submit_hypotheses")[1], "build row"));
    assert!(holds(&scene.sent_to("submit_oracle")[1], "No oracle row runs the code at fault"));
    assert!(holds(&scene.sent_to("submit_boundary")[2], "Try an absolute path"));
    assert_eq!(["submit_path", "submit_oracle", "submit_boundary"].map(|tool| scene.sent_to(tool).len()), [2, 4, 4]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_fix_that_does_not_port_guides_the_synthesizer() {
    let scene = Scene::new(&C, &[C.diagnosis(), patch(C.good.iter().map(edit)), patch_review(None)]);
    scene.project.git(&["switch", "--create", "next"]);
    let rewritten =
        |body: &str| format!("#include \"grid.h\"\nlong lookup(struct grid *grid, size_t row) {{\n{body}\n}}\n");
    scene.project.commit("Rewrite the table", &[("table.c", &rewritten("  fetch(grid->rows, row);"))]);
    let fix = scene
        .project
        .commit("Bound the row", &[("table.c", &rewritten("  fetch_checked(grid, row, grid->height);"))])
        .short();
    assert_eq!(outcome(&scene.user.json(&scene.command(&["--fix", &fix, "--agent", "never"]))), ["failed", "conflict"]);
    assert_eq!(outcome(&scene.user.json(&scene.command(&["--fix", &fix])))[0], "verified");
    let guided = |request: &Received| holds(request, "fetch_checked") == request.tool_names().contains(&"submit_patch");
    assert!(scene.model.received().iter().all(guided));
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_eval_scores_repairs_by_tests_that_no_agent_sees() {
    let repair = || [C.diagnosis(), patch(C.good.iter().map(edit)), patch_review(None)].concat();
    let scene = Scene::new(&C, &[repair(), repair()]);
    let case = |id: &str, hidden: &str| {
        let files = json!({"hidden.sh": format!("cc -o cell main.c table.c && {hidden}")});
        json!({"id": id, "repo": "repo", "at": "main", "description": C.description, "hidden_test": "sh hidden.sh", "hidden_files": files})
    };
    let cases = [
        case("met", "./cell 5 | grep refused"),
        case("unmet", "./cell 5 | grep logged"),
        case("void", "true"),
        case("unscripted", "false"),
    ];
    scene.user.write("cases.jsonl", cases.map(|case| format!("{case}\n")).concat());
    let scores =
        scene.user.json(&["eval", "repairs", "cases.jsonl", "--model", "scripted", "--model-url", scene.model.url()]);
    assert_eq!(
        ["scored", "resolved", "verified", "falsely_verified", "interrupted"].map(|count| scores[count].clone()),
        [3, 1, 2, 1, 1].map(Value::from)
    );
    assert!(!scene.model.received().iter().any(|request| holds(request, "hidden")));
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_weak_model_in_a_small_window_ends_without_a_patch() {
    let garbled = json!({"error": {"message": "Failed to parse input at pos 0"}});
    let mut scene = Scene::new(&C, &[vec![Cue::http(500, garbled); 8]]);
    scene.description = "表の外を読む。".repeat(2000).leak();
    let repair = scene.repair(&["--model-context", "3072", "--agent-turns", "2", "--agent-rounds", "1"]);
    assert_eq!((outcome(&repair), scene.model.received().len()), (["failed", "no_root_cause"], 8));
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_patch_with_carriage_returns_says_how_to_apply_it() {
    let scene = Scene::new(&C, &[C.diagnosis(), patch(C.good.iter().map(edit)), patch_review(None)]);
    let table = scene.project.git(&["show", "main:table.c"]).replace('\n', "\r\n");
    scene.project.commit("Save on Windows", &[("table.c", &table)]);
    let repair = scene.repair(&[]);
    assert!(outcome(&repair)[0] == "verified" && repair["warnings"].to_string().contains("--keep-cr"), "{repair:#}");
    scene.project.git(&["am", "--keep-cr", "../fix.patch"]);
}
