//! `tests/v1` is a data folder as release 0.1 left it. Change the code to suit it, and never the sample.

use std::{fs, path::Path};

use patchsleuth_formats::read_advisories;
use patchsleuth_sources::{
    Catalog, Error, SourceSettings,
    database::{Coverage, Database, import},
};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::{record, release};

const DATABASE: &str = "advisories/database";

fn home() -> TempDir {
    let home = tempdir().unwrap();
    fs::create_dir(home.path().join("advisories")).unwrap();
    for name in [DATABASE, "repositories.toml"] {
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/v1").join(name), home.path().join(name)).unwrap();
    }
    home
}

#[tokio::test]
async fn a_database_of_version_1_answers_and_takes_more_records() {
    let home = home();
    let ranges = json!([
        {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.0.1"}]},
        {"type": "GIT", "repo": "https://git.invalid/kit", "events": [{"introduced": "0"}, {"last_affected": "47697439c3d8"}]},
    ]);
    let imported = json!({
        "id": "PYSEC-2031-1", "aliases": ["CVE-2031-1000"], "summary": "Path traversal", "published": "2031-01-29",
        "details": "Path traversal in serve_file before 1.0.1 lets a client read files outside the root.",
        "database_specific": {"cwe_ids": ["CWE-22"]}, "references": [{"url": "https://lantern.invalid/1"}],
        "affected": [{"package": {"ecosystem": "PyPI", "name": "Lantern_Kit", "purl": "pkg:pypi/lantern-kit"},
                      "versions": ["0.9"], "ranges": ranges, "ecosystem_specific": {"affected_functions": ["serve_file"]}}],
    });
    let imported = read_advisories(imported.to_string().as_bytes()).unwrap();
    let more = home.path().join("more.json");
    fs::write(&more, record("PYSEC-2031-9", &[], "0.1").to_string()).unwrap();

    for records in [3, 4] {
        let summary = Database::open(home.path()).unwrap().unwrap().summary().clone();
        assert_eq!((summary.records, summary.ecosystems["PyPI"], summary.written.is_some()), (records, records, true));
        assert_eq!(summary.exports["PyPI"].to_string(), "2031-02-01T00:00:00Z");
        let catalog = Catalog::open(SourceSettings::local(home.path())).await.unwrap();
        assert_eq!(catalog.advisory("cve-2031-1000").await.unwrap().advisory.aliases, ["PYSEC-2031-1"]);
        assert!(catalog.advisory("PYSEC-2031-3").await.unwrap().advisory.withdrawn);
        assert_eq!(catalog.matches(vec![release("PyPI", "lantern.kit", "1.0")]).await.unwrap()[0].advisories, imported);
        assert_eq!((summary.covered["PyPI"], summary.warnings().len()), (Coverage::Assumed, 1));
        import(home.path(), std::slice::from_ref(&more), &[]).unwrap();
    }
    assert_eq!(
        Database::open(home.path()).unwrap().unwrap().of_repository("git@git.invalid:Kit.git").unwrap(),
        imported
    );
    assert_eq!(import(home.path(), &[more], &["pypi".into()]).unwrap().database.warnings(), []);
}

#[test]
fn a_database_of_a_later_version_is_left_alone() {
    let home = home();
    let mut bytes = fs::read(home.path().join(DATABASE)).unwrap();
    bytes[7] = b'2';
    fs::write(home.path().join(DATABASE), &bytes).unwrap();
    assert!(matches!(import(home.path(), &[], &[]), Err(Error::Input(cause)) if cause.contains("a later release")));
    assert_eq!(fs::read(home.path().join(DATABASE)).unwrap(), bytes);
}

#[test]
fn a_damaged_database_of_version_1_is_not_migrated_in_part() {
    let home = home();
    let whole = fs::read(home.path().join(DATABASE)).unwrap();
    for length in (0..whole.len()).step_by(97) {
        fs::write(home.path().join(DATABASE), &whole[..length]).unwrap();
        assert!(Database::open(home.path()).is_err(), "cut at {length}");
    }
    fs::write(home.path().join(DATABASE), &whole).unwrap();
    assert_eq!(Database::open(home.path()).unwrap().unwrap().summary().records, 3);
}

#[tokio::test]
async fn a_mapping_file_of_version_1_is_followed() {
    let home = home();
    let catalog = Catalog::open(SourceSettings::local(home.path())).await.unwrap();
    for (id, path, folder, tag_prefix) in [
        ("PYSEC-2031-1", "b/new", Some("kit"), Some("kit-")),
        ("PYSEC-2031-2", "a/slow", None, None),
        ("PYSEC-2031-3", "a/other", None, None),
    ] {
        let found = catalog.resolve(&catalog.advisory(id).await.unwrap().advisory, None).await.unwrap().unwrap();
        assert_eq!(found.repository.to_string(), format!("https://mirror.invalid/git.invalid/{path}"));
        assert_eq!((found.folder.as_deref(), found.tag_prefix.as_deref()), (folder, tag_prefix));
    }
}
