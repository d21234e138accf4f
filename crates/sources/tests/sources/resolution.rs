use std::fs;

use patchsleuth_domain::Advisory;
use patchsleuth_formats::{Component, read_advisories};
use patchsleuth_sources::{Catalog, Service, SourceSettings};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{
    record,
    server::{Server, ok, status},
};

fn advisory(change: impl FnOnce(&mut Value)) -> Advisory {
    let mut record = record("PYSEC-2031-1", &[], "1.10");
    change(&mut record);
    read_advisories(record.to_string().as_bytes()).unwrap().remove(0)
}

fn linking(urls: &[&str]) -> Advisory {
    advisory(|record| record["references"] = urls.iter().map(|url| json!({"url": url})).collect())
}

fn component(vcs_links: &[&str]) -> Component {
    let vcs_links = vcs_links.iter().map(ToString::to_string).collect();
    Component { purl: Some("pkg:pypi/lantern-kit@1.9".into()), vcs_links, ..Component::default() }
}

async fn repository(catalog: &Catalog, advisory: &Advisory, component: Option<&Component>) -> Option<String> {
    catalog.resolve(advisory, component).await.unwrap().map(|found| found.repository.to_string())
}

#[tokio::test]
async fn the_sources_are_taken_in_order_and_a_new_name_is_followed() {
    let server = Server::start(|asked| match asked.target.as_str() {
        "/v3/systems/pypi/packages/lantern-kit" => {
            ok(json!({"versions": [{"versionKey": {"version": "2.0"}, "isDefault": true}]}))
        }
        "/v3/systems/pypi/packages/lantern-kit/versions/2.0" => ok(json!({"relatedProjects": [
            {"relationType": "ISSUE_TRACKER", "projectKey": {"id": "github.com/a/tracker"}},
            {"relationType": "SOURCE_REPO", "projectKey": {"id": "github.com/a/old"}}]})),
        "/repos/a/old" => status(301, "location: /repositories/7"),
        "/repositories/7" => ok(json!({"full_name": "b/new"})),
        _ => status(404, ""),
    });
    let home = tempdir().unwrap();
    let anonymous = server.settings(home.path(), &[Service::DepsDev, Service::GitHub]);
    let catalog =
        Catalog::open(SourceSettings { github_token: Some("token".into()), ..anonymous.clone() }).await.unwrap();
    let ranged = advisory(|record| {
        record["affected"][0]["ranges"][0] = json!({"type": "GIT", "repo": "https://git.invalid/range"})
    });
    let linked = linking(&["https://github.com/a/linked/commit/1c33594"]);
    let with_vcs = component(&["https://git.invalid/vcs/tree/kit-1.9/kit"]);
    assert_eq!(repository(&catalog, &ranged, Some(&with_vcs)).await.unwrap(), "https://git.invalid/range");
    let by_vcs = catalog.resolve(&linked, Some(&with_vcs)).await.unwrap().unwrap();
    assert_eq!((by_vcs.folder.as_deref(), by_vcs.tag_prefix.as_deref()), (Some("kit"), Some("kit-")));
    let by_metadata = catalog.resolve(&linked, Some(&component(&[]))).await.unwrap().unwrap();
    assert_eq!(by_metadata.repository.to_string(), "https://github.com/b/new");
    assert!(by_metadata.reason.contains("deps.dev") && by_metadata.reason.contains("renamed"));

    let (asked, catalog) = (server.asked().len(), Catalog::open(anonymous).await.unwrap());
    let other = component(&["https://github.com/a/other"]);
    assert_eq!(repository(&catalog, &linked, Some(&other)).await.unwrap(), "https://github.com/a/other");
    assert_eq!(server.asked().len(), asked, "the few requests without a token are not spent on names");
}

