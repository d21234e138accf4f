//! Each way in which one of the four proofs can be missing.

use patchsleuth_domain::{Basis, Check, CommitId, Event, EventKind, Package, Reference, Sought, Status};

use crate::shelf::*;

fn summary(check: &Check) -> String {
    let doubts = check.doubts.iter().map(|doubt| doubt.code.as_str());
    let proof = if check.clearance.is_some() { "proved" } else { check.likely.as_str() };
    Vec::from_iter([check.status.as_str(), proof].into_iter().chain(doubts)).join(" ")
}

fn found(commit: CommitId) -> Sought {
    Sought { commits: vec![commit], ..Sought::default() }
}

fn released_fix() -> (Shelf, CommitId) {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    shelf.project.release("1.2.0");
    (shelf, fix)
}

fn link(shelf: &mut Shelf, tail: &str) {
    shelf.advisory.references.push(Reference { kind: "WEB".into(), url: format!("https://git.invalid/{tail}") });
}

#[test]
fn code_that_was_not_read_is_not_cleared() {
    let (shelf, fix) = released_fix();
    shelf.branch("large", "main");
    shelf.edit("Add a table", "def list_pages", &format!("{}def list_pages", "ROW = 1234567890\n".repeat(130_000)));
    shelf.project.release("1.3.0");
    shelf.branch("linked", "main");
    std::fs::remove_file(shelf.project.path().join(PATH)).unwrap();
    std::os::unix::fs::symlink("elsewhere", shelf.project.path().join(PATH)).unwrap();
    shelf.project.git(&["commit", "--quiet", "--all", "--message", "Link"]);
    shelf.branch("missing", "v1.2.0");
    shelf.edit("Edit", "make_backup", "keep_copy");
    assert_eq!(summary(&shelf.check(&[fix], "missing")), "fixed proved");
    let blob = shelf.project.git(&["rev-parse", &format!("missing:{PATH}")]);
    std::fs::remove_file(shelf.project.path().join(format!(".git/objects/{}/{}", &blob[..2], blob[2..].trim())))
        .unwrap();
    for at in ["1.3.0", "linked", "missing"] {
        assert!(summary(&shelf.check(&[fix], at)).starts_with("unknown fixed code_unread"), "{at}");
    }
}

#[test]
fn a_fix_inside_a_listed_release_clears_only_once_it_is_confirmed() {
    let (mut shelf, fix) = released_fix();
    shelf.project.chores("cache");
    shelf.project.release("1.2.1");
    let event = &mut shelf.advisory.affected[0].ranges[0].events[1];
    (event.kind, event.value) = (EventKind::LastAffected, "1.2.1".into());
    assert_eq!(summary(&shelf.check(&[fix], "1.2.1")), "affected affected fix_in_listed_release");
    assert_eq!(summary(&shelf.check_for(&Sought { confirmed: true, ..found(fix) }, "1.2.1")), "fixed proved");

    shelf.advisory.affected.clear();
    shelf.advisory.details = "Path traversal in shelf through 1.2.1.".into();
    let check = shelf.check(&[fix], "1.2.0");
    assert!(check.is_finding() && summary(&check).ends_with("fix_in_listed_release"), "{check:?}");
}

#[test]
fn a_found_commit_needs_something_to_bear_it_out() {
    let (mut shelf, fix) = released_fix();
    assert_eq!(summary(&shelf.check_for(&found(fix), "1.2.0")), "fixed proved");
    shelf.advisory.affected.clear();
    assert_eq!(summary(&shelf.check_for(&found(fix), "1.2.0")), "unknown fixed fix_unchecked");
    link(&mut shelf, &format!("acme/shelf/commit/{fix}"));
    assert_eq!(summary(&shelf.check_for(&found(fix), "1.2.0")), "fixed proved");
}

#[test]
fn an_uncertain_find_says_what_would_follow() {
    let (shelf, fix) = released_fix();
    let [with, without] =
        ["main", "main~2"].map(|at| shelf.check_for(&Sought { chance: Some(0.84), ..found(fix) }, at));
    assert_eq!(summary(&with), "unknown fixed fix_uncertain");
    assert_eq!(without.likely, Status::Affected);
    assert_eq!(without.doubts[0].message, format!("84% that it is {}; your copy lacks it", fix.short()));
}

#[test]
fn absent_code_clears_only_below_the_lower_bound() {
    let (shelf, fix) = released_fix();
    assert!(summary(&shelf.check(&[fix], "0.9.0")).starts_with("unknown not_affected"));
    let shelf = shelf.stating("1.0.0", "1.2.0");
    assert_eq!(summary(&shelf.check(&[fix], "0.9.0")), "not_affected proved");
    let shelf = shelf.stating("1.1.0", "1.2.0");
    assert_eq!(summary(&shelf.check(&[fix], "1.0.0")), "affected affected");
}

