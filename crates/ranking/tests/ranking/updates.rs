//! Results depend only on the history, not on how git stores it or on how the index was updated.

use fastrand::Rng;
use patchsleuth_domain::Advisory;
use patchsleuth_history::{Direction, Repository};
use patchsleuth_index::Home;
use patchsleuth_ranking::{RankRequest, paper, rank};
use patchsleuth_testkit::Project;

const WORDS: [&str; 10] =
    ["header", "overflow", "parser", "cookie", "escape", "length", "redirect", "token", "buffer", "session"];

fn phrase(random: &mut Rng) -> String {
    (0..random.usize(2..6)).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}

fn commit(project: &Project, random: &mut Rng) {
    // Each commit gets its own file, so that cherry-picks and merges never conflict.
    let path = format!("src/{}_{}.c", WORDS[random.usize(..WORDS.len())], random.u32(..));
    project.commit(&format!("Fix {}", phrase(random)), &[(&path, &format!("check({});\n", phrase(random)))]);
}

fn change_history(project: &Project, random: &mut Rng, step: usize, branches: &mut Vec<String>) {
    match random.u8(..8) {
        0 | 1 => {
            let name = format!("side{step}");
            project.git(&["checkout", "-qb", &name]);
            (0..random.u8(1..4)).for_each(|_| commit(project, random));
            project.git(&["checkout", "-q", "main"]);
            branches.push(name);
        }
        2 if !branches.is_empty() => drop(project.git(&["branch", "-qD", &branches.remove(0)])),
        3 if !branches.is_empty() => drop(project.git(&["merge", "-q", "--no-ff", "--no-edit", &branches.remove(0)])),
        4 if !branches.is_empty() => {
            drop(project.git(&["cherry-pick", "-x", "--keep-redundant-commits", &branches[0]]))
        }
        5 => {
            project.git(&["reset", "-q", "--hard", "HEAD~1"]);
            commit(project, random);
        }
        6 => drop(project.release(&format!("1.{step}.0"))),
        _ => (0..random.u8(1..3)).for_each(|_| commit(project, random)),
    }
}

#[test]
fn an_updated_index_answers_as_a_fresh_one() {
    for seed in 0..4 {
        let (project, mut random, mut branches) = (Project::default(), Rng::with_seed(seed), Vec::new());
        (0..3).for_each(|_| commit(&project, &mut random));
        for step in 0..20 {
            change_history(&project, &mut random, step, &mut branches);
            let repository = Repository::open(&project.path()).unwrap();
            let advisory = Advisory::described(format!("{} before 1.{}.0", phrase(&mut random), random.usize(..=step)));
            let [updated, fresh] = ["updated".to_owned(), format!("fresh{step}")].map(|home| {
                let store = Home::new(project.scratch().join(home)).store(&repository.id());
                let (generation, objects) =
                    (store.update(&repository, &|_, _| true).unwrap(), &mut repository.objects());
                let request = RankRequest { advisory: &advisory, confirmed: &[], neighbours: &[], top: 100 };
                let rankings =
                    [rank(&generation, objects, request), paper::rank(&generation, objects, &advisory, &[], 100)];
                (generation.summary().clone(), rankings.map(Result::unwrap))
            });
            let reachable = project.git(&["rev-list", "--count", "--branches", "--tags"]);
            assert_eq!(updated.0.commits.to_string(), reachable);
            assert_eq!(updated, fresh, "seed {seed}, step {step}");
        }
    }
}

#[test]
fn the_order_of_the_packs_does_not_change_an_answer() {
    let (project, mut random, mut branches) = (Project::default(), Rng::with_seed(5), Vec::new());
    (0..3).for_each(|_| commit(&project, &mut random));
    for step in 0..24 {
        change_history(&project, &mut random, step, &mut branches);
        project.commit("Edit", &[("src/shared.c", &format!("check({});\n", phrase(&mut random)))]);
        // Enough tips for several threads to walk from.
        project.git(&["tag", &format!("v2.{step}.0")]);
    }
    let import = "git fast-export --all | git -C ../copy -c fastimport.unpackLimit=0 fast-import --quiet";
    project.git(&["-c", &format!("alias.copy=!git init -q --bare -b main ../copy && {import}"), "copy"]);
    project.git(&["gc", "--quiet"]);
    let pair = ["HEAD~5", "HEAD"].map(|name| project.resolve(name));
    let advisory = Advisory::described("header overflow in the cookie parser before 2.12.0".to_owned());
    let [repacked, imported] = [project.path(), project.scratch().join("copy")].map(|path| {
        let repository = Repository::open(&path).unwrap();
        let store = Home::new(project.scratch().join("home")).store(&repository.id());
        let (generation, objects) = (store.update(&repository, &|_, _| true).unwrap(), &mut repository.objects());
        let request = RankRequest { advisory: &advisory, confirmed: &[], neighbours: &[], top: 100 };
        let answer = (generation.summary().clone(), rank(&generation, objects, request).unwrap());
        (objects.cheaper_direction([pair].into_iter()), answer)
    });
    assert_eq!((repacked.0, imported.0), (Direction::NewestFirst, Direction::OldestFirst));
    assert_eq!(repacked.1, imported.1);
}

#[test]
fn a_commit_whose_parent_is_lost_is_a_boundary() {
    let (project, mut random) = (Project::default(), Rng::with_seed(6));
    (0..5).for_each(|_| commit(&project, &mut random));
    let lost = project.resolve("HEAD~3").to_string();
    project.git(&["tag", "lost", &lost]);
    std::fs::remove_file(project.path().join(".git/objects").join(&lost[..2]).join(&lost[2..])).unwrap();
    let repository = Repository::open(&project.path()).unwrap();
    let store = Home::new(project.scratch().join("home")).store(&repository.id());
    let summary = store.update(&repository, &|_, _| true).unwrap().summary().clone();
    assert_eq!((summary.commits, summary.boundaries, summary.broken_refs), (3, 1, 1));
}
