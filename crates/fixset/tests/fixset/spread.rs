//! Small git histories, each with one way in which a fix is backported or lost.

use patchsleuth_domain::{Basis, CheckOutcome, FixSet, Folder, Reference, Status, Target};

use crate::shelf::*;

fn table(set: &FixSet) -> Vec<String> {
    let row = |line: &patchsleuth_domain::ReleaseLine| {
        format!("{} {}", line.line, line.first_release.as_deref().unwrap_or(line.state.as_str()))
    };
    set.release_lines.iter().map(row).collect()
}

#[test]
fn a_rewritten_backport_leads_to_the_original_and_fills_the_table() {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    shelf.branch("topic", "v1.1.0");
    shelf.project.git(&["cherry-pick", "-x", &fix.to_string()]);
    shelf.branch("1.0.x", "v1.0.0");
    shelf.guard("An unrelated guard", WRITE);
    let port = shelf.edit("Harden", READ, &[&GUARD.replace("ValueError", "OSError"), READ].concat());
    shelf.project.release("1.0.1");
    for pick in [fix, port] {
        let (set, _) = shelf.expand(pick);
        assert_eq!(roles(&set), [(fix, "fix"), (port, "backport")]);
        assert_eq!(table(&set), ["main unreleased", "1.1 no_backport", "1.0 v1.0.1", "0.9 no_backport"]);
        assert_eq!(set.functions.iter().map(|function| &function.name).collect::<Vec<_>>(), ["read_page"]);
        assert_eq!(set.introduced_by.unwrap().first_release.as_deref(), Some("v1.0.0"));
    }
    assert_eq!(
        shelf.statuses(fix, ["0.9", "1.0.0", "1.0.1", "topic", "main~1"]),
        ["unknown", "affected", "fixed", "fixed", "affected"]
    );
    assert_eq!(shelf.check(&[fix], "0.9").likely, Status::NotAffected);
    assert_eq!(shelf.check(&[fix], "1.0.0").upgrade_to.as_deref(), Some("v1.0.1"));
}

#[test]
fn half_of_a_fix_is_not_the_fix() {
    let shelf = Shelf::new();
    let first = shelf.fix();
    let second = shelf.guard(&format!("Guard write_page too\n\nMissed in {}.", first.short()), WRITE);
    let repair = shelf.edit("Accept a relative root", "is_relative_to(root)", "is_relative_to(root.resolve())");
    shelf.edit("Explain the guard", "    if not", "    # Links are resolved first.\n    if not");
    shelf.project.release("1.2.0");
    let (set, warnings) = shelf.expand(first);
    assert_eq!(roles(&set), [(first, "fix"), (second, "follow_up"), (repair, "follow_up")]);
    assert_eq!((table(&set), warnings), (vec!["1.2 v1.2.0".into(), "1.1 no_backport".into()], vec![]));
    for pick in [first, second] {
        assert_eq!(
            shelf.statuses(pick, [&first.to_string(), &second.to_string(), "1.2.0"]),
            ["affected", "unknown", "fixed"]
        );
        assert_eq!(shelf.check(&[pick], &second.to_string()).doubts[0].code, "follow_up_missing");
    }
}

#[test]
fn a_fix_that_is_taken_back_with_or_without_a_word_is_gone() {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    shelf.project.release("1.2.0");
    shelf.branch("quiet", "main");
    shelf.edit("Speed up", GUARD, "");
    shelf.branch("refactored", "main");
    shelf.edit("Share the check", GUARD, "    ensure_inside(root, name)\n");
    shelf.branch("moved", "quiet");
    shelf.guard("Check sooner", "    note_access(name)\n");
    shelf.project.git(&["switch", "--quiet", "main"]);
    shelf.project.git(&["revert", "--no-edit", &fix.to_string()]);
    shelf.project.release("1.3.0");
    assert_eq!(shelf.statuses(fix, ["1.2.0", "quiet", "1.3.0"]), ["fixed", "affected", "affected"]);
    assert!(!shelf.statuses(fix, ["refactored", "moved"]).contains(&"affected"));
    assert!(shelf.expand(fix).1.contains(&"fix_reverted".into()));
}

#[test]
fn a_reverted_attempt_leads_to_the_fix_that_stands() {
    let shelf = Shelf::new();
    let attempt = shelf.fix();
    shelf.project.git(&["revert", "--no-edit", "HEAD"]);
    let (revert, fix) = (shelf.project.resolve("HEAD"), shelf.fix());
    for pick in [attempt, fix] {
        assert_eq!(roles(&shelf.expand(pick).0), [(fix, "fix"), (attempt, "reverted"), (revert, "reverted")]);
    }
}

#[test]
fn the_audit_names_what_the_advisory_gets_wrong() {
    let mut shelf = Shelf::new().stating("0.9.0", "1.0.0");
    let bump = shelf.project.release("1.1.1");
    let fix = shelf.fix();
    let link = |commit| Reference { kind: "FIX".into(), url: format!("https://git.invalid/a/b/commit/{commit}") };
    shelf.advisory.references = vec![link(fix), link(bump)];
    let expected = [
        "linked_commit_not_a_fix",
        "linked_commit_unreleased",
        "fixed_release_lacks_fix",
        "affected_line_omitted",
        "introduced_later",
    ];
    assert_eq!(shelf.expand(fix).1, expected);
    assert_eq!(shelf.statuses(fix, ["1.0.0"]), ["affected"]);
}