#[tokio::test]
async fn references_to_exploits_and_databases_name_no_repository() {
    let home = tempdir().unwrap();
    let catalog = Catalog::open(SourceSettings::local(home.path())).await.unwrap();
    let noise = ["https://github.com/pypa/advisory-database/commit/1c33594", "https://github.com/x/exploits/issues/1"];
    assert_eq!(repository(&catalog, &linking(&noise), None).await, None);
    let tied = ["https://github.com/a/one/pull/1", "https://github.com/a/two/pull/1"];
    assert_eq!(repository(&catalog, &linking(&tied), None).await, None);
    let named = linking(&[noise[0], tied[0], "https://github.com/a/lantern/issues/1"]);
    assert_eq!(repository(&catalog, &named, None).await.unwrap(), "https://github.com/a/lantern");
}

#[tokio::test]
async fn the_mapping_file_overrides_and_finds_mirrors() {
    let home = tempdir().unwrap();
    fs::create_dir_all(home.path().join("mirrors/B/New.git")).unwrap();
    let mapping = "\u{feff}mirrors = ['mirrors/{path}.git']\n[repositories]\n'git@github.com:a/old.git' = 'https://github.com/b/new'\n";
    fs::write(home.path().join("repositories.toml"), mapping).unwrap();
    let linked = linking(&["https://github.com/a/old/commit/1c33594"]);
    let catalog = Catalog::open(SourceSettings::local(home.path())).await.unwrap();
    assert!(repository(&catalog, &linked, None).await.unwrap().ends_with("mirrors/B/New.git"));

    let mapping = "[packages]\n'pkg:pypi/Lantern_Kit' = { repository = 'fork', tag_prefix = 'kit-' }\n";
    fs::write(home.path().join("repositories.toml"), mapping).unwrap();
    let catalog = Catalog::open(SourceSettings::local(home.path())).await.unwrap();
    assert_eq!(repository(&catalog, &linked, None).await.unwrap(), home.path().join("fork").to_str().unwrap());

    fs::write(home.path().join("repositories.toml"), "\n[pakages]\n").unwrap();
    let error = Catalog::open(SourceSettings::local(home.path())).await.err().unwrap().to_string();
    assert!(error.contains("line 2") && error.contains("pakages"), "{error}");
}

#[tokio::test]
async fn a_mapping_file_may_be_empty_and_its_values_are_not_quoted() {
    let home = tempdir().unwrap();
    let refusal = async |text: &str| {
        fs::write(home.path().join("repositories.toml"), text).unwrap();
        Catalog::open(SourceSettings::local(home.path())).await.err().map(|error| error.to_string())
    };
    assert_eq!([refusal("").await, refusal("\u{feff}\r\n").await], [None, None]);
    let error = refusal("mirrors = 'https://me:hunter2@git.invalid/{path}'").await.unwrap();
    assert!(error.contains("line 1: expected a sequence") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_packages_other_advisories_outvote_a_link_to_another_project() {
    let record = |number: u32, url: &str| {
        json!({"id": format!("X-{number}"), "details": "It shows in server.", "references": [{"url": url}],
               "affected": [{"package": {"ecosystem": "PyPI", "name": "h2"}}]})
    };
    let own = "https://github.com/a/python-h2/issues/1";
    let links = [own, own, "https://github.com/a/codec/commit/1c33594", "https://github.com/a/server/issues/1"];
    let records: Vec<_> = (1..).zip(links).map(|(number, url)| record(number, url)).collect();
    let home = tempdir().unwrap();
    let resolved = async |at: usize| {
        let advisory = patchsleuth_formats::read_advisories(records[at].to_string().as_bytes()).unwrap().remove(0);
        let catalog = Catalog::open(patchsleuth_sources::SourceSettings::local(home.path())).await.unwrap();
        catalog.resolve(&advisory, None).await.unwrap().map(|found| (found.repository.to_string(), found.guessed))
    };
    assert_eq!([resolved(2).await, resolved(3).await], [Some(("https://github.com/a/codec".into(), true)), None]);

    let file = home.path().join("records.json");
    std::fs::write(&file, json!(records).to_string()).unwrap();
    patchsleuth_sources::database::import(home.path(), &[file], &[]).unwrap();
    for at in [2, 3] {
        assert_eq!(resolved(at).await, Some(("https://github.com/a/python-h2".into(), false)));
    }
}
