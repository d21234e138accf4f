//! Which commit is shown, where several belong to one change.

use patchsleuth_domain::{Advisory, Candidate, CommitId, Ranking, Relation};
use patchsleuth_history::Repository;
use patchsleuth_index::Home;
use patchsleuth_ranking::{RankRequest, rank};
use patchsleuth_testkit::{DESCRIPTION, Project};

pub fn ranking(project: &Project, description: &str) -> Ranking {
    ranking_for(project, &Advisory::described(description))
}

pub fn ranking_for(project: &Project, advisory: &Advisory) -> Ranking {
    let repository = Repository::open(&project.path()).unwrap();
    let store = Home::new(project.scratch().join("home")).store(&repository.id());
    let generation = store.update(&repository, &|_, _| true).unwrap();
    let request = RankRequest { advisory, confirmed: &[], neighbours: &[], top: 100 };
    rank(&generation, &mut repository.objects(), request).unwrap()
}

pub fn candidates(project: &Project, description: &str) -> Vec<Candidate> {
    ranking(project, description).candidates
}

pub fn has_evidence(candidate: &Candidate, code: &str) -> bool {
    candidate.evidence.iter().any(|evidence| evidence.code == code)
}

pub fn guard(project: &Project, subject: &str, path: &str, check: &str) -> CommitId {
    project
        .commit(subject, &[(path, &format!("def read_page(root, name):\n    if {check}:\n        raise ValueError\n"))])
}

#[test]
fn a_fix_that_only_a_release_branch_reverted_is_new_in_the_next_line() {
    let (project, fix) = Project::with_fix();
    project.git(&["checkout", "-qb", "stable", &fix.to_string()]);
    project.git(&["revert", "--no-edit", "HEAD"]);
    project.release("1.1.1");
    project.git(&["checkout", "-q", "main"]);
    let best = &candidates(&project, DESCRIPTION)[0];
    assert_eq!(best.commit, fix);
    assert!(has_evidence(best, "in_release_window"));
    assert_eq!(best.first_releases, ["v1.2.0"]);
}

#[test]
fn a_cherry_pick_is_folded_into_its_original() {
    let (project, fix) = Project::with_fix();
    project.git(&["checkout", "-qb", "stable", "v1.1.0"]);
    project.git(&["cherry-pick", "-x", &fix.to_string()]);
    let pick = project.resolve("HEAD");
    project.release("1.1.1");
    let all = candidates(&project, &DESCRIPTION.replace("1.2.0", "1.1.1"));
    assert_eq!((all[0].commit, all[0].equivalents[0].commit), (fix, pick));
    assert!(all.iter().all(|candidate| candidate.commit != pick));
}

#[test]
fn of_twins_that_land_at_once_the_released_one_is_shown_unless_it_names_the_other() {
    for names_original in [false, true] {
        let (project, fix) = Project::with_fix();
        project.git(&["checkout", "-qb", "stable", "v1.1.0"]);
        project.git(&["cherry-pick", "--no-commit", &fix.to_string()]);
        let note = if names_original { format!("As merged in {}", fix.short()) } else { String::new() };
        project.set_clock(project.git(&["log", "-1", "--format=%ct", &fix.to_string()]).parse().unwrap());
        project.git(&["commit", "-qm", &format!("Keep page paths inside the root directory\n\n{note}")]);
        let twin = project.resolve("HEAD");
        project.release("1.1.1");
        let best = candidates(&project, &DESCRIPTION.replace("1.2.0", "1.1.1"))[0].commit;
        assert_eq!(best, if names_original { fix } else { twin });
        let linking = format!("{} The patch is named {fix}.", DESCRIPTION.replace("1.2.0", "1.1.1"));
        assert_eq!(candidates(&project, &linking)[0].commit, fix);
    }
}

