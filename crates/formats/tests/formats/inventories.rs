use base64::{Engine, engine::general_purpose::URL_SAFE};
use patchsleuth_formats::{Inventory, read_inventory};
use serde_json::{Value, json};

const CYCLONEDX: &str = r#"{"bomFormat": "CycloneDX", "serialNumber": "urn:uuid:1", "version": 2, "components": [
 {"name": "shell", "bom-ref": "a", "pedigree": {"ancestors": [{"name": "ancestor"}]}, "components": [
  {"name": "lantern", "version": "1.9", "bom-ref": "b&c", "purl": "pkg:pypi/lantern@1.9",
   "externalReferences": [{"type": "vcs", "url": "https://git.invalid/l?a&b"}]}]}],
 "vulnerabilities": [{"id": "CVE-2031-1000", "cwes": [22], "affects": [{"ref": "urn:cdx:1/2#b%26c"}]},
  {"id": "GHSA-aaaa-bbbb-cccc", "references": [{"id": "cve-2031-1000"}], "affects": [{"ref": "b&c"}]}]}"#;
const CYCLONEDX_XML: &str = r#"<?xml version="1.0"?>
<bom xmlns="http://cyclonedx.org/schema/bom/1.5" serialNumber="urn:uuid:1" version="2"><components>
 <component type="library" bom-ref="a"><name>shell</name><version/>
  <pedigree><ancestors><component><name>ancestor</name></component></ancestors></pedigree>
  <components><component bom-ref="b&amp;c"><name><![CDATA[lantern]]></name><version>1.9</version>
   <purl>pkg:pypi/lantern@1.9</purl><externalReferences>
   <reference type="vcs"><url>https://git.invalid/l?a&amp;b</url></reference></externalReferences></component>
  </components></component></components><vulnerabilities>
 <vulnerability><id>CVE-2031-1000</id><cwes><cwe>22</cwe></cwes><references><reference><id>GHSA-aaaa-bbbb-cccc</id>
 </reference></references><affects><target><ref>b&#38;c</ref></target></affects></vulnerability></vulnerabilities></bom>"#;
const SPDX_2: &str = r#"{"spdxVersion": "SPDX-2.3", "packages": [{"name": "lantern", "versionInfo": "1.9",
 "externalRefs": [{"referenceType": "purl", "referenceLocator": "pkg:pypi/lantern@1.9"}]}]}"#;
const SPDX_3: &str = r#"{"@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld", "@graph": [{"type": "software_File"},
 {"type": "software_Package", "name": "lantern", "software_packageUrl": "pkg:pypi/lantern@1.9"}]}"#;
const TAG_VALUE: &str = "SPDXVersion: SPDX-2.3\nPackageName: lantern\nPackageComment: <text>Not a tag:\nPackageName: x
</text>\nExternalRef: PACKAGE-MANAGER purl pkg:pypi/lantern@1.9\nFileName: a\nSPDXID: SPDXRef-File\n";
const GRYPE: &str = r#"{"matches": [{"artifact": {"name": "lantern", "version": "1.9", "type": "python"},
 "vulnerability": {"id": "GHSA-aaaa-bbbb-cccc"}, "relatedVulnerabilities": [{"id": "CVE-2031-1000"}]},
 {"artifact": {"name": "lantern", "version": "1.9", "type": "python"}, "vulnerability": {"id": "CVE-2031-1000"}}]}"#;
const TRIVY: &str = r#"{"SchemaVersion": 2, "Results": [{"Type": "pip", "Vulnerabilities": [
 {"VulnerabilityID": "CVE-2031-1000", "PkgName": "lantern", "InstalledVersion": "1.9", "FixedVersion": "1.10, 2.1"}]}]}"#;
const OSV_SCANNER: &str = r#"{"results": [{"packages": [{"package": {"name": "lantern", "version": "1.9", "ecosystem": "PyPI"},
 "vulnerabilities": [{"id": "PYSEC-2031-1"}, {"id": "CVE-2031-1000"}], "groups": [{"ids": ["PYSEC-2031-1", "CVE-2031-1000"]}]}]}]}"#;
const SYFT: &str =
    r#"{"artifacts": [{"id": "a", "name": "lantern", "version": "1.9", "purl": "pkg:pypi/lantern@1.9"}]}"#;
const PURLS: &str = "purl\npkg:npm/shell@1, pkg:npm/other@1\n- pkg:pypi/lantern@1.9\n";
const ALL: [&str; 10] = [CYCLONEDX, CYCLONEDX_XML, SPDX_2, SPDX_3, TAG_VALUE, GRYPE, TRIVY, OSV_SCANNER, SYFT, PURLS];

fn read(text: &str) -> Inventory {
    read_inventory(text.as_bytes()).unwrap()
}

#[test]
fn every_format_gives_the_package_however_it_was_saved() {
    for text in ALL {
        let inventory = read(text);
        let component = inventory.components.last().unwrap();
        assert_eq!(component.purl.as_deref(), Some("pkg:pypi/lantern@1.9"), "{text}");
        assert_eq!(component.exact_version().as_deref(), Some("1.9"));
        for bytes in crate::resaved(text) {
            assert_eq!(read_inventory(&bytes).unwrap(), inventory);
        }
    }
}