#[test]
fn a_renamed_function_is_not_a_new_one() {
    let shelf = Shelf::new();
    let old = format!("def read_page(root, name):\n    note_access(name)\n{READ}");
    shelf.edit(
        "Rework reading",
        &old,
        "def load(base, title):\n    with open(base / title) as page:\n        return page.read()\n",
    );
    let fix = shelf.edit(
        "Check the title",
        "    with open",
        "    if \"..\" in title:\n        raise ValueError(title)\n    with open",
    );
    assert_eq!(shelf.statuses(fix, ["1.0.0"]), ["affected"]);
}

#[test]
fn without_a_sure_fix_only_a_release_gets_the_advisorys_answer() {
    let shelf = Shelf::new();
    let answers = ["v1.1.0", "7.0", "main"].map(|at| shelf.check(&[], at)).map(|check| (check.status, check.basis));
    assert_eq!(answers, [Status::Affected, Status::Fixed, Status::Unknown].map(|status| (status, Basis::Advisory)));
    let refusal = shelf
        .ask(|context| patchsleuth_fixset::check(&context, &given(&[]), &Target::Revision("nowhere".into())))
        .unwrap_err();
    assert!(refusal.0.contains("nowhere"));
}

#[test]
fn a_pseudo_version_is_its_commit_and_a_version_is_not_its_branch() {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    shelf.branch("1.1", "main");
    let pseudo = format!("v1.1.1-0.20230101000000-{}", fix.short());
    assert_eq!(shelf.statuses(fix, [&pseudo, "1.1", "refs/heads/1.1"]), ["fixed", "affected", "fixed"]);
}

#[test]
fn a_folder_is_asked_only_for_the_files_that_matter() {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    for (revision, status) in [("v1.0.0", Status::Affected), ("main", Status::Fixed)] {
        let mut folder = Folder { paths: vec!["app.py".into(), "third_party/pages.py".into()], ..Folder::default() };
        let ask = |folder: &Folder| {
            shelf
                .ask(|context| patchsleuth_fixset::check(&context, &given(&[fix]), &Target::Folder(folder.clone())))
                .unwrap()
        };
        assert_eq!(ask(&folder), CheckOutcome::Needs(vec!["third_party/pages.py".into()]));
        let content = shelf.project.git(&["show", &format!("{revision}:{PATH}")]);
        folder.contents.insert("third_party/pages.py".into(), Some(content.into()));
        assert!(matches!(ask(&folder), CheckOutcome::Answered(check) if check.status == status));
    }
}

#[test]
fn every_commit_that_the_user_names_is_required() {
    let shelf = Shelf::new();
    let first = shelf.fix();
    shelf.project.release("1.2.0");
    let second = shelf.edit("List less", "sorted(root.iterdir())", "sorted(filter(is_public, root.iterdir()))");
    assert_eq!(shelf.check(&[first], "1.2.0").status, Status::Fixed);
    assert_eq!(shelf.check(&[first, second], "1.2.0").status, Status::Affected);
    assert_eq!(shelf.check(&[first, second], "main").status, Status::Fixed);
}

#[test]
fn code_put_between_two_lines_of_the_fix_is_a_follow_up() {
    let shelf = Shelf::new();
    let lenient = "    try:\n        verify(name)\n    except MalformedName:\n        pass\n";
    let fix = shelf.edit("Verify names", READ, &[lenient, READ].concat());
    let repair = shelf.edit("Handle bad names", "        pass\n", "        return None\n        pass\n");
    assert_eq!(roles(&shelf.expand(fix).0), [(fix, "fix"), (repair, "follow_up")]);
}

#[test]
fn a_line_that_reverted_the_fix_before_its_release_is_not_fixed() {
    let shelf = Shelf::new().stating("0", "2.0.0");
    let fix = shelf.fix();
    shelf.branch("1.2.x", "main");
    shelf.project.git(&["revert", "--no-edit", "HEAD"]);
    shelf.project.release("1.2.0");
    shelf.project.git(&["switch", "--quiet", "main"]);
    shelf.project.release("2.0.0");
    assert_eq!(table(&shelf.expand(fix).0), ["2.0 v2.0.0", "1.2 no_backport"]);
    assert_eq!(shelf.statuses(fix, ["1.2.0", "2.0.0"]), ["affected", "fixed"]);
}

#[test]
fn a_commit_that_changes_no_code_clears_no_listed_version() {
    let shelf = Shelf::new();
    let note = shelf.project.commit("Note", &[("README.md", "x")]);
    shelf.project.release("1.1.1");
    let check = shelf.check(&[note], "1.1.1");
    assert_eq!((check.status, &*check.doubts[0].code), (Status::Affected, "fix_ships_nothing"));
}

#[test]
fn no_upgrade_leads_to_a_release_on_any_branch_that_reverted_the_fix() {
    let shelf = Shelf::new();
    let fix = shelf.fix().to_string();
    for (branch, version) in [("one", "1.1.1"), ("other", "1.1.2")] {
        shelf.branch(branch, &fix);
        shelf.project.commit("Note the branch", &[("BRANCH", branch)]);
        shelf.project.git(&["revert", "--no-edit", &fix]);
        shelf.project.release(version);
    }
    shelf.project.git(&["switch", "--quiet", "main"]);
    shelf.project.release("1.2.0");
    let check = shelf.check(&[shelf.project.resolve(&fix)], "1.1.0");
    assert_eq!(check.upgrade_to.as_deref(), Some("v1.2.0"));
}

#[test]
fn a_release_that_reverted_the_fix_is_affected_though_the_code_then_changed() {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    shelf.project.release("1.2.0");
    shelf.project.git(&["revert", "--no-edit", &fix.to_string()]);
    shelf.edit("Name the access", "note_access(name)", "note_access(name, 1)");
    shelf.project.release("1.3.0");
    assert_eq!(shelf.statuses(fix, ["1.2.0", "1.3.0"]), ["fixed", "affected"]);
}
