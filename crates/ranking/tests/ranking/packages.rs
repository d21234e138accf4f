//! Fixes in one package of several, and in a dependency.

use patchsleuth_domain::{Advisory, Affected, Package};
use patchsleuth_testkit::Project;

use crate::choice::{candidates, guard, has_evidence, ranking_for};

#[test]
fn in_a_monorepo_the_packages_folder_decides() {
    let (project, _) = Project::with_fix();
    let fixes = [("gallery", "'<' in name"), ("almanac", "'>' in name")].map(|(name, check)| {
        (name, guard(&project, "Escape titles to stop XSS", &format!("packages/{name}/titles.py"), check))
    });
    project.release("1.3.0");
    for (name, fix) in fixes {
        let package = Package { ecosystem: "npm".into(), name: format!("@shelf/{name}"), purl: None };
        let affected = vec![Affected { package: Some(package), ..Affected::default() }];
        let advisory = Advisory { affected, ..Advisory::described("XSS through titles before 1.3.0.") };
        let best = &ranking_for(&project, &advisory).candidates;
        assert_eq!(best[0].commit, fix, "{name}");
        assert!(best[0].confidence > 2.0 * best[1].confidence, "{name}: {best:?}");
    }
}

#[test]
fn the_update_of_a_named_dependency_beats_a_nearby_fix() {
    let (project, _) = Project::with_fix();
    let manifest = |version: &str| format!("{{\n  \"dependencies\": {{\n    \"unzipper\": \"{version}\"\n  }}\n}}\n");
    project.commit("Declare dependencies", &[("package.json", &manifest("0.8.1"))]);
    project.release("1.2.1");
    let crash = guard(&project, "Fix a crash on empty titles", "src/titles.py", "not name");
    let update = project.commit("Bump unzipper", &[("package.json", &manifest("0.8.13"))]);
    project.chores("logo");
    project.release("1.3.0");
    let text = "shelf before 1.3.0 depends on a version of unzipper that lets an archive write outside its folder.";
    let best = candidates(&project, text).remove(0);
    assert!(best.commit == update && has_evidence(&best, "updates_dependency"));
    let own_flaw = candidates(&project, "shelf before 1.3.0 crashes on an empty title, such as one from unzipper.");
    assert!(own_flaw[0].commit == crash && !own_flaw.iter().any(|other| has_evidence(other, "updates_dependency")));
}
