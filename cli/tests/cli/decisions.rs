//! Decisions that a team shares. `tests/cluster` has tokens, Redis and the review loop.

use patchsleuth_testkit::Project;

use crate::{
    harness::User,
    inputs::{ID, prepared},
};

#[test]
fn decisions_change_later_finds_until_they_are_withdrawn_and_move_between_servers() {
    let (project, fix) = Project::with_fix();
    let (user, fix) = (prepared(&project, fix), fix.to_string());
    let pick = || {
        let finding = user.json(&["find", ID]);
        (finding["verdict"] == "found", finding["candidates"][0]["commit"] == fix, finding.to_string())
    };
    let is_cleared = || user.json(&["check", ID, "--at", "1.2.0"])["clearance"].is_object();
    assert!(matches!(pick(), (true, true, _)) && is_cleared());

    user.text(&["decisions", "reject", ID, &fix, "--reason", "only a refactoring", "--author", "ann"]);
    let (is_sure, is_fix, said) = pick();
    assert!(!is_sure && !is_fix && said.contains("only a refactoring"), "{said}");
    assert_eq!(user.json(&["find", ID, "--fix", &fix])["candidates"][0]["commit"], fix);
    assert!(!is_cleared());

    user.text(&["confirm", ID, &fix, "--share", "--reason", "it is, after all"]);
    assert!(matches!(pick(), (true, true, said) if said.contains("it is, after all")));
    assert!(!user.home.join("confirmed.jsonl").exists());
    user.text(&["confirm", ID, "--share", "--forget"]);
    assert!(matches!(pick(), (false, false, _)));

    let exported = user.text(&["decisions", "export"]);
    assert_eq!(exported.lines().count(), 2);
    let other = User::in_folder(project.scratch(), "other");
    for imported in ["Imported 2 of 2", "Imported 0 of 2"] {
        assert!(other.text_given(exported.as_bytes(), &["decisions", "import", "-"]).starts_with(imported));
    }
    assert_eq!(other.text(&["decisions", "export"]), exported);

    let standing = user.json(&["decisions", "list", ID]);
    user.text(&["decisions", "withdraw", standing[0]["id"].as_str().unwrap()]);
    assert!(matches!(pick(), (true, true, _)));
}
