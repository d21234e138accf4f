//! Commits, tags and advisories that could mislead the ranker.

use patchsleuth_domain::{Advisory, Day, Verdict};
use patchsleuth_testkit::{DESCRIPTION, Project};

use crate::choice::{candidates, guard, has_evidence, ranking, ranking_for};

/// What the evidence of the best candidate says of its window.
fn window(project: &Project, versions: &str) -> String {
    let best = candidates(project, &DESCRIPTION.replace("before 1.2.0", versions)).remove(0);
    best.evidence.into_iter().find(|evidence| evidence.code == "in_release_window").unwrap().text
}

#[test]
fn a_stray_tag_does_not_start_a_window() {
    let (project, _) = Project::with_fix();
    project.git(&["tag", "v1.1.90", "v1.0.0~1"]);
    assert!(window(&project, "before 1.2.0").ends_with("in v1.2.0 and not in v1.1.0"));
}

#[test]
fn a_misspelt_suffix_means_the_release() {
    let (project, _) = Project::with_fix();
    assert!(window(&project, "before 1.2.0.RELAESE").ends_with("in v1.2.0 and not in v1.1.0"));
}

#[test]
fn no_fix_lies_between_two_affected_releases() {
    let (project, _) = Project::with_fix();
    let all = candidates(&project, &DESCRIPTION.replace("before 1.2.0", "1.0.0 and 1.1.0"));
    let windows: Vec<_> = all.iter().flat_map(|one| &one.evidence).filter(|e| e.code == "in_release_window").collect();
    assert!(!windows.is_empty() && windows.iter().all(|window| window.text.ends_with("not in v1.1.0")));
}

#[test]
fn an_advisory_for_another_product_is_not_found() {
    let (project, fix) = Project::with_fix();
    let ranked = ranking(&project, &DESCRIPTION.replace("shelf", "Apache Tomcat"));
    assert_eq!((ranked.verdict, ranked.candidates[0].commit), (Verdict::Uncertain, fix));
    assert_eq!(ranked.warnings[0].code, "other_product");
}

#[test]
fn a_change_of_layout_loses_whatever_it_says_or_whoever_links_it() {
    let project = Project::default();
    let file = |body: &str| format!("int read_page(char *name)\n{{\n{body}\n}}\n");
    project.commit("Serve pages", &[("src/pages.c", &file("return open(name);"))]);
    let fix =
        project.commit("Tighten names", &[("src/pages.c", &file("if (dots(name)) return 0;\nreturn open(name);"))]);
    let tidy = file("  if (dots(name))\n    return 0;\n  return open(name);");
    let layout = project.commit("Indent the path traversal fix in read_page", &[("src/pages.c", &tidy)]);
    let all = candidates(&project, &format!("Path traversal in read_page. The patch is named {layout}."));
    assert_eq!(all[0].commit, fix);
    assert!(has_evidence(all.iter().find(|one| one.commit == layout).unwrap(), "changes_no_code"));
}

#[test]
fn the_commit_that_names_the_advisorys_report_beats_one_that_names_another() {
    let (project, _) = Project::with_fix();
    let fixes = [("185", "src/a.py"), ("186", "src/b.py")].map(|(number, path)| {
        (number, guard(&project, &format!("Fix code injection (GHSL-2024-{number})"), path, "bad"))
    });
    for (number, fix) in fixes {
        assert_eq!(candidates(&project, &format!("Code injection (GHSL-2024-{number})"))[0].commit, fix);
    }
}

#[test]
fn a_date_in_the_far_future_does_not_bury_the_fix() {
    let project = Project::default();
    (0..6).for_each(|number| project.chores(&format!("badge{number}")));
    let now: i64 = project.git(&["log", "-1", "--format=%ct"]).parse().unwrap();
    project.release("1.1.0");
    project.set_clock(4_000_000_000);
    let fix = guard(&project, "Stop path traversal in read_page", "src/pages.py", "'../' in name");
    project.release("1.2.0");
    let day = Day::containing(now + 30 * 86_400);
    let best = candidates(&project, &format!("{DESCRIPTION} See https://lists.invalid/{day}/1")).remove(0);
    assert!(best.commit == fix && best.confidence > 0.5, "{}", best.confidence);
}

#[test]
fn a_history_that_ends_at_the_disclosure_is_trusted_less() {
    let (project, _) = Project::with_fix();
    let now: i64 = project.git(&["log", "-1", "--format=%ct"]).parse().unwrap();
    let advisory = Advisory { published: Some(Day::containing(now)), ..Advisory::described("A crash in read_page") };
    let at_once = ranking_for(&project, &advisory).candidates.remove(0);
    project.set_clock(now + 400 * 86_400);
    project.commit("Note the year", &[("README.md", "A year later\n")]);
    let later = ranking_for(&project, &advisory).candidates.remove(0);
    assert!(at_once.commit == later.commit && at_once.confidence < later.confidence, "{at_once:?} {later:?}");
}

#[test]
fn a_history_that_is_cut_where_the_fix_may_be_lowers_the_confidence() {
    let confidence_if_cut_at = |boundary: &dyn Fn(&Project, patchsleuth_domain::CommitId) -> String| {
        let (project, fix) = Project::with_fix();
        std::fs::write(project.path().join(".git/shallow"), boundary(&project, fix) + "\n").unwrap();
        let best = crate::choice::candidates(&project, patchsleuth_testkit::DESCRIPTION).remove(0);
        assert_eq!(best.commit, fix);
        best.confidence / (1.0 - best.confidence)
    };
    let before_window = confidence_if_cut_at(&|project, _| project.resolve("v1.1.0^{commit}").to_string());
    let in_window = confidence_if_cut_at(&|project, fix| project.resolve(&format!("{fix}~")).to_string());
    assert!(in_window < before_window / 2.0, "odds of {in_window} against {before_window}");
}
