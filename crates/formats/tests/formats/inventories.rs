use patchsleuth_formats::{Component, Inventory, read_inventory};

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
const ALL: [&str; 8] = [CYCLONEDX, CYCLONEDX_XML, SPDX_2, SPDX_3, TAG_VALUE, GRYPE, TRIVY, OSV_SCANNER];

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
fn package_names_keep_the_case_that_osv_needs() {
    for (name, purl, expected) in [
        ("x", "pkg:npm/JSONStream@1.0.0", "JSONStream"),
        ("x", "pkg:npm/%40scope/lantern@1.0.0", "@scope/lantern"),
        ("x", "pkg:maven/org.x/Lantern@1?type=jar", "org.x:Lantern"),
        ("git.invalid/Org/kit/s3", "pkg:golang/git.invalid/org/kit@v1.0.0#s3", "git.invalid/Org/kit/s3"),
    ] {
        let component = Component { name: name.into(), purl: Some(purl.into()), ..Component::default() };
        assert_eq!(component.package().unwrap().name, expected);
    }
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
fn hashes_and_branches_are_no_releases() {
    for (given, release, revision) in [
        ("9abc123", None, Some("9abc123")),
        ("main", None, None),
        ("20240101", Some("20240101"), Some("20240101")),
        ("go1.21", Some("1.21"), Some("1.21")),
    ] {
        let component = patchsleuth_formats::Component { version: Some(given.into()), ..Default::default() };
        assert_eq!((component.exact_version().as_deref(), component.revision().as_deref()), (release, revision));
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
