//! `scan --format osv`, which writes advisories back with their fixes.

use std::{fs, path::Path};

use patchsleuth_testkit::Project;
use serde_json::{Value, json};

use crate::{
    harness::User,
    inputs::{ID, prepared, record},
};

fn files_under(folder: &Path) -> usize {
    let count = |entry: fs::DirEntry| if entry.path().is_dir() { files_under(&entry.path()) } else { 1 };
    folder.read_dir().unwrap().flatten().map(count).sum()
}

fn with_advisories(project: &Project, user: &User, records: &[Value]) {
    fs::create_dir_all(project.scratch().join("advisories")).unwrap();
    for (number, record) in records.iter().enumerate() {
        user.write(&format!("advisories/{number}.json"), record.to_string());
    }
}

#[test]
fn each_record_is_written_back_and_only_its_own_fix_is_added() {
    let (project, fix) = Project::with_fix();
    let (user, mut own, mut alias) =
        (prepared(&project, fix), record(ID, "shelf", None), record("GO-2031-1", "other", None));
    (own["credits"], alias["aliases"], alias["summary"]) =
        (json!([{"name": "A"}]), json!([ID]), "\u{9b}\u{202e}".into());
    let mut hostile = record("../../x", "shelf", Some(fix));
    (hostile["withdrawn"], hostile["aliases"]) = ("2031-01-01T00:00:00Z".into(), json!([]));
    with_advisories(&project, &user, &[own.clone(), alias, hostile.clone()]);
    user.write("advisories/README.md", "These are our advisories.");

    let output = user.command(&["scan", "advisories", "--format", "osv"]).output().unwrap();
    let (lines, said) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(
        said.contains("Records: 3. Added: a fix to 1 of the 2 without one") && said.contains("records_left_out"),
        "{said}"
    );
    assert!(!lines.contains(['\u{9b}', '\u{202e}']));
    let written: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let note = &written[0]["database_specific"]["patchsleuth"];
    assert_eq!((&written[0]["credits"], &note["fix_set"][0]["commit"]), (&own["credits"], &json!(fix)));
    assert!(written[0]["references"][0]["url"].as_str().unwrap().ends_with(&fix.to_string()));
    assert_eq!(note["provenance"]["index"], user.json(&["index", "--repo", "repo"])["generation"]);
    assert_eq!(written[1]["database_specific"]["patchsleuth"]["not_searched"], "no_repository");
    assert_eq!((&written[1]["references"], &written[2]), (&json!([]), &hostile));

    user.text(&["scan", "advisories", "--format", "osv", "--output", "out"]);
    assert_eq!(files_under(&project.scratch().join("out")), 3);
    assert!(user.refusal(&["scan", "advisories", "--format", "osv", "--output", "advisories/out"]).contains("scanned"));
    assert!(user.refusal(&["scan", "--ecosystem", "npm"]).contains("no record"));
}

#[test]
fn a_second_run_searches_only_for_what_changed() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    let mut records = [record(ID, "shelf", None), record("PYSEC-2031-2", "shelf", Some(fix))];
    with_advisories(&project, &user, &records);
    let scan = || (user.json(&["scan", "advisories"])["rows"].clone(), files_under(&user.home.join("findings")));
    let (first, searches) = scan();
    assert_eq!((scan(), searches), ((first.clone(), 2), 2));

    records[1]["summary"] = "Now with a summary".into();
    with_advisories(&project, &user, &records);
    let (revised, searches) = scan();
    assert_eq!((&revised[0], searches), (&first[0], 3));
    assert_ne!(revised[1]["provenance"]["advisory"], first[1]["provenance"]["advisory"]);

    user.text(&["decisions", "reject", ID, &fix.to_string()]);
    assert_ne!(scan().0[0]["commit"], first[0]["commit"]);
    project.git(&["tag", "v9.0.0"]);
    let (moved, searches) = scan();
    assert!(moved[1]["provenance"]["index"] != first[1]["provenance"]["index"] && searches == 2);
}

#[test]
fn a_search_in_a_history_that_lacks_a_file_is_kept_too() {
    let (project, fix) = Project::with_fix();
    let user = prepared(&project, fix);
    project.commit("Add a notice", &[("src/notice.py", "NOTICE = 1\n")]);
    let blob = project.git(&["rev-parse", "HEAD:src/notice.py"]);
    fs::remove_file(project.path().join(".git/objects").join(&blob[..2]).join(blob[2..].trim())).unwrap();
    with_advisories(&project, &user, &[record(ID, "shelf", None)]);
    assert_eq!(user.json(&["scan", "advisories"])["rows"][0]["warnings"][0]["code"], "missing_objects");
    assert_eq!(files_under(&user.home.join("findings")), 1);
}

#[test]
fn a_null_field_and_an_abbreviated_fix_are_mended() {
    let (project, fix) = Project::with_fix();
    let (user, mut faulty) = (prepared(&project, fix), record(ID, "shelf", Some(fix)));
    faulty["schema_version"] = Value::Null;
    faulty["affected"][0]["ranges"][0] =
        json!({"type": "GIT", "events": [{"introduced": "0"}, {"fixed": fix.short()}]});
    with_advisories(&project, &user, &[faulty]);
    let written: Value = serde_json::from_str(&user.text(&["scan", "advisories", "--format", "osv"])).unwrap();
    assert_eq!(written["affected"][0]["ranges"][0]["events"][1]["fixed"], fix.to_string());
    assert_eq!(written.get("schema_version"), None);
}
