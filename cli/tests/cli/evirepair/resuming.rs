//! Runs that stop, and the checkpoints that they go on from.

use std::{
    process::Stdio,
    time::{Duration, Instant, SystemTime},
};

use super::*;

#[test]
#[ignore = "needs bubblewrap and Python"]
fn confined_a_run_that_is_killed_resumes() {
    for program in [&C, &PYTHON] {
        let stall = vec![Cue::text("").after(Duration::from_secs(600)).when_offered("submit_patch")];
        let scene = Scene::new(
            program,
            &[program.diagnosis(), stall, patch(program.good.iter().map(edit)), patch_review(None)],
        );
        let mut command = scene.user.command(&scene.command(&["--agent", "always"]));
        let mut child = command.env("TMPDIR", scene.project.scratch()).stderr(Stdio::null()).spawn().unwrap();
        let checkpoints = || std::fs::read_dir(scene.user.home.join("repairs")).into_iter().flatten().flatten();
        let at_patch = |file: std::fs::DirEntry| {
            file.path().extension().is_some_and(|end| end == "json")
                && std::fs::read_to_string(file.path()).is_ok_and(|json| json.contains(r#""stage":"patch""#))
        };
        let started = Instant::now();
        while (scene.sent_to("submit_patch").is_empty() || !checkpoints().any(at_patch))
            && started.elapsed().as_secs() < 120
        {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(20));
        }
        child.kill().and_then(|()| child.wait()).unwrap();

        // The script holds no second diagnosis.
        let repair = scene.repair(&[]);
        assert_eq!((outcome(&repair)[0], &repair["investigation"]["resumed"]), ("verified", &json!(true)));
        assert_eq!(repair["investigation"]["usage"]["turns"], scene.model.received().len() - 1);
        assert_eq!(checkpoints().count(), 0);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_spent_budget_or_a_failing_server_keeps_the_finished_work() {
    let outage = vec![Cue::http(401, "no").when_offered("submit_boundary")];
    let scene = Scene::new(&C, &[outage, C.diagnosis(), patch(C.good.iter().map(edit)), patch_review(None)]);
    assert!(scene.repair(&["--agent-tokens", "50"])["reason"].as_str().unwrap().contains("token budget"));
    assert!(scene.model.received().is_empty());
    assert_eq!(outcome(&scene.repair(&[])), ["failed", "interrupted"]);
    assert_eq!(outcome(&scene.repair(&["--diagnose-only"])), ["failed", "diagnosed"]);
    assert!(scene.sent_to("submit_directive").is_empty());
    assert_eq!(outcome(&scene.repair(&[]))[0], "verified");
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn confined_a_saved_diagnosis_stands_only_while_its_evidence_does() {
    let no_python = ["--sandbox-env", "PATH=/nowhere"];
    for (first, second, expected) in
        [(&no_python[..], &[][..], ["verified", "matrix_passed"]), (&[], &no_python, ["unverified", "not_confirmed"])]
    {
        let scene = Scene::new(&PYTHON, &[PYTHON.diagnosis(), patch(PYTHON.good.iter().map(edit)), patch_review(None)]);
        scene.repair(&[first, &["--diagnose-only", "--agent-rounds", "1"]].concat());
        let repair = scene.repair(&[second, &["--agent-rounds", "1"]].concat());
        assert_eq!((outcome(&repair), &repair["investigation"]["resumed"]), (expected, &json!(true)));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_another_model_s_work_is_not_resumed_and_old_work_is_dropped() {
    let scene = Scene::new(&C, &[C.diagnosis(), C.diagnosis()]);
    scene.repair(&["--diagnose-only"]);
    let abandoned = scene.user.home.join("repairs/abandoned.json");
    let long_ago = SystemTime::now() - Duration::from_hours(31 * 24);
    std::fs::File::create(&abandoned).unwrap().set_modified(long_ago).unwrap();
    let other = |word| if word == "scripted" { "other" } else { word };
    let repair = scene.user.json(&scene.command(&["--diagnose-only"]).into_iter().map(other).collect::<Vec<_>>());
    assert_eq!((outcome(&repair)[1], &repair["investigation"]["resumed"]), ("diagnosed", &json!(false)));
    assert!(!abandoned.exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_a_checkpoint_of_the_first_format_resumes() {
    // It was saved after the narrow patch was rejected.
    let finish = edit(&("table.c", "at == 4", "at < 0 || at >= 4"));
    let scene = Scene::new(&C, &[patch([finish]), patch_review(None)]);
    assert_eq!(outcome(&scene.repair(&["--agent-tokens", "1"]))[1], "interrupted");
    let saved = std::fs::read_dir(scene.user.home.join("repairs")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(saved, include_str!("checkpoint-v1.json")).unwrap();
    let repair = scene.repair(&[]);
    assert_eq!(outcome(&repair)[0], "verified", "{repair:#}");
    assert_eq!(repair["investigation"]["attempts"][0]["outcome"], "rejected");
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_the_time_budget_stops_a_command_and_leaves_no_copy() {
    let by_the_harness = Program { build: "sleep 3600", ..C }.hypotheses();
    let by_an_agent = vec![Cue::call("run", json!({"command": "sleep 3600"}))];
    let nothing = |tool| vec![Cue::text("").when_offered(tool); 4];
    let idle = ["submit_path", "submit_oracle", "submit_boundary"].map(nothing).concat();
    for start in [by_the_harness, by_an_agent] {
        let scene = Scene::new(&C, &[start, idle.clone()]);
        let copies = tempfile::tempdir().unwrap();
        let mut command = scene.user.command(&scene.command(&["--agent", "always", "--agent-seconds", "2"]));
        let page = String::from_utf8(command.env("TMPDIR", copies.path()).output().unwrap().stdout).unwrap();
        assert!(page.contains("the time budget ran out"), "{page}");
        assert_eq!(copies.path().read_dir().unwrap().count(), 0);
    }
}