#[test]
fn a_backport_with_another_patch_is_listed_too() {
    let (project, fix) = Project::with_fix();
    project.git(&["checkout", "-qb", "stable", "v1.0.0"]);
    let backport = guard(&project, "Keep page paths inside the root directory", "src/pages.py", "'..' in name");
    let all = candidates(&project, DESCRIPTION);
    assert_eq!((all[0].commit, all[0].equivalents[0].relation), (fix, Relation::SimilarChange));
    assert!(has_evidence(all.iter().find(|candidate| candidate.commit == backport).unwrap(), "variant"));
}

#[test]
fn a_fix_spread_over_a_pull_request_is_named_by_its_merge() {
    let project = Project::default();
    project.chores("badge");
    project.release("1.1.0");
    project.git(&["checkout", "-qb", "topic"]);
    guard(&project, "Stop path traversal in read_page", "src/a.py", "'../' in name");
    guard(&project, "Stop path traversal in read_page", "src/b.py", "'../' in name");
    project.git(&["checkout", "-q", "main"]);
    project.git(&["merge", "-q", "--no-ff", "--no-edit", "topic"]);
    let merge = project.resolve("HEAD");
    project.release("1.2.0");
    let best = &candidates(&project, DESCRIPTION)[0];
    assert_eq!((best.commit, best.equivalents.len()), (merge, 2));
}

#[test]
fn the_merge_of_a_branch_that_goes_on_names_no_fix() {
    let (project, _) = Project::with_fix();
    project.git(&["checkout", "-qb", "stable"]);
    let fixes = ["src/a.py", "src/b.py"].map(|path| guard(&project, "Stop XSS in show_title", path, "'<' in name"));
    project.git(&["checkout", "-q", "main"]);
    project.git(&["merge", "-q", "--no-ff", "--no-edit", "stable"]);
    project.git(&["checkout", "-q", "stable"]);
    project.chores("logo");
    project.git(&["checkout", "-q", "main"]);
    assert!(fixes.contains(&candidates(&project, "XSS in show_title")[0].commit));
}

#[test]
fn any_text_gives_probabilities_in_order() {
    let ((project, _), mut random) = (Project::with_fix(), fastrand::Rng::with_seed(3));
    let pieces: Vec<&str> =
        DESCRIPTION.split(' ').chain(["`", "\n\n", "é", "https://a.invalid/2020/13/#1", "<", "9.9.9"]).collect();
    for _ in 0..40 {
        let text: Vec<&str> = (0..random.usize(1..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let confidences: Vec<f64> =
            candidates(&project, &text.join(" ")).iter().map(|found| found.confidence).collect();
        assert!(confidences.is_sorted_by(|a, b| a >= b), "{text:?}");
        assert!(
            confidences.iter().all(|&confidence| confidence >= 0.0) && confidences.iter().sum::<f64>() < 1.01,
            "{text:?}"
        );
    }
}

#[test]
fn different_fixes_with_one_short_subject_are_not_twins() {
    let (project, _) = Project::with_fix();
    let first = guard(&project, "Fix buffer overflow", "src/pages.py", "header_size > 9");
    project.git(&["checkout", "-qb", "stable", "v1.2.0"]);
    let second = guard(&project, "Fix buffer overflow", "src/pages.py", "palette_count > 9");
    for (name, commit) in [("header_size", first), ("palette_count", second)] {
        let best = &candidates(&project, &format!("Buffer overflow via {name}"))[0];
        assert_eq!((best.commit, best.equivalents.len()), (commit, 0));
    }
}

#[test]
fn a_link_that_the_history_contradicts_does_not_win() {
    let (project, fix) = Project::with_fix();
    let link = |revision: &str| format!("https://code.invalid/a/b/commit/{}", project.resolve(revision));
    for text in [format!("See {}", link("HEAD")), format!("It was introduced in {}", link("v1.1.0~1"))] {
        assert_eq!(candidates(&project, &format!("{DESCRIPTION} {text}"))[0].commit, fix, "{text}");
    }
    let named = project.resolve("v1.2.0~1");
    assert_eq!(candidates(&project, &format!("A crash. The patch is named {named}."))[0].commit, named);
}
