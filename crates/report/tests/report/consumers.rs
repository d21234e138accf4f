//! What trivy, Dependency-Track and GitHub need of a scan's documents, and what a reader needs first.

use patchsleuth_domain::*;
use patchsleuth_report::scan::{Sbom, by_urgency, cyclonedx, link_into, openvex, sarif, upgrades};
use serde_json::{Value, json};

use crate::NOW;

fn row(version: &str, status: Status) -> ScanRow {
    let proof =
        Clearance::of(Ok(RightCode::Revision), Ok(WholeFix::Found), Ok(Explained::Named), Ok(Presence::FixedState));
    let clearance = proof.ok().filter(|_| status == Status::Fixed);
    ScanRow {
        number: version.parse().unwrap(),
        name: Some("kit".into()),
        version: Some(version.into()),
        purl: Some(format!("pkg:npm/kit@{version}")),
        bom_ref: Some(format!("r{version}")),
        advisory: Some("GO-2031-1".into()),
        aliases: vec!["CVE-2031-1".into()],
        severity: Some(Severity::High),
        status: status.into(),
        check: Some(Box::new(Check {
            status,
            clearance,
            ..Check::by_advisory(&Advisory::default(), None, version, None)
        })),
        ..ScanRow::default()
    }
}

fn each(list: &Value, field: impl Fn(&Value) -> Value) -> Value {
    list.as_array().unwrap().iter().map(field).collect()
}

#[test]
fn an_openvex_statement_reaches_no_further_than_its_package_and_its_flaw() {
    let statement = &openvex(&[row("2", Status::Fixed)], NOW)["statements"][0];
    assert_eq!(statement["products"][0]["subcomponents"][0]["@id"], "pkg:npm/kit@2");
    let same_purl = openvex(&[row("2", Status::Unknown), row("2", Status::Fixed)], NOW);
    assert_eq!(each(&same_purl["statements"], |one| one["status"].clone()), json!(["under_investigation"]));
    let umbrella = ScanRow { aliases: vec!["CVE-2031-1".into(), "CVE-2031-2".into()], ..row("2", Status::Fixed) };
    assert!(!openvex(&[umbrella], NOW).to_string().contains("CVE"));
}

#[test]
fn cyclonedx_has_each_id_with_its_source_and_all_that_is_cleared_last() {
    let document = cyclonedx(&[row("2", Status::Fixed), row("1", Status::Affected), row("3", Status::Fixed)], NOW);
    let entry = |one: &Value| {
        json!([
            one["id"],
            one["source"]["name"],
            one["analysis"]["state"],
            each(&one["affects"], |to| to["ref"].clone())
        ])
    };
    let expected = json!([
        ["GO-2031-1", "OSV", "exploitable", ["r1"]],
        ["GO-2031-1", "OSV", "resolved", ["r2", "r3"]],
        ["CVE-2031-1", "NVD", "exploitable", ["r1"]],
        ["CVE-2031-1", "NVD", "resolved", ["r2", "r3"]],
    ]);
    assert_eq!(each(&document["vulnerabilities"], entry), expected);
    assert_eq!(document["vulnerabilities"][0]["ratings"], json!([{"severity": "high"}]));
}

#[test]
fn a_bom_link_resolves_in_the_vex_and_hides_nothing_beneath_it() {
    let mut rows = [row("1", Status::Affected), row("2", Status::Fixed), row("3", Status::Fixed)];
    let dependencies =
        [("r2", "between"), ("between", "r1"), ("r1", "r3")].map(|(from, to)| (from.into(), vec![to.into()]));
    assert_eq!(
        link_into(&Sbom { link: "urn:cdx:1/1".into(), product: None, dependencies: dependencies.into() }, &mut rows),
        [2]
    );
    let described = each(&cyclonedx(&rows, NOW)["components"], |one| one["bom-ref"].clone());
    assert_eq!(described, json!(["urn:cdx:1/1#r1", "r2", "urn:cdx:1/1#r3"]));
}

#[test]
fn sarif_has_what_github_needs_for_a_security_alert() {
    let run = &sarif(&[row("1", Status::Affected), row("2", Status::Affected)], Some("sbom.json"))["runs"][0];
    let rule = &run["tool"]["driver"]["rules"][0];
    assert_eq!([&rule["fullDescription"]["text"], &rule["properties"]["security-severity"]], ["GO-2031-1", "8.0"]);
    assert!(rule["help"]["text"].as_str().unwrap().contains("CVE-2031-1"));
    let hashes = each(&run["results"], |result| result["partialFingerprints"]["primaryLocationLineHash"].clone());
    assert!(hashes[0].is_string() && hashes[0] != hashes[1]);
}

#[test]
fn findings_come_first_by_severity_and_share_one_upgrade() {
    let finding = |id: &str, severity, upgrade: Option<&str>| ScanRow {
        advisory: Some(id.into()),
        severity: Some(severity),
        package_upgrade: upgrade.map(Into::into),
        ..row("1", Status::Affected)
    };
    let unchecked = ScanRow { listed: true, check: None, ..finding("B", Severity::Critical, Some("4")) };
    let rows = [
        row("2", Status::Fixed),
        finding("A", Severity::Low, Some("4")),
        unchecked.not_checked("no_repository", ""),
        finding("C", Severity::High, None),
    ];
    assert_eq!(Vec::from_iter(by_urgency(&rows).iter().flat_map(|row| &row.advisory)), ["B", "C", "A", "GO-2031-1"]);
    assert_eq!(Vec::from_iter(upgrades(&rows).iter().map(ToString::to_string)), ["kit 1 to 4 closes 2 and leaves 1"]);
}

#[test]
fn a_decision_is_restated_as_the_users_own() {
    let reason = Some(Warning::new("false_positive", "unused"));
    let rows = [ScanRow { status: Outcome::Decided, reason, check: None, ..row("1", Status::Affected) }];
    let statement = &openvex(&rows, NOW)["statements"][0];
    assert_eq!([&statement["status"], &statement["impact_statement"]], ["not_affected", "unused"]);
    let analysis = &cyclonedx(&rows, NOW)["vulnerabilities"][0]["analysis"];
    assert_eq!(*analysis, json!({"state": "not_affected", "detail": "Decided by the user, not checked: unused."}));
    assert_eq!(sarif(&rows, None)["runs"][0]["results"], json!([]));
}
