//! The status of every release, and the commit that introduced the flaw.

use patchsleuth_domain::{CommitId, Sought, Versions};

use crate::shelf::*;

fn versions(shelf: &Shelf, sought: &Sought) -> Versions {
    shelf.ask(|context| patchsleuth_fixset::versions(&context, sought)).unwrap()
}

fn answers(shelf: &Shelf, fix: CommitId) -> Vec<String> {
    let all = versions(shelf, &given(&[fix]));
    all.ranges().map(|range| format!("{} {}", range[0].version, range[0].answer())).collect()
}

#[test]
fn the_flaw_is_followed_through_layout_a_rename_and_a_move() {
    let shelf = Shelf::new();
    let written = shelf.project.git(&["log", "--format=%H", "--grep=Read and write"]);
    shelf.edit("Format", "(root / name).read_bytes()", "( root/name ).read_bytes( )");
    shelf.project.release("1.1.1");
    shelf.edit("Format again", "( root/name ).read_bytes( )", "(root / name).read_bytes()");
    shelf.project.git(&["mv", PATH, "src/store.py"]);
    shelf.project.git(&["commit", "--quiet", "--message", "Rename"]);
    shelf.project.release("1.1.2");
    shelf.project.git(&["mv", "src/store.py", PATH]);
    shelf.project.git(&["commit", "--quiet", "--message", "Rename back"]);
    let fix = shelf.fix();
    shelf.project.release("1.2.0");
    assert_eq!(answers(&shelf, fix), ["0.9.0 likely not affected", "1.0.0 affected", "1.2.0 fixed"]);
    assert_eq!(versions(&shelf, &given(&[fix])).introduced_by.unwrap().commit.to_string(), written.trim());
}

#[test]
fn new_code_in_the_place_of_a_deleted_function_is_still_new() {
    let shelf = Shelf::new();
    let show = "def show_icon(base, icon):\n    count_visit(icon)\n    return open(base + icon).read()\n";
    shelf.edit("Show icons", "def read_page", &format!("{show}\n\ndef read_page"));
    shelf.edit("List no pages", "def list_pages(root):\n    return sorted(root.iterdir())\n\n\n", "");
    shelf.project.release("1.1.1");
    let fix = shelf.edit("Check icons", "    return open(", "    refuse_dots(icon)\n    return open(");
    shelf.project.release("1.2.0");
    assert_eq!(shelf.statuses(fix, ["1.1.0", "1.1.1"]), ["unknown", "affected"]);
}

#[test]
fn a_backport_and_a_revert_are_seen_on_their_own_lines() {
    let shelf = Shelf::new();
    let fix = shelf.fix();
    shelf.project.release("1.2.0");
    shelf.project.git(&["revert", "--no-edit", &fix.to_string()]);
    shelf.project.release("1.3.0");
    shelf.branch("1.0.x", "v1.0.0");
    shelf.project.git(&["cherry-pick", "-x", &fix.to_string()]);
    shelf.project.release("1.0.1");
    shelf.project.git(&["switch", "--quiet", "main"]);
    let expected = ["1.0.0 affected", "1.0.1 fixed", "1.1.0 affected", "1.2.0 fixed", "1.3.0 affected"];
    assert_eq!(answers(&shelf, fix)[1..], expected);
}

#[test]
fn check_answers_for_each_release_as_versions_does() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let shelf = Shelf::new().stating(["0", "1.0.0", "1.1.0"][seed as usize % 3], "1.4.0");
        let mut fix = None;
        for minor in 2..8 {
            let text = std::fs::read_to_string(shelf.project.path().join(PATH)).unwrap();
            match random.u8(..4) {
                _ if minor == 4 => fix = Some(shelf.fix()),
                0 if text.contains(GUARD) => _ = shelf.edit("Speed up", GUARD, ""),
                1 => _ = shelf.edit("Note more", "note_access(name", &format!("note_access(name, {minor}")),
                2 if text.contains("ValueError") => _ = shelf.edit("Reword", "ValueError", "OSError"),
                _ => _ = shelf.edit("Log", "    note_access", &format!("    log_step({minor})\n    note_access")),
            }
            shelf.project.release(&format!("1.{minor}.0"));
            if random.bool() {
                shelf.branch(&format!("1.{minor}.x"), "main");
                shelf.project.release(&format!("1.{minor}.1"));
                shelf.project.git(&["switch", "--quiet", "main"]);
            }
        }
        let sought = Sought { chance: (seed == 5).then_some(0.7), ..given(&[fix.unwrap()]) };
        for release in versions(&shelf, &sought).releases {
            let check = shelf.check_for(&sought, &release.tag);
            assert_eq!((check.status, check.likely), (release.status, release.likely), "{seed}: {}", release.tag);
        }
    }
}