#[test]
fn xml_and_json_agree_and_leave_out_the_pedigree() {
    let inventory = read(CYCLONEDX);
    assert_eq!(read(CYCLONEDX_XML), inventory);
    assert_eq!(inventory.components.iter().map(|c| c.name.as_str()).collect::<Vec<_>>(), ["shell", "lantern"]);
    assert_eq!(inventory.bom_link.as_deref(), Some("urn:cdx:1/2"));
}

#[test]
fn duplicates_and_aliases_are_one_finding() {
    for text in [CYCLONEDX, GRYPE, TRIVY, OSV_SCANNER] {
        let inventory = read(text);
        let [finding] = &inventory.findings[..] else { panic!("{inventory:?}") };
        assert!(finding.advisory.ids().any(|id| id == "CVE-2031-1000"));
        assert_eq!(inventory.components[finding.component.unwrap()].name, "lantern");
    }
}

#[test]
fn a_list_may_have_a_header_comments_and_any_case() {
    let clean = read("CVE-2031-1000\nGHSA-aaaa-bbbb-cccc\nnotes/a b.json\n");
    assert_eq!((clean.findings.len(), clean.files.len()), (2, 1));
    let typed =
        "# triage\r\nid\r\n\r\n \"cve-2031-1000\", # urgent\r\nGHSA-AAAA-BBBB-CCCC, CVE-2031-1000\r\nnotes/a b.json";
    assert_eq!(read(typed), clean);
}