#[test]
fn an_old_line_that_the_fix_tidies_is_not_the_flaw() {
    let mut shelf = Shelf::new();
    shelf.edit("Tidy", "sorted(root.iterdir())", "sorted(root.glob('*'))");
    shelf.fix();
    shelf.project.git(&["reset", "--soft", "HEAD~2"]);
    shelf.project.git(&["commit", "--quiet", "--message", "Guard and tidy"]);
    let fix = shelf.project.resolve("HEAD");
    shelf.project.release("1.2.0");
    shelf.advisory.affected.clear();
    shelf.advisory.details = "Versions 1.0.0 through 1.1.0 have a path traversal.".into();
    assert!(summary(&shelf.check(&[fix], "0.9.0")).starts_with("unknown not_affected"));
}

#[test]
fn code_that_has_moved_on_is_fixed_by_the_advisorys_word_alone() {
    let (shelf, fix) = released_fix();
    shelf.edit("Share the check", GUARD, "    ensure_inside(root, name)\n");
    assert!(summary(&shelf.check(&[fix], "main")).starts_with("unknown"));
    shelf.edit("Restore", "    ensure_inside(root, name)\n", &GUARD.replace("ValueError", "OSError"));
    let edited = shelf.check(&[fix], "main");
    assert_eq!(summary(&edited), "unknown fixed code_differs");
    assert!(edited.differences[0].upstream.concat().contains("ValueError"));
    assert!(edited.differences[0].checked.concat().contains("OSError"));
    shelf.project.release("2.0.0");
    shelf.project.chores("fork");
    let mut shelf = shelf;
    shelf.advisory.affected.clear();
    shelf.advisory.add_fixed_version("1.2.0");
    for check in ["2.0.0", "main"].map(|at| shelf.check(&[fix], at)) {
        assert_eq!(
            (check.status, check.basis, check.assured_status()),
            (Status::Fixed, Basis::Advisory, Status::Unknown)
        );
    }
}

#[test]
fn the_first_release_with_the_fix_is_a_known_state() {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    shelf.edit("Rename an error", "ValueError", "OSError");
    shelf.edit("Refactor", "note_access(name)", "note_access(root, name)");
    shelf.project.release("1.2.0");
    assert_eq!(summary(&shelf.check(&[fix], "1.2.0")), "fixed proved");
}

#[test]
fn one_site_taken_back_is_not_cleared() {
    let shelf = Shelf::new();
    shelf.fix();
    shelf.guard("Guard writing", WRITE);
    shelf.project.git(&["reset", "--soft", "HEAD~2"]);
    shelf.project.git(&["commit", "--quiet", "--message", "Guard both"]);
    let fix = shelf.project.resolve("HEAD");
    shelf.project.release("1.2.0");
    shelf.edit("Speed up", GUARD, "");
    shelf.project.release("1.3.0");
    assert_eq!(summary(&shelf.check(&[fix], "1.3.0")), "unknown affected code_unfixed");
}

#[test]
fn two_given_commits_on_parallel_branches_are_two_parts() {
    let shelf = Shelf::new();
    shelf.branch("topic", "main");
    let second = shelf.guard("Guard writing", WRITE);
    shelf.project.git(&["switch", "--quiet", "main"]);
    let first = shelf.fix();
    shelf.project.git(&["merge", "--quiet", "--no-edit", "topic"]);
    let statuses = ["main~1", "topic", "main"].map(|at| shelf.check(&[first, second], at).status.as_str());
    assert_eq!(statuses, ["affected", "affected", "fixed"]);
}

#[test]
fn a_linked_merge_or_own_pull_request_is_all_its_code() {
    let mut shelf = Shelf::new();
    shelf.project.git(&["remote", "add", "origin", "https://git.invalid/acme/shelf.git"]);
    shelf.branch("topic", "main");
    let fix = shelf.fix();
    let helper =
        shelf.project.commit("Add a helper", &[("src/paths.py", "def inside(root, name):\n    return root / name\n")]);
    shelf.project.commit("Quiet the linter", &[(".flake8", "[flake8]\n"), ("fuzz/pages.py", "run(read_page)\n")]);
    shelf.project.git(&["switch", "--quiet", "main"]);
    shelf.project.git(&["merge", "--quiet", "--no-ff", "--message", "Merge pull request #12 from a/topic", "topic"]);
    let merge = shelf.project.resolve("HEAD");
    for (tail, whole) in [
        (format!("acme/shelf/commit/{merge}"), true),
        ("acme/shelf/pull/12".into(), true),
        ("other/templates/pull/12".into(), false),
    ] {
        shelf.advisory.references.clear();
        link(&mut shelf, &tail);
        let expected = [(fix, "fix"), (helper, "fix"), (merge, "fix")];
        assert_eq!(shelf.expand(fix).0.functions.len(), 1);
        assert_eq!(roles(&shelf.expand(fix).0), expected[..if whole { 3 } else { 1 }], "{tail}");
        assert_eq!(shelf.check(&[fix], &fix.to_string()).clearance.is_none(), whole, "{tail}");
        assert_eq!(shelf.check_for(&found(fix), "main").clearance.is_some(), whole, "{tail}");
    }
}

