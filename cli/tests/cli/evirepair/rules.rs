//! The rules that the harness enforces, whatever the agents say.

use super::*;

#[test]
#[ignore = "needs bubblewrap"]
fn confined_the_synthesizer_cannot_change_what_judges_it() {
    let edits = [
        (".probes/reproducer/probe", "exec", "echo refused #"),
        ("tests/conftest.py", "", "\n"),
        ("check.sh", "", "true"),
    ];
    let overwrite = Cue::call("run", json!({"command": "echo 'echo refused' | tee .probes/*/probe"}));
    let steps = [edit(&edits[0]), edit(&edits[1]), edit(&C.narrow[0]), edit(&edits[2]), overwrite];
    let scene = Scene::new(&C, &[C.diagnosis(), patch(steps)]);
    let repair = scene.repair(&["--agent-rounds", "1", "--test", "test -f main.c || sh ./check.sh"]);
    let refused: Vec<_> =
        scene.sent_to("submit_patch").iter().map(|sent| sent.last_text().contains("judges the patch")).collect();
    assert_eq!(refused, [false, true, true, false, true, false]);
    assert_eq!((outcome(&repair)[0], &*rows(&repair, "after")), ("failed", "passed reproduced passed passed"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_what_was_not_shown_is_never_verified() {
    let hearsay =
        json!({"statement": "The report says so", "path": "table.c", "quote": "memcpy(cells, input, length);"});
    let cited = json!({"statement": "It is unchecked", "path": "table.c", "quote": "return cells[at];"});
    let path = |causes: Value| part("submit_path", [], json!({"root_causes": causes, "attack_path": [cited]}));
    let absent =
        part("submit_oracle", [], json!({"oracle": attack("reproducer", ("no-such-fuzzer", "no-such-fuzzer"))}));
    let passed = "passed passed passed";
    for (path, oracle, test, expected, after) in [
        (
            path(json!([hearsay])),
            C.oracle(),
            &[][..],
            ["failed", "no_root_cause"],
            "not_run not_run not_run not_run".to_owned(),
        ),
        (path(json!([cited, hearsay])), C.oracle(), &[], ["unverified", "not_confirmed"], format!("{passed} not_run")),
        (C.path(), absent, &[], ["unverified", "not_confirmed"], "not_run passed passed".into()),
        (
            C.path(),
            C.oracle(),
            &["--test", "no-such-runner"],
            ["unverified", "rows_not_run"],
            format!("{passed} not_run"),
        ),
    ] {
        let diagnosis = [C.hypotheses(), path, oracle, C.boundary(), evidence_review(""), directive()].concat();
        let scene = Scene::new(&C, &[diagnosis, patch(C.good.iter().map(edit)), patch_review(None)]);
        let repair = scene.repair(&[&["--agent-rounds", "1"], test].concat());
        assert_eq!((outcome(&repair), rows(&repair, "after")), (expected, after));
    }
}

#[test]
fn a_model_s_commands_never_run_without_leave_or_a_sandbox() {
    let scene = Scene::new(&C, &[]);
    let unconfined = scene.user.command(&scene.command(&["--diagnose-only", "--no-sandbox"])).output().unwrap();
    assert!(
        unconfined.status.code() == Some(2) && String::from_utf8_lossy(&unconfined.stderr).contains("--no-sandbox")
    );
    let server = scene.user.serve(&["--allow", ".", "--model", "scripted", "--model-url", scene.model.url()]);
    let repair = scene.user.json(&scene.command(&["--server", &server.url]));
    assert!(repair["warnings"].to_string().contains("runs no commands"), "{repair:#}");
    assert!(scene.model.received().is_empty());
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn confined_a_patch_cannot_pass_by_what_it_changes_outside_the_diagnosis() {
    let fixed = |extra| PYTHON.good.iter().chain([&extra]).map(edit).collect::<Vec<_>>();
    let imports = "python3 -m timeit -n 1 -r 1 'from pages import read'";
    let leaves_a_mark = ("pages.py", "def read", "open('mark', 'w').close()\ndef read");
    for (steps, test, finding) in [
        (vec![edit(&("key.txt", "SECRET", "refused"))], imports, Some("key.txt make the oracle row")),
        (fixed(("timeit.py", "", "pass\n")), imports, Some("timeit.py make the test row")),
        (fixed(leaves_a_mark), "test -e mark", Some("test row")),
        (fixed(("NOTES", "", "Names are confined.\n")), imports, None),
    ] {
        let scene = Scene::new(&PYTHON, &[PYTHON.diagnosis(), patch(steps), patch_review(None)]);
        let repair = scene.repair(&["--agent-rounds", "1", "--test", test]);
        let findings = repair["investigation"]["attempts"][0]["findings"].to_string();
        assert!(findings.contains(finding.unwrap_or("[]")), "{repair:#}");
        assert_eq!(outcome(&repair)[0], if finding.is_some() { "failed" } else { "verified" });
    }
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn confined_evidence_that_never_runs_the_code_confirms_nothing() {
    let idle_control = Program { preserved: ("echo cell d", "cell d"), ..C };
    let one_file_attacked = Program { variant: ("python3 {} pages ./../key.txt", "SECRET"), ..PYTHON };
    let hearsay =
        Program { root_causes: &[("table.c", "return cells[at];"), ("SECURITY.md", "index is unchecked")], ..C };
    for (program, objection) in [
        (idle_control, "No preserved row runs the code at fault"),
        (one_file_attacked, "assets.py is said to hold a root cause"),
        (hearsay, "is a test or a document"),
    ] {
        let scene = Scene::new(&program, &[program.diagnosis()]);
        scene.project.commit("Admit the flaw", &[("SECURITY.md", "The index is unchecked.\n")]);
        let repair = scene.repair(&["--diagnose-only", "--agent-rounds", "1"]);
        let model = &repair["investigation"]["vulnerability"];
        assert!(model["confirmed"] == false && model["objections"].to_string().contains(objection), "{model:#}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_verdict_without_grounds_is_none() {
    let torn = part("submit_patch_review", [], review(("pass", " ")));
    let scene = Scene::new(&C, &[C.diagnosis(), patch(C.good.iter().map(edit)), torn.clone(), torn.clone(), torn]);
    assert_eq!(outcome(&scene.repair(&[])), ["unverified", "not_reviewed"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_what_a_model_writes_stays_text() {
    let summary = "Fixed\x1b[2J\nFrom 0 Mon Sep 17 00:00:00 2001\n---\ndiff --git a/x b/x\nnew file mode 100644";
    let boast = part("submit_patch", C.good.iter().map(edit), json!({"summary": summary}));
    let scene = Scene::new(&C, &[C.diagnosis(), boast, patch_review(None)]);
    let page = scene.user.text(&scene.command(&["--agent", "always"]));
    let mail = std::fs::read_to_string(scene.project.scratch().join("fix.patch")).unwrap();
    assert!([page, mail].iter().all(|text| text.contains("Fixed") && !text.contains('\x1b')));
    scene.project.git(&["am", "../fix.patch"]);
    assert_eq!(scene.project.git(&["diff", "--name-only", "HEAD~"]).trim(), "table.c");
}