#[test]
fn a_wrong_file_is_named() {
    let entities = "<?xml version=\"1.0\"?><!DOCTYPE bom [<!ENTITY a \"b\">]><bom><components>&a;</components></bom>";
    for (text, cause) in [
        (&CYCLONEDX_XML[..CYCLONEDX_XML.len() - 6], "cut off"),
        (&CYCLONEDX[..90], "cut off"),
        (entities, "&a; is not expanded"),
        (&format!("<bom>{}", "<a>".repeat(500)), "128 levels"),
        (r#"{"statements": []}"#, "OpenVEX"),
        (r#"{"bomFormat": "CycloneDX", "components": {}}"#, "should be a list"),
        (r#"{"bomFormat": "CycloneDX", "Components": [{"name": "lantern"}]}"#, "no component"),
        (
            r#"{"bomFormat": "CycloneDX", "metadata": {"component": {"name": "app"}}, "components": [{}]}"#,
            "no component",
        ),
        ("SPDXVersion: SPDX-2.3\nDocumentName: cut off\n", "no component"),
        (r#"{"results": [], "errors": [], "paths": {}}"#, "no findings"),
        (r#"{"SchemaVersion": 3, "Targets": [{}]}"#, "no findings"),
        (r#"{"matches": [{"line": 7}]}"#, "no id"),
        ("[]", "empty"),
        ("CVE-2031-1000\n\nflask==1.0\n", "line 3"),
    ] {
        let error = read_inventory(text.as_bytes()).unwrap_err().0;
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn damage_gives_a_consistent_inventory_or_one_line() {
    for (seed, text) in (0..).zip(ALL) {
        for bytes in crate::damaged(text, seed) {
            match read_inventory(&bytes) {
                Ok(read) => {
                    assert!(read.findings.iter().all(|f| f.component.is_none_or(|at| at < read.components.len())))
                }
                Err(error) => assert_eq!(error.0.lines().count(), 1, "{error}"),
            }
        }
    }
}

#[test]
fn an_ignored_finding_is_kept_apart_unless_it_is_reported_too() {
    let grype = |id, rule| {
        format!(
            r#"{{"artifact": {{"name": "lantern", "version": "1.9", "type": "python"}}, "vulnerability": {{"id": "{id}"}},
                "appliedIgnoreRules": [{{"vulnerability": "{id}"}}, {{{rule}}}]}}"#
        )
    };
    let ignored = [
        grype("CVE-2031-1000", ""),
        grype("CVE-2031-2000", r#""reason": "unused""#),
        grype("cve-2031-2000", ""),
        grype("CVE-2031-3000", r#""vex-status": "not_affected""#),
    ];
    let grype = GRYPE.replacen('{', &format!(r#"{{"ignoredMatches": [{}], "#, ignored.join(",")), 1);
    let suppressed = r#""ExperimentalModifiedFindings": [{"Type": "secret", "Finding": {}}, {"Type": "vulnerability",
        "Statement": "unused", "Finding": {"VulnerabilityID": "CVE-2031-2000", "PkgName": "lantern", "InstalledVersion": "1.9"}}],"#;
    let trivy = TRIVY.replace(r#""pip","#, &format!(r#""pip", {suppressed}"#));
    let expected = [("CVE-2031-2000", "unused"), ("CVE-2031-3000", "a VEX says not_affected")];
    for (text, expected) in [(grype, &expected[..]), (trivy, &expected[..1])] {
        let Inventory { components, findings, ignored, .. } = read(&text);
        let ignored = Vec::from_iter(ignored.iter().map(|one| (one.advisory.id.as_deref().unwrap(), &*one.reason)));
        assert_eq!((components.len(), findings.len(), &ignored[..]), (1, 1, expected));
    }
}

#[test]
fn a_document_is_read_inside_its_envelopes() {
    let sbom: Value = serde_json::from_str(SPDX_2).unwrap();
    let statement = |predicate: &Value| json!({"predicateType": "https://spdx.dev/Document", "predicate": predicate});
    let signed =
        |predicate: &Value| json!({"payloadType": "t", "payload": URL_SAFE.encode(statement(predicate).to_string())});
    for text in [
        json!({"sbom": sbom}).to_string(),
        statement(&sbom).to_string(),
        statement(&json!({"Data": SPDX_2})).to_string(),
        json!({"dsseEnvelope": signed(&sbom)}).to_string(),
        format!("{}\n{}\n", signed(&json!({"builder": {}})), signed(&sbom)),
    ] {
        assert_eq!(read(&text), read(SPDX_2), "{text}");
    }
    let grype = serde_json::from_str(GRYPE).unwrap();
    let both = read(&format!("{}\n{}", signed(&sbom), signed(&grype)));
    assert_eq!((both.components.len(), both.findings[0].component), (2, Some(1)));
}

#[test]
fn trivys_other_reports_give_the_same_findings() {
    let results = &serde_json::from_str::<Value>(TRIVY).unwrap()["Results"];
    let resources = json!([{"Kind": "Pod", "Name": "web", "Results": results}]);
    let old = json!([{"Target": "app", "Type": "pip", "Vulnerabilities": results[0]["Vulnerabilities"]}]);
    for report in
        [json!({"ClusterName": "c", "Resources": resources}), json!({"ClusterName": "c", "Findings": resources}), old]
    {
        assert_eq!(read(&report.to_string()), read(TRIVY), "{report}");
    }
    let failed = json!({"ClusterName": "c", "Resources": [{"Kind": "Pod", "Name": "web", "Error": "no such image"}]});
    assert_eq!(read(&failed.to_string()).failures, ["trivy could not scan Pod web: no such image"]);
    for clean in [r#"{"matches": []}"#, r#"{"results": []}"#, r#"{"SchemaVersion": 2, "ArtifactName": "app"}"#] {
        assert!(read(clean).findings.is_empty());
    }
}

#[test]
fn a_scanners_own_severity_stands() {
    let rated = r#""Severity": "LOW", "CVSS": {"nvd": {"V3Score": 9.8}, "redhat": {"V3Score": 3.1}}, "PkgName""#;
    assert_eq!(read(&TRIVY.replace(r#""PkgName""#, rated)).findings[0].advisory.rating.unwrap().to_string(), "low 3.1");
    let grype = GRYPE.replacen(r#"{"id": "GHSA"#, r#"{"severity": "High", "id": "GHSA"#, 1);
    assert_eq!(read(&grype).findings[0].advisory.rating.unwrap().to_string(), "high");
}

#[test]
fn a_package_that_a_distribution_installed_is_marked() {
    let (owner, own, why) =
        ("pkg:deb/debian/python3-lantern@1.9-1", "pkg:pypi/lantern@1.9", "ownership-by-file-overlap");
    let syft = json!({"artifacts": [{"id": "a", "purl": owner}, {"id": "b", "purl": own}],
                      "artifactRelationships": [{"parent": "a", "child": "b", "type": why}]});
    let package = |id, purl| format!("PackageName: {id}\nSPDXID: {id}\nExternalRef: PACKAGE-MANAGER purl {purl}\n");
    let spdx = format!(
        "SPDXVersion: 2.3\n{}{}Relationship: a OTHER b\nRelationshipComment: {why}",
        package("a", owner),
        package("b", own)
    );
    let path = json!([{"name": "syft:location:0:path", "value": "/usr/lib/python3/dist-packages/lantern/METADATA"}]);
    let cyclonedx =
        json!({"bomFormat": "CycloneDX", "components": [{"purl": owner}, {"purl": own, "properties": path}]});
    for text in [syft.to_string(), spdx, cyclonedx.to_string()] {
        let marked = Vec::from_iter(read(&text).components.iter().map(|component| component.from_distribution));
        assert_eq!(marked, [false, true], "{text}");
    }
}

#[test]
fn a_huge_part_is_an_error_only_if_it_is_needed() {
    let huge = format!("[{}0]", "0,".repeat(500_000));
    assert_eq!(read(&GRYPE.replacen(r#""type""#, &format!(r#""unused": {huge}, "type""#), 1)), read(GRYPE));
    let error =
        read_inventory(TRIVY.replace(r#""PkgName""#, &format!(r#""References": {huge}, "PkgName""#)).as_bytes());
    assert!(error.unwrap_err().0.contains("limit of 500,000 values"));
}