#[test]
fn a_flavour_is_its_tag_and_a_rebuild_is_not() {
    let (shelf, fix) = released_fix();
    assert_eq!(summary(&shelf.check(&[fix], "1.1.0-jre")), "affected affected");
    assert_eq!(summary(&shelf.check(&[fix], "1.2.0-android")), "fixed proved");
    for at in ["1.2.0+acme1", "1.2.0.redhat-00001"] {
        assert_eq!(summary(&shelf.check(&[fix], at)), "unknown fixed vendor_rebuild");
    }
    shelf.edit("Adapt", GUARD, "");
    shelf.project.git(&["tag", "1.2.0+acme1"]);
    assert_eq!(shelf.statuses(fix, ["1.2.0+acme1", "v1.2.0+acme1", "1.2.0"]), ["affected", "affected", "fixed"]);
}

#[test]
fn another_packages_tag_and_a_guessed_repository_clear_nothing() {
    let (mut shelf, fix) = released_fix();
    shelf.advisory.tag_prefix = Some("plugin-".into());
    assert_eq!(summary(&shelf.check(&[fix], "1.2.0")), "fixed fixed other_package_tag");
    (shelf.advisory.tag_prefix, shelf.advisory.repository_guessed) = (None, true);
    assert_eq!(summary(&shelf.check(&[fix], "1.2.0")), "fixed fixed unsure_repository");
}

#[test]
fn a_tag_whose_manifest_names_another_line_is_not_read() {
    let mut shelf = Shelf::new();
    shelf.advisory.affected[0].package = Some(Package { name: "shelf".into(), ..Package::default() });
    shelf.project.commit("Start 9", &[("package.json", r#"{"name": "shelf", "version": "9.0.0-alpha.0"}"#)]);
    let fix = shelf.fix();
    shelf.project.git(&["tag", "v1.1.1"]);
    assert_eq!(summary(&shelf.check(&[fix], "1.1.1")), "affected affected tag_on_other_line");
}

#[test]
fn a_fork_cannot_take_a_part_out_of_the_fix_or_vouch_for_its_own_port() {
    let mut shelf = Shelf::new();
    let (first, second) = (shelf.fix(), shelf.guard("Guard writing", WRITE));
    shelf.project.git(&["tag", "v1.2.0"]);
    [first, second].iter().for_each(|commit| link(&mut shelf, &format!("acme/shelf/commit/{commit}")));
    shelf.branch("reverted", "main");
    shelf.project.git(&["revert", "--no-edit", "HEAD"]);
    shelf.branch("botched", "v1.1.0");
    shelf.project.git(&["cherry-pick", "-x", &first.to_string()]);
    shelf.edit("Resolve", "if not", "if");
    shelf.project.git(&["reset", "--soft", "HEAD~1"]);
    shelf.project.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    shelf.project.git(&["cherry-pick", "-x", &second.to_string()]);
    let cleared = ["main", "reverted", "botched"].map(|at| shelf.check_for(&found(first), at).clearance.is_some());
    assert_eq!(cleared, [true, false, false]);
}

#[test]
fn a_flaw_that_came_back_is_not_explained_by_its_first_fix() {
    let (mut shelf, fix) = released_fix();
    shelf.project.chores("cache");
    shelf.project.release("1.3.0");
    shelf.advisory.affected[0].ranges[0].events.push(Event { kind: EventKind::Introduced, value: "1.3.0".into() });
    assert_eq!(summary(&shelf.check(&[fix], "1.3.0")), "affected affected fix_in_listed_release");
}

#[test]
fn a_stale_bundle_keeps_a_release_from_being_cleared() {
    let shelf = Shelf::new();
    shelf.project.commit("Bundle", &[("dist/all.py", &shelf.project.git(&["show", &format!("main:{PATH}")]))]);
    let fix = shelf.fix();
    shelf.project.release("1.2.0");
    assert_eq!(shelf.check(&[fix], "1.2.0").locations[0].path, "dist/all.py");
}
