use std::{
    fs,
    io::{Cursor, Write},
    path::Path,
};

use patchsleuth_sources::{
    Catalog, Matches, Service, SourceSettings,
    database::{Database, Imported, import, update},
};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{
    record, release,
    server::{Answer, Server, ok, status},
};

fn archive(files: &[(&str, String)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[tokio::test]
async fn imports_add_up_and_are_matched_by_the_ecosystems_rules() {
    let (home, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let mut withdrawn = record("PYSEC-2031-3", &["CVE-2031-1000"], "9");
    withdrawn["withdrawn"] = "2031-01-01T00:00:00Z".into();
    let files: [(&str, Value); 3] = [
        ("a.json", record("PYSEC-2031-1", &["CVE-2031-1000"], "1.0")),
        ("b.json", record("GHSA-aaaa-bbbb-cccc", &["CVE-2031-1000"], "1.10")),
        ("c.json", withdrawn),
    ];
    files.iter().for_each(|(name, record)| fs::write(folder.path().join(name), record.to_string()).unwrap());
    fs::write(folder.path().join("broken.json"), "{\"id\":").unwrap();
    fs::write(folder.path().join("README.md"), "About these files").unwrap();
    let first = import(home.path(), &[folder.path().into()], &[]).unwrap();
    assert_eq!((first.imported, first.skipped.len()), (3, 2));

    let zipped = folder.path().join("all.zip");
    fs::write(&zipped, archive(&[("x.json", record("PYSEC-2031-1", &["CVE-2031-1000"], "1.10").to_string())])).unwrap();
    assert_eq!(import(home.path(), &[zipped], &[]).unwrap().database.records, 3);

    let catalog = Catalog::open(SourceSettings::local(home.path())).await.unwrap();
    let found = catalog.advisory("cve-2031-1000").await.unwrap().advisory;
    assert_eq!((found.ids().count(), found.affected.len(), found.withdrawn), (4, 1, false));
    assert!(catalog.advisory("PYSEC-2031-3").await.unwrap().advisory.withdrawn);
    let asked = [("PyPI", "1.9"), ("PyPI", "1.10rc1"), ("PyPI", "1.10"), ("PyPI", "nightly"), ("npm", "1.9")];
    let releases = asked.map(|(ecosystem, version)| release(ecosystem, "Lantern_Kit", version));
    let matches = catalog.matches(releases.into()).await.unwrap();
    let counts: Vec<_> = matches.iter().map(|found| (found.advisories.len(), found.searched.len())).collect();
    assert_eq!(counts, [(1, 1), (1, 1), (0, 1), (0, 1), (0, 0)]);
    assert_eq!(Vec::from_iter(matches.iter().map(|found| found.fixed_here.len())), [0, 0, 1, 0, 0]);
}

#[test]
fn a_refused_import_changes_nothing() {
    let home = tempdir().unwrap();
    let file = home.path().join("input");
    let good = archive(&[("a.json", record("PYSEC-2031-1", &[], "1").to_string())]);
    fs::write(&file, &good).unwrap();
    let before = import(home.path(), std::slice::from_ref(&file), &[]).unwrap().database;
    let swollen = archive(&[("a.json", " ".repeat(4 << 20))]);
    for (bytes, cause) in [(&swollen[..], "200 times"), (&good[..60], "cannot be read"), (b"notes", "no advisory")] {
        fs::write(&file, bytes).unwrap();
        let error = import(home.path(), std::slice::from_ref(&file), &[]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(Database::open(home.path()).unwrap().unwrap().summary(), &before);
    }
    fs::write(home.path().join("advisories/database.sqlite"), [7; 4096]).unwrap();
    assert!(Database::open(home.path()).err().unwrap().to_string().contains("import again"));
}

fn dated(id: &str, fixed: &str, day: u8) -> Value {
    let mut record = record(id, &[], fixed);
    record["modified"] = format!("2031-01-{day:02}T00:00:00Z").into();
    record
}

fn import_as(home: &Path, name: &str, content: impl AsRef<[u8]>) -> Imported {
    fs::write(home.join(name), content).unwrap();
    import(home, &[home.join(name)], &[]).unwrap()
}

async fn matched(home: &Path, ecosystem: &str, name: &str, version: &str) -> Matches {
    let catalog = Catalog::open(SourceSettings::local(home)).await.unwrap();
    catalog.matches(vec![release(ecosystem, name, version)]).await.unwrap().remove(0)
}

#[tokio::test]
async fn a_record_never_gives_way_to_an_older_or_a_poorer_one() {
    const ID: &str = "CVE-2031-1000";
    let home = tempdir().unwrap();
    import_as(home.path(), "a", json!([dated(ID, "1", 1), dated(ID, "2", 5)]).to_string());
    let cpe = json!({"vulnerable": true, "criteria": "cpe:2.3:a:x:kit:*:*:*", "versionEndExcluding": "1"});
    let nvd = json!({"cve": {"id": ID, "lastModified": "2031-02-01T00:00:00.000", "configurations": [{"nodes": [{"cpeMatch": [cpe]}]}]}});
    let mut other_package = dated(ID, "1", 9);
    other_package["affected"][0]["package"]["name"] = "other".into();
    for (text, is_taken) in [
        (dated(ID, "1", 4).to_string(), false),
        (record(ID, &[], "1").to_string(), false),
        (format!("# {ID}\n\nAsk whether we ship this."), false),
        (nvd.to_string(), false),
        (other_package.to_string(), true),
    ] {
        let outcome = import_as(home.path(), "b", &text);
        assert_eq!((outcome.imported == 1, outcome.skipped.is_empty()), (is_taken, is_taken), "{text}");
        assert_eq!(matched(home.path(), "PyPI", "lantern-kit", "1.5").await.advisories.len(), 1, "{text}");
    }
    import_as(home.path(), "c", dated(ID, "1", 10).to_string());
    assert_eq!(matched(home.path(), "PyPI", "lantern-kit", "1.5").await.advisories, []);
}

#[test]
fn every_file_is_read_or_listed() {
    let (home, folder, linked) = (tempdir().unwrap(), tempdir().unwrap(), tempdir().unwrap());
    for (number, name) in ["a.jsonl", "b", ".hidden.json"].into_iter().enumerate() {
        fs::write(folder.path().join(name), record(&format!("X-{number}"), &[], "1").to_string()).unwrap();
    }
    fs::write(folder.path().join("logo.png"), [0; 9]).unwrap();
    fs::write(linked.path().join("c.txt"), record("X-9", &[], "1").to_string()).unwrap();
    std::os::unix::fs::symlink(linked.path(), folder.path().join("linked")).unwrap();
    std::os::unix::fs::symlink("absent", folder.path().join("broken")).unwrap();
    let outcome = import(home.path(), &[folder.path().into()], &[]).unwrap();
    let skipped = outcome.skipped.iter().map(|line| line.split(':').next().unwrap().rsplit('/').next().unwrap());
    assert_eq!((outcome.imported, Vec::from_iter(skipped)), (3, vec![".hidden.json", "broken", "logo.png"]));
}

#[tokio::test]
async fn only_a_whole_source_covers_an_ecosystem() {
    let home = tempdir().unwrap();
    let mut two = record("X-2", &[], "1");
    let ranges = two["affected"][0]["ranges"].clone();
    let drupal = json!({"ecosystem": "Packagist:https://packages.drupal.org/8", "name": "drupal/kit"});
    two["affected"].as_array_mut().unwrap().push(json!({"package": drupal, "ranges": ranges}));
    let zipped = archive(&[("X-1.json", record("X-1", &[], "1").to_string()), ("X-2.json", two.to_string())]);
    assert!(import_as(home.path(), "ours.zip", &zipped).database.covered.is_empty());
    let found = matched(home.path(), "Packagist", "drupal/kit", "0.9").await;
    assert_eq!((found.advisories.len(), found.searched.len()), (1, 0));

    assert_eq!(Vec::from_iter(import_as(home.path(), "all.zip", &zipped).database.covered.into_keys()), ["PyPI"]);
    let declare = |ecosystem: &str| import(home.path(), &[home.path().join("ours.zip")], &[ecosystem.into()]);
    assert!(declare("npm").is_err() && declare("nowhere").is_err());
    declare("composer").unwrap();
    assert_eq!(matched(home.path(), "Packagist", "other/kit", "1").await.searched.len(), 1);
}

#[tokio::test]
async fn a_look_up_keeps_the_flaws_of_an_umbrella_apart() {
    let home = tempdir().unwrap();
    let records =
        [record("GO-2031-1", &["CVE-2031-1"], "1"), record("PYSEC-2031-9", &["CVE-2031-1", "CVE-2031-2"], "2")];
    import_as(home.path(), "a", json!(records).to_string());
    let catalog = Catalog::open(SourceSettings::local(home.path())).await.unwrap();
    for (id, alias, fixed) in [("CVE-2031-1", "GO-2031-1", "1"), ("CVE-2031-2", "PYSEC-2031-9", "2")] {
        let found = catalog.advisory(id).await.unwrap().advisory;
        assert_eq!(
            (&found.aliases[..], Vec::from_iter(found.affected[0].fixes())),
            (&[alias.to_owned()][..], vec![fixed])
        );
    }
}

#[test]
fn advisories_are_found_by_their_repository() {
    let home = tempdir().unwrap();
    let (mut linked, mut module) = (record("X-1", &[], "1"), record("X-2", &[], "1"));
    linked["references"] = json!([{"url": "https://github.com/A/Kit/commit/1c33594"}]);
    module["affected"][0]["package"] = json!({"ecosystem": "Go", "name": "github.com/a/kit/v2"});
    import_as(home.path(), "a", json!([linked, module, record("X-3", &[], "1")]).to_string());
    let found = Database::open(home.path()).unwrap().unwrap().of_repository("git@github.com:a/kit.git").unwrap();
    assert_eq!(Vec::from_iter(found.iter().flat_map(|advisory| advisory.ids())), ["X-1", "X-2"]);
}

#[tokio::test]
async fn an_update_fetches_what_an_archive_that_lags_its_list_lacked() {
    let bytes = |body: Vec<u8>| Answer::Reply(200, String::new(), body);
    let server = Server::start(move |asked| match (asked.target.as_str(), asked.repeat) {
        ("/PyPI/modified_id.csv", _) => {
            bytes(b"2031-01-09T00:00:00.5Z,PYSEC-2031-1\n2031-01-02T00:00:00Z,PYSEC-2031-2\n".into())
        }
        ("/PyPI/all.zip", 0) => Answer::BreakOff,
        ("/PyPI/all.zip", 1) => bytes(archive(&[("1.json", dated("PYSEC-2031-1", "1", 9).to_string())])),
        ("/PyPI/PYSEC-2031-2.json", _) => ok(dated("PYSEC-2031-2", "2", 2)),
        _ => status(404, ""),
    });
    let home = tempdir().unwrap();
    let settings = server.settings(home.path(), &[Service::OsvExport]);
    for (named, imported, records) in [(&["pypi".to_owned()][..], 1, 1), (&[], 1, 2), (&[], 0, 2)] {
        let outcome = update(settings.clone(), named).await.unwrap();
        assert_eq!(
            (outcome.imported, outcome.database.records, outcome.database.covered.len()),
            (imported, records, 1)
        );
    }
    assert!(update(settings, &["Nowhere".into()]).await.unwrap_err().to_string().contains("no ecosystem"));
}
