use patchsleuth_selection::render::{self, COMMIT_BUDGET, FILE_BUDGET, FileTag};

use super::*;

/// The paths and line counts of jQuery's b078a62, the fix for CVE-2015-9251.
#[test]
fn the_priorities_of_the_paper_s_table_8() {
    let files =
        [file("src/ajax.js", 1, 1, 6), file("src/ajax/script.js", 7, 0, 6), file("test/unit/ajax.js", 48, 0, 6)];
    let ranked = render::prioritise(&files, "XSS in jQuery when a cross-domain Ajax request has no dataType");
    let table: Vec<_> =
        ranked.iter().map(|ranked| (ranked.file.path.to_string(), ranked.tag, ranked.priority)).collect();
    let expected = [
        ("src/ajax/script.js".to_owned(), FileTag::Source, 122),
        ("src/ajax.js".to_owned(), FileTag::Source, 117),
        ("test/unit/ajax.js".to_owned(), FileTag::Test, 75),
    ];
    assert_eq!(table, expected);
}

#[test]
fn a_sweeping_change_loses_points_and_a_common_folder_gains_none() {
    let files = [file("src/a.c", 500, 0, 0), file("src/b.c", 500, 1, 0)];
    let priorities: Vec<_> = render::prioritise(&files, "a flaw in src").iter().map(|ranked| ranked.priority).collect();
    assert_eq!(priorities, [120, 110]);
}

#[test]
fn a_file_is_whole_or_without_context_or_only_named() {
    let files = vec![file("README.md", 1, 0, 1), file("huge.c", 2000, 0, 0), file("padded.c", 30, 0, 900)];
    let view = view(1, "Check the length\n\nDetails.", files);
    let page = render::commit(&view, "", COMMIT_BUDGET);
    let head = "commit 010101010101 of 1970-01-01\nCheck the length\n\nDetails.\n\nFiles:\n\
                padded.c (source, +30 -0)\nhuge.c (source, +2000 -0)\nREADME.md (doc, +1 -0)\n";
    assert_eq!(render::overview(&view, "", COMMIT_BUDGET), head);
    assert!(page.starts_with(&format!("{head}\n=== padded.c (context lines dropped)\n@@ -1,900 +1,930 @@\n+added")));
    let tail = "=== README.md\n@@ -1,1 +1,2 @@\n context line\n+added line\n\n\
                Too long to show here; use read_file_diff for: huge.c";
    assert!(page.ends_with(tail));
    assert_eq!(render::tally(&view), "2src/1doc");
    assert!(render::file_diff(&view, "b/padded.c", FILE_BUDGET).unwrap().contains(" context line"));
    assert!(render::file_diff(&view, "huge.c", FILE_BUDGET).unwrap().ends_with("too long to show.]"));
    assert!(render::file_diff(&view, "../x", FILE_BUDGET).unwrap_err().contains("padded.c, huge.c, README.md"));
}

#[test]
fn a_long_message_and_many_files_leave_room_for_the_diff() {
    let files = (0..900).map(|at| file(&format!("docs/{at}.md"), 1, 0, 0)).chain([file("fix.c", 90, 0, 0)]).collect();
    let page = render::commit(&view(1, &"word ".repeat(9000), files), "", COMMIT_BUDGET);
    assert!(page.contains("=== fix.c\n") && page.contains(" more\n") && page.contains("use read_file_diff for: docs/"));
}

#[test]
fn budgets_are_never_exceeded() {
    let mut random = fastrand::Rng::with_seed(4);
    let bytes = |random: &mut fastrand::Rng, scale: u32| -> Vec<u8> {
        let pieces: [&[u8]; 9] = [b"a", b"word ", b"/", b".c", b"test/", b"\n", b"\xff", b"\x1b", "é漢".as_bytes()];
        let most = 1 << random.u32(..scale);
        (0..random.usize(..=most)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect()
    };
    for _ in 0..200 {
        let most = 1 << random.u32(..7);
        let files = (0..random.usize(..most)).map(|_| {
            let mut file = file("", random.usize(..9), random.usize(..9), random.usize(..9));
            (file.path, file.old_path) = (bytes(&mut random, 7).into(), bytes(&mut random, 7).into());
            file.change = FileChange::ALL[random.usize(..FileChange::ALL.len())];
            file.hunks[0].lines.iter_mut().take(2).for_each(|line| line.text = bytes(&mut random, 14).into());
            file
        });
        let files = files.collect();
        let view = view(1, &String::from_utf8_lossy(&bytes(&mut random, 14)), files);
        let path =
            view.files.first().map_or(String::new(), |file| patchsleuth_domain::printable(&file.path.to_string()));
        for budget in [random.usize(..60), random.usize(..2000), COMMIT_BUDGET, FILE_BUDGET] {
            let one_file = render::file_diff(&view, &path, budget).unwrap_or_else(|correction| correction);
            for page in [render::commit(&view, "word", budget), render::overview(&view, "word", budget), one_file] {
                assert!(page.chars().count() <= budget, "{} > {budget}", page.chars().count());
            }
        }
    }
}

#[test]
fn the_top_file_is_shown_even_if_it_must_be_cut() {
    let view = view(1, "Check", vec![file("README.md", 1, 0, 1), file("fix.c", 450, 0, 0), file("NEWS", 1, 0, 1)]);
    let page = render::commit(&view, "", 4000);
    assert!(page.matches("+added").count() > 250 && page.contains("use read_file_diff for: fix.c"), "{page}");
}
