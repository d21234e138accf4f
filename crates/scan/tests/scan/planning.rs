//! What is decided of each component before any repository is touched.

use patchsleuth_domain::{Gate, ScanRow};
use patchsleuth_formats::read_inventory;
use patchsleuth_scan::{Input, Plan};
use patchsleuth_sources::{Catalog, SourceSettings, database};
use serde_json::{Value, json};

use crate::outcomes;

const ID: &str = "CVE-2031-1";
const PURL: &str = "pkg:pypi/kit@1.0";

/// `spans` has the start and the fix of each in turn.
fn record(id: &str, aliases: &[&str], spans: &[&str]) -> Value {
    let events: Value =
        spans.iter().zip(["introduced", "fixed"].iter().cycle()).map(|(at, kind)| json!({*kind: at})).collect();
    json!({"id": id, "aliases": aliases, "affected": [{"package": {"ecosystem": "PyPI", "name": "kit"}, "ranges": [{"events": events}]}]})
}

fn sbom(components: Value) -> Value {
    json!({"bomFormat": "CycloneDX", "serialNumber": "urn:uuid:1", "components": components})
}

async fn rows(records: Value, file: &Value, vex: &[Value]) -> Vec<ScanRow> {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("records"), records.to_string()).unwrap();
    database::import(home.path(), &[home.path().join("records")], &["PyPI".into()]).unwrap();
    let mut input = Input::new(read_inventory(file.to_string().as_bytes()).unwrap(), Vec::new());
    vex.iter().for_each(|vex| input.add_vex("vex".into(), vex.to_string().as_bytes()).unwrap());
    let plan = Plan::make(input, &Catalog::open(SourceSettings::local(home.path())).await.unwrap()).await.unwrap();
    plan.tasks.into_iter().map(|task| task.row).collect()
}

#[tokio::test]
async fn what_was_not_understood_is_never_clean() {
    let installed = json!([{"name": "syft:location:0:path", "value": "/usr/lib/python3/dist-packages/kit"}]);
    for (component, expected, is_affected) in [
        (json!({"purl": "pkg:pypi/kit@3"}), "no_match", false),
        (json!({"purl": "pkg:pypi/kit@3-doduo"}), "invalid_version", false),
        (json!({"purl": "pkg:pypi/kit", "version": ">= 3"}), "no_version", false),
        (json!({"purl": "pkg:maven/kit@3"}), "invalid_purl", false),
        (json!({"name": "setup.py", "type": "file"}), "file", false),
        (json!({"purl": "pkg:pypi/kit@3", "version": "1.0"}), "version_conflict version_conflict", true),
        (json!({"purl": PURL, "properties": installed}), "os_package", true),
    ] {
        let rows = rows(record(ID, &[], &["0", "2"]), &sbom(json!([component])), &[]).await;
        assert_eq!((&*outcomes(&rows), rows[0].is_affected()), (expected, is_affected), "{component}");
    }
}

#[tokio::test]
async fn a_finding_that_cannot_be_checked_fails_the_gate() {
    let found =
        |purl: &str| json!({"artifact": {"name": "other", "purl": purl}, "vulnerability": {"id": "CVE-2031-9"}});
    let report =
        json!({"matches": [found("pkg:npm/other@1"), found("pkg:deb/debian/other@1"), found("pkg:npm/other")]});
    let rows = rows(record(ID, &[], &["0"]), &report, &[]).await;
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.fails(Gate::Affected, None))), [true; 3]);

    let mut file = sbom(json!([{"purl": "pkg:pypi/other@1"}]));
    file["vulnerabilities"] = json!([{"id": "CVE-2031-9"}]);
    assert!(self::rows(record(ID, &[], &["0"]), &file, &[]).await[1].fails(Gate::Affected, None));
}

#[tokio::test]
async fn only_the_latest_decision_on_the_exact_version_stands() {
    let open = |product: Value, status: &str, day: u8| {
        json!({"timestamp": format!("2031-01-0{day}T00:00:00Z"),
               "statements": [{"vulnerability": {"name": "GO-2031-1"}, "products": [product], "status": status}]})
    };
    let of = |purl: &str, status: &str| open(json!({"@id": purl}), status, 1);
    let inside = |product: &str| open(json!({"@id": product, "subcomponents": [{"@id": PURL}]}), "fixed", 1);
    let cyclone = |target: Value, state: &str| json!({"bomFormat": "CycloneDX", "vulnerabilities": [{"id": ID, "analysis": {"state": state}, "affects": [target]}]});
    let mut file = sbom(json!([{"purl": PURL, "bom-ref": "a"}]));
    file["metadata"] = json!({"component": {"purl": "pkg:oci/app"}});
    for (vex, expected) in [
        (vec![of("pkg:pypi/Kit@1.0", "not_affected")], "not_affected"),
        (vec![of(PURL, "under_investigation")], "no_repository"),
        (vec![of("pkg:pypi/kit", "fixed")], "no_repository"),
        (vec![of("pkg:pypi/kit@1.0.1", "fixed")], "no_repository"),
        (vec![inside("pkg:oci/app")], "fixed"),
        (vec![inside("pkg:oci/other")], "no_repository"),
        (vec![open(json!(PURL), "affected", 2), of(PURL, "fixed")], "no_repository"),
        (vec![of(PURL, "affected"), of(PURL, "fixed")], "fixed"),
        (vec![cyclone(json!({"ref": "urn:cdx:1/1#a"}), "false_positive")], "false_positive"),
        (vec![cyclone(json!({"ref": "urn:cdx:2/1#a"}), "false_positive")], "no_repository"),
        (vec![cyclone(json!({"ref": "pkg:pypi/kit", "versions": [{"version": "1.0"}]}), "resolved")], "fixed"),
        (vec![cyclone(json!({"ref": PURL}), "in_triage")], "no_repository"),
    ] {
        let rows = rows(record(ID, &["GO-2031-1"], &["0", "2"]), &file, &vex).await;
        assert_eq!(
            (&*outcomes(&rows), rows[0].fails(Gate::NotChecked, None)),
            (expected, expected == "no_repository"),
            "{vex:?}"
        );
    }
}

#[tokio::test]
async fn an_sboms_analysis_settles_its_own_component_alone() {
    let mut file = sbom(json!([{"purl": PURL, "bom-ref": "a"}, {"purl": "pkg:pypi/kit@1.1", "bom-ref": "b"}]));
    let analysis = json!({"state": "not_affected", "justification": "code_not_reachable"});
    file["vulnerabilities"] = json!([{"id": ID, "analysis": analysis, "affects": [{"ref": "a"}]}]);
    let rows = rows(record(ID, &[], &["0", "2"]), &file, &[]).await;
    assert_eq!(outcomes(&rows), "not_affected no_repository");
    assert_eq!(rows[0].explanation(), "the scanned file says not affected: code_not_reachable");
}

#[tokio::test]
async fn two_flaws_under_an_umbrella_are_two_rows_with_one_upgrade() {
    let records = json!([
        record("GO-2031-1", &[ID], &["0", "1.1", "2.0", "2.5"]),
        record("GO-2031-2", &["CVE-2031-2"], &["0", "2.1"]),
        record("PYSEC-2031-9", &[ID, "CVE-2031-2"], &["0", "2.1"]),
    ]);
    let rows = rows(records, &sbom(json!([{"purl": PURL}])), &[]).await;
    let read = Vec::from_iter(rows.iter().map(|row| (row.aliases.join(" "), row.package_upgrade.as_deref())));
    assert_eq!(read, [(ID.into(), Some("2.5")), ("CVE-2031-2".into(), Some("2.5"))]);
}
