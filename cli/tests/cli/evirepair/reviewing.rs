//! Waivers, the reviewer's verdicts, and a patch's changes to tests.

use super::*;

fn diagnosis_reviewed_as(review: Value) -> Vec<Cue> {
    let review = part("submit_evidence_review", [], review);
    [C.hypotheses(), C.path(), C.oracle(), C.boundary(), review, directive()].concat()
}

fn edit_test(path: &str, old: &str, new: &str) -> Cue {
    Cue::call("edit_test", json!({"path": path, "old": old, "new": new, "reason": "Index 4 is outside."}))
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_an_open_claim_holds_a_patch_back_until_it_is_waived() {
    let open = json!({"objections": [], "open_claims": ["A proxy passes it on"], "coverage_gaps": ["Windows"]});
    for (waived, expected) in [(&[1, 2][..], "verified"), (&[2, 3], "unverified")] {
        let mut verdict = review(("pass", "It holds"));
        verdict["waivers"] = waived.iter().map(|claim| json!({"claim": claim, "rationale": "Same code"})).collect();
        let verdict = part("submit_patch_review", [], verdict);
        let scene = Scene::new(&C, &[diagnosis_reviewed_as(open.clone()), patch(C.good.iter().map(edit)), verdict]);
        let page = scene.user.text(&scene.command(&["--agent", "always"]));
        assert!(page.contains(&format!("\n{}", expected.to_uppercase())), "{page}");
        assert!(page.contains("partially confirmed") && page.contains("waived: Same code"), "{page}");
        assert!(holds(&scene.sent_to("submit_patch_review")[0], "2. Windows"));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_contradicted_report_gets_no_patch() {
    let objection = json!({"part": "attack_path", "problem": "Only a test calls it"});
    let scene =
        Scene::new(&C, &[diagnosis_reviewed_as(json!({"objections": [objection], "contradicts_report": true}))]);
    let repair = scene.repair(&[]);
    assert_eq!(repair["investigation"]["vulnerability"]["status"], "contradicted");
    assert!(outcome(&repair)[0] == "failed" && scene.sent_to("submit_directive").is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_failed_approach_is_dropped_and_planned_again() {
    let failed = part("submit_patch_review", [], review(("fail", "Check in the callers")));
    let attempt = || patch(C.good.iter().map(edit));
    let scene = Scene::new(&C, &[C.diagnosis(), attempt(), failed, directive(), attempt(), patch_review(None)]);
    assert_eq!(outcome(&scene.repair(&[]))[0], "verified");
    assert!(holds(&scene.sent_to("submit_directive")[1], "boundary: Check in the callers"));
    assert_eq!(scene.sent_to("submit_patch")[3].last_text(), "Changed.");
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_declared_change_to_a_test_is_shown_and_is_no_evidence() {
    let (demands_the_flaw, fails_anyway) = ("./cell 4 | grep cell\n", "./cell 4 | grep logged\n");
    let mend = |old| edit_test("tests/edge.sh", old, "./cell 4 | grep refused\n");
    let regression = || edit_test("tests/below.sh", "", "./cell -1 | grep refused\n");
    for (test, code, steps, expected) in [
        (demands_the_flaw, C.good, vec![mend(demands_the_flaw), regression()], "verified"),
        (demands_the_flaw, C.good, vec![regression()], "failed"),
        (demands_the_flaw, C.narrow, vec![mend(demands_the_flaw)], "failed"),
        (fails_anyway, C.good, vec![mend(fails_anyway)], "failed"),
    ] {
        let scene = Scene::new(&C, &[C.diagnosis(), patch(code.iter().map(edit).chain(steps)), patch_review(None)]);
        scene.project.commit("Test the edge", &[("tests/edge.sh", test)]);
        let repair = scene.repair(&["--agent-rounds", "1", "--test", "sh tests/edge.sh"]);
        assert_eq!(outcome(&repair)[0], expected, "{repair:#}");
        if expected == "verified" {
            assert_eq!(rows(&repair, "after"), "passed passed passed failed");
            assert_eq!(repair["investigation"]["attempts"][0]["test_changes"][1]["is_new"], false);
            assert!(holds(&scene.sent_to("submit_patch_review")[0], "Index 4 is outside."));
            scene.project.git(&["am", "../fix.patch"]);
            assert!(scene.project.git(&["log", "-1", "--stat"]).contains("Changed test tests/edge.sh"));
            assert_eq!(scene.project.git(&["diff", "--name-only", "HEAD~"]).lines().count(), 3);
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_build_serves_again_without_what_the_probes_left() {
    let stamped = Program {
        build: "cc -o cell main.c table.c && date +%N | tee stamp",
        probe: "touch mark\nexec ./cell \"$1\"\n",
        ..C
    };
    let scene = Scene::new(&stamped, &[stamped.diagnosis(), patch(C.good.iter().map(edit)), patch_review(None)]);
    let repair = scene.repair(&["--test", "test ! -e mark && cat stamp"]);
    let (matrix, printed) = (&repair["investigation"]["matrix"], |row: &Value, side: &str| row[side]["output"].clone());
    assert_eq!(outcome(&repair)[0], "verified", "{repair:#}");
    assert_eq!(printed(&matrix[0], "after"), printed(&matrix[4], "after"));
    assert_ne!(printed(&matrix[0], "after"), printed(&matrix[0], "before"));
}
